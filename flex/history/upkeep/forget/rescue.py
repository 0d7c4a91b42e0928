"""Moves into a history cell whatever only its backups hold, so that deleting them loses nothing."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

import apsw

from flex.base.home import Home
from flex.cell import store
from flex.cell.belonging import Projects
from flex.cell.cell import Cell
from flex.cell.damage.integrity import integrity_problem
from flex.cell.scrubbing import backups
from flex.history.store.keys import look_up
from flex.history.upkeep.repair import salvage
from flex.history.upkeep.transfer import cell_rows
from flex.history.upkeep.transfer.merge import Merger

RESCUED = "rescued:"
"""Each backup that has been read has a key in `_meta` that begins with this."""


def rescue_from_backups(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Make sure that the cell is sound and has every message of its backups.

    The caller holds the refresh lock, and has applied the module's tombstones.
    """
    if not cell.in_history:
        return
    copies = [path for path in backups(home, cell) if path.endswith(".db")]
    if copies and (problem := integrity_problem(cell, deep=True)):
        raise store.explain(apsw.CorruptError(problem), cell.path)
    for path in copies:
        key, state = RESCUED + os.path.basename(path), str(os.stat(path).st_mtime_ns)
        if store.get_meta(db, key) == state:
            continue
        if _may_hold_more(path, db):
            _merge(home, cell, db, path)
        with store.write_lock(home, cell), db:
            store.set_meta(db, key, state)


def _may_hold_more(path: str, db: apsw.Connection) -> bool:
    if store.size_on_disk(path) > os.path.getsize(path):
        # It has a log, which only a salvage reads without writing to the file.
        return True
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(Path(path).as_uri() + "?immutable=1", flags=flags)) as backup:
            keys = backup.execute("SELECT key FROM _sync_keys WHERE n NOT NULL")
            return any(look_up(db, key) is None for (key,) in keys)
    except apsw.Error:
        return True


def _merge(home: Home, cell: Cell, db: apsw.Connection, path: str) -> None:
    work = f"{cell.path}.salvage-0"
    try:
        with closing(salvage.salvage(path, work)[0]) as found:
            # Only whole messages: a part of one could not be told from a part of one that is forgotten.
            merger = Merger(home, cell, db, excluded=Projects(home, []))
            merger.merge(cell_rows.arrivals(found, salvage.WHOLE), cell_rows.sessions(found))
    finally:
        store.remove_file(work)
