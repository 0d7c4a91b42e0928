"""Finds and reads the YAML or TOML at the top of a Markdown file, for folders, skills and notes alike."""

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
"""The limit on the total length of the flat values, each of which repeats the keys above it."""

_CLOSERS = {"---": ("---", "..."), "+++": ("+++",)}
_KEY = re.compile(r"""["']?\w[^:=\n]{0,80}[:=]""")
FIELD = re.compile(r"([^\W\d][\w-]*)[ \t]*:(?:[ \t]+(.*))?")
"""The first line of a YAML entry: its key, and the rest of that line."""
_PLAIN = re.compile(r"\w[\w./@+-]*(?:[: ][\w./@+-]+)*")
_NOT_A_STRING = re.compile(r"(?i)true|false|null|yes|no|on|off|[\d_.:+-]+(?:e[+-]?\d+)?|0[xo][\da-f]+")
# YAML would read these as lists within lists, as the start of a comment, or as a list of one marker.
_UNQUOTED = re.compile(
    r"(?m)^([ \t]*(?:-|[^\s:#][^:\n]*:)[ \t]+)"
    r"(!?\[\[[^\n]*\]\]|(?:#[^\s#]|\[(?:redacted|private)\])(?:[^\n]*[^ \t\n])?)[ \t]*$"
)


class FrontMatter(NamedTuple):
    lines: int
    """How many lines the front matter takes, with its fences. 0 if there is none."""
    values: list[tuple[str, str, int]]
    """Key (dotted, if nested), value, and the value's place in its list."""
    problem: str | None = None


class Header(NamedTuple):
    lines: list[str]
    """The lines between the fences."""
    end: int
    """The number of the first line after the closing fence."""
    is_toml: bool


def find_header(lines: list[str]) -> Header | None:
    """Return what stands between an opening fence on the first line with text and its closing fence."""
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    opener = lines[first].rstrip()
    if opener not in _CLOSERS:
        return None
    for last in range(first + 1, len(lines)):
        if lines[last].rstrip() in _CLOSERS[opener]:
            return Header(lines[first + 1 : last], last + 1, is_toml=opener == "+++")
    return None


def read_front_matter(lines: list[str]) -> FrontMatter:
    """Return all of the front matter as flat text values."""
    header = find_header(lines)
    if header is None or _is_prose(header.lines):
        return FrontMatter(0, [])
    try:
        return FrontMatter(header.end, _load("\n".join(header.lines), is_toml=header.is_toml))
    except limits.OverLimit as error:
        problem = f"front matter {error}"
    except ValueError:
        problem = "front matter is not valid"
    # One bad value, such as a title with a colon in it, must not cost the note its tags.
    uncommented = "\n".join(line for line in header.lines if not line.startswith("#"))
    values: list[tuple[str, str, int]] = []
    for entry in split_entries(uncommented[:LARGEST])[:100]:
        values += _load_entry(entry)
    return FrontMatter(header.end, list(takewhile(_Allowance().takes, values)), problem)


def split_entries(text: str) -> list[str]:
    """Cut YAML before each key or comment at the margin, so that a broken entry costs only itself."""
    return re.split(r"\n(?=[^\s-])", text.strip("\n"))


def entry_value(entry: str) -> Any:
    """Return the value of one YAML entry, with every scalar as text. Raise ValueError if it has none."""
    # What `yaml_string` writes is read here, since the YAML library takes fifty times as long.
    if field := FIELD.fullmatch(entry):
        value = (field[2] or "").strip()
        if value in ("", "null"):
            return ""
        if _PLAIN.fullmatch(value):
            return value
        if value.startswith("[") and value.endswith("]"):
            items = [item.strip() for item in value[1:-1].split(",") if item.strip()]
            if all(_PLAIN.fullmatch(item) for item in items):
                return items
    loaded = _load_yaml(entry.expandtabs(2))
    if not isinstance(loaded, dict):
        raise ValueError("not a map")
    return next(iter(loaded.values()))


def yaml_string(value: str) -> str:
    """Return the text as a YAML scalar that every reader takes for that string."""
    if _PLAIN.fullmatch(value) and not _NOT_A_STRING.fullmatch(value):
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    printable = [char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped]
    return '"' + "".join(printable) + '"'


def _is_prose(lines: list[str]) -> bool:
    """Tell whether the fences are only two rules with text or headings between them."""
    for line in lines:
        if line.strip() and not line.startswith("#"):
            return not _KEY.match(line.lstrip(" {"))
    return any(lines)


def _load_yaml(text: str) -> Any:
    """Parse YAML as editors write it, with tabs, wiki links and #tags."""
    text = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
    return limits.load_yaml(_UNQUOTED.sub(_quoted, text))


def _load_entry(entry: str) -> list[tuple[str, str, int]]:
    with suppress(ValueError):
        if loaded := _load(entry, is_toml=False):
            return loaded
    key, colon, value = entry.partition("\n")[0].partition(":")
    return [(key.strip(), value.strip(), 0)] if colon and value.strip() else []


def _load(text: str, *, is_toml: bool) -> list[tuple[str, str, int]]:
    if len(text) > LARGEST:
        raise limits.OverLimit(f"is over the limit of {LARGEST:,} characters")
    load = limits.load_toml if is_toml else _load_yaml
    tree = load(text) or {}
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
        if text in ("~", "null"):
            text = ""
        yield key, text.encode(errors="replace").decode(), position
