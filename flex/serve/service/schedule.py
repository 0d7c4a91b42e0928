"""Starts a fetch for each cell of a scheduled kind when it is due. The service's own loop never waits on one."""

import time

from flex.base.home import Home
from flex.cell import kinds
from flex.cell.cell import Cell
from flex.serve.service import jobs
from flex.serve.service.children import Backoff, Child

LOOK_SECONDS = 3.0


class Schedule:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._cells: dict[str, Cell] = {}
        self._children: dict[str, Child] = {}
        self._running: set[str] = set()
        self._next_look = 0.0

    @property
    def failures(self) -> dict[str, str]:
        failed = [self._cells[uuid].name for uuid, child in self._children.items() if child.backoff.failures]
        return dict.fromkeys(failed, "its last fetch failed; `flex service logs` says why")

    def follow(self, cells: list[Cell]) -> None:
        """Take the list of cells anew. Failures are forgiven, since a change of settings may have cured them."""
        self._cells = {cell.uuid: cell for cell in cells if kinds.find(cell.kind).scheduled and not cell.origin}
        for uuid in self._children.keys() - self._cells.keys():
            self._children.pop(uuid).stop()
        for uuid in self._cells:
            if uuid not in self._children:
                backoff = Backoff(first=30, longest=3600)
                self._children[uuid] = jobs.child(self._home, jobs.fetch, uuid, backoff=backoff)
            self._children[uuid].backoff.reset()
        self._next_look = 0.0

    def turn(self) -> bool:
        """Start the fetches that are due. Tell whether one has ended, so that there may be new text to embed."""
        still_running = {uuid for uuid, child in self._children.items() if child.running}
        ended = bool(self._running - still_running)
        self._running = still_running
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + LOOK_SECONDS
            for cell in list(self._cells.values()):
                self._start_if_due(cell)
        return ended

    def _start_if_due(self, cell: Cell) -> None:
        # A web site limits each caller's pace, so cells of one module take turns.
        if any(self._cells[uuid].module == cell.module for uuid in self._running):
            return
        child = self._children[cell.uuid]
        if not jobs.fetch_is_due(self._home, cell):
            child.backoff.reset()
        elif child.backoff.over:
            child.start()
            self._running.add(cell.uuid)
            # It goes to the back of the queue.
            self._cells[cell.uuid] = self._cells.pop(cell.uuid)

    def stop(self) -> None:
        for child in self._children.values():
            child.stop()
