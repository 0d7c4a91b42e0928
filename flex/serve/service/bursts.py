"""Lets a burst of tool calls run a few at a time. Python would run them no faster at once, and each takes memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

AT_ONCE = 2
TURN_SECONDS = 1.0
"""A slower call goes on beside the others, so that it holds up no other session."""

_turns = threading.BoundedSemaphore(AT_ONCE)


@contextmanager
def turn() -> Iterator[None]:
    ended = threading.Event()

    def pass_on() -> None:
        ended.wait(TURN_SECONDS)
        _turns.release()

    _turns.acquire()
    threading.Thread(target=pass_on, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
