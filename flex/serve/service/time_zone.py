"""Lets the service answer each query in its caller's time zone, although a process has only one at a time."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from flex.base.system import WINDOWS


class Zone:
    """Python's local time and SQLite's both follow `TZ`, so queries run together only if they agree on it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def set_to(self, name: str | None) -> Iterator[bool]:
        """Switch to the caller's `TZ`, or for None to the machine's. Yield False while another one is in use."""
        if WINDOWS:
            # A process cannot change its zone there.
            yield os.environ.get("TZ") == name
            return
        with self._lock:
            is_usable = not self._users or os.environ.get("TZ") == name
            if not self._users:
                _switch(name)
            if is_usable:
                self._users += 1
        try:
            yield is_usable
        finally:
            if is_usable:
                with self._lock:
                    self._users -= 1


def _switch(name: str | None) -> None:
    if name is None:
        os.environ.pop("TZ", None)
    elif os.environ.get("TZ") != name:
        os.environ["TZ"] = name
    # Also when the name is the same: a laptop that has travelled has a new zone of its own.
    time.tzset()
