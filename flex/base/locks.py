"""Locks between processes. The system holds them, so a killed process leaves none behind."""

from __future__ import annotations

import os
import time

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import files

POLL_SECONDS = 0.01


class Lock:
    """One named lock per data folder. `with` waits up to `wait` seconds (None: for ever), then raises."""

    def __init__(self, home: Home, name: str, *, wait: float | None = None) -> None:
        self._home = home
        self._name = name
        self._wait = wait
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """Take the lock. Return False if another process still held the lock at the end of the wait."""
        path = os.path.join(self._home.make("locks"), self._name)
        descriptor = files.open_shared(path, os.O_CREAT | os.O_RDWR)
        began = time.monotonic()
        while not files.try_lock(descriptor):
            if self._wait is not None and time.monotonic() - began >= self._wait:
                os.close(descriptor)
                return False
            time.sleep(POLL_SECONDS)
        self._descriptor = descriptor
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            files.close_locked(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> Lock:
        if not self.acquire():
            raise FlexError(f"another flex process holds the lock '{self._name}'", hint="try again when it has ended")
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_held(home: Home, name: str) -> bool | None:
    """Tell whether some process holds the lock, or return None if that cannot be tried.

    It writes nothing, so it works in a read-only sandbox too.
    """
    try:
        with open(home.path("locks", name), "rb") as file:
            return not files.try_lock(file.fileno(), shared=True)
    except FileNotFoundError:
        return False
    except OSError:
        return None
