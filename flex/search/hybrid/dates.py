"""The period that a question names, in English or as ISO dates, on the user's own clock."""

from __future__ import annotations

import re
import time

DAY = 86_400
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_COUNTS = "a one two three four five six seven eight nine ten"
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + "|sept"
_DAY = r"([0-3]?[0-9])(?:st|nd|rd|th)?\b"
_YEAR = r"((?:19[7-9]|2[01][0-9])[0-9])\b"
_COUNT = "[0-9]{1,3}|" + _COUNTS.replace(" ", "|")
_UNIT = "|".join(_UNITS)
_IN = r"\b(?:in|during|of|last|early|late|mid)[ -]"
_DATE_IN_WORDS = rf"({_IN})?(?:\b{_DAY} (?:of )?)?\b({_MONTH})\b\.?(?: {_DAY})?(?:,? ?{_YEAR})?"
# Most questions name no time, and compiling the patterns would cost more than their search.
_CLUES = frozenset(
    [
        *(name[:3] for name in f"{_MONTHS} {_WEEKDAYS} yesterday today ago last past this".split()),
        *(str(decade) for decade in range(197, 220)),
    ]
)

Period = tuple[float, float]


def period(text: str, now: float) -> Period | None:
    """Return the start and end of the period that a text names. Several give the time from the first to the last."""
    text = text.lower()
    if not any(word[:3] in _CLUES for word in re.findall(r"\w+", text)):
        return None
    found = _dated(text, now) or _relative(text, now)
    if not found:
        return None
    return min(start for start, _ in found), max(end for _, end in found)


def _dated(text: str, now: float) -> list[Period]:
    found = [
        _calendar(int(year), int(month), int(day or 0))
        for year, month, day in re.findall(rf"(?<![\w./-]){_YEAR}-(0[1-9]|1[0-2])(?:-([0-3][0-9]))?(?![0-9-])", text)
    ]
    today = time.localtime(now)
    for lead, day_before, name, day_after, year in re.findall(_DATE_IN_WORDS, text):
        day = int(day_before or day_after or 0)
        # "may" and "march" are also verbs.
        if lead or day or year:
            month = [each[:3] for each in _MONTHS.split()].index(name[:3]) + 1
            is_still_to_come = (month, day) > (today.tm_mon, today.tm_mday)
            latest = today.tm_year - 1 if is_still_to_come else today.tm_year
            found.append(_calendar(int(year or latest), month, day))
    if found:
        return [each for each in found if each]
    # "The last 2000 lines" and "a buffer of 2048 bytes" name no year.
    years = map(int, re.findall(rf"(?!last ){_IN}{_YEAR}", text))
    return [(_midnight(year, 1, 1), _midnight(year + 1, 1, 1)) for year in years if year <= today.tm_year]


def _relative(text: str, now: float) -> list[Period]:
    today = time.localtime(now)

    def days_back(first: int, last: int) -> Period:
        year, month, day = today[:3]
        return _midnight(year, month, day - first), _midnight(year, month, day - last + 1)

    def number(word: str) -> int:
        return int(word) if word.isdigit() else max(1, _COUNTS.split().index(word))

    found = []
    if re.search(r"\b(?:today|this (?:morning|afternoon|evening))\b", text):
        found.append(days_back(0, 0))
    if re.search(r"\b(?:yesterday|last night)\b", text):
        found.append(days_back(1, 1))
    for count, unit in re.findall(rf"\b({_COUNT}) ({_UNIT})s? ago\b", text):
        days, vague = number(count) * _UNITS[unit], _UNITS[unit] // 2
        found.append(days_back(days + vague, days - vague))
    for count, unit in re.findall(rf"\b(?:last|past) ({_COUNT}) ({_UNIT})s?\b", text):
        found.append(days_back(number(count) * _UNITS[unit], 0))
    begun = {"week": today.tm_wday, "month": today.tm_mday - 1, "year": today.tm_yday - 1}
    days_last_month = time.localtime(_midnight(today.tm_year, today.tm_mon, 0)).tm_mday
    previous = {"week": 7, "month": days_last_month, "year": 366}
    for which, unit in re.findall(r"\b(this|last|past) (week|month|year)\b", text):
        # "Last week" means the calendar's week to some and the last seven days to others.
        found.append(days_back(begun[unit] + (0 if which == "this" else previous[unit]), 0))
    for name in re.findall(rf"\b(?:on|last) ({_WEEKDAYS.replace(' ', '|')})\b", text):
        days = (today.tm_wday - _WEEKDAYS.split().index(name) - 1) % 7 + 1
        found.append(days_back(days, days))
    return found


def _calendar(year: int, month: int, day: int) -> Period | None:
    """Return that day, or with a `day` of 0 that month. A question may quote 30 February, which gives None."""
    if day > time.localtime(_midnight(year, month + 1, 0)).tm_mday:
        return None
    if day:
        return _midnight(year, month, day), _midnight(year, month, day + 1)
    return _midnight(year, month, 1), _midnight(year, month + 1, 1)


def _midnight(year: int, month: int, day: int) -> float:
    """Return the start of a day. Days and months that are out of range carry over."""
    try:
        return time.mktime((year, month, day, 0, 0, 0, 0, 0, -1))
    except OverflowError:
        return 0.0
