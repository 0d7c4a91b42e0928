"""The YAML or TOML at the top of a note, as flat text values."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from flex.base import limits

if TYPE_CHECKING:
    from collections.abc import Iterator

LARGEST = 100_000
MOST_VALUES = 5000
MOST_CHARACTERS = 1_000_000
"""Of the flat values, each of which repeats the keys above it."""

_CLOSERS = {"---": ("---", "..."), "+++": ("+++",)}
_KEY = re.compile(r"""["']?\w[^:=\n]{0,80}[:=]""")
# YAML would read these as lists within lists, as the start of a comment, or as a list of one marker.
_UNQUOTED = re.compile(
    r"(?m)^([ \t]*(?:-|[^\s:#][^:\n]*:)[ \t]+)(!?\[\[[^\n]*\]\]|#[^\s#][^\n]*?|\[(?:redacted|private)\][^\n]*?)[ \t]*$"
)


class FrontMatter(NamedTuple):
    lines: int
    """How many it takes, with its fences. 0 if there is none."""
    values: list[tuple[str, str, int]]
    """Key (dotted, if nested), value, and the value's place in its list."""
    problem: str | None = None


def read_front_matter(lines: list[str]) -> FrontMatter:
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    closers = _CLOSERS.get(lines[first].rstrip(), ())
    last = next((number for number in range(first + 1, len(lines)) if lines[number].rstrip() in closers), None)
    header = lines[first + 1 : last]
    # Two rules with prose between them are not a header.
    said = next((line for line in header if line.strip() and not line.startswith("#")), None)
    if last is None or (not _KEY.match(said.lstrip(" {")) if said else any(header)):
        return FrontMatter(0, [])
    text = "\n".join(header)
    try:
        return FrontMatter(last + 1, _load(text, is_toml=closers == ("+++",)))
    except limits.OverLimit as error:
        problem = f"front matter {error}"
    except ValueError:
        problem = "front matter is not valid"
    # One bad value, such as a title with a colon in it, must not cost the note its tags.
    values: list[tuple[str, str, int]] = []
    for entry in re.split(r"\n(?=\w)", text[:LARGEST])[:100]:
        values += _load_entry(entry)
    return FrontMatter(last + 1, list(takewhile(_Allowance().takes, values)), problem)


def _load_entry(entry: str) -> list[tuple[str, str, int]]:
    with suppress(ValueError):
        if loaded := _load(entry, is_toml=False):
            return loaded
    key, colon, value = entry.partition("\n")[0].partition(":")
    return [(key.strip(), value.strip(), 0)] if colon and value.strip() else []


def _load(text: str, *, is_toml: bool) -> list[tuple[str, str, int]]:
    if len(text) > LARGEST:
        raise limits.OverLimit(f"is over the limit of {LARGEST:,} characters")
    if is_toml:
        tree = limits.load_toml(text)
    else:
        text = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
        tree = limits.load_yaml(_UNQUOTED.sub(_quoted, text)) or {}
    if not isinstance(tree, dict):
        raise ValueError("not a map")
    values, allowance = [], _Allowance()
    for each in _flat("", tree, 0):
        if not allowance.takes(each):
            raise limits.OverLimit(f"holds more than {MOST_VALUES:,} values or {MOST_CHARACTERS:,} characters")
        if each[1]:
            values.append(each)
    return values


class _Allowance:
    def __init__(self) -> None:
        self._values = self._characters = 0

    def takes(self, value: tuple[str, str, int]) -> bool:
        self._values += 1
        self._characters += len(value[0]) + len(value[1])
        return self._values <= MOST_VALUES and self._characters <= MOST_CHARACTERS


def _quoted(found: re.Match[str]) -> str:
    if found[2][0] == "#" and not re.match(r"(?i)\s*(?:-|tags?:)", found[1]):
        return found[0]
    return "{}'{}'".format(found[1], found[2].replace("'", "''"))


def _flat(key: str, value: Any, position: int) -> Iterator[tuple[str, str, int]]:
    if isinstance(value, dict | list):
        yield key, "", position
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(f"{key}.{name}" if key else str(name), inner, position)
    elif isinstance(value, list):
        for place, inner in enumerate(value):
            yield from _flat(key, inner, place)
    else:
        text = str(value).lower() if isinstance(value, bool) else str(value).strip()
        yield key, "" if text in ("~", "null") else text.encode(errors="replace").decode(), position
