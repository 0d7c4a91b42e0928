"""The slow work that a newer flex owes a cell: a scan by today's redaction rules, and a second read of its source.

It needs no command from the user, since the service and queries both start it.
"""

from __future__ import annotations

import os
import time
from contextlib import closing, suppress

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock, is_held
from flex.base.system import processes
from flex.cell import kinds, registry, store
from flex.cell.cell import Cell
from flex.cell.redaction_version import is_due

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.cell.refresh import Progress

LOCK = "after-upgrade"
AT_ONCE_BYTES = 1 << 20
"""This little is done sooner than a process starts."""
RETRY_SECONDS = 60


def is_owed(db: apsw.Connection) -> bool:
    return is_due(db) or store.owes_second_read(db)


def due_cells(home: Home) -> list[Cell]:
    due = []
    for cell in registry.list_cells(home):
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db:
            if is_owed(db):
                due.append(cell)
    return due


def finish(home: Home, cell: Cell, progress: Progress | None = None) -> None:
    """Do what the cell is owed. The caller holds none of its locks."""
    from flex.cell.rescan.run import rescan

    if progress:
        progress(0, 0)
    rescan(home, cell)
    try:
        kinds.find(cell.kind).read_second_time(home, cell, progress)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def finish_all(home: Home) -> list[str]:
    """Finish each cell that is due, unless another process is at it. Return why any were passed over."""
    problems: list[str] = []
    lock = Lock(home, LOCK, wait=0.1)
    if not lock.acquire():
        return problems
    try:
        for cell in due_cells(home):
            try:
                finish(home, cell)
            except FlexError as error:
                problems.append(f"{cell.name} was not brought up to this version of flex: {error.message}")
    finally:
        lock.release()
    return problems


def start(home: Home) -> None:
    """Start the work for a query, which must neither wait for it nor fail with it."""
    with suppress(FlexError, OSError):
        tried = os.path.join(home.make("locks"), f"{LOCK}.tried")
        # On a full disk it would otherwise start, and fail, with every query.
        is_recent = os.path.exists(tried) and abs(time.time() - os.path.getmtime(tried)) < RETRY_SECONDS
        if is_recent or is_held(home, LOCK):
            return
        store.make_private(tried)
        os.utime(tried)
        if sum(store.size_on_disk(cell.path) for cell in due_cells(home)) <= AT_ONCE_BYTES:
            finish_all(home)
        else:
            _start_apart(home)


def _start_apart(home: Home) -> None:
    import subprocess
    import threading

    process = processes.start_apart(
        processes.python_command(__name__),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        env={**home.env, "FLEX_HOME": home.data},
    )
    # A server lives on, and must not keep the ended process in the system's table.
    threading.Thread(target=process.wait, daemon=True).start()


def main() -> int:
    processes.lower_priority()
    problems = finish_all(Home(must_exist=True))
    return 1 if problems else 0
