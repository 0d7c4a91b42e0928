"""Read decoded JSON whose shape no one vouches for: a value of the wrong type counts as absent."""

from __future__ import annotations

import re
from typing import Any

from flex.base import json_values
from flex.history.readers.storage.decoding import embedded_json, seconds

Object = dict[str, Any]
_DIGITS = re.compile(r"-?[0-9]{1,18}")
_LARGEST = 1 << 62

field = json_values.at
text = json_values.text_at


def integer(value: object, *path: str) -> int | None:
    found = field(value, *path)
    if isinstance(found, str) and _DIGITS.fullmatch(found):
        return int(found)
    if type(found) in (int, float) and abs(found) < _LARGEST:
        return int(found)
    return None


def objects(value: object, *path: str) -> list[Object]:
    found = field(value, *path)
    if not isinstance(found, list):
        return []
    return [item for item in found if isinstance(item, dict)]


def strings(value: object, *path: str) -> list[str]:
    found = field(value, *path)
    if not isinstance(found, list):
        return []
    return [item for item in found if item and isinstance(item, str)]


def moment(value: object, *path: str) -> float | None:
    return seconds(field(value, *path))


def first_moment(*moments: float | None) -> float | None:
    """Return the first that is a time. Failing that, an impossible one stays so, to be reported."""
    given = [each for each in moments if each is not None]
    return next(filter(None, given), given[0]) if given else None


def blocks(content: object) -> list[Object]:
    """Return a message's content as a list of blocks. It may be a string, one block, or a list of either."""
    items = content if isinstance(content, list) else [content]
    found: list[Object] = []
    for item in items:
        if isinstance(item, str):
            found.append({"type": "text", "text": item})
        elif isinstance(item, dict):
            found.append(item)
    return found


def words(content: object, between: str = "\n") -> str:
    """Return the text of content blocks, with a mark for each picture."""
    pieces = []
    for block in blocks(content):
        if block.get("type") in ("image", "image_url"):
            pieces.append("[image]")
        else:
            pieces.append(text(block, "text") or text(block, "resource", "text"))
    return between.join(filter(None, pieces))


def decoded(value: object) -> Any:
    """Decode JSON that a host keeps in a column or a string. Return None if it is not JSON."""
    return embedded_json(value) if isinstance(value, str) else None
