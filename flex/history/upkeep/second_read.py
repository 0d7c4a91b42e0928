"""Reads every transcript once more, for the facts that an earlier release did not store.

Queries and refreshes go on meanwhile: this holds a lock only for a short step, and has its own place in each
file. Stored messages are known by their keys, so a killed read is simply done again.
"""

from __future__ import annotations

import os
import time
from contextlib import closing

import apsw

from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import store
from flex.cell.cell import Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.refresh import LOG_BYTES, Progress, Run
from flex.history.derive.identity.update import identify
from flex.history.derive.update import enrich
from flex.history.outcomes.update import read_outcomes, read_outcomes_of_copy
from flex.history.readers import SOURCES
from flex.history.store import changes, enrichments
from flex.history.store.corrections import correct_from_stored_text
from flex.history.store.erase import apply_tombstones
from flex.history.store.parts import Parts
from flex.history.store.prepare import Job, prepare
from flex.history.store.rows import FileProgress
from flex.history.store.writer import Writer

PAUSE_SECONDS = 0.02
"""Between loads, so that a refresher that waits for the write lock gets it."""
SLICE_SECONDS = 0.2
SESSIONS_AT_ONCE = 20
UNPLACED_KEY = "unplaced_sessions"
"""In a migrated cell, the highest `s` whose stored messages have yet to be revised."""


def read_second_time(home: Home, cell: Cell, progress: Progress | None) -> None:
    """Do the second read if it is owed. The caller holds none of the cell's locks."""
    with Lock(home, f"{cell.uuid}.second-read"), closing(store.open_writer(cell.path)) as db:
        reached = store.get_meta(db, store.SECOND_READ_KEY)
        if reached is None:
            return
        if cell.origin:
            _revise_pulled(home, cell, db)
            return
        # What stored rows say comes first: it is quick, and all that a deleted transcript's session gets.
        _revise_stored(home, cell, db)
        _derive(home, cell, db)
        with store.refresh_lock(home, cell):
            apply_tombstones(home, cell, db)
        left = _files_left(cell, reached)
        done, total = 0, sum(stat.st_size for _, stat in left)
        for path, stat in left:
            _read_file(home, cell, db, Job(os.fsencode(path), stat.st_size, stat.st_mtime_ns, None))
            done += stat.st_size
            if progress:
                progress(done, total)
        with store.write_lock(home, cell), db:
            enrichments.mark_all_stale(db)
        _derive(home, cell, db)
        with store.write_lock(home, cell):
            store.set_meta(db, store.SECOND_READ_KEY, None)


def _revise_pulled(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Give a hub's cell what its rows say. Its transcripts and its folders are another machine's."""
    with store.write_lock(home, cell), db:
        correct_from_stored_text(db)
        enrichments.mark_all_stale(db)
        read_outcomes_of_copy(db)
        store.set_meta(db, UNPLACED_KEY, None)
        store.set_meta(db, store.SECOND_READ_KEY, None)


def _revise_stored(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Give the messages that the earlier format stored their speakers, and their turns their projects."""
    while last := int(store.get_meta(db, UNPLACED_KEY) or 0):
        after = max(0, last - SESSIONS_AT_ONCE)
        with store.write_lock(home, cell), db:
            correct_from_stored_text(db, after, last)
            parts = Parts(db, home)
            for s in range(last, after, -1):
                parts.place(s)
            store.set_meta(db, UNPLACED_KEY, str(after) if after else None)
        time.sleep(PAUSE_SECONDS)


def _derive(home: Home, cell: Cell, db: apsw.Connection) -> None:
    """Work out the projects' names, the commits, pull requests and checks, and the other enrichments."""
    identify(home, cell)
    while enrichments.has_waiting_outcomes(db):
        with store.refresh_lock(home, cell):
            until = time.monotonic() + SLICE_SECONDS
            read_outcomes(_Slice(home, cell, db, None, until, None, retry_failed=False, only=None))
        time.sleep(PAUSE_SECONDS)
    enrich(home)


class _Slice(Run):
    """A run that ends soon to let a refresher in, though no one waits for its result."""

    def write_lock(self) -> Lock:
        return store.write_lock(self.home, self.cell)


def _files_left(cell: Cell, reached: str) -> list[tuple[str, os.stat_result]]:
    """Return the transcripts after the one that was finished last."""
    files = changes.source_files(cell)
    return [(path, files[path]) for path in sorted(files, key=_mark) if _mark(path) > reached]


def _mark(path: str | bytes) -> str:
    """Return a file's place in the order of reading. In hex, since a path need not be valid text."""
    return os.fsencode(path).hex()


def _read_file(home: Home, cell: Cell, db: apsw.Connection, job: Job) -> None:
    writer = _SecondWriter(db, home, cell.module, excluded_projects(home))
    stretches: list[FileProgress] = []
    for load in prepare(SOURCES[cell.module].reader(), [job]):
        with store.write_lock(home, cell):
            writer.store(load)
        stretches += load.files
        if os.path.getsize(cell.path + "-wal") > LOG_BYTES:
            store.shrink_log(db)
        time.sleep(PAUSE_SECONDS)
    with store.write_lock(home, cell), db:
        writer.hand_over(job, stretches)
        store.set_meta(db, store.SECOND_READ_KEY, _mark(job.path))


class _SecondWriter(Writer):
    """Leaves the refreshers' place in a file alone, so that the file never counts as unread."""

    def _record(self, progress: FileProgress) -> None:
        return

    def hand_over(self, job: Job, stretches: list[FileProgress]) -> None:
        """Give the refreshers today's cursor and counts, if they stand where this read ended."""
        place = self._db.execute("SELECT size, mtime_ns FROM _sync_files WHERE path = ?", (job.path,)).get
        if place == (job.size, job.mtime_ns) and not any(stretch.error for stretch in stretches):
            for stretch in stretches:
                super()._record(stretch)
