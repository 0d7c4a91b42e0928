"""Reading a service's values, any of which may be null or of another type."""

import html
import math
import re
from typing import Any

from flex.base.json_values import at
from flex.base.times import stated

DAY = 86_400
_HREF = re.compile(r'<a\s[^<>]*?href="([^"<>]*)"[^<>]*>([^<]*)</a>')
_BREAK = re.compile(r"<(?:p|br|pre|/pre)\s*/?>")
_TAG = re.compile(r"</?(?:a|p|i|b|em|strong|code|pre|u|span|font)(?:\s[^<>]*)?>")


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def number(value: Any) -> int | None:
    """Return a whole number that SQLite can store, or None."""
    try:
        real = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return int(real) if math.isfinite(real) and abs(real) < 2**62 else None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def rows_with(key: str, value: Any) -> list[dict[str, Any]]:
    """Return the rows that have this key. One without its id cannot be stored, or ever found again."""
    return [row for row in listed(value) if at(row, key) is not None]


def moment(value: Any) -> int | None:
    """Return epoch seconds. An impossible date is 0, which no cursor takes and which the writer reports."""
    seconds = stated(value)
    return None if seconds is None else int(seconds)


def html_to_text(markup: Any) -> str | None:
    """Return Hacker News's HTML as text."""
    if not isinstance(markup, str):
        return None
    linked = _HREF.sub(_link_as_text, markup)
    return html.unescape(_TAG.sub("", _BREAK.sub("\n\n", linked))).strip() or None


def _link_as_text(link: re.Match[str]) -> str:
    address, label = link.groups()
    # The visible part of a long address is shortened.
    return address if label.startswith("http") else f"{label} ({address})"
