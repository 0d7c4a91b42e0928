"""Reads what is new in a host's history. It only ever adds: a transcript that is gone stays in the cell."""

from __future__ import annotations

import os
import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial

import apsw

from flex.base.errors import FlexError
from flex.base.system.privacy import DeniedError
from flex.cell import store
from flex.cell.belonging import Projects
from flex.cell.cell import Cell
from flex.cell.changes import changed_files
from flex.cell.refresh import Refreshed, Run
from flex.cell.scrubbing import scrub
from flex.history.outcomes.update import read_outcomes
from flex.history.readers import SOURCES
from flex.history.store import captured, changes, exclusions
from flex.history.store.erase import apply_tombstones
from flex.history.store.prepare import Job, prepare, prepare_for_host
from flex.history.store.rows import Load
from flex.history.store.writer import Writer

SECOND_PROCESS_BYTES = 8_000_000
"""From this size on, a second process saves more than its start costs."""
NEWEST_SECONDS = 0.05


def read(run: Run) -> Refreshed:
    """Store what is new in the cell's transcripts, newest first, and then the turns that hooks captured."""
    home, cell, db = run.home, run.cell, run.db
    apply_tombstones(home, cell, db, wait=run.seconds)
    excluded = exclusions.update_exclusions(run)
    changed = changed_files(db, changes.source_files(cell, run.only), retry_failed=run.retry_failed)
    try:
        done = _read_files(run, excluded, changed)
    except DeniedError:
        _read_those_not_denied(run, excluded, changed)
        raise
    if turns := changes.waiting_turns(cell, held_too=run.seconds is None):
        with run.write_lock():
            stored = captured.store_waiting(db, Writer(db, home, cell.module, excluded), turns)
        done = done._replace(added=done.added + stored)
    if run.deadline is not None and store.owes_second_read(db):
        # The whole past is waiting, and is the second read's work. This reaches the sessions that are going on.
        read_outcomes(run._replace(deadline=min(run.deadline, time.monotonic() + NEWEST_SECONDS)))
    elif not read_outcomes(run):
        done = done._replace(complete=False)
    if run.seconds is None:
        scrub(home, cell, db)
    return done


def _read_files(run: Run, excluded: Projects, changed: dict[str, os.stat_result]) -> Refreshed:
    if not changed:
        return Refreshed(0, complete=True)
    writer = Writer(run.db, run.home, run.cell.module, excluded)
    jobs, unread = _plan(run.cell, run.db, changed)
    exclusions.learn_from_transcripts(excluded, run.cell.module, [job.path for job in jobs if job.cursor is None])
    sizes = {job.path: job.size for job in jobs}
    total = sum(unread.values())
    added = 0
    with closing(_loads(run.cell, jobs, total, run.deadline)) as loads:
        for load in loads:
            with run.commit():
                added += writer.store(load)
            for file in load.files:
                left = max(0, sizes[file.path] - file.offset)
                unread[file.path] = min(unread[file.path], left)
            if run.progress:
                run.progress(total - sum(unread.values()), total)
            del load
    return Refreshed(added, complete=not run.out_of_time)


def _read_those_not_denied(run: Run, excluded: Projects, changed: dict[str, os.stat_result]) -> None:
    """Read file by file, so that sessions in a folder which macOS denies the service hold back no others."""
    for job in _plan(run.cell, run.db, changed)[0]:
        path = os.fsdecode(job.path)
        with suppress(DeniedError):
            if not _read_files(run, excluded, {path: changed[path]}).complete:
                return


def _plan(cell: Cell, db: apsw.Connection, changed: dict[str, os.stat_result]) -> tuple[list[Job], dict[bytes, int]]:
    """Return the files to read, in order, and about how many bytes of each are new."""
    newest_first = sorted(changed, key=lambda path: (-changed[path].st_mtime_ns, path))
    jobs, unread = [], {}
    for path in SOURCES[cell.module].reader().originals_first(newest_first):
        name, stat = os.fsencode(path), changed[path]
        read = "SELECT cursor, size FROM _sync_cursors JOIN _sync_files USING (path) WHERE path = ?"
        cursor, size = db.execute(read, (name,)).get or (None, None)
        jobs.append(Job(name, stat.st_size, stat.st_mtime_ns, cursor))
        unread[name] = stat.st_size - size if size and size <= stat.st_size else stat.st_size
    return jobs, unread


def _loads(cell: Cell, jobs: list[Job], total: int, deadline: float | None) -> Generator[Load]:
    if deadline is None and total >= SECOND_PROCESS_BYTES and (os.cpu_count() or 1) > 1:
        yield from _prepare_in_worker(cell.module, jobs)
    else:
        yield from prepare(SOURCES[cell.module].reader(), jobs, deadline)


def _prepare_in_worker(host: str, jobs: list[Job]) -> Generator[Load]:
    from flex.cell import workers

    try:
        yield from workers.run(partial(prepare_for_host, host), jobs, Load)
    except workers.WorkerError as error:
        raise FlexError(
            "the process that reads transcripts ended early; what it had read is stored",
            hint="run `flex sync` to go on from there",
        ) from error
