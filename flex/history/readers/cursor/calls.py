"""A tool call in the editor's database, under the name and arguments that Cursor's transcripts would give it."""

from __future__ import annotations

import re

from flex.history.readers.cursor.database import EditorDatabase
from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.values import Object, decoded, field, integer, objects, text

ENDED = ("completed", "error", "cancelled")
_NAMES = {
    "run_terminal_command_v2": "Shell",
    "read_file_v2": "Read",
    "list_dir_v2": "LS",
    "ripgrep_raw_search": "Grep",
    "glob_file_search": "Glob",
    "task_v2": "Task",
}
_EDITOR = "edit_file_v2"
_FLEX = re.compile(r"mcp[-_](?:.{0,200}[-_])?flex(?:cell)?[-_]+flex")
_CONTEXT_LINES = 2


def add(out: Conversation, db: EditorDatabase, call: Object) -> None:
    result = decoded(call.get("result"))
    name, arguments = _tool(db, call, result)
    call_id = text(call, "toolCallId")
    out.call(call_id, name, arguments)
    status = text(call, "status")
    if status not in ENDED:
        return
    is_refused = call.get("userDecision") == "rejected" or field(result, "rejected") is True
    failed = is_refused or status != "completed" or text(call, "additionalData", "status") == "error"
    exit_status = integer(result, "exitCodeV2") or integer(result, "exitCode")
    child = text(call, "additionalData", "subagentComposerId")
    out.answer(call_id, _output(call, result), not failed, exit_status, child=child)


def _tool(db: EditorDatabase, call: Object, result: object) -> tuple[str, object]:
    name, given = text(call, "name"), decoded(call.get("params"))
    path = text(given, "relativeWorkspacePath") or text(given, "targetFile")
    if name == _EDITOR:
        return _edit(db, path, call, result)
    if _FLEX.fullmatch(name):
        name = "mcp_flex_flex"
    # What the model sent is missing from some calls. The editor's own form of it is there.
    if arguments := decoded(call.get("rawArgs")):
        return _NAMES.get(name, name), arguments
    if command := text(given, "command"):
        return _NAMES.get(name, name), {"command": command}
    return _NAMES.get(name, name), {"path": path} if path else given


def _edit(db: EditorDatabase, path: str, call: Object, result: object) -> tuple[str, object]:
    """Work an edit out from the file's text before and after it, which Cursor keeps in place of its arguments."""
    before, after = (_content(db, text(result, name)) for name in ("beforeContentId", "afterContentId"))
    if before is not None and after is not None:
        if not before:
            return "Write", {"path": path, "contents": after}
        old, new = _changed_lines(before.split("\n"), after.split("\n"))
    else:
        lines = objects(call, "additionalData", "precomputedDiff", "lines")
        old = [text(line, "content") for line in lines if line.get("type") != "added"]
        new = [text(line, "content") for line in lines if line.get("type") != "removed"]
    if not old and not new:
        return "StrReplace", {"path": path}
    return "StrReplace", {"path": path, "old_string": "\n".join(old), "new_string": "\n".join(new)}


def _content(db: EditorDatabase, key: str) -> str | None:
    return db.value(key) if key.startswith("composer.content.") else None


def _changed_lines(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Return both texts without most of the lines that they begin and end with alike."""
    shorter = min(len(old), len(new))
    start = end = 0
    while start < shorter and old[start] == new[start]:
        start += 1
    while start + end < shorter and old[-1 - end] == new[-1 - end]:
        end += 1
    start, end = max(0, start - _CONTEXT_LINES), max(0, end - _CONTEXT_LINES)
    return old[start : len(old) - end], new[start : len(new) - end]


def _output(call: Object, result: object) -> str:
    if error := text(call, "error"):
        return text(decoded(error), "modelVisibleErrorMessage") or error
    for name in ("output", "contents", "result"):
        if isinstance(field(result, name), str):
            return text(result, name)
    says_nothing = text(call, "name") == _EDITOR or (result is not None and not result)
    return "" if says_nothing else text(call, "result")
