"""Spells a command, sub-agent or rule as a file, so that its text stays text."""

import json
import re
from collections.abc import Mapping
from typing import Any

from flex.hosts.forms import Commands, Form
from flex.install.bundles.parts import BLOCK_START, LINE_START, SHELL_BLOCK, SHELL_LINE, Command

_ARGUMENT = re.compile(r"(?<!\\)\$(?:ARGUMENTS\[(\d{1,2})\]|(\d)(?![\w]|[.,]\d)|ARGUMENTS\b)")
_BEFORE_SHELL = re.compile(f"{LINE_START}|{BLOCK_START}")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|-(?=--)")
"""Some hosts end the front matter at any three hyphens, even inside a value."""


def render(form: Form, slots: Mapping[str, object], body: str, more: Mapping[str, object] | None = None) -> bytes:
    """Return the file: the form's shape with its slots filled and `more` keys, and the body."""
    for pattern, spelling in form.inert.items():
        body = re.sub(pattern, spelling, body)
    body = body.replace("\r\n", "\n").strip("\n") + "\n"
    keys: dict[str, Any] = {}
    for key, slot in {**form.shape, **(more or {})}.items():
        value = slot
        if isinstance(slot, str) and slot.startswith("<"):
            value = body if slot == "<body>" else slots.get(slot)
        if value or value == [] or slot is False:
            keys[key] = value
    if form.file.endswith(".toml"):
        return "".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()).encode()
    lines = [f"{key}: {_yaml(key, value)}\n" for key, value in keys.items()]
    return f"---\n{''.join(lines)}---\n\n{body}".encode()


def _toml(text: str) -> str:
    if "\n" in text and "'''" not in text and text.replace("\n", "").replace("\t", "").isprintable():
        return f"'''\n{text}'''"
    return quoted(text)


def quoted(text: str) -> str:
    """Return a string on one line, as TOML and Starlark read it."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _yaml(key: str, value: object) -> str:
    # Cursor reads this one line itself, and would take quotes for part of the glob.
    if key == "globs" and isinstance(value, str) and value.isprintable():
        return value
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def command_prompt(command: Command, way: Commands) -> str:
    """Return the prompt as the host spells it. Only a native host runs a line of it, and only if the bundle says so."""
    if way.native and command.runs_shell:
        return command.prompt
    prompt = command.prompt
    if command.runs_shell:
        prompt = _with_requests(prompt)
    if not way.native:
        prompt = _with_arguments(prompt, way)
    return _BEFORE_SHELL.sub(r"\g<0> ", prompt)


def _with_requests(prompt: str) -> str:
    """Turn a prompt's shell lines into requests to run them.

    The model runs each line, so that the host's own approval and sandbox apply.
    """
    prompt = SHELL_BLOCK.sub(lambda found: f"Run this and use its output:\n```sh\n{found[1].strip()}\n```", prompt)
    return SHELL_LINE.sub(r"(run `\1` and use its output)", prompt)


def _with_arguments(prompt: str, way: Commands) -> str:
    unfilled: set[str] = set()

    def spell(found: re.Match[str]) -> str:
        index = found[1] or found[2]
        if index is None and way.arguments:
            return way.arguments
        if index is not None and way.first_argument is not None:
            return f"${int(index) + way.first_argument}"
        unfilled.add(found[0])
        return found[0]

    prompt = _ARGUMENT.sub(spell, prompt)
    if not unfilled:
        return prompt
    typed = way.arguments or "what the user gave with this command"
    note = f"$ARGUMENTS stands for: {typed}"
    if unfilled != {"$ARGUMENTS"}:
        note += "\nOutside a script, $N and $ARGUMENTS[N] stand for its word N, counted from 0."
    return f"{prompt.rstrip()}\n\n{note}"


def summary(description: str, text: str, name: str) -> str:
    """Return a description, which most hosts require: the given one, or else the text's first line."""
    first_line = text.strip().partition("\n")[0].lstrip("# ")
    return description.strip() or first_line[:200] or name
