"""Keeps what flex has seen of named folders, since a rule outlives the worktrees, the folder and any one cell.

Each rule has a file, such as `known-projects/excluded.json`. It holds only the folders that the rule names today.
"""

from __future__ import annotations

import os
from contextlib import suppress

from flex.base import fast_json, limits
from flex.base.errors import FlexError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.cell.belonging.named import NamedFolder

FOLDER = "known-projects"


def recall(home: Home, rule: str, folders: list[NamedFolder]) -> None:
    try:
        for written, record in (fast_json.parse_object(_read(home, rule)) or {}).items():
            for folder in folders:
                if written == folder.written or folder.path in record["spellings"]:
                    folder.recall(record)
    except (ValueError, LookupError, TypeError, AttributeError):
        # The file is damaged, and `keep` replaces it.
        return


def keep(home: Home, rule: str, folders: list[NamedFolder]) -> None:
    if _text(folders) == _read(home, rule) or not os.path.isdir(home.data):
        return
    from flex.base.atomic import replacing

    # Another process may have learned something meanwhile.
    recall(home, rule, folders)
    try:
        path = os.path.join(home.make(FOLDER), f"{rule}.json")
        with replacing(path, f"{path}.{os.urandom(4).hex()}.part", durable=False) as file:
            file.write(_text(folders))
    except (OSError, FlexError):
        # A data folder that cannot be written to takes no history either, and must still answer queries.
        return


def drop(home: Home, rule: str) -> None:
    with suppress(OSError):
        os.unlink(home.path(FOLDER, f"{rule}.json"))


def _text(folders: list[NamedFolder]) -> bytes:
    return fast_json.spell({each.written: each.record() for each in folders if not each.is_guess}).encode()


def _read(home: Home, rule: str) -> bytes:
    try:
        return limits.read_whole(home.path(FOLDER, f"{rule}.json"))
    except (OSError, limits.OverLimit):
        return b"{}"
