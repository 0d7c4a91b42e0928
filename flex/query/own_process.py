"""Answers a query in a process of its own, where no other query takes from its memory."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flex.base.errors import FlexError
from flex.base.system import processes
from flex.cell import workers
from flex.query import guard, memory_limit
from flex.query.answer import Answer

AT_ONCE = 2
"""With the queries that stay in the parent, this bounds the memory of them all."""
TRIES_HERE = 3
LOOK_SECONDS = 0.05
GRACE_SECONDS = 5.0

_turns = threading.BoundedSemaphore(AT_ONCE)
_trying_here = threading.Lock()


def ask(apart: Callable[[], Answer], here: Callable[[], Answer], cancelled: Callable[[], bool] | None) -> Answer:
    """Answer a query. `apart` is pickled and called in the child, and `here` runs the same query in this process."""

    def stop_if_cancelled() -> None:
        if cancelled is not None and cancelled():
            raise FlexError("the query was cancelled")

    tries = 0
    while not _turns.acquire(timeout=LOOK_SECONDS):
        stop_if_cancelled()
        # It may be a small query that a large one crowded out, and must not wait for the large ones to end.
        if tries < TRIES_HERE and memory_limit.has_room_for_small() and _trying_here.acquire(blocking=False):
            tries += 1
            try:
                with suppress(*memory_limit.SHORTAGES), memory_limit.Attempt(small=True):
                    return here()
            finally:
                _trying_here.release()
    try:
        reply = _exchange(pickle.dumps(apart), stop_if_cancelled)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise FlexError(
            "the query ran short of memory beside others, and failed in a process of its own",
            hint="run it again by itself",
        ) from error
    finally:
        _turns.release()
    if isinstance(reply, Answer):
        return reply
    message, hint = reply
    raise FlexError(message, hint=hint)


def _exchange(request: bytes, stop_if_cancelled: Callable[[], None]) -> Any:
    deadline = time.monotonic() + guard.SECONDS + GRACE_SECONDS
    with workers.start(__name__) as child:
        assert child.stdin and child.stdout
        try:
            child.stdin.write(request)
            child.stdin.flush()
            while not processes.pipe_is_ready(child.stdout.fileno(), LOOK_SECONDS):
                stop_if_cancelled()
                if time.monotonic() > deadline:
                    raise guard.out_of_time()
            return pickle.load(child.stdout)
        finally:
            child.kill()


def main() -> None:
    workers.become_worker()
    # Only the reply may reach the parent, whatever a library prints.
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        query = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_parent, args=[processes.take_input()], daemon=True).start()
        try:
            pickle.dump(query(), replies)
        except FlexError as error:
            pickle.dump((error.message, error.hint), replies)


def _end_with_parent(pipe: int) -> None:
    with suppress(OSError):
        os.read(pipe, 1)
    os._exit(1)
