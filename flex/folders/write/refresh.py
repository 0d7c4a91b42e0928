"""Brings a folder cell up to date. A file's rows change in one commit, and the newest files come first."""

from __future__ import annotations

import os
import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from flex.cell import store
from flex.cell.refresh import Refreshed
from flex.folders.walk.changes import DISK_KEY, PROFILE_KEY, Difference, is_vault
from flex.folders.write import file_uuids

if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.cell.refresh import Run
    from flex.folders.walk.listing import Stamp
    from flex.folders.write.prepare import Job, Prepared

MOST_WORKERS = 2
"""The one writer keeps up with no more."""
FILES_AHEAD = 500
"""A pipe holds too little for a worker to go on parsing while the writer commits."""
APART_BYTES = 4 << 20
"""Less than this is read before another process would have paid for its start."""
LARGE_CACHE_KIB = 64_000
BATCH_BYTES = 3 << 20
BATCH_SECONDS = 2.0
"""Each commit rewrites much of every index, so a build makes few."""
PARSING_SHARE = 0.6
"""Of the time that is left; writing takes the rest."""
WALK_GRACE_SECONDS = 1.0
"""A walk that is cut short starts over next time, so it may run past the deadline by this much."""
CLOCK_TICK = 0.012


def read(run: Run) -> Refreshed:
    if run.only is not None and _all_skipped(run, run.only):
        return Refreshed(0, complete=True)
    deadline = run.deadline and run.deadline + WALK_GRACE_SECONDS
    difference = Difference(run.home, run.cell, run.db, deadline=deadline, retry_failed=run.retry_failed)
    done = Refreshed(0, difference.complete)
    if difference or difference.is_outdated:
        done = _apply(run, difference)
    file_uuids.identify(run)
    return done


def _apply(run: Run, difference: Difference) -> Refreshed:
    from flex.folders.write.prepare import Job, prepare
    from flex.folders.write.writer import Writer

    writer = Writer(run.db, run.cell.roots[0])
    with run.commit():
        if difference.is_outdated:
            writer.outdate()
        for path in difference.gone:
            writer.remove(path)
        for path, reason in difference.skipped.items():
            writer.skip(path, reason)
        writer.relink()
        store.set_meta(run.db, PROFILE_KEY, difference.profile)
        store.set_meta(run.db, DISK_KEY, difference.disk)
    waiting = sorted(difference.changed.items(), key=lambda each: -each[1][1])
    # A second write within one tick of the file clock leaves the same stamp, so read only when that tick is over.
    if waiting and abs(time.time() - waiting[0][1][1] / 1e9) < CLOCK_TICK:
        time.sleep(CLOCK_TICK)
    root, hashes, vault = os.fsencode(run.cell.roots[0]), writer.hashes(), is_vault(run.cell)
    jobs = [
        Job(root, os.fsencode(difference.on_disk.get(path, path)), path, hashes.get(path), vault) for path, _ in waiting
    ]
    total = sum(stamp[0] for _, stamp in waiting)
    if total > APART_BYTES and run.deadline is None:
        run.db.pragma("cache_size", -LARGE_CACHE_KIB)
        prepared = _prepare_in_workers(jobs)
    else:
        prepared = (prepare(job) for job in jobs)
    done = size = 0
    with closing(prepared):
        while done < len(waiting) and not (done and run.out_of_time):
            batch: list[tuple[str, Stamp, Prepared]] = []
            now = time.monotonic()
            until = now + min(BATCH_SECONDS, PARSING_SHARE * ((run.deadline or float("inf")) - now))
            last = size + BATCH_BYTES
            while done < len(waiting) and (not batch or (time.monotonic() < until and size < last)):
                batch.append((*waiting[done], next(prepared)))
                size += waiting[done][1][0]
                done += 1
            with run.commit():
                for each in batch:
                    writer.store(*each)
                writer.relink()
            if run.progress:
                run.progress(size, total)
    return Refreshed(writer.added, complete=difference.complete and done == len(waiting))


def _all_skipped(run: Run, written: Iterable[str]) -> bool:
    """A build writes thousands of files into a folder that is left out, and none of them is worth a walk."""
    left_out = "SELECT path FROM _sync_entries WHERE size IS NULL AND path LIKE '%/'"
    folders = tuple(os.path.join(run.cell.roots[0], *path.split("/")) for (path,) in run.db.execute(left_out))
    return all(path.startswith(folders) for path in written)


def _prepare_in_workers(jobs: list[Job]) -> Generator[Prepared]:
    from flex.cell import workers
    from flex.folders.write.prepare import Prepared, prepare

    count = min(MOST_WORKERS, (os.cpu_count() or 1) - 1)
    results = workers.run(partial(map, prepare), jobs, Prepared, count=count, results_ahead=FILES_AHEAD)
    done = 0
    with suppress(workers.WorkerError), closing(results):
        for prepared in results:
            yield prepared
            done += 1
    # What is left if there is only one core, or a worker was killed.
    yield from map(prepare, jobs[done:])
