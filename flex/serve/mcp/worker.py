"""The process behind the front, for the calls that the service does not answer.

It reads lines of JSON: a `job` with its `id`, or the id to `cancel`. It writes each id with `pages` or an `error`.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading

from flex.base.home import Home
from flex.query.caller import Caller
from flex.serve.mcp import answering, memory_tool
from flex.serve.mcp.query import Query
from flex.serve.mcp.wire import Wire, claim_standard_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.wire import Json

PR_SET_PDEATHSIG = 1
FEW_CYCLES_THRESHOLD = 50_000
"""The first call waits for imports, which make many objects and next to no garbage."""


def main() -> None:
    incoming, outgoing = claim_standard_streams()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":
        import ctypes

        # Everywhere, the end of stdin ends us. This does so even while native code keeps Python from running.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    gc.set_threshold(FEW_CYCLES_THRESHOLD)
    wire = Wire(incoming, outgoing)
    running: dict[int, Running] = {}
    for line in incoming:
        message = json.loads(line)
        running = {number: each for number, each in running.items() if each.is_alive()}
        if "job" in message:
            running[message["id"]] = Running(wire, message["id"], message["job"])
            running[message["id"]].start()
        elif message["cancel"] in running:
            running[message["cancel"]].cancel()
    os._exit(0)


class Running(threading.Thread):
    def __init__(self, wire: Wire, number: int, job: Json) -> None:
        super().__init__(daemon=True)
        self._wire = wire
        self._number = number
        self._job = job
        self._cancelled = threading.Event()

    def run(self) -> None:
        try:
            done = answering.for_front(self._pages(Home()))
        except Exception as error:  # noqa: BLE001
            failure = answering.as_failure(error)
            done = {"error": failure.message, "hint": failure.hint}
        self._wire.send({"id": self._number} | done)

    def cancel(self) -> None:
        self._cancelled.set()
        threading.Thread(target=self._see_it_stop, daemon=True).start()

    def _see_it_stop(self) -> None:
        self.join(answering.STOP_SECONDS)
        if self.is_alive():
            os._exit(answering.GAVE_UP)

    def _pages(self, home: Home) -> list[bytes]:
        if "query" in self._job:
            from flex.query.engine import ask

            return answering.pages(home, Query.from_json(self._job["query"]), ask, self._cancelled.is_set)
        if self._job["tool"] == memory_tool.NAME:
            done = memory_tool.call(home, Caller(**self._job["caller"]), self._job["arguments"])
        else:
            from flex.serve.mcp import relay_tool

            done = relay_tool.call(home, self._job["arguments"])
        return [json.dumps(done).encode()]
