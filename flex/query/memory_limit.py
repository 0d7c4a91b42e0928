"""The memory of the queries in this process.

SQLite counts and limits memory only for a whole process, so the queries that run at one time share one query's
allowance. That is ample for ordinary ones. One that runs short beside others starts again in a process of its own.
"""

from __future__ import annotations

import _thread

import apsw

from flex.base.errors import FlexError

HEAP_BYTES = 400_000_000
HEADROOM = 1.25
"""A query is stopped between steps by `check`. SQLite's own limit, which fails any thread's work, lies beyond that."""
SMALL_SHARE = 0.1

_lock = _thread.allocate_lock()
_attempts: dict[int, Attempt] = {}
"""By thread."""
_holders = 0
_ceiling = 0
_limits_before = (0, 0)


class OutOfMemoryError(FlexError):
    def __init__(self) -> None:
        super().__init__(
            f"the query was stopped at its memory limit of {HEAP_BYTES // 10**6} MB",
            hint="select fewer rows or columns, or a part of long values with substr(content, 1, 500)",
        )


SHORTAGES = (MemoryError, apsw.NoMemError, OutOfMemoryError)


class Attempt:
    """One run of a query, which learns whether another ran meanwhile. A `small` one gets `SMALL_SHARE`."""

    def __init__(self, *, small: bool = False) -> None:
        self.small = small
        self.had_company = False

    def __enter__(self) -> Attempt:
        with _lock:
            for other in _attempts.values():
                other.had_company = self.had_company = True
            _attempts[_thread.get_ident()] = self
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _attempts.pop(_thread.get_ident(), None)


def has_room_for_small() -> bool:
    return not _holders or _small_ceiling() < _ceiling


def _small_ceiling() -> int:
    return apsw.memory_used() + int(HEAP_BYTES * SMALL_SHARE)


def impose_limit() -> int:
    """Limit SQLite until `lift_limit`, and return the ceiling that this thread's query must `check`.

    What SQLite holds already is not counted: this may be a user's own program.
    """
    global _holders, _ceiling, _limits_before
    with _lock:
        if not _holders:
            used = apsw.memory_used()
            _ceiling = used + HEAP_BYTES
            _limits_before = (apsw.soft_heap_limit(-1), apsw.hard_heap_limit(used + int(HEAP_BYTES * HEADROOM)))
        _holders += 1
        attempt = _attempts.get(_thread.get_ident())
        return min(_ceiling, _small_ceiling()) if attempt and attempt.small else _ceiling


def lift_limit() -> None:
    global _holders
    with _lock:
        _holders -= 1
        if not _holders:
            apsw.hard_heap_limit(_limits_before[1])
            apsw.soft_heap_limit(_limits_before[0])


def check(ceiling: int) -> None:
    if apsw.memory_used() > ceiling:
        raise MemoryError
