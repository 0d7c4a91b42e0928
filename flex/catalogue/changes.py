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
    """Count the paths that have changed. Folders count too, and so do paths that were missing."""
    known = db.execute("SELECT path, size, mtime_ns FROM _sync_files").fetchall()
    if not known:
        return 1
    return len([path for path, size, mtime_ns in known if _state(path) != (size, mtime_ns)])


def is_due(home: Home, cell: Cell, db: apsw.Connection) -> bool:
    """Whether the service should refresh. Changed files wait an hour, as Claude Code rewrites one all the time."""
    rested = not 0 <= time.time() - store.refreshed_at(db) < 3600
    return feeds.is_due(home, cell, db) or (rested and files_behind(home, cell, db) > 0)


def _state(path: object) -> tuple[int | None, int | None]:
    if not isinstance(path, bytes):
        return None, None
    try:
        state = os.stat(path)
    except OSError:
        return None, None
    return state.st_size, state.st_mtime_ns
