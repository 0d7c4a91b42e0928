"""A chat's tool calls, from the agent's own record or from what was shown of them."""

from __future__ import annotations

import re

from flex.base.paths import absolute
from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.records import FileEvent
from flex.history.readers.values import Object, decoded, field, integer, objects, text
from flex.history.readers.workspaces import path_of
from flex.hosts.tools import is_shell

_EXIT = re.compile(r"Command exited with code (\d{1,3})\s*\Z")
_FAILURES = (
    *("ERROR while calling tool", "ERROR: ", "String replacement failed", "Applying patch failed"),
    *("The user cancelled the tool call", "The user chose to skip the tool call"),
)
_REFUSED = (0, 5)
"""The kinds of confirmation that say that the user denied a call, or skipped it."""


def add_recorded(out: Conversation, call: Object, result: object, shown: Object | None) -> None:
    name = text(call, "name")
    arguments = decoded(call.get("arguments")) or call.get("arguments")
    if name == "insert_edit_into_file" and isinstance(arguments, dict):
        # Elsewhere `code` is a script to run.
        arguments["code_edit"] = arguments.pop("code", "")
    message = out.call(text(call, "id"), name, arguments)
    paths = dict.fromkeys(text(each, "filePath") for each in objects(arguments, "replacements"))
    if files := [FileEvent(absolute(path, out.cwd), "edit") for path in paths if path]:
        message.files = files
        message.text = message.target_file = files[0].path
    if result is not None or shown:
        _answer(out, text(call, "id"), name, _rendered(field(result, "content")) or _shown_output(shown), shown)


def add_shown(out: Conversation, shown: Object) -> None:
    name, details = text(shown, "toolId").removeprefix("copilot_"), shown.get("toolSpecificData")
    label = text(shown, "invocationMessage") or text(shown, "invocationMessage", "value")
    arguments = field(details, "rawInput") or decoded(field(shown, "resultDetails", "input")) or {"description": label}
    if text(details, "kind") == "terminal":
        line = text(details, "commandLine", "userEdited") or text(details, "commandLine", "original")
        name, arguments = "run_in_terminal", {"command": line or text(details, "command")}
    elif name in ("readFile", "createFile") and isinstance(uris := field(shown, "invocationMessage", "uris"), dict):
        arguments = {"filePath": path_of(next(iter(uris), None))}
    out.call(text(shown, "toolCallId"), name, arguments)
    if shown.get("isComplete") is not False:
        _answer(out, text(shown, "toolCallId"), name, _shown_output(shown), shown)


def add_shown_edit(out: Conversation, group: Object) -> None:
    """Add the text that went into a file. What it replaced is not kept."""
    path, batches = path_of(group.get("uri")), group.get("edits")
    if not path or not isinstance(batches, list):
        return
    # A file is streamed a line at a time.
    written = "".join(text(edit, "text") for batch in batches for edit in objects(batch))
    out.call(path, "edit_file", {"filePath": path, "newString": written})
    out.answer(path, "", True)


def _answer(out: Conversation, call_id: str, name: str, output: str, shown: Object | None) -> None:
    confirmed = field(shown, "isConfirmed")
    is_refused = confirmed is False or integer(confirmed, "type") in _REFUSED
    failed = is_refused or field(shown, "resultDetails", "isError") is True or output.startswith(_FAILURES)
    success: bool | None = not failed
    status = None
    if is_shell(name):
        status = integer(shown, "toolSpecificData", "terminalCommandState", "exitCode")
        if status is None and (said := _EXIT.search(output[-80:])):
            status = int(said[1])
        if status is None and not failed:
            # It runs in the background, or in a terminal that does not report how a command ends.
            success = None
    out.answer(call_id, output, success, status)


def _shown_output(shown: Object | None) -> str:
    details = field(shown, "toolSpecificData")
    pieces = [text(each, "value") for each in objects(shown, "resultDetails", "output") if each.get("isText")]
    return "\n".join(pieces) or text(details, "terminalCommandOutput", "text") or text(details, "result")


def _rendered(content: object) -> str:
    """Return the text of a result, whose parts are strings or the trees that Copilot builds its prompts from."""
    pieces: list[str] = []
    pending: list[object] = [*reversed(objects(content))]
    while pending:
        node = pending.pop()
        value = field(node, "value")
        if said := text(node, "text") or text(value):
            if pieces and not pieces[-1].endswith("\n") and (field(node, "lineBreakBefore") or text(value)):
                pieces.append("\n")
            pieces.append(said)
        else:
            pending += reversed(objects(node, "children") or objects([field(value, "node")]))
    return "".join(pieces)
