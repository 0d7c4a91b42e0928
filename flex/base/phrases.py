"""Numbers as people say them."""

import time

_YEAR_1000, _YEAR_10000 = -30_610_224_000, 253_402_300_800


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(size_bytes: float) -> str:
    for unit in ("kB", "MB"):
        size_bytes /= 1000
        if size_bytes < 1000:
            decimals = 1 if size_bytes < 10 else 0
            return f"{size_bytes:.{decimals}f} {unit}"
    return f"{size_bytes / 1000:.1f} GB"


def utc(timestamp: float | None) -> str | None:
    """A time as commands print it in JSON."""
    if timestamp is None:
        return None
    # A source may give any number, and parsers take only years of four digits.
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(max(timestamp, _YEAR_1000), _YEAR_10000 - 1)))


def age(moment: float | str | None) -> str:
    """Of Unix seconds, or of what `utc` made of them."""
    if moment is None:
        return "never"
    if isinstance(moment, str):
        from datetime import datetime

        moment = datetime.fromisoformat(moment).timestamp()
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def listed(names: list[str]) -> str:
    """Join names as in a sentence: a, b and c."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
