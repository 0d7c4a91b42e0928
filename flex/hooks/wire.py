"""JSON by the interpreter's C parser alone. The json module imports re, which costs over half a Python start."""

from __future__ import annotations

import _json

from flex import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Options:
    strict = False
    array_hook = object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


try:
    _scan: Any = _json.make_scanner(_Options())  # type: ignore[arg-type]
except (AttributeError, TypeError):
    # The parser is private, and a later Python may ask it for more.
    import json

    _scan = json.JSONDecoder(strict=False).raw_decode


def parse_object(raw: bytes) -> dict[str, Any] | None:
    """None for anything but one JSON object. Bytes that are not UTF-8 are replaced."""
    text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    text = text.lstrip("\ufeff").strip()
    try:
        value, end = _scan(text, 0)
    # Python 3.11 gives a SystemError for bad syntax while the json module, which has the proper error, is not loaded.
    except (StopIteration, ValueError, RecursionError, SystemError):
        return None
    return value if isinstance(value, dict) and end == len(text) else None


def read_object(path: str) -> dict[str, Any] | None:
    """Empty for a file that does not exist; None for one that cannot be read."""
    try:
        return parse_object(limits.read_whole(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, limits.OverLimit):
        return None


def spell(value: object) -> str:
    """Maps, lists, strings, numbers and booleans, in ASCII."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(key)}: {spell(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(spell, value)) + "]"
    return _json.encode_basestring_ascii(value) if isinstance(value, str) else str(value).lower()
