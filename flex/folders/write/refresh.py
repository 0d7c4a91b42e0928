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
from flex.folders import file_uuids
from flex.folders.walk.changes import DISK_KEY, PROFILE_KEY, Difference, is_vault

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from flex.cell.refresh import Run
    from flex.folders.walk.listing import Stamp
    from flex.folders.write.prepare import Job, Prepared
    from flex.folders.write.writer import Writer

MOST_WORKERS = 2
"""The one writer keeps up with no more."""
FILES_AHEAD = 500
"""A pipe holds too little for a worker to go on parsing while the writer commits."""
WORKERS_FROM_BYTES = 4 << 20
"""Less than this is read before another process would have paid for its start."""
LARGE_CACHE_KIB = 64_000
BATCH_BYTES = 3 << 20
BATCH_SECONDS = 2.0
"""Each commit rewrites much of every index, so a build makes few."""
PARSING_SHARE = 0.6
"""Parsing may take this much of the time that is left, and writing takes the rest."""
WALK_GRACE_SECONDS = 1.0
"""A walk that is cut short starts over next time, so it may run past the deadline by this much."""
CLOCK_TICK = 0.012
"""Seconds between the steps of a file system's clock."""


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
    # Most refreshes find nothing to do, and load no parser.
    from flex.folders.write.prepare import Job, prepare
    from flex.folders.write.writer import Writer

    writer = Writer(run.db, run.cell.roots[0])
    _remove_and_skip(run, writer, difference)
    waiting = _newest_first(difference.changed)
    root = os.fsencode(run.cell.roots[0])
    hashes = writer.hashes()
    jobs = []
    for path in waiting:
        on_disk = os.fsencode(difference.on_disk.get(path, path))
        jobs.append(Job(root, on_disk, path, hashes.get(path), is_vault(run.cell)))
    total_bytes = sum(size for size, _, _ in waiting.values())
    if total_bytes > WORKERS_FROM_BYTES and run.deadline is None:
        run.db.pragma("cache_size", -LARGE_CACHE_KIB)
        prepared = _prepare_in_workers(jobs)
    else:
        prepared = (prepare(job) for job in jobs)
    files = zip(waiting, waiting.values(), prepared, strict=False)
    done = done_bytes = 0
    with closing(prepared):
        while batch := _next_batch(files, run.deadline):
            with run.commit():
                for path, stamp, content in batch:
                    writer.store(path, stamp, content)
                    done_bytes += stamp[0]
                writer.relink()
            done += len(batch)
            if run.progress:
                run.progress(done_bytes, total_bytes)
            if run.out_of_time:
                break
    return Refreshed(writer.added, complete=difference.complete and done == len(waiting))


def _remove_and_skip(run: Run, writer: Writer, difference: Difference) -> None:
    """Commit all that needs no file to be read."""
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


def _newest_first(changed: dict[str, Stamp]) -> dict[str, Stamp]:
    """Order the files, and wait until the newest is safe to read."""
    modified = {path: mtime_ns for path, (_, mtime_ns, _) in changed.items()}
    # A second write within one tick of the file clock leaves the same stamp, so read only when that tick is over.
    if modified and abs(time.time() - max(modified.values()) / 1e9) < CLOCK_TICK:
        time.sleep(CLOCK_TICK)
    return {path: changed[path] for path in sorted(changed, key=lambda path: -modified[path])}


def _next_batch(
    files: Iterator[tuple[str, Stamp, Prepared]], deadline: float | None
) -> list[tuple[str, Stamp, Prepared]]:
    """Prepare as many files as one commit should hold, and at least one if any is left."""
    started = time.monotonic()
    seconds = BATCH_SECONDS
    if deadline:
        seconds = min(seconds, PARSING_SHARE * (deadline - started))
    batch = []
    size = 0
    for path, stamp, content in files:
        batch.append((path, stamp, content))
        size += stamp[0]
        if size >= BATCH_BYTES or time.monotonic() >= started + seconds:
            break
    return batch


def _all_skipped(run: Run, written: Iterable[str]) -> bool:
    """Whether all these paths lie in folders that are left out. A build writes thousands, and none needs a walk."""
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
