"""What must never come back, as digests.

They are kept outside the cells, one file for each act of forgetting, so that they outlive a cell and reach every cell
of the module. Each cell copies them into `_sync_keys` with a NULL `n`, where the writer meets them.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterable

import apsw

from flex.base import atomic
from flex.base.home import Home
from flex.history.store.rows import digest

DIGEST_BYTES = len(digest("", ""))
SUFFIX = ".digests"
APPLIED = "forgot:"


def of_session(session_id: str) -> bytes:
    """Return the tombstone of a session that lost a message, which the host's later titles could give away."""
    return digest("session", session_id)


def of_fact(text: str) -> bytes:
    """Return the tombstone of a session's title, git remote or folder."""
    return digest("fact", text)


def holds(db: apsw.Connection, key: bytes) -> bool:
    return bool(db.execute("SELECT 1 FROM _sync_keys WHERE key = ? AND n IS NULL", (key,)).get)


def record(home: Home, module: str, digests: Iterable[bytes]) -> None:
    """Write one file of tombstones. It appears whole or not at all, and from then on the forgetting is decided."""
    folder = home.make("forgotten", module)
    path = os.path.join(folder, os.urandom(8).hex())
    atomic.write_whole(path + SUFFIX, sorted(digests))


def unapplied(home: Home, module: str, db: apsw.Connection) -> list[str]:
    """Return the names of the module's files that this cell has not taken in."""
    if not (names := _names(home, module)):
        return []
    applied = {key for (key,) in db.execute("SELECT key FROM _meta WHERE key GLOB ?", (APPLIED + "*",))}
    return [name for name in names if APPLIED + name not in applied]


def last_recorded(home: Home, module: str) -> float:
    """Return a time after which nothing of the module was forgotten. Without its files, no such time is known."""
    paths = [home.path("forgotten", module, name) for name in _names(home, module)]
    return max(map(os.path.getmtime, paths), default=math.inf)


def _names(home: Home, module: str) -> list[str]:
    try:
        return [name for name in os.listdir(home.path("forgotten", module)) if name.endswith(SUFFIX)]
    except FileNotFoundError:
        return []


def read(home: Home, module: str, name: str) -> list[bytes]:
    with open(home.path("forgotten", module, name), "rb") as file:
        packed = file.read()
    return [packed[start : start + DIGEST_BYTES] for start in range(0, len(packed), DIGEST_BYTES)]
