"""Keeps what flex has seen of named folders, since a rule outlives the worktrees, the folder and any one cell.

Each rule has a file, such as `known-projects/excluded.json`. It holds only the folders that the rule names today.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

from flex.errors import FlexError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.cell.belonging.named import NamedFolder
    from flex.home import Home

FOLDER = "known-projects"


def recall(home: Home, rule: str, folders: list[NamedFolder]) -> None:
    try:
        for written, record in json.loads(_read(home, rule)).items():
            for folder in folders:
                if written == folder.written or folder.path in record["spellings"]:
                    folder.recall(record)
    except (ValueError, LookupError, TypeError, AttributeError):
        # There is no file yet, or a damaged one, which `keep` replaces.
        return


def keep(home: Home, rule: str, folders: list[NamedFolder]) -> None:
    if _text(folders) == _read(home, rule) or not os.path.isdir(home.data):
        return
    from flex.atomic import replacing

    # Another process may have learned something meanwhile.
    recall(home, rule, folders)
    try:
        path = os.path.join(home.make(FOLDER), f"{rule}.json")
        with replacing(path, f"{path}.{os.urandom(4).hex()}.part", durable=False) as file:
            file.write(_text(folders).encode())
    except (OSError, FlexError):
        # A data folder that cannot be written to takes no history either, and must still answer queries.
        return


def drop(home: Home, rule: str) -> None:
    with suppress(OSError):
        os.unlink(home.path(FOLDER, f"{rule}.json"))


def _text(folders: list[NamedFolder]) -> str:
    return json.dumps({each.written: each.record() for each in folders if not each.is_guess}, indent=1)


def _read(home: Home, rule: str) -> str:
    try:
        with open(home.path(FOLDER, f"{rule}.json"), encoding="ascii", errors="replace") as file:
            return file.read()
    except OSError:
        return "{}"
