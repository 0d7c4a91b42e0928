"""A year of days, a column for each week."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

WEEKS = 53
LEVELS = 4


class Day(NamedTuple):
    date: date
    week: int
    prompts: int
    level: int
    """From 0, for a day without work, to `LEVELS`."""


def first_day(last: date) -> date:
    return last - timedelta(weeks=WEEKS - 1, days=last.weekday())


def days(counts: Mapping[str, int], last: date) -> list[Day]:
    first, most = first_day(last), max(counts.values(), default=1)
    found = []
    for number in range((last - first).days + 1):
        day = first + timedelta(days=number)
        count = counts.get(day.isoformat(), 0)
        # The root keeps one very busy day from making all others look idle.
        found.append(Day(day, number // 7, count, math.ceil(LEVELS * math.sqrt(count / most))))
    return found
