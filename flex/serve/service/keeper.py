"""Keeps one cell fresh for the service."""

import os

from flex.base.home import Home
from flex.cell import kinds, projects
from flex.cell.cell import Cell
from flex.cell.changes import follows_files
from flex.cell.refresh import refresh
from flex.serve.service.children import Backoff
from flex.serve.service.jobs import wants_vectors_now
from flex.serve.service.log import cause, log
from flex.serve.service.open_files import OpenFiles
from flex.serve.service.watch import Folder

SLICE_SECONDS = 5.0
"""A long read stops this often, so that other cells and the socket get their turn."""


class Keeper:
    def __init__(self, home: Home, cell: Cell) -> None:
        self.cell = cell
        self.failure: str | None = None
        self._home = home
        self._kind = kinds.find(cell.kind) if follows_files(cell) else None
        """None for a cell that is fetched or pulled, which only needs its vectors from the service."""
        self._backoff = Backoff(first=2, longest=600)
        self._everything = True
        self._written: set[str] = set()
        self._open_files = OpenFiles(lambda among: kinds.find(cell.kind).appended_files(cell, among))

    @property
    def folders(self) -> list[Folder]:
        if self._kind is None:
            return []
        return [Folder(path, deep) for path, deep in self._kind.watched(self._home, self.cell).items()]

    @property
    def due(self) -> bool:
        if self._kind is None or not self._backoff.over:
            return False
        return self._everything or bool(self._written)

    def check_everything(self) -> None:
        self._everything = True

    def note(self, written: set[str]) -> None:
        """Remember which of these changed paths the next refresh must read."""
        self._written |= self._open_files.changed()
        if self._kind is None or not written:
            return
        trees = [folder.path for folder in self.folders if folder.deep]
        for path in written:
            if self._kind.follows(self.cell, path):
                self._written.add(path)
            elif projects.is_within(path, trees) and os.path.isdir(path):
                # A folder that was moved in brings files that had no events of their own.
                self._everything = True

    def work(self) -> int:
        """Read what is due, and return how many chunks were new."""
        try:
            only = None if self._everything else self._written
            self._open_files.remember(only)
            done = refresh(self._home, self.cell, seconds=SLICE_SECONDS, only=only)
        except Exception as error:  # noqa: BLE001
            # Whatever one cell does, the service must live on for the others; health shows this.
            self.failure = cause(error)
            log.error("%s: %s; next try in %d s", self.cell.name, self.failure, self._backoff.failed())
            self._everything, self._written = True, set()
            return 0
        if self.failure:
            log.info("%s: refreshing again", self.cell.name)
        if done.added and self._everything:
            log.info("%s: %d new %ss", self.cell.name, done.added, kinds.find(self.cell.kind).chunk)
        self.failure = None
        self._backoff.reset()
        if done.complete:
            self._everything, self._written = False, set()
        return done.added

    def wants_vectors(self) -> bool:
        return self.cell.embed and not self.failure and wants_vectors_now(self.cell)
