"""Runs tool calls: in the service if it takes them, so that many sessions share one engine, or else in a worker.

A worker that has crashed, is stuck or has long had nothing to do is replaced. The service's `Child` is polled and told
nothing but to wake; this worker carries calls, each with a deadline.
One thread owns all the state here. The others only put work in its inbox.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.service_socket import socket_path
from flex.base.system import processes
from flex.base.system.processes import python_command
from flex.serve.mcp.answering import GAVE_UP
from flex.serve.service import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.wire import Json

CALLS_AT_ONCE = 8
OVERDUE_SECONDS = 45.0
"""The engine stops a query after 30 s. One still unanswered by now is in native code that cannot be interrupted."""
IDLE_SECONDS = 300.0
LAST_CALLS_SECONDS = 4.0
"""How long calls may go on after stdin has closed, so that requests piped in from a file get their answers."""


class Call:
    def __init__(self, request_id: str | int, job: Json, done: Callable[[Json], None]) -> None:
        self.request_id = request_id
        self.job = job
        """A `query`, or another `tool` with its `arguments` and `caller`."""
        self.done = done
        """It gets the `pages`, or an `error` and a `hint`."""
        self.due: float | None = None
        """None unless the worker has it."""
        self.is_with_service = False
        self.was_with_service = False


class Worker:
    """A worker process. Threads feed and drain its pipes, so a stuck one never blocks us."""

    def __init__(self, on_line: Callable[[Worker, bytes], None], on_exit: Callable[[Worker, int], None]) -> None:
        from subprocess import PIPE

        self._process = processes.start(python_command(f"{__package__}.worker"), stdin=PIPE, stdout=PIPE)
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._feed, daemon=True).start()
        threading.Thread(target=self._drain, args=(on_line, on_exit), daemon=True).start()

    def send(self, message: Json) -> None:
        self._outbox.put(json.dumps(message).encode() + b"\n")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _feed(self) -> None:
        assert self._process.stdin
        # A broken pipe means that the worker has died, which `_drain` reports.
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            while line := self._outbox.get():
                pipe.write(line)
                pipe.flush()

    def _drain(self, on_line: Callable[[Worker, bytes], None], on_exit: Callable[[Worker, int], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for line in pipe:
                on_line(self, line)
        self._outbox.put(b"")
        on_exit(self, self._process.wait())


class Supervisor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._numbers = itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._worker: Worker | None = None
        self._last_busy = 0.0
        self._closing_at: float | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def call(self, call: Call) -> None:
        self._inbox.put(partial(self._accept, call))

    def cancel(self, request_id: object) -> None:
        self._inbox.put(partial(self._cancel, request_id))

    def finish(self) -> None:
        """Give the last calls a moment, then end the worker."""
        self._inbox.put(self._close)
        self._thread.join()

    def _run(self) -> None:
        while self._closing_at is None or (self._calls and time.monotonic() < self._closing_at):
            with contextlib.suppress(Empty):
                self._inbox.get(timeout=self._seconds_to_next_deadline())()
            self._keep_deadlines()
            self._dispatch()
        self._retire_worker()
        for number in list(self._calls):
            self._fail(number, "stdin closed before the query ended", "keep stdin open until each call is answered")

    def _seconds_to_next_deadline(self) -> float | None:
        deadlines = [call.due for call in self._calls.values() if call.due is not None]
        if self._worker and not self._calls:
            deadlines.append(self._last_busy + IDLE_SECONDS)
        if self._closing_at is not None:
            deadlines.append(self._closing_at)
        return max(0.0, min(deadlines) - time.monotonic()) if deadlines else None

    def _keep_deadlines(self) -> None:
        now = time.monotonic()
        overdue = [number for number, call in self._calls.items() if call.due is not None and call.due <= now]
        long_idle = not self._calls and now >= self._last_busy + IDLE_SECONDS
        if overdue or long_idle:
            self._retire_worker()
        for number in overdue:
            self._fail(number, "the query ran past its time limit and was stopped", "narrow it with WHERE or LIMIT")

    def _dispatch(self) -> None:
        for number, call in list(itertools.islice(self._calls.items(), CALLS_AT_ONCE)):
            if call.due is not None or call.is_with_service:
                continue
            if "query" in call.job and not call.was_with_service and os.path.exists(socket_path(self._home)):
                call.is_with_service = call.was_with_service = True
                threading.Thread(target=self._ask_service, args=(number, call), daemon=True).start()
                continue
            try:
                self._worker = self._worker or Worker(
                    lambda *event: self._inbox.put(partial(self._on_line, *event)),
                    lambda *event: self._inbox.put(partial(self._on_exit, *event)),
                )
            except OSError as error:
                for waiting in [each for each, call in self._calls.items() if not call.is_with_service]:
                    self._fail(
                        waiting,
                        f"cannot start flex's query process: {error}",
                        "if flex was upgraded or moved, start a new agent session; otherwise run `flex doctor`",
                    )
                return
            self._worker.send({"id": number, "job": call.job})
            call.due = time.monotonic() + OVERDUE_SECONDS

    def _ask_service(self, number: int, call: Call) -> None:
        """Run in a thread of its own. The client keeps the deadline, and hangs up on a call that was cancelled."""
        try:
            outcome = client.send(self._home, call.job, lambda: number not in self._calls)
        except FlexError as error:
            outcome = {"error": error.message, "hint": error.hint}
        self._inbox.put(partial(self._on_service, number, outcome))

    def _on_service(self, number: int, outcome: Json | None) -> None:
        if number not in self._calls:
            return
        if outcome is None:
            self._calls[number].is_with_service = False
        else:
            self._take(number).done(outcome)

    def _accept(self, call: Call) -> None:
        self._calls[next(self._numbers)] = call

    def _cancel(self, request_id: object) -> None:
        for number in [number for number, call in self._calls.items() if call.request_id == request_id]:
            if self._take(number).due is not None and self._worker:
                self._worker.send({"cancel": number})

    def _close(self) -> None:
        self._closing_at = time.monotonic() + LAST_CALLS_SECONDS

    def _on_line(self, worker: Worker, line: bytes) -> None:
        try:
            message = json.loads(line)
            number = message["id"]
        except (ValueError, TypeError, KeyError):
            return  # Printed by something in Python's start-up, before the worker could claim its stdout.
        if worker is self._worker and number in self._calls:
            self._take(number).done(message)

    def _on_exit(self, worker: Worker, code: int) -> None:
        if worker is not self._worker:
            return
        running = [number for number, call in self._calls.items() if call.due is not None]
        self._retire_worker()
        if code != GAVE_UP:
            cause = f"signal {-code}" if code < 0 else f"exit code {code}"
            for number in running:
                self._fail(
                    number,
                    f"flex's query process ended ({cause}) before it answered",
                    "run the query again, narrower if it is large; if this keeps happening, run `flex health`",
                )

    def _retire_worker(self) -> None:
        """End the worker. The calls that it was running start again in the next one: none does harm twice."""
        if self._worker:
            self._worker.kill()
            self._worker = None
        for call in self._calls.values():
            call.due = None

    def _take(self, number: int) -> Call:
        call = self._calls.pop(number)
        if not call.is_with_service:
            self._last_busy = time.monotonic()
        return call

    def _fail(self, number: int, message: str, hint: str) -> None:
        self._take(number).done({"error": message, "hint": hint})
