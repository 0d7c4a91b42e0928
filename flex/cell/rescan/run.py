"""Takes a cell through today's rules, and the removed bytes off the disk. Any step may be killed and run again."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import kinds, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.refresh import refresh, refresh_lock
from flex.cell.rescan import mirrors
from flex.cell.rescan.columns import rescan_columns
from flex.cell.rescan.scan import PROGRESS_KEY, Scan
from flex.cell.rescan.version import RULES_VERSION, THROUGH_KEY, has_older_rules, is_due, mark_current, unseen_after
from flex.history.upkeep.forget import apply_tombstones
from flex.history.upkeep.rescan_messages import rescan_messages
from flex.history.upkeep.rescan_restore import restore

READ_AGAIN_SECONDS = 2.0


def rescan(home: Home, cell: Cell) -> None:
    """If it is due. The caller holds none of the cell's locks, and queries and refreshes go on meanwhile."""

    @contextmanager
    def writing(changes: bool) -> Iterator[apsw.Connection]:
        # Enrichments that are being worked out come from the old text.
        enriching = Lock(home, "enrich") if changes and cell.kind == HISTORY else nullcontext()
        with enriching, store.writing(home, cell) as db, db:
            if changes:
                apply_tombstones.owe_scrub(cell)
            yield db

    try:
        with Lock(home, f"{cell.uuid}.rescan"), closing(store.open_reader(cell.path)) as db:
            if not is_due(db):
                return
            db.pragma("temp_store", "memory")
            if cell.in_history:
                # A title's tombstone is a digest of the words that are about to change.
                with refresh_lock(home, cell), closing(store.open_writer(cell.path)) as writer:
                    apply_tombstones.apply_tombstones(home, cell, writer)
            through = _last_message(db, cell.kind)
            is_whole = has_older_rules(db)
            scan = Scan(db, writing, after=0 if is_whole else unseen_after(db) or 0)
            _rescan_rows(scan, cell.kind, cell.module)
            if is_whole and not cell.origin:
                _read_again(home, cell, scan)
            _scrub(home, cell, through, is_whole=is_whole)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def rescan_copy(path: str, kind: str) -> None:
    """A working copy that no one else uses, on its way out of the data folder or into it."""
    with closing(store.open_writer(path)) as db:
        if not is_due(db):
            return
        changed = []

        def writing(changes: bool) -> apsw.Connection:
            changed.append(changes)
            return db

        _rescan_rows(Scan(db, writing), kind, "")
        _finish(db, _last_message(db, kind))
        if any(changed):
            for index in kinds.find(kind).indexes:
                db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
            db.execute("VACUUM")
        store.shrink_log(db)


def _rescan_rows(scan: Scan, kind: str, module: str) -> None:
    if kind == HISTORY:
        rescan_messages(scan, module)
    else:
        mirrors.rescan_chunks(scan, kind)
    rescan_columns(scan, kind)


def _read_again(home: Home, cell: Cell, scan: Scan) -> None:
    """Where the source is still there, the cell ends up as a new one would be."""
    if cell.kind == HISTORY:
        restore(scan, cell)
    elif cell.kind in mirrors.READ_AGAIN and not scan.reached("marked"):
        with scan.commit("marked", 1, changes=False) as db:
            db.execute(mirrors.READ_AGAIN[cell.kind])
    if cell.kind == "folder" and not scan.db.execute("SELECT min(profile_version NOT NULL) FROM _raw_files").get:
        # Its ids and symbols come from the old text. A folder that is gone has been scanned all the same.
        with suppress(FlexError, OSError):
            while not (done := refresh(home, cell, seconds=READ_AGAIN_SECONDS)).complete and done.added:
                pass


def _scrub(home: Home, cell: Cell, through: int | None, *, is_whole: bool) -> None:
    with refresh_lock(home, cell), closing(store.open_writer(cell.path)) as db:
        # Free pages may hold text that no row does. But a scrub deletes backups, which is too much to pay on a guess.
        if is_whole and not apply_tombstones.backups(home, cell):
            apply_tombstones.owe_scrub(cell)
        apply_tombstones.scrub(home, cell, db)
        _drop_word_indexes(home)
        with store.write_lock(home, cell):
            _finish(db, through)


def _drop_word_indexes(home: Home) -> None:
    """Those of `flex locate`, which makes them again from redacted text."""
    for path in glob.glob(os.path.join(glob.escape(home.path("cache")), "locate-*.db")):
        if not path.endswith(f"-rules{RULES_VERSION}.db"):
            store.remove_file(path)


def _last_message(db: apsw.Connection, kind: str) -> int | None:
    return int(db.execute("SELECT max(n) FROM _raw_chunks").get or 0) if kind == HISTORY else None


def _finish(db: apsw.Connection, through: int | None) -> None:
    with db:
        store.set_meta(db, THROUGH_KEY, None if through is None else str(through))
        store.set_meta(db, PROGRESS_KEY, None)
        mark_current(db)
