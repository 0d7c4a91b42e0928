"""JSON by the interpreter's C parser alone. The json module imports re, which costs over half a Python start."""

from __future__ import annotations

import _json

from flex.base import limits
from flex.base.errors import NewerFormatError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Options:
    strict = False
    array_hook = object_hook = object_pairs_hook = None
    parse_float = parse_constant = float

    @staticmethod
    def parse_int(digits: str) -> int | str:
        # Python refuses a number of thousands of digits, and would take the whole event with it.
        return int(digits) if len(digits) < 600 else digits


try:
    _scan: Any = _json.make_scanner(_Options())  # type: ignore[arg-type]
except (AttributeError, TypeError):
    # The parser is private, and a later Python may ask it for more.
    import json

    _scan = json.JSONDecoder(strict=False).raw_decode


def parse_object(raw: bytes) -> dict[str, Any] | None:
    """Parse one JSON object, and return None for anything else. Bytes that are not UTF-8 are replaced."""
    return _parse(_decode(raw))


def parse_event(raw: bytes) -> dict[str, Any] | None:
    """Do as `parse_object` does, but keep a part that is nested too deeply as JSON text.

    A guard must see every call.
    """
    text = _decode(raw)
    value = _parse(text)
    if text.count("[") + text.count("{") <= limits.DEPTH:
        return value
    try:
        limits.check_depth(value)
    except limits.OverLimit:
        value = None
    return value or _parse(_with_deep_parts_quoted(text))


def _with_deep_parts_quoted(text: str) -> str:
    import re

    parts = []
    depth = start = 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.|(?!))*+"?|[\[{]|[\]}]', text, re.DOTALL):
        if token[0] in ("[", "{"):
            depth += 1
            if depth == limits.DEPTH + 1:
                parts.append(text[start : token.start()])
                start = token.start()
        elif token[0] in ("]", "}"):
            depth -= 1
            if depth == limits.DEPTH:
                parts.append(spell(text[start : token.end()]))
                start = token.end()
    return "".join(parts) + text[start:]


def _decode(raw: bytes) -> str:
    return raw.decode(errors="replace").lstrip("\ufeff").strip()


def _parse(text: str) -> dict[str, Any] | None:
    try:
        value, end = _scan(text, 0)
    # Python 3.11 gives a SystemError for bad syntax while the json module, which has the proper error, is not loaded.
    except (StopIteration, ValueError, RecursionError, SystemError):
        return None
    return value if isinstance(value, dict) and end == len(text) else None


def read_object(path: str) -> dict[str, Any] | None:
    """Return the object in a JSON file: an empty one if the file does not exist, or None if it cannot be read."""
    try:
        return parse_object(limits.read_whole(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, limits.OverLimit):
        return None


def read_versioned(path: str, known: int) -> dict[str, Any] | None:
    """Like `read_object`, but raise if the object's `version` is above `known`."""
    found = read_object(path)
    version = found.get("version") if found else None
    if isinstance(version, int) and version > known:
        raise NewerFormatError(path, version)
    return found


def spell(value: object, *, compact: bool = False) -> str:
    """Write maps, lists, strings, numbers, booleans and None as JSON, in ASCII.

    `compact` writes it as JavaScript does: without spaces, and with other letters as they are.
    """
    space = "" if compact else " "
    if isinstance(value, dict):
        members = [f"{spell(key, compact=compact)}:{space}{spell(one, compact=compact)}" for key, one in value.items()]
        return "{" + f",{space}".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + f",{space}".join([spell(one, compact=compact) for one in value]) + "]"
    if isinstance(value, str):
        if compact:
            return _json.encode_basestring(value)
        return _json.encode_basestring_ascii(value)
    # JSON has no word for a number that is not finite.
    if value is None or (isinstance(value, float) and value - value != 0):
        return "null"
    return str(value).lower()
