"""Whether a host's files differ from what the catalogue has read. Every query asks, so this loads no parser."""

from __future__ import annotations

import os
import time

from flex.cell import store
from flex.web.feeds import schedule as feeds

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell


def files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    """Paths that were missing are listed too, and so are folders."""
    known = db.execute("SELECT path, size, mtime_ns FROM _sync_files").fetchall()
    return sum(_state(path) != (size, mtime_ns) for path, size, mtime_ns in known) if known else 1


def is_due(home: Home, cell: Cell, db: apsw.Connection) -> bool:
    """Claude Code rewrites its state file all the time, so the service leaves changed files until an hour is over."""
    rested = not 0 <= time.time() - store.refreshed_at(db) < 3600
    return feeds.is_due(home, cell, db) or (rested and files_behind(home, cell, db) > 0)


def _state(path: object) -> tuple[int | None, int | None]:
    try:
        state = os.stat(path) if isinstance(path, bytes) else None
    except OSError:
        state = None
    return (state.st_size, state.st_mtime_ns) if state else (None, None)
