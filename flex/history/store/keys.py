"""`_sync_keys`, which says whether a cell has seen a message before.

A key is a short digest. It points to the message's number `n`, or to NULL if the message was forgotten.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import apsw


class Known(NamedTuple):
    """What a key points to."""

    n: int | None

    @property
    def is_forgotten(self) -> bool:
        return self.n is None


def look_up(db: apsw.Connection | apsw.Cursor, key: bytes) -> Known | None:
    """Return what the key points to, or None if the cell has never seen it."""
    found: list[Any] = db.execute("SELECT n FROM _sync_keys WHERE key = ?", (key,)).fetchall()
    return Known(*found[0]) if found else None
