"""Reading a service's values, any of which may be null or of another type."""

import html
import math
import re
from typing import Any

from flex.base.times import stated

DAY = 86_400
_HREF = re.compile(r'<a\s[^<>]*?href="([^"<>]*)"[^<>]*>([^<]*)</a>')
_BREAK = re.compile(r"<(?:p|br|pre|/pre)\s*/?>")
_TAG = re.compile(r"</?(?:a|p|i|b|em|strong|code|pre|u|span|font)(?:\s[^<>]*)?>")


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def number(value: Any) -> int | None:
    try:
        return int(float(value)) if math.isfinite(float(value)) and abs(float(value)) < 2**62 else None
    except (TypeError, ValueError, OverflowError):
        return None


def at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def rows_with(key: str, value: Any) -> list[dict[str, Any]]:
    """A row without its id cannot be stored, or ever found again."""
    return [row for row in listed(value) if at(row, key) is not None]


def moment(value: Any) -> int | None:
    """An impossible date is 0, which no cursor takes and which the writer reports."""
    seconds = stated(value)
    return None if seconds is None else int(seconds)


def plain(markup: Any) -> str | None:
    """Hacker News's HTML as text. It shortens the visible part of a long link, so the address replaces that."""
    if not isinstance(markup, str):
        return None
    linked = _HREF.sub(lambda a: a[1] if a[2].startswith("http") else f"{a[2]} ({a[1]})", markup)
    return html.unescape(_TAG.sub("", _BREAK.sub("\n\n", linked))).strip() or None
