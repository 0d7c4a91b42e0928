"""The files that a patch in the `*** Begin Patch` format touches."""

from __future__ import annotations

import re

from flex.base.paths import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Operation = Literal["write", "edit", "delete", "move"]

PATCH = "*** Begin Patch"
OPERATIONS: dict[str, Operation] = {"Add File": "write", "Update File": "edit", "Delete File": "delete"}
_HEADER = re.compile(r"\n\*\*\* (Add File|Update File|Delete File|Move to): ([^\n]*\S)")


def patched_files(patch: str, cwd: str | None) -> list[tuple[str, Operation]]:
    """Return each path with what is done to it. A move gives two: the old path, then the new."""
    files: list[tuple[str, Operation]] = []
    for action, path in _HEADER.findall(patch):
        if action == "Move to" and files:
            old_path, _ = files.pop()
            files.append((old_path, "move"))
        files.append((absolute(path.strip(), cwd), OPERATIONS.get(action, "move")))
    return files
