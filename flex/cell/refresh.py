"""Brings a cell of any kind up to date with its source."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import apsw

from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import after_upgrade, kinds, leftovers, store
from flex.cell.cell import Cell

LOG_BYTES = 32 << 20
CACHE_KIB = 16_000

Progress = Callable[[int, int], None]
"""Called with how much has been read so far, and how much there is to read."""


class Refreshed(NamedTuple):
    added: int
    """New chunks."""
    complete: bool
    """The source was read as far as it went when the refresh began."""


class Run(NamedTuple):
    """One refresh, as a kind's `read` gets it. The refresh lock is held."""

    home: Home
    cell: Cell
    db: apsw.Connection
    seconds: float | None
    """How long a query or a hook will wait. None: there is no hurry."""
    deadline: float | None
    """When those seconds end, on the monotonic clock."""
    progress: Progress | None
    retry_failed: bool
    """The user asked for this refresh."""
    only: Iterable[str] | None
    """The paths that a watcher saw change. None: look at everything."""

    @property
    def out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    @property
    def is_awaited(self) -> bool:
        """Whether a command waits for this cell of a scheduled kind.

        A long fetch that no one asked for should then stop.
        """
        awaited = Lock(self.home, f"{self.cell.uuid}.awaited", wait=0)
        free = awaited.acquire()
        awaited.release()
        return not free

    def write_lock(self) -> Lock:
        wait = None if self.deadline is None else max(0.2, self.deadline - time.monotonic())
        return store.write_lock(self.home, self.cell, wait)

    @contextmanager
    def commit(self) -> Iterator[None]:
        """Hold the write lock and one transaction. Do the slow work before it."""
        with self.write_lock(), self.db:
            yield
            store.note_refresh(self.db)
        # Readers that overlap would otherwise keep the log from ever starting over.
        if os.path.getsize(self.cell.path + "-wal") > LOG_BYTES:
            store.shrink_log(self.db, wait_ms=1000)


def refresh(
    home: Home,
    cell: Cell,
    *,
    seconds: float | None = None,
    progress: Progress | None = None,
    retry_failed: bool = False,
    only: Iterable[str] | None = None,
    upgrade_progress: Progress | None = None,
) -> Refreshed:
    """Bring the cell up to date.

    With `seconds` it stops about then, and leaves the work to a refresher that is already running.
    `upgrade_progress` follows the work that a cell of an earlier version is owed afterwards.
    """
    deadline = None if seconds is None else time.monotonic() + seconds
    leftovers.sweep(home)
    lock = store.refresh_lock(home, cell, wait=None if seconds is None else seconds / 2)
    if not lock.acquire():
        return Refreshed(0, complete=False)
    try:
        with closing(_open(home, cell)) as db:
            is_upgrading = after_upgrade.is_owed(db)
            run = Run(home, cell, db, seconds, deadline, progress, retry_failed, only)
            done = Refreshed(0, complete=True)
            if not cell.origin:
                done = kinds.find(cell.kind).read(run)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error
    finally:
        lock.release()
    if is_upgrading and seconds is None:
        after_upgrade.finish(home, cell, upgrade_progress)
    if not cell.origin:
        kinds.find(cell.kind).after_refresh(home, cell, seconds)
    return done


def _open(home: Home, cell: Cell) -> apsw.Connection:
    db = store.open_writer(cell.path, busy_ms=home.busy_ms)
    db.pragma("cache_size", -CACHE_KIB)
    return db
