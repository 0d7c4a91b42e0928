"""A call's file events: those that its host names, those that its shell line implies, and what each one changes."""

from __future__ import annotations

from flex.history.edits.calls import call_changes, content_hash
from flex.history.edits.changes import Change, gist
from flex.history.store.rows import FileRow
from flex.text.patches import PATCH

CHANGE_CHARACTERS = 80


def file_rows(
    named: list[FileRow], tool_name: str | None, arguments: object, cwd: str | None, line: str
) -> list[FileRow]:
    """Return the events that the reader `named` and those that the shell `line` implies, each with its change.

    `arguments` are redacted.
    """
    if not line and all(event.operation == "read" for event in named):
        return named
    events = {(event.path, event.operation): event for event in named}
    # The host's reader names the files of a patch that a shell line applies.
    infers_files = bool(line) and PATCH not in line
    changes_by_path: dict[str, list[Change]] = {}
    for change in call_changes(tool_name, arguments, cwd):
        path = change.path or named[0].path
        if infers_files:
            for each in filter(None, (path, change.moved_to)):
                events.setdefault((each, change.operation), FileRow(each, change.operation, inferred=True))
        if change.moved_to and (path, "move") in events:
            events[path, "move"].moved_to = change.moved_to
        changes_by_path.setdefault(path, []).append(change)
    for event in events.values():
        if event.operation not in ("read", "delete") and event.path in changes_by_path:
            _describe_change(event, changes_by_path[event.path])
    return list(events.values())


def _describe_change(event: FileRow, changes: list[Change]) -> None:
    event.change = gist(changes, CHANGE_CHARACTERS)
    last = changes[-1]
    if event.operation == last.operation == "write" and last.new is not None:
        event.content_hash = content_hash(last.new.encode())


def merge_reported(called: list[FileRow], reported: list[FileRow]) -> list[FileRow]:
    """Return a call's events once its result has `reported` its own.

    These replace the files that the call named, but know nothing of shell lines or of what changed.
    """
    known = {(event.path, event.operation): event for event in called}
    kept = {key: event for key, event in known.items() if event.inferred}
    for event in reported:
        key = (event.path, event.operation)
        if key in known and known[key].inferred == event.inferred:
            kept[key] = known[key]
        else:
            kept[key] = event
    return list(kept.values())
