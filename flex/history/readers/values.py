"""Reads decoded JSON whose shape no one vouches for: a value of the wrong type counts as absent."""

from __future__ import annotations

import re
from typing import Any

from flex.history.readers.decoding import embedded_json, seconds

Object = dict[str, Any]
_DIGITS = re.compile(r"-?[0-9]{1,18}")
_LARGEST = 1 << 62


def field(value: object, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(value: object, *path: str) -> str:
    found = field(value, *path)
    return found if isinstance(found, str) else ""


def integer(value: object, *path: str) -> int | None:
    found = field(value, *path)
    if isinstance(found, str) and _DIGITS.fullmatch(found):
        return int(found)
    return int(found) if type(found) in (int, float) and abs(found) < _LARGEST else None


def objects(value: object, *path: str) -> list[Object]:
    found = field(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def moment(value: object, *path: str) -> float | None:
    return seconds(field(value, *path))


def blocks(content: object) -> list[Object]:
    """Return a message's content as a list of blocks. It may be a string, one block, or a list of either."""
    items = content if isinstance(content, list) else [content]
    return [
        {"type": "text", "text": item} if isinstance(item, str) else item
        for item in items
        if isinstance(item, str | dict)
    ]


def words(content: object, between: str = "\n") -> str:
    """Return the text of content blocks, with a mark for each picture."""
    pieces = (
        "[image]"
        if block.get("type") in ("image", "image_url")
        else text(block, "text") or text(block, "resource", "text")
        for block in blocks(content)
    )
    return between.join(filter(None, pieces))


def decoded(value: object) -> Any:
    """Decode JSON that a host keeps in a column or a string. Return None if it is not JSON."""
    return embedded_json(value) if isinstance(value, str) else None
