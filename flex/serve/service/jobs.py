"""The service's slow work. Each job runs in a child of its own at low priority, and then ends.

The service's main process imports this module for `child`, so a job imports what is heavy when it runs.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import kinds, registry, store, vector_tables
from flex.cell.after_upgrade import finish_all
from flex.cell.cell import Cell
from flex.cell.refresh import refresh
from flex.cell.report import report
from flex.serve.service.children import Backoff, Child, join_parent
from flex.serve.service.log import cause, log
from flex.vectors import battery

TURN_SECONDS = 5.0
PAUSE_SECONDS = 0.05
"""The embedder pauses between turns, so that a waiting `flex sync` can take over."""
LINGER_SECONDS = 60.0
"""An agent at work will write again soon, and loading the model costs more than a message does."""

_woken = threading.Event()


def child(home: Home, job: Callable[..., bool], *arguments: str, backoff: Backoff | None = None) -> Child:
    """Return the child, not yet started, that calls `job(home, *arguments)`. A job returns whether it succeeded."""
    words = [job.__name__, *arguments]
    return Child(home, " ".join(words), __name__, words, backoff or Backoff(first=300, longest=6 * 3600))


def main(name: str, *arguments: str) -> int:
    """Run one job. This is the child's entry point."""
    jobs: list[Callable[..., bool]] = [embed, fetch, finish_upgrade, upkeep]
    job = next(job for job in jobs if job.__name__ == name)
    home = join_parent(on_wake=_woken.set)
    return 0 if job(home, *arguments) else 1


def embed(home: Home) -> bool:
    """Make the missing vectors of all watched cells, on one core."""
    os.environ.setdefault("FLEX_ONNX_THREADS", "1")
    while True:
        _woken.clear()
        waiting, failed = _embed_each_cell(home)
        if waiting:
            time.sleep(PAUSE_SECONDS)
        elif failed:
            return False
        elif not _woken.wait(LINGER_SECONDS):
            return True


def _embed_each_cell(home: Home) -> tuple[int, bool]:
    """Give each cell one turn. Return how many chunks still wait, and whether some cell could not be worked on."""
    from flex.vectors.backlog import drain
    from flex.vectors.models import ModelError

    waiting, failed = 0, False
    for cell in registry.list_cells(home):
        try:
            if cell.embed and cell.watch and wants_vectors_now(cell):
                waiting += drain(home, cell, seconds=TURN_SECONDS)
        except FlexError as error:
            log.warning("%s: no vectors: %s", cell.name, error.message)
            failed = True
            if isinstance(error, ModelError) and not waiting:
                break
    return waiting, failed


def wants_vectors_now(cell: Cell) -> bool:
    """Tell whether some of a cell's chunks lack vectors, and do not wait for the power cable."""
    try:
        with closing(store.open_reader(cell.path)) as db:
            waiting = vector_tables.count_pending(db, at_most=battery.MOST_ON_BATTERY + 1)
    except (FlexError, *store.STORAGE_ERRORS):
        return False
    return waiting > 0 and not battery.is_paused(waiting)


def fetch_is_due(home: Home, cell: Cell) -> bool:
    try:
        with closing(store.open_reader(cell.path)) as db:
            return bool(kinds.find(cell.kind).is_due(home, cell, db))
    except (FlexError, OSError, *store.STORAGE_ERRORS):
        # The fetch meets the same fault, and logs it.
        return True


def fetch(home: Home, uuid: str) -> bool:
    """Refresh one cell of a scheduled kind. No other part of the service waits on the network."""
    cell = next((cell for cell in registry.list_cells(home) if cell.uuid == uuid), None)
    if cell is None:
        return True
    try:
        if added := refresh(home, cell).added:
            log.info("%s: %d new %ss", cell.name, added, kinds.find(cell.kind).chunk)
        if report(home, cell).problem:
            # The reason may quote a feed's query, which the log must not hold.
            log.warning("%s: the fetch is incomplete; `flex health` says why", cell.name)
            # A reader that has set itself a later time need not be held back too.
            return not fetch_is_due(home, cell)
    except Exception as error:  # noqa: BLE001
        # The child's stderr goes nowhere, so this is the only trace.
        log.error("%s: %s", cell.name, cause(error))
        return False
    return True


def finish_upgrade(home: Home) -> bool:
    """Do the slow work that a newer flex owes the cells."""
    problems = finish_all(home)
    for problem in problems:
        log.warning("%s", problem)
    return not problems


def upkeep(home: Home, kind: str) -> bool:
    """Do the background work that a kind of cell asks for."""
    return kinds.find(kind).upkeep(home, log.info)
