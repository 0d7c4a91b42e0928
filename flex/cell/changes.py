"""Whether a cell of any kind differs from its source. Every query asks, so this loads no parser."""

from __future__ import annotations

import os

from flex.cell import kinds

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell


def follows_files(cell: Cell) -> bool:
    """Tell whether a query refreshes the cell. None refreshes a hub's copy or a scheduled kind's cell."""
    return not (cell.origin or kinds.find(cell.kind).scheduled)


def files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    return 0 if cell.origin else kinds.find(cell.kind).files_behind(home, cell, db)


def changed_files(
    db: apsw.Connection, files: dict[str, os.stat_result], *, retry_failed: bool = False
) -> dict[str, os.stat_result]:
    """Return those of `files` whose size and time are not in `_sync_files`, where a kind's `read` records them."""
    read = "SELECT path, size, mtime_ns FROM _sync_files" + (" WHERE error IS NULL" if retry_failed else "")
    known = set(db.execute(read))
    return {
        path: stat for path, stat in files.items() if (os.fsencode(path), stat.st_size, stat.st_mtime_ns) not in known
    }
