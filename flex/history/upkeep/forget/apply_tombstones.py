"""Makes a cell obey its module's tombstones. Any step may be killed and run again."""

from __future__ import annotations

import contextlib

import apsw

from flex.base.home import Home
from flex.cell import store
from flex.cell.cell import Cell
from flex.cell.scrubbing import backups, owe_scrub
from flex.history.store import tombstones
from flex.history.upkeep.forget.erase import erase


def apply_tombstones(home: Home, cell: Cell, db: apsw.Connection, wait: float | None = None) -> None:
    """Before anything is written to the cell. The caller holds the refresh lock."""
    if not (names := tombstones.unapplied(home, cell.module, db)):
        return
    with store.write_lock(home, cell, wait), db:
        if erase(db, {key for name in names for key in tombstones.read(home, cell.module, name)}):
            owe_scrub(cell)
        for name in names:
            store.set_meta(db, tombstones.APPLIED + name, "")


def rescue_from_backups(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Make sure that the cell is sound and has every message of its backups. The caller holds the refresh lock."""
    if not (cell.in_history and (copies := [path for path in backups(home, cell) if path.endswith(".db")])):
        return
    from flex.cell.integrity import integrity_problem
    from flex.history.upkeep.forget.rescue import rescue

    if problem := integrity_problem(cell, deep=True):
        raise store.explain(apsw.CorruptError(problem), cell.path)
    rescue(home, cell, db, copies)


def before_rescan(home: Home, cell: Cell) -> None:
    """A title's tombstone is a digest of the words that a rescan is about to change."""
    from flex.cell.refresh import refresh_lock

    with refresh_lock(home, cell), contextlib.closing(store.open_writer(cell.path)) as writer:
        apply_tombstones(home, cell, writer)
