"""Makes a cell obey its module's tombstones, and takes the bytes off the disk. Any step may be killed and run again."""

from __future__ import annotations

import contextlib
import os

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import kinds, store
from flex.cell.cell import Cell
from flex.history.store import tombstones
from flex.history.store.changes import HELD, WAITING
from flex.history.upkeep.forget.erase import erase
from flex.vectors.erase import drop_caches

SCRUB_OWED = ".scrub"
"""Beside the cell and not in it, so that it survives the cell's repair."""
READERS_WAIT_MS = 35_000
"""A little longer than any query may run."""


def owe_scrub(cell: Cell) -> None:
    store.make_private(cell.path + SCRUB_OWED)


def owes_scrub(cell: Cell) -> bool:
    return os.path.exists(cell.path + SCRUB_OWED)


def apply_tombstones(home: Home, cell: Cell, db: apsw.Connection, wait: float | None = None) -> None:
    """Before anything is written to the cell. The caller holds the refresh lock."""
    if not (names := tombstones.unapplied(home, cell.module, db)):
        return
    with store.write_lock(home, cell, wait), db:
        if erase(db, {key for name in names for key in tombstones.read(home, cell.module, name)}):
            owe_scrub(cell)
        for name in names:
            store.set_meta(db, tombstones.APPLIED + name, "")


def scrub(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Leave no deleted byte in the cell or beside it, if that is owed. The caller holds the refresh lock."""
    if not owes_scrub(cell):
        return
    rescue_from_backups(home, cell, db)
    with store.write_lock(home, cell):
        drop_copies(home, cell)
        try:
            _rewrite(home, cell, db)
        except (apsw.FullError, apsw.IOError, FlexError) as error:
            if not isinstance(error.__cause__ or error, apsw.FullError | apsw.IOError):
                raise
            raise _unfinished(cell, "until the disk has room for two more copies of it", "free some space") from error
        if not store.shrink_log(db, wait_ms=READERS_WAIT_MS):
            raise _unfinished(cell, "while another program reads it", "close that program")
        # A query that began before the erasing may have built the matrix again since.
        with Lock(home, f"{cell.uuid}.matrix"):
            drop_caches(home, cell)
        os.unlink(cell.path + SCRUB_OWED)


def rescue_from_backups(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Make sure that the cell is sound and has every message of its backups. The caller holds the refresh lock."""
    if not (cell.in_history and (copies := [path for path in backups(home, cell) if path.endswith(".db")])):
        return
    from flex.cell.integrity import integrity_problem
    from flex.history.upkeep.forget.rescue import rescue

    if problem := integrity_problem(cell, deep=True):
        raise store.explain(apsw.CorruptError(problem), cell.path)
    rescue(home, cell, db, copies)


def backups(home: Home, cell: Cell) -> list[str]:
    """Copies from upgrades and `flex reembed`, and damaged files that were set aside."""
    return _starting_with(home.path("backups"), f"{cell.uuid}.")


def drop_copies(home: Home, cell: Cell) -> None:
    """Remove the cell's backups, caches and the drafts that killed commands left. The caller holds the write lock.

    Captured turns stay: they are no copies, and the cell has yet to store them.
    """
    folder, name = os.path.split(cell.path)
    for path in backups(home, cell) + _starting_with(folder, f"{name}."):
        if path != cell.path + SCRUB_OWED and not path.startswith((cell.path + WAITING, cell.path + HELD)):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
    drop_caches(home, cell)


def _rewrite(home: Home, cell: Cell, db: apsw.Connection) -> None:
    with db:
        # Deleted words stay in an index until all of its segments are merged.
        for index in kinds.find(cell.kind).indexes:
            db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
    store.shrink_log(db)
    # A plain VACUUM would build the new file in memory or in the system's temporary folder.
    draft = cell.path + ".scrubbed"
    try:
        store.make_private(draft)
        db.execute("VACUUM INTO ?", (draft,))
        store.replace_file(home, cell, draft)
    finally:
        store.remove_file(draft)


def _unfinished(cell: Cell, why: str, remedy: str) -> FlexError:
    return FlexError(
        f"the text is out of every answer, but its bytes stay in {cell.path} {why}",
        hint=f"{remedy}, then run `flex sync` to finish",
    )


def _starting_with(folder: str, prefix: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.startswith(prefix)]
    except FileNotFoundError:
        return []
