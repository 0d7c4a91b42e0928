"""The service's children. All that needs the model runs in one, so its memory goes back when it ends."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence

from flex.base.home import Home
from flex.base.processes import python_command
from flex.serve.service.log import log, start_log

NICENESS = 15


class Backoff:
    """Waits twice as long after each failure in a row."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = first
        self._longest = longest
        self.failures = 0
        self.until = 0.0

    @property
    def over(self) -> bool:
        return time.monotonic() >= self.until

    def failed(self) -> float:
        seconds: float = min(self._longest, self._first * 2 ** min(self.failures, 20))
        self.failures += 1
        self.until = time.monotonic() + seconds
        return seconds

    def reset(self) -> None:
        self.failures, self.until = 0, 0.0


class Child:
    """Started on demand, and ends by itself when idle or when its parent is gone."""

    def __init__(
        self, name: str, home: Home, backoff: Backoff, descriptors: Sequence[int] = (), arguments: Sequence[str] = ()
    ) -> None:
        self._arguments = arguments
        self.backoff = backoff
        self._name = name
        self._home = home
        self._descriptors = descriptors
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        self.reap()
        return self._process is not None

    def reap(self) -> None:
        if self._process is not None and (code := self._process.poll()) is not None:
            self.stop()
            if code:
                log.warning("%s ended with code %d; next try in %d s", self._name, code, self.backoff.failed())
            else:
                self.backoff.reset()

    def wake(self) -> None:
        if self.running:
            assert self._process and self._process.stdin
            with contextlib.suppress(OSError):
                os.write(self._process.stdin.fileno(), b"\n")
        elif self.backoff.over:
            self._process = subprocess.Popen(
                python_command(f"{__package__}.{self._name}", *map(str, self._descriptors), *self._arguments),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=self._descriptors,
                env={**self._home.env, "FLEX_HOME": self._home.data},
            )
            assert self._process.stdin
            os.set_blocking(self._process.stdin.fileno(), False)

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


def join_parent(on_wake: Callable[[], None] = lambda: None, *, urgent: bool = False) -> Home:
    """A child's first step. Its stdin is the parent's pipe: a byte is a wake-up, and its end is the parent's."""

    def listen() -> None:
        while os.read(0, 4096):
            on_wake()
        os._exit(0)

    if not urgent:
        # Before any thread starts: on Linux each has a priority of its own.
        os.nice(NICENESS)
    threading.Thread(target=listen, daemon=True).start()
    home = Home(must_exist=True)
    start_log(home, rotate=False)
    return home
