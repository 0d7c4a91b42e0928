"""The child that answers queries and tool calls on the socket, with the model and the matrices warm."""

import contextlib
import json
import os
import socket
import threading
import time
from typing import Any

from flex.base import service_socket
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import processes
from flex.query import engine, guard
from flex.query.caller import Caller
from flex.recall import core as recall
from flex.search.scorer.request import Request
from flex.serve import gateway
from flex.serve.mcp import answering
from flex.serve.mcp.query import Query
from flex.serve.service.bursts import turn
from flex.serve.service.children import join_parent
from flex.serve.service.client import ANSWER_SECONDS
from flex.serve.service.log import log
from flex.serve.service.time_zone import Zone

IDLE_SECONDS = 15 * 60
AT_ONCE = 32
"""A session that is turned away starts a worker of its own, which may load the model."""
LOOK_SECONDS = 5
REQUEST_BYTES = 16 * guard.QUERY_BYTES
ZONE = Zone()


def main(descriptor: str) -> int:
    listener = processes.take_socket(descriptor)
    home = join_parent(urgent=True)
    program = service_socket.program_identity()
    listener.settimeout(LOOK_SECONDS)
    began: dict[threading.Thread, float] = {}
    last = time.monotonic()
    while began or time.monotonic() - last < IDLE_SECONDS:
        began = {thread: when for thread, when in began.items() if thread.is_alive()}
        if any(time.monotonic() - when > ANSWER_SECONDS + LOOK_SECONDS for when in began.values()):
            # SQLite cannot interrupt one long function call. Other clients answer by themselves.
            log.warning("a query outlasted its time limit and could not be interrupted")
            os._exit(1)
        with contextlib.suppress(TimeoutError):
            link, _ = listener.accept()
            last = time.monotonic()
            if sum(thread.is_alive() for thread in began) >= AT_ONCE:
                link.close()
                continue
            thread = threading.Thread(target=_serve, args=(home, link, program), daemon=True)
            began[thread] = last
            thread.start()
    return 0


def _serve(home: Home, link: socket.socket, program: str) -> None:
    with link, link.makefile("rb") as reader:
        try:
            link.settimeout(LOOK_SECONDS)
            if not service_socket.admit(home, link):
                return
            # A client that must be greeted before it asks may not have waited for this process to start.
            request = json.loads(reader.readline(REQUEST_BYTES) or json.dumps({"program": program, "warm": True}))
            if request["program"] != program:
                # Another build of flex is asking, and answers by itself.
                return
            if "warm" in request:
                _warm_up(home)
                return
            if "query" in request and not gateway.reads_only_cells(request["query"]["text"], home):
                return
            with _in_callers_zone(request) as usable:
                if not usable:
                    # The client answers by itself.
                    return
                link.sendall(service_socket.ACCEPTED)
                link.setblocking(False)
                reply = _answer(home, request, link)
            link.settimeout(LOOK_SECONDS)
            link.sendall(json.dumps(reply).encode())
        except OSError:
            # The client has left. A hook that gave up on a cold start will ask again with the next prompt.
            _warm_up(home)
        except Exception as error:  # noqa: BLE001
            # Closing without a reply makes the client answer by itself. The message could quote the query.
            log.error("could not answer a query: %s", type(error).__name__)


def _in_callers_zone(request: dict[str, Any]) -> contextlib.AbstractContextManager[bool]:
    if "zone" not in request:
        # A hook's request names no zone: it writes its dates itself.
        return contextlib.nullcontext(True)
    return ZONE.set_to(request["zone"])


def _warm_up(home: Home) -> None:
    from flex.search.scorer.similarity import warm_up

    with contextlib.suppress(FlexError, OSError):
        warm_up(home)


def _answer(home: Home, request: dict[str, Any], link: socket.socket) -> dict[str, object]:
    def client_left() -> bool:
        try:
            return not link.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return False

    try:
        if "recall" in request:
            return recall.for_prompt(Request.from_json(home, request["recall"])).to_json()
        if "query" in request:
            query = Query.from_json(request["query"])
            with turn():
                return answering.for_front(answering.pages(home, query, engine.ask, client_left))
        answer = engine.ask(
            home,
            request["text"],
            cell=request["cell"],
            params=request["params"],
            caller=Caller(
                request["host"],
                request["cwd"],
                request.get("identity"),
                confined_to=request.get("confined_to"),
                all_projects=request.get("all_projects", False),
            ),
            cancelled=client_left,
        ).for_json()
    except FlexError as error:
        return {"error": error.message, "hint": error.hint}
    return {"rows": answer.rows, "in_parts": answer.in_parts, "notices": answer.notices}
