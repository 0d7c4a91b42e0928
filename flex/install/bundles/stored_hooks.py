"""A hook as it is stored, with each file that it names pinned to a whole path."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from flex.base.system import programs
from flex.install.bundles import claude_hooks, parts
from flex.install.bundles.manifest import Bundle, Hook, events_of

HOOK_SECONDS = 5
PLACEHOLDER = "${CLAUDE_"
"""Starts a path that is known only as the hook runs."""

_INTERPRETER = re.compile(
    r"(python[\d.]*|(ba|z|da|fi)?sh|node|deno|bun|tsx|uv|ruby|perl|php|pwsh|powershell|py)(\.exe)?"
)
_SCRIPT = re.compile(r"\S+\.(py|(ba|z|fi)?sh|[cm]?[jt]s|rb|pl|php|ps1)")


def stored_hooks_of(bundle: Bundle) -> dict[str, dict[str, Any]]:
    folder = os.path.abspath(bundle.folder) if bundle.folder else ""
    stored = {}
    for name, hook in bundle.hooks.items():
        match, condition = bundle.with_plain_tools(hook.match), bundle.with_plain_tools(hook.condition)
        stored[name] = stored_hook(replace(hook, match=match, condition=condition), folder)
    return stored


def stored_hook(hook: Hook, folder: str) -> dict[str, Any]:
    """Return the hook as it is stored, with the files that it names in `folder` made absolute.

    It runs in projects, which could supply files of the same names.
    """
    if isinstance(hook.command, str):
        line = hook.command.replace("{bundle_dir}", "${CLAUDE_PLUGIN_ROOT}")
        return claude_hooks.stored_form(asdict(hook) | {"command": line}, folder)
    words = [parts.DATA_VARIABLE.sub("${CLAUDE_PLUGIN_DATA}", str(word)) for word in hook.command]
    if folder:
        root = "${CLAUDE_PLUGIN_ROOT}" if hook.format == "claude" else "{bundle_dir}"
        words = [parts.ROOT_VARIABLE.sub(lambda found: root if "$" in found[0] else found[0], word) for word in words]
    words = _pinned_words(words, folder)
    if hook.format == "claude":
        return claude_hooks.stored_form(asdict(hook) | {"command": words}, folder)
    return {
        "on": events_of(hook),
        "command": words,
        "match": hook.match,
        "timeout": hook.timeout or HOOK_SECONDS,
        "on_error": hook.on_error or "ask",
        "format": hook.format,
        "background": hook.background,
    }


def _pinned_words(command: Sequence[str], folder: str) -> list[str]:
    program, *words = (str(word).replace("{bundle_dir}", folder) for word in command)
    if program.startswith(PLACEHOLDER):
        return [program, *(_pinned(word, folder) for word in words)]
    if os.path.dirname(program) or program.endswith(".py"):
        program = os.path.abspath(os.path.join(folder, program))
    elif on_path := programs.find(program):
        program = os.path.abspath(on_path)
    else:
        program = _pinned(program, folder)
    words = [program, *(_pinned(word, folder) for word in words)]
    if folder and (at := script_at(words)):
        words[at] = os.path.join(folder, words[at])
    return words


def script_at(command: Sequence[str]) -> int:
    """Return the index of the script that an interpreter is to run, whether it exists or not, or 0 for none."""
    if not _INTERPRETER.fullmatch(programs.name_of(command[0])):
        return 0
    for at, word in enumerate(command[1:], 1):
        if word in ("-c", "-m", "-lc", "-ec") or not (word.startswith("-") or word == "run"):
            return at if _SCRIPT.fullmatch(word) and not word.startswith(PLACEHOLDER) else 0
    return 0


def _pinned(word: str, folder: str) -> str:
    """Return the word as a whole path if it names a file in `folder`."""
    path = os.path.join(folder, word)
    return os.path.normpath(path) if folder and os.path.isfile(path) else word
