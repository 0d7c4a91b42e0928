"""A change to a file, for people to read."""

import difflib
import json
import os
import re
from collections.abc import Collection, Iterator
from typing import Any

_RANGE = re.compile(r"(?<=[-+])\d+")
_LONGEST_LINE = 2000

_MASK = "***"
_TOKEN = re.compile(
    r"""(?P<quoted>"(?:[^"\\]|\\.|(?!))*+"|'[^']*')(?P<key>(?=\s*[:=]))?"""
    r"""|[^\s"'{}\[\],:=#]+(?P<bare_key>(?=:(?:[\s{\[]|$)|\s+=\s))?"""
)
_MASKS = re.compile(r"\*\*\*(?:[ :=]+\*\*\*)+")
_TABLE = re.compile(r"\s*\[\[?[\w.-]+\]\]?\s*")
_HARMLESS = ("true", "false", "null", "-", "//")


def words_of(value: Any) -> Iterator[str]:
    """Yield each value inside `value`, in the ways that a config spells it."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from words_of(inner)
        return
    yield str(value)
    yield json.dumps(value, ensure_ascii=False)[1:-1] if isinstance(value, str) else ""


def unified(
    name: str, before: bytes | None, after: bytes | None, *, shown: Collection[str] | None = None, context: int = 1
) -> str:
    """Return a unified diff. With `shown`, every other value is masked: any of the user's may be a secret."""
    if b"\0" in (before or b"") + (after or b""):
        return f"Binary file {name} differs\n"
    old, new = _lines(before), _lines(after)
    # difflib is quadratic at worst, and a host's state file can have a million lines.
    same_at_start = _shared(old, new)
    same_at_end = _shared(old[same_at_start:][::-1], new[same_at_start:][::-1])
    head, tail = max(same_at_start - context, 0), max(same_at_end - context, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_name = os.devnull if before is None else name
    new_name = os.devnull if after is None else name
    names = (old_name, new_name)
    lines = difflib.unified_diff(old, new, *names, n=context, lineterm="")
    text = []
    for index, line in enumerate(lines):
        if line.startswith("@@"):
            text.append(_RANGE.sub(lambda number: str(int(number.group()) + head), line))
        elif shown is None or index < len(names):
            text.append(_cut(line))
        else:
            text.append(_cut(line[0] + _masked(line[1:], shown)))
    return "".join(line + "\n" for line in text)


def _lines(content: bytes | None) -> list[str]:
    return [line.decode(errors="replace") for line in (content or b"").splitlines()]


def _masked(line: str, shown: Collection[str]) -> str:
    def mask(token: re.Match[str]) -> str:
        quote = token["quoted"][0] if token["quoted"] else ""
        word = token.group()[1:-1] if quote else token.group()
        is_key = token["key"] is not None or token["bare_key"] is not None
        if is_key or word in shown or word in _HARMLESS:
            return token.group()
        return quote + _MASK + quote

    return line if _TABLE.fullmatch(line) else _MASKS.sub(_MASK, _TOKEN.sub(mask, line))


def _shared(old: list[str], new: list[str]) -> int:
    """Return how many lines both start with."""
    for index, (one, other) in enumerate(zip(old, new, strict=False)):
        if one != other:
            return index
    return min(len(old), len(new))


def _cut(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    half = _LONGEST_LINE // 2
    return f"{line[:half]} [...] {line[-half:]}"
