"""Takes the bytes that were deleted from a cell off the disk. Any step may be killed and run again."""

from __future__ import annotations

import contextlib
import os

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import kinds, store
from flex.cell.caches import drop_caches
from flex.cell.cell import Cell

SCRUB_OWED = ".scrub"
"""Beside the cell and not in it, so that it survives the cell's repair."""
READERS_WAIT_MS = 35_000
"""A little longer than any query may run."""


def owe_scrub(cell: Cell) -> None:
    store.make_private(cell.path + SCRUB_OWED)


def owes_scrub(cell: Cell) -> bool:
    return os.path.exists(cell.path + SCRUB_OWED)


def scrub(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Leave no deleted byte in the cell or beside it, if that is owed. The caller holds the refresh lock."""
    if not owes_scrub(cell):
        return
    kinds.find(cell.kind).rescue_from_backups(home, cell, db)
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


def backups(home: Home, cell: Cell) -> list[str]:
    """Return the cell's copies from upgrades and `flex reembed`, and damaged files that were set aside."""
    return _starting_with(home.path("backups"), f"{cell.uuid}.")


def drop_copies(home: Home, cell: Cell) -> None:
    """Remove the cell's backups, caches and the drafts that killed commands left. The caller holds the write lock.

    What its kind keeps beside it stays, such as captured turns: the cell has yet to store them.
    """
    folder, name = os.path.split(cell.path)
    kind = kinds.table().get(cell.kind)
    kept = tuple(cell.path + suffix for suffix in kind.kept_beside()) if kind else ()
    for path in backups(home, cell) + _starting_with(folder, f"{name}."):
        if path != cell.path + SCRUB_OWED and not path.startswith(kept):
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
