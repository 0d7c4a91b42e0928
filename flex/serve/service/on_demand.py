"""Starts the answerer when a client comes."""

import select
import socket
import threading

from flex.base.home import Home
from flex.serve.service.children import Backoff, Child
from flex.serve.service.log import log

PAUSE_SECONDS = 0.25
"""A client stays in the queue until the answerer has started and takes it."""


class OnDemand:
    """It has a thread of its own, since the main loop may be deep in a first build. Each client that it kept waiting
    would answer by itself, and load the model for that."""

    def __init__(self, home: Home, listener: socket.socket | None) -> None:
        descriptors = [listener.fileno()] if listener else []
        arguments = [str(descriptor) for descriptor in descriptors]
        backoff = Backoff(first=1, longest=300)
        self._child = Child(home, "answerer", f"{__package__}.answerer", arguments, backoff, descriptors=descriptors)
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        if listener:
            threading.Thread(target=self._wait_for_clients, args=(listener,), daemon=True).start()

    def reap(self) -> None:
        with self._lock:
            self._child.reap()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self._child.stop()

    def _wait_for_clients(self, listener: socket.socket) -> None:
        while not self._stopped.is_set():
            try:
                select.select([listener], [], [])
                with self._lock:
                    if not self._stopped.is_set():
                        self._child.start()
            except OSError as error:
                log.warning("cannot start the answerer: %s", error)
                self._stopped.wait(self._child.backoff.failed())
            self._stopped.wait(PAUSE_SECONDS)
