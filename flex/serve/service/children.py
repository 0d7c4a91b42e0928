"""Starts and watches the children of the service and the relay.

All that needs the model runs in a child, so that its memory goes back when the child ends.
"""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence

from flex.base.home import Home
from flex.base.system import processes
from flex.serve.service.background import SERVICE, Background
from flex.serve.service.log import log, start_log

ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
"""glibc would give each thread a heap of its own, which keeps what that thread freed from all the others."""


class Backoff:
    """A pause that doubles with each failure in a row."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = first
        self._longest = longest
        self.failures = 0
        self.until = 0.0

    @property
    def over(self) -> bool:
        return time.monotonic() >= self.until

    def failed(self) -> float:
        """Count a failure, and return the seconds until the next try."""
        seconds: float = min(self._longest, self._first * 2 ** min(self.failures, 20))
        self.failures += 1
        self.until = time.monotonic() + seconds
        return seconds

    def reset(self) -> None:
        self.failures, self.until = 0, 0.0


class Child:
    """A process that runs `main(*arguments)` of a module. It is started on demand, and ends with its parent."""

    def __init__(
        self,
        home: Home,
        name: str,
        module: str,
        arguments: Sequence[str],
        backoff: Backoff,
        *,
        descriptors: Sequence[int] = (),
        shares_stderr: bool = False,
    ) -> None:
        self.backoff = backoff
        self._home = home
        self._name = name
        self._command = processes.python_command(module, *arguments)
        self._descriptors = descriptors
        self._stderr = None if shares_stderr else subprocess.DEVNULL
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        self.reap()
        return self._process is not None

    def reap(self) -> None:
        """Take note of it if the process has ended."""
        if self._process is None or self._process.poll() is None:
            return
        code = self._process.returncode
        self.stop()
        if code:
            log.warning("%s ended with code %d; next try in %d s", self._name, code, self.backoff.failed())
        else:
            self.backoff.reset()

    def start(self) -> None:
        """Start the process, unless it is running or has failed too recently."""
        if self.running or not self.backoff.over:
            return
        self._process = processes.start(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._stderr,
            sockets=self._descriptors,
            env={**ONE_HEAP, **self._home.env, "FLEX_HOME": self._home.data},
        )
        assert self._process.stdin
        processes.stop_blocking(self._process.stdin.fileno())

    def wake(self) -> None:
        """Tell the running process that there is more to do, or else start it."""
        if not self.running:
            self.start()
            return
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):
            os.write(self._process.stdin.fileno(), b"\n")

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


def join_parent(
    parent: Background = SERVICE, *, on_wake: Callable[[], None] = lambda: None, urgent: bool = False
) -> Home:
    """Set up a child that has just started. A byte from the parent wakes it, and the end of that pipe ends it."""

    from_parent = processes.take_input()

    def listen() -> None:
        while os.read(from_parent, 4096):
            on_wake()
        os._exit(0)

    if not urgent:
        processes.lower_priority()
    threading.Thread(target=listen, daemon=True).start()
    home = Home(must_exist=True)
    start_log(home, parent, rotate=False)
    return home
