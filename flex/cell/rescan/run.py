"""Takes a cell through today's rules, and the removed bytes off the disk. Any step may be killed and run again."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

import apsw

from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import kinds, scrubbing, store
from flex.cell.cell import Cell
from flex.cell.redaction_version import RULES_VERSION, THROUGH_KEY, has_older_rules, is_due, mark_current, unseen_after
from flex.cell.rescan.columns import rescan_columns
from flex.cell.rescan.scan import PROGRESS_KEY, Scan


def rescan(home: Home, cell: Cell) -> None:
    """Scan the cell if that is due.

    The caller holds none of the cell's locks, and queries and refreshes go on meanwhile.
    """

    @contextmanager
    def writing(changes: bool) -> Iterator[apsw.Connection]:
        # Enrichments that are being worked out come from the old text.
        lock = kinds.find(cell.kind).deriving_lock
        enriching = Lock(home, lock) if changes and lock else nullcontext()
        with enriching, store.writing(home, cell) as db, db:
            if changes:
                scrubbing.owe_scrub(cell)
            yield db

    try:
        with Lock(home, f"{cell.uuid}.rescan"), closing(store.open_reader(cell.path)) as db:
            if not is_due(db):
                return
            db.pragma("temp_store", "memory")
            if not cell.origin:
                kinds.find(cell.kind).before_rescan(home, cell)
            through = _last_chunk(db, cell.kind)
            is_whole = has_older_rules(db)
            scan = Scan(db, writing, after=0 if is_whole else unseen_after(db) or 0)
            _rescan_rows(scan, cell.kind, cell.module)
            if is_whole and not cell.origin:
                kinds.find(cell.kind).read_again(home, cell, scan)
            _scrub(home, cell, through, is_whole=is_whole)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def rescan_copy(path: str, kind: str) -> None:
    """Scan a working copy that no one else uses, on its way out of the data folder or into it."""
    with closing(store.open_writer(path)) as db:
        if not is_due(db):
            return
        changed = []

        def writing(changes: bool) -> apsw.Connection:
            changed.append(changes)
            return db

        _rescan_rows(Scan(db, writing), kind, "")
        _finish(db, _last_chunk(db, kind))
        if any(changed):
            for index in kinds.find(kind).indexes:
                db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
            db.execute("VACUUM")
        store.shrink_log(db)


def _rescan_rows(scan: Scan, kind: str, module: str) -> None:
    kinds.find(kind).rescan_rows(scan, module)
    rescan_columns(scan, kind)


def _scrub(home: Home, cell: Cell, through: int | None, *, is_whole: bool) -> None:
    with store.refresh_lock(home, cell), closing(store.open_writer(cell.path)) as db:
        # Free pages may hold text that no row does. But a scrub deletes backups, which is too much to pay on a guess.
        if is_whole and not scrubbing.backups(home, cell):
            scrubbing.owe_scrub(cell)
        scrubbing.scrub(home, cell, db)
        _drop_word_indexes(home)
        with store.write_lock(home, cell):
            _finish(db, through)


def _drop_word_indexes(home: Home) -> None:
    """Remove the word indexes of `flex locate`, which makes them again from redacted text."""
    for path in glob.glob(os.path.join(glob.escape(home.path("cache")), "locate-*.db")):
        if not path.endswith(f"-rules{RULES_VERSION}.db"):
            store.remove_file(path)


def _finish(db: apsw.Connection, through: int | None) -> None:
    with db:
        store.set_meta(db, THROUGH_KEY, None if through is None else str(through))
        store.set_meta(db, PROGRESS_KEY, None)
        mark_current(db)


def _last_chunk(db: apsw.Connection, kind: str) -> int | None:
    """Return the number of the newest chunk, for a kind that keeps track of how far the rules have reached."""
    if not kinds.find(kind).marks_stored:
        return None
    return int(db.execute("SELECT max(n) FROM _raw_chunks").get or 0)
