"""Runs tool calls in a worker process, and replaces one that has crashed, is stuck or has long had nothing to do.

The service's `Child` is polled and told nothing but to wake; this worker carries calls, each with a deadline.
One thread owns all the state here. The others only put work in its inbox.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from flex.base.errors import FlexError
from flex.base.processes import python_command
from flex.serve.mcp import reply
from flex.serve.mcp.wire import Wire, encode

if TYPE_CHECKING:
    from flex.serve.mcp.wire import Json

CALLS_AT_ONCE = 8
OVERDUE_SECONDS = 45.0
"""The engine stops a query after 30 s. One still unanswered by now is in native code that cannot be interrupted."""
IDLE_SECONDS = 300.0
LAST_CALLS_SECONDS = 4.0
"""How long calls may go on after stdin has closed, so that requests piped in from a file get their answers."""
GAVE_UP = 75
"""The exit code of a worker that ended itself to be rid of a cancelled query. Its other calls did no wrong."""


@dataclass
class Call:
    request_id: str | int
    params: Json
    stamp: Json
    """What the host's protocol version adds to a result."""
    due: float | None = None
    """None while it waits its turn."""


class Worker:
    """A worker process. Threads feed and drain its pipes, so a stuck one never blocks us."""

    def __init__(self, on_line: Callable[[Worker, bytes], None], on_exit: Callable[[Worker, int], None]) -> None:
        command = python_command(f"{__package__}.worker")
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._feed, daemon=True).start()
        threading.Thread(target=self._drain, args=(on_line, on_exit), daemon=True).start()

    def send(self, message: Json) -> None:
        self._outbox.put(encode({"jsonrpc": "2.0"} | message))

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
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._numbers = itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._worker: Worker | None = None
        self._last_busy = 0.0
        self._closing_at: float | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def call(self, request_id: str | int, params: Json, stamp: Json) -> None:
        self._inbox.put(partial(self._accept, Call(request_id, params, stamp)))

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
            if call.due is not None:
                continue
            try:
                self._worker = self._worker or Worker(
                    lambda *event: self._inbox.put(partial(self._on_line, *event)),
                    lambda *event: self._inbox.put(partial(self._on_exit, *event)),
                )
            except OSError as error:
                for waiting in list(self._calls):
                    self._fail(
                        waiting,
                        f"cannot start flex's query process: {error}",
                        "if flex was upgraded or moved, start a new agent session; otherwise run `flex doctor`",
                    )
                return
            self._worker.send({"id": number, "method": "tools/call", "params": call.params})
            call.due = time.monotonic() + OVERDUE_SECONDS

    def _accept(self, call: Call) -> None:
        self._calls[next(self._numbers)] = call

    def _cancel(self, request_id: object) -> None:
        for number in [number for number, call in self._calls.items() if call.request_id == request_id]:
            if self._take(number).due is not None and self._worker:
                self._worker.send({"method": "notifications/cancelled", "params": {"requestId": number}})

    def _close(self) -> None:
        self._closing_at = time.monotonic() + LAST_CALLS_SECONDS

    def _on_line(self, worker: Worker, line: bytes) -> None:
        try:
            message = json.loads(line)
            number = message["id"]
        except (ValueError, TypeError, KeyError):
            return  # Printed by something in Python's start-up, before the worker could claim its stdout.
        if worker is not self._worker or number not in self._calls:
            return
        call = self._take(number)
        if result := message.get("result"):
            self._wire.answer(
                call.request_id, {"content": result["content"], "isError": result["isError"]} | call.stamp
            )
        else:
            error = message["error"]
            self._wire.refuse(call.request_id, error["code"], error["message"], error.get("data"))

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
        self._last_busy = time.monotonic()
        return self._calls.pop(number)

    def _fail(self, number: int, message: str, hint: str) -> None:
        call = self._take(number)
        self._wire.answer(call.request_id, reply.failure(FlexError(message, hint=hint)) | call.stamp)
