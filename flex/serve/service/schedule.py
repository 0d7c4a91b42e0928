"""Starts a fetcher for each cell of a scheduled kind when it is due. The service's own loop never waits on one."""

import time
from contextlib import closing

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import kinds, store
from flex.cell.cell import Cell
from flex.serve.service.children import Backoff, Child

LOOK_SECONDS = 3.0


def is_due(home: Home, cell: Cell) -> bool:
    try:
        with closing(store.open_reader(cell.path)) as db:
            return bool(kinds.find(cell.kind).is_due(home, cell, db))
    except (FlexError, OSError, *store.STORAGE_ERRORS):
        # The fetcher migrates the cell, or meets the same fault and logs it.
        return True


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
        """After the cells or the settings changed, which may have cured a failure."""
        self._cells = {cell.uuid: cell for cell in cells if kinds.find(cell.kind).scheduled and not cell.origin}
        for uuid in self._children.keys() - self._cells.keys():
            self._children.pop(uuid).stop()
        for uuid in self._cells:
            child = Child("fetcher", self._home, Backoff(first=30, longest=3600), arguments=[uuid])
            self._children.setdefault(uuid, child).backoff.reset()
        self._next_look = 0.0

    def turn(self) -> bool:
        """True if a fetcher has ended, so that there may be new text to embed."""
        before, self._running = self._running, {uuid for uuid, child in self._children.items() if child.running}
        ended = bool(before - self._running)
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + LOOK_SECONDS
            for uuid, cell in list(self._cells.items()):
                # A service's pace is per caller, so cells of one module take turns.
                busy = any(self._cells[other].module == cell.module for other in self._running)
                child = self._children[uuid]
                if busy:
                    continue
                if not is_due(self._home, cell):
                    child.backoff.reset()
                elif child.backoff.over:
                    child.wake()
                    self._running.add(uuid)
                    self._cells[uuid] = self._cells.pop(uuid)
        return ended

    def stop(self) -> None:
        for child in self._children.values():
            child.stop()
