"""Notices writes to the folders that cells follow."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from flex.base.system import paths
from flex.serve.service.log import log

# Not opens and closes, or every reader would wake us.
WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


class Folder(NamedTuple):
    path: str
    deep: bool
    """Whether the folders in it are watched too. A database may lie beside a host's whole installation."""

    def __fspath__(self) -> str:
        return self.path


class Watcher(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[], None]) -> None:
        self.failure: str | None = None
        """Why events cannot be had. The service polls instead."""
        self._wake = wake
        self._observer: BaseObserver | None = None
        self._watched: set[tuple[Folder, int]] = set()
        self._lock = threading.Lock()
        self._written: set[str] = set()
        self._linked: set[tuple[str, str]] = set()
        """The real path and the given one of each folder that is reached through a link. macOS reports the real one."""

    def follow(self, folders: Iterable[Folder], *, retry: bool = False) -> bool:
        """Watch those of `folders` that exist. Tell whether the watches are new, and may have missed events."""
        wanted = {(folder, inode) for folder in folders if (inode := _inode(folder)) is not None}
        broke = self._observer is not None and not all(emitter.is_alive() for emitter in self._observer.emitters)
        try_again = retry and self.failure is not None
        if wanted == self._watched and not broke and not try_again:
            return False
        self.stop()
        self._watched = wanted
        real = {folder: os.path.realpath(folder) for folder, _ in wanted}
        self._linked = {(path, folder.path) for folder, path in real.items() if path != folder.path}
        self._observer = Observer()
        try:
            self._observer.start()
            for folder, path in real.items():
                self._observer.schedule(self, os.path.join(path, ""), recursive=folder.deep, event_filter=WRITES)
            self.failure = None
        except OSError as error:
            if self.failure is None:
                log.warning("cannot watch for changes (%s); polling instead", error.strerror)
            self.failure = error.strerror or str(error)
            self.stop()
        return True

    def take(self) -> set[str]:
        """Return the files and folders that were written, moved or deleted since the last call."""
        with self._lock:
            written, self._written = self._written, set()
        for path in list(written):
            for real, given in self._linked:
                if (steps := paths.below(path, real)) is not None:
                    written.add(os.path.normpath(os.path.join(given, steps)))
        return written

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        with self._lock:
            first = not self._written
            named = filter(None, (event.src_path, event.dest_path))
            self._written.update(os.path.normpath(os.fsdecode(path)) for path in named)
        if first:
            self._wake()

    def stop(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            if self._observer.is_alive():
                self._observer.join()
            self._observer = None


def _inode(folder: Folder) -> int | None:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return None
