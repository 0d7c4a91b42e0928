"""The file events of a call that applies a patch."""

from __future__ import annotations

import re

from flex.base.paths import absolute
from flex.history.readers.records import FileEvent
from flex.text.patches import PATCH, patched_files

_APPLY = re.compile(r"""(?:^|[\n;&|(])[ \t]*apply_?patch\b""")
_CHANGE_FOLDER = re.compile(r"""\s*cd[ \t]+(?:"([^"]+)"|'([^']+)'|([^\s;&]+))[ \t]*(?:&&|;|\n)""")


def patch_files(patch: str, cwd: str | None) -> list[FileEvent]:
    return [FileEvent(path, operation) for path, operation in patched_files(patch, cwd)]


def shell_patch_files(command: str, cwd: str | None) -> list[FileEvent]:
    """Return the files of a shell line that hands a patch to `apply_patch`, as models without that tool do."""
    start = command.find(PATCH)
    if start < 0 or not _APPLY.search(command, 0, start):
        return []
    if moved := _CHANGE_FOLDER.match(command):
        cwd = absolute(moved[1] or moved[2] or moved[3], cwd)
    return patch_files(command, cwd)
