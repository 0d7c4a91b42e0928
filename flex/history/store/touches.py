"""A call's file events: those that its host names, those that its shell line implies, and what each one changes."""

from __future__ import annotations

from flex.history.derive.identity.calls import call_changes, content_hash
from flex.history.derive.identity.changes import Change, gist
from flex.history.store.rows import Touch
from flex.text.patches import PATCH

CHANGE_CHARACTERS = 80


def touches(named: list[Touch], tool_name: str | None, arguments: object, cwd: str | None, line: str) -> list[Touch]:
    """`arguments` are redacted, and `line` is their shell line, if they have one."""
    if not line and all(touch.operation == "read" for touch in named):
        return named
    found = {(touch.path, touch.operation): touch for touch in named}
    # The host's reader names the files of a patch that a shell line applies.
    infers = line and PATCH not in line
    by_path: dict[str, list[Change]] = {}
    for change in call_changes(tool_name, arguments, cwd):
        path = change.path or named[0].path
        for each in filter(None, (path, change.moved_to)) if infers else ():
            found.setdefault((each, change.operation), Touch(each, change.operation, inferred=True))
        if change.moved_to and (source := found.get((path, "move"))):
            source.moved_to = change.moved_to
        by_path.setdefault(path, []).append(change)
    for touch in found.values():
        if touch.operation not in ("read", "delete") and (changes := by_path.get(touch.path)):
            touch.change = gist(changes, CHANGE_CHARACTERS)
            text = changes[-1].new if touch.operation == changes[-1].operation == "write" else None
            if text is not None:
                touch.content_hash = content_hash(text.encode())
    return list(found.values())


def outcome_touches(called: list[Touch], reported: list[Touch]) -> list[Touch]:
    """An outcome replaces the files that its call named, but knows nothing of shell lines or of what changed."""
    known = {(touch.path, touch.operation): touch for touch in called}
    kept = {key: touch for key, touch in known.items() if touch.inferred}
    for touch in reported:
        same = known.get((touch.path, touch.operation))
        kept[touch.path, touch.operation] = same if same and same.inferred == touch.inferred else touch
    return list(kept.values())
