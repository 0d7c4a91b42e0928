"""Reads the arguments that give a preset its period."""

from __future__ import annotations

import math
import time


def until(given: str) -> int:
    """Return the last second that counts. A day, an hour or a minute counts whole."""
    from flex.base import times

    return math.ceil(times.period(given, "until")[1]) - 1


def since(given: str | None, days: float) -> int:
    """Return the first second of the `days` that end with `given`, or now."""
    from flex.base import times

    end = (until(given) if given else int(time.time())) + 1
    if given and times.names_offset(given):
        return int(max(end - days * times.DAY, -(1 << 62)))
    return int(max(times.days_before(end, days), -(1 << 62)))
