"""The ready hook `secrets`: keeps credentials from the model, whether a tool would read them or a prompt holds them."""

from __future__ import annotations

import os
from collections.abc import Iterator

from flex.hook import Event, Reply
from flex.ready.guarding import UNREADABLE, calls_of, reply_to
from flex.ready.rules import Finding, Rules, only_tells
from flex.ready.secrets import paths, shell
from flex.text.shell.call import TooDeepError, joined

_RULES = Rules(os.path.join(os.path.dirname(__file__), "rules.txt"))
_OTHER_PATH_KEYS = ("paths", "files", "include", "glob", "file", "filename", "source", "uri", "url")
_SHOW_NO_CONTENT = ("write", "create", "delete", "list", "glob", "ls")


def handle(event: Event) -> Reply | None:
    if event.name == "prompt":
        return _on_prompt(event)
    try:
        findings = _in_shell(event) if event.tool_kind == "shell" else _in_tool(event)
        return reply_to("secrets", [finding for finding in findings if finding])
    except TooDeepError:
        return reply_to("secrets", [UNREADABLE])


def _on_prompt(event: Event) -> Reply | None:
    from flex.text.redact import redact
    from flex.text.redact.rule import REDACTED

    # A stored prompt has only the marks of the secrets that it held.
    marks_before = 0 if event.replay else event.prompt.count(REDACTED)
    if redact(event.prompt).count(REDACTED) <= marks_before:
        return None
    return Reply(
        deny="flex's guard 'secrets': this prompt seems to hold a password, key or token. Take it out; or, to send it "
        "to the model all the same, put it between <private> and </private>."
    )


def _in_shell(event: Event) -> Iterator[Finding | None]:
    calls = calls_of(event)
    shows_variables = shell.shows_variables(calls)
    feeding = {id(call.piped_from) for call in calls if "--password-stdin" in call.words}
    for call in calls:
        for word in shell.files_read(call, shows_variables=shows_variables):
            yield paths.reading(joined(call.cwd, word))
        # A token that goes straight to another command is never shown.
        if not (call.is_captured or id(call) in feeding or only_tells(call)):
            yield _RULES.find(call)


def _in_tool(event: Event) -> Iterator[Finding | None]:
    tool = event.tool.lower().rpartition("__")[2]
    if event.tool_kind == "edit" or tool.startswith(_SHOW_NO_CONTENT):
        return
    named = list(event.paths)
    arguments = event.tool_input if isinstance(event.tool_input, dict) else {}
    for key in _OTHER_PATH_KEYS:
        value = arguments.get(key)
        for word in value if isinstance(value, list) else [value]:
            if isinstance(word, str) and not word.startswith(("http://", "https://")):
                named.append(joined(event.cwd, word.removeprefix("file://")))
    for path in named:
        yield paths.reading(path)
