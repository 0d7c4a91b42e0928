"""The one reader of dates: `period` for what people type, and `stated` for what sources record."""

from __future__ import annotations

import math
import re
import time
from datetime import MAXYEAR, UTC, date, datetime, timedelta

from flex.base.errors import UsageError

DAY = 86_400
IMPOSSIBLE = 0.0
"""What `stated` gives for a date that cannot be. It is false like None, so no cursor or order comes to rest on it."""

_YEAR_1000 = -30_610_224_000
_RELEASED = 1_798_761_600
"""A machine whose clock has been reset must not take every real date for one in the future."""
_LEAST_MILLISECONDS = 100_000_000_000
"""As seconds this is in the year 5138, and as milliseconds in 1973."""
_AGE = r"([0-9]{1,6}) ?(h|d|w|mo|y)"
_AGE_SECONDS = {"h": 3_600, "d": DAY, "w": 7 * DAY, "mo": 30 * DAY, "y": 365 * DAY}
_DAYS_AGO = {"today": 0, "yesterday": 1}
# Python alone would read the offset in `2026-03-08+02:00` as two o'clock.
_TYPED = (
    r"(?P<day>[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{8})"
    r"(?:[t ](?P<clock>[0-9]{2}(?::?[0-9]{2}){0,2})(?P<fraction>[.,][0-9]+)?)?"
    r" ?(?P<offset>z|utc|[+-][0-9]{2}(?::?[0-9]{2})?)?"
)
_SECONDS_BY_DIGITS = {2: 3_600, 4: 60, 6: 1}
_FORMS = (
    "write it as 2026-01-31, 2026-01-31T14:30, yesterday, or an age such as 12h or 30d;"
    " it is in your time zone unless it ends in Z or an offset such as +02:00"
)


def period(text: str, name: str) -> tuple[float, float]:
    """Return the start of the day, hour, minute or second that `text` names, and the first moment after it.

    Without an offset it is on the user's clock. `name` is the flag or parameter, for the error.
    """
    typed = text.strip().lower()
    if age := re.fullmatch(_AGE, typed):
        moment = int(time.time()) - int(age[1]) * _AGE_SECONDS[age[2]]
        return moment, moment + 1
    if typed in _DAYS_AGO:
        typed = (date.today() - timedelta(days=_DAYS_AGO[typed])).isoformat()
    found = re.fullmatch(_TYPED, typed)
    if not found:
        raise UsageError(f"{name} {text!r} is not a date", hint=_FORMS)
    clock, fraction = found["clock"], found["fraction"] or ""
    offset = (found["offset"] or "").replace("utc", "z").upper()
    try:
        start = datetime.fromisoformat(f"{found['day']}T{clock or '00'}{fraction}{offset}")
        # Python has no local time for the first and last days that it can write.
        start = start.replace(year=min(max(start.year, 2), MAXYEAR - 1))
        first = start.timestamp()
        if not clock:
            # A day on which the clocks change has 23 or 25 hours.
            return first, (start + timedelta(days=1)).timestamp()
        was_skipped = not offset and datetime.fromtimestamp(first) != start
    except (ValueError, OverflowError, OSError) as error:
        raise UsageError(f"{name} {text!r} is not a date: {error}", hint=_FORMS) from None
    if was_skipped:
        raise UsageError(f"{name} {text!r} is not a time in your zone: the clocks skipped it", hint=_FORMS)
    if fraction:
        return first, first + 0.001
    return first, first + _SECONDS_BY_DIGITS[len(clock.replace(":", ""))]


def names_offset(text: str) -> bool:
    found = re.fullmatch(_TYPED, text.strip().lower())
    return bool(found and found["offset"])


def days_before(moment: float, days: float) -> float:
    """Return when the user's clock showed the same time, that many days earlier."""
    try:
        return (datetime.fromtimestamp(moment) - timedelta(days=days)).timestamp()
    except (ValueError, OverflowError, OSError):
        return moment - days * DAY


def local_day(recorded: str | None) -> str:
    """Return the user's day for a UTC time as cells show it, or nothing if there is none."""
    moment = stated(recorded, years_ahead=MAXYEAR)
    return time.strftime("%Y-%m-%d", time.localtime(moment)) if moment else ""


def stated(value: object, *, milliseconds: bool = False, years_ahead: int = 1) -> float | None:
    """Return the Unix time that a source gives as ISO text or as a number: None if it gives none, or `IMPOSSIBLE`.

    Text without an offset is UTC, so that every machine reads the same. With `milliseconds`, a number may count those.
    """
    if value is None or value == "":
        return None
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            value = _number(value)
    if isinstance(value, datetime):
        seconds = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1 << 62:
        seconds = value / 1000 if milliseconds and value >= _LEAST_MILLISECONDS else value
    else:
        return IMPOSSIBLE
    latest = max(time.time(), _RELEASED) + years_ahead * 366 * DAY
    return seconds if _YEAR_1000 < seconds < latest else IMPOSSIBLE


def _number(text: object) -> float:
    """Eight digits are a day that does not exist, and fewer a year: no source counts so few seconds."""
    return float(text) if isinstance(text, str) and re.fullmatch(r"\s*[0-9]{9,}(\.[0-9]+)?\s*", text) else math.nan
