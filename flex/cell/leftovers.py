"""Clears away the working copies that killed commands left, since they hold history that `flex forget` must reach.

A copy is in use for as long as its maker holds a lock, and the system frees the locks of a killed process.
"""

from __future__ import annotations

import glob
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from flex.base.errors import FlexError
from flex.base.home import MARKER, Home
from flex.base.locks import Lock
from flex.base.system import files

RESUMABLE_SECONDS = 7 * 86_400
"""How long a cut download or `flex reembed` may be taken up again."""
UNLOCKED_SECONDS = 60
"""Some drafts are written under no lock, in far less time than this."""
WORKSPACE = "flex-transfer"
"""It is emptied without a look, so it must be no name that a user would give a folder in a shared FLEX_HOME."""

_CELL_DRAFT = re.compile(r"([0-9a-f-]{36})\.db\.(scrubbed|repairing|salvage)")
_TURN_DRAFT = re.compile(r"[0-9a-f-]{36}\.db\.draft-\d+")
_HIDDEN_DRAFT = re.compile(r"\.[0-9a-f]{32}\.tmp")
_OUTSIDE = "draft-"


def sweep(home: Home, *, everything: bool = False) -> None:
    """Remove what nothing is using. `everything` spares no draft for being recent or resumable."""
    if not os.access(home.path(MARKER), os.F_OK) or not os.access(home.data, os.W_OK):
        return
    if os.path.lexists(home.path(WORKSPACE)):
        _remove_unless_locked(home, home.path(WORKSPACE), WORKSPACE)
    for name in _names(home.path("cells")):
        path = home.path("cells", name)
        if draft := _CELL_DRAFT.match(name):
            uuid, purpose = draft.groups()
            lock = "refresh" if purpose == "salvage" else "write"
            _remove_unless_locked(home, path, f"{uuid}.{lock}")
        elif _TURN_DRAFT.fullmatch(name) and (everything or _is_older(path, UNLOCKED_SECONDS)):
            _remove(path)
    _sweep_cache(home, everything)
    for name in _names(home.path("locks")):
        if name.startswith(_OUTSIDE):
            _sweep_outside(home, name)


def sweep_folders(folders: Iterable[str]) -> None:
    """Remove the hidden drafts in folders of the user's files. There may be many files, so few commands do it."""
    for folder in folders:
        for name in filter(_HIDDEN_DRAFT.fullmatch, _names(folder)):
            if _is_older(path := os.path.join(folder, name), UNLOCKED_SECONDS):
                _remove(path)


@contextmanager
def draft_beside(home: Home, path: str) -> Iterator[str]:
    """Give a name for the draft of a file outside the data folder, and record it so that a sweep finds it."""
    token = os.urandom(4).hex()
    draft, lock = f"{path}.{token}.part", Lock(home, _OUTSIDE + token)
    record = home.path("locks", _OUTSIDE + token)
    # A server that keeps everything in PostgreSQL has no data folder, and a sandbox has one that is read-only.
    with suppress(FlexError, OSError):
        if os.path.exists(home.path(MARKER)) and lock.acquire():
            with open(record, "wb") as file:
                file.write(os.fsencode(home.shorten(path)))
    try:
        yield draft
    finally:
        lock.release()
        _remove(record)


def _sweep_outside(home: Home, name: str) -> None:
    record = home.path("locks", name)
    with suppress(OSError):
        with open(record, "rb") as file:
            path = os.fsdecode(file.read())
        # An empty record is about to be filled.
        if path:
            draft = f"{home.expand(path)}.{name.removeprefix(_OUTSIDE)}.part"
            # A folder that is missing may be on a disk that will be back.
            if os.path.isdir(os.path.dirname(draft)) and _remove_unless_locked(home, draft, name):
                _remove(record)


def _sweep_cache(home: Home, everything: bool) -> None:
    cache = home.path("cache")
    for name in glob.glob("*/backup.db*", root_dir=cache):
        _remove_unless_locked(home, os.path.join(cache, name), f"{os.path.dirname(name)}.write")
    for name in glob.glob("*/reembed.db", root_dir=cache):
        path = os.path.join(cache, name)
        # Hours of work may be in it, so it goes with the cell's caches only if the cell loses a message.
        if _is_older(path, RESUMABLE_SECONDS):
            for suffix in ("-wal", "-shm", ""):
                _remove_unless_locked(home, path + suffix, f"{os.path.dirname(name)}.reembed")
    for name in glob.glob("hub-*.part", root_dir=cache):
        path = os.path.join(cache, name)
        if everything or _is_older(path, RESUMABLE_SECONDS):
            _remove_unless_locked(home, path, WORKSPACE)


def _remove_unless_locked(home: Home, path: str, lock_name: str) -> bool:
    with suppress(FlexError, OSError), Lock(home, lock_name, wait=0):
        _remove(path)
    return not os.path.lexists(path)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        files.remove_tree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            os.unlink(path)


def _is_older(path: str, seconds: float) -> bool:
    try:
        return time.time() - os.path.getmtime(path) > seconds
    except OSError:
        return False


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


@contextmanager
def workspace(home: Home) -> Iterator[str]:
    """Yield an empty folder for a plain working copy: in flex's own folder, never the system's temporary one.

    One process has it at a time. Enter it before taking any lock of a cell.
    """
    with Lock(home, WORKSPACE):
        files.remove_tree(home.path(WORKSPACE), ignore_errors=True)
        try:
            yield home.make(WORKSPACE)
        finally:
            files.remove_tree(home.path(WORKSPACE), ignore_errors=True)
