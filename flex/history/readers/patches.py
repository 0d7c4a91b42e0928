"""The files that a patch in the `*** Begin Patch` format touches."""

from __future__ import annotations

import re

from flex.base.paths import absolute
from flex.history.readers.records import FileEvent, Operation

BEGIN = "*** Begin Patch"
_HEADER = re.compile(r"\n\*\*\* (Add File|Update File|Delete File|Move to): ([^\n]*\S)")
_OPERATIONS: dict[str, Operation] = {"Add File": "write", "Update File": "edit", "Delete File": "delete"}
_APPLY = re.compile(r"""(?:^|[\n;&|(])[ \t]*apply_?patch\b""")
_CHANGE_FOLDER = re.compile(r"""\s*cd[ \t]+(?:"([^"]+)"|'([^']+)'|([^\s;&]+))[ \t]*(?:&&|;|\n)""")


def patch_files(patch: str, cwd: str | None) -> list[FileEvent]:
    """A move gives two events: the old path, then the new."""
    events: list[FileEvent] = []
    for action, path in _HEADER.findall(patch):
        if action == "Move to" and events:
            events[-1].operation = "move"
        events.append(FileEvent(absolute(path.strip(), cwd), _OPERATIONS.get(action, "move")))
    return events


def shell_patch_files(command: str, cwd: str | None) -> list[FileEvent]:
    """The same for a shell line that hands a patch to `apply_patch`, as models without that tool do."""
    start = command.find(BEGIN)
    if start < 0 or not _APPLY.search(command, 0, start):
        return []
    if moved := _CHANGE_FOLDER.match(command):
        cwd = absolute(moved[1] or moved[2] or moved[3], cwd)
    return patch_files(command, cwd)
