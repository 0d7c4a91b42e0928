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
    """Each value inside `value`, in the ways that a config spells it."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from words_of(inner)
    else:
        yield from (str(value), json.dumps(value, ensure_ascii=False)[1:-1] if isinstance(value, str) else "")


def unified(
    name: str, before: bytes | None, after: bytes | None, *, shown: Collection[str] | None = None, context: int = 1
) -> str:
    """With `shown`, every other value is masked: in a config, any of the user's may be a secret."""
    if b"\0" in (before or b"") + (after or b""):
        return f"Binary file {name} differs\n"
    old, new = ([line.decode(errors="replace") for line in (raw or b"").splitlines()] for raw in (before, after))
    # difflib is quadratic at worst, and a host's state file can have a million lines.
    same = _shared(old, new)
    head, tail = max(same - context, 0), max(_shared(old[same:][::-1], new[same:][::-1]) - context, 0)
    names = (os.devnull if before is None else name, os.devnull if after is None else name)
    lines = difflib.unified_diff(
        old[head : len(old) - tail], new[head : len(new) - tail], *names, n=context, lineterm=""
    )
    text = []
    for index, line in enumerate(lines):
        if line.startswith("@@"):
            text.append(_RANGE.sub(lambda number: str(int(number.group()) + head), line))
        else:
            text.append(_cut(line if shown is None or index < len(names) else line[0] + _masked(line[1:], shown)))
    return "".join(line + "\n" for line in text)


def _masked(line: str, shown: Collection[str]) -> str:
    def mask(token: re.Match[str]) -> str:
        quote = token["quoted"][0] if token["quoted"] else ""
        word = token.group()[1:-1] if quote else token.group()
        is_key = token["key"] is not None or token["bare_key"] is not None
        return token.group() if is_key or word in shown or word in _HARMLESS else quote + _MASK + quote

    return line if _TABLE.fullmatch(line) else _MASKS.sub(_MASK, _TOKEN.sub(mask, line))


def _shared(old: list[str], new: list[str]) -> int:
    return next(
        (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other),
        min(len(old), len(new)),
    )


def _cut(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} [...] {line[-half:]}"
