"""TOML. A library reads the values; the scanner here only finds where each statement lies."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flex.base import limits
from flex.install.formats.brackets import Listing, Member
from flex.install.formats.syntax import (
    KeyPath,
    Syntax,
    Unfit,
    indent_of,
    insert_lines,
    line_start,
    newline,
    next_line,
)

_ONE_LINE = r""""(?:[^"\\\n]|\\.|(?!))*+"|'[^'\n]*'"""
_STRING = r'"""(?:\\[\s\S]|[^\\])*?"{3,5}' + r"|'''[\s\S]*?'{3,5}|" + _ONE_LINE
_PART = re.compile(rf"{_ONE_LINE}|[^\s.=\[\]\"'#]+")
_KEY = re.compile(rf"(?:{_PART.pattern})(?:[ \t]*\.[ \t]*(?:{_PART.pattern}))*")
_GAP = re.compile(r"(?:\s+|#[^\r\n]*|(?!))*+")
_SCALAR = re.compile(rf"{_STRING}|[^,\]}}#\r\n]*[^,\]}}#\s]")
_TOKEN = re.compile(rf"{_STRING}|#[^\r\n]*|[\[\]{{}}]")
_BARE = re.compile(r"[A-Za-z0-9_-]+")


@dataclass
class _Statement:
    path: KeyPath
    """In full: the table's path, then the key's."""
    table: KeyPath
    start: int
    value: int | None
    """None for a header."""
    end: int


class Toml(Syntax):
    name = "TOML"
    most_bytes = limits.TOML_BYTES

    def load(self, text: str) -> Any:
        limits.check_toml(text)
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            # Codex reads TOML 1.1, whose inline tables may span lines; tomllib knows only 1.0.
            import tomlkit
            from tomlkit.exceptions import TOMLKitError

            try:
                if str(error).startswith(("Cannot", "Duplicate")) or re.search("\r(?!\n)", text):
                    raise error
                return tomlkit.parse(text).unwrap()
            except (TOMLKitError, ValueError):
                raise Unfit(f"is not valid TOML: {error}") from error

    def repeats(self, text: str, at: KeyPath) -> KeyPath:
        return ()  # A repeated key does not load.

    def put(self, text: str, at: KeyPath, value: Any) -> Iterator[str]:
        statements = list(_statements(text))
        if inline := _inline_parent(text, statements, at):
            listing, rest = inline
            if any(member.key[: len(rest)] == rest for member in listing.members):
                yield from self.put(next(self.remove(text, at)), at, value)
            else:
                yield listing.add(lambda _: _pair(rest, value), padding=" ")
        elif any(statement.path[: len(at)] == at for statement in statements):
            yield from self.put(next(self.remove(text, at)), at, value)
        else:
            yield from _additions(text, statements, at, value)

    def append(self, text: str, at: KeyPath, items: list[Any], value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            yield _with_tables(text, at, [value])
        yield from super().append(text, at, items, value)

    def drop(self, text: str, at: KeyPath, items: list[Any], index: int) -> Iterator[str]:
        statements = list(_statements(text))
        starts = [one.start for one in statements if one.path == at and one.value is None]
        if len(starts) == len(items):
            start, end = [*starts, len(text)][index : index + 2]
            yield _without(text, [one for one in statements if start <= one.start < end], at)
        yield from super().drop(text, at, items, index)

    def remove(self, text: str, at: KeyPath) -> Iterator[str]:
        while inline := _inline_parent(text, list(_statements(text)), at):
            listing, rest = inline
            found = [index for index, member in enumerate(listing.members) if member.key[: len(rest)] == rest]
            if not found:
                break
            member = listing.members[found[-1]]
            text = listing.remove(found[-1], _comments(text[member.start : member.end]))
        yield _without(text, list(_statements(text)), at)


def _without(text: str, statements: list[_Statement], at: KeyPath) -> str:
    """Return the text without those of the statements that lie at or below `at`. Their comments stay."""
    for statement in reversed(statements):
        if statement.path[: len(at)] != at:
            continue
        start, stop = line_start(text, statement.start), next_line(text, statement.end)
        indent = indent_of(text, statement.start)
        kept = "".join(indent + comment + newline(text) for comment in _comments(text[start:stop]))
        if statement.value is None and not kept and start:
            # A table takes one of the blank lines around it along.
            above = line_start(text, len(text[:start].removesuffix("\n").removesuffix("\r")))
            if not text[above:start].strip():
                start = above
        elif statement.value is None and not kept and not text[stop : next_line(text, stop)].strip():
            stop = next_line(text, stop)
        text = text[:start] + kept + text[stop:]
    return text


def _with_tables(text: str, at: KeyPath, tables: list[dict[str, Any]]) -> str:
    """Add each as `[[at]]`. An inline list would make the file invalid once the user added a table of that name."""
    for table in tables:
        gap = [""] if text.strip() else []
        lines = [f"[[{_key(at)}]]", *(_pair((key,), one) for key, one in table.items())]
        text = insert_lines(text, len(text), gap + lines)
    return text


def _additions(text: str, statements: list[_Statement], at: KeyPath, value: Any) -> Iterator[str]:
    if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
        yield _with_tables(text, at, value)
    at, value = _innermost(at, value)
    parent = at[:-1]
    pairs = [(at, value)]
    if isinstance(value, dict) and value:
        pairs = [((*at, key), one) for key, one in value.items()]
    dotted = [one for one in statements if one.path[: len(parent)] == parent and len(one.table) < len(parent)]
    if dotted:
        last = dotted[-1]
        lines = [indent_of(text, last.start) + _pair(path[len(last.table) :], one) for path, one in pairs]
        yield insert_lines(text, next_line(text, last.end), lines)
    if isinstance(value, dict):
        lines = [f"[{_key(at)}]", *(_pair((key,), one) for key, one in value.items())]
        gap = [""] if text.strip() else []
        yield insert_lines(text, len(text), gap + lines)
    for statement in reversed(statements):
        if statement.value is None and at[: len(statement.path)] == statement.path:
            yield insert_lines(text, next_line(text, statement.end), [_pair(at[len(statement.path) :], value)])
    if parent:
        yield insert_lines(text, len(text), ["", f"[{_key(parent)}]", _pair(at[-1:], value)])
    yield insert_lines(text, 0, [_pair(at, value)])


def _statements(text: str) -> Iterator[_Statement]:
    table: KeyPath = ()
    position = _past(_GAP, text, 0)
    while position < len(text):
        if text[position] == "[":
            brackets = 2 if text.startswith("[[", position) else 1
            table, end = _read_key(text, _past(_GAP, text, position + brackets))
            end = text.index("]", end) + brackets
            yield _Statement(table, table, position, None, end)
        else:
            member = _member(text, position)
            end = member.end
            yield _Statement(table + member.key, table, position, member.value, end)
        position = _past(_GAP, text, end)


def _inline_parent(text: str, statements: list[_Statement], at: KeyPath) -> tuple[Listing, KeyPath] | None:
    """Return the innermost inline table on the way to `at`, and the rest of the way."""
    found = None
    members = [Member(one.path, one.start, one.value, one.end) for one in statements if one.value is not None]
    while True:
        for member in members:
            is_on_the_way = len(member.key) < len(at) and at[: len(member.key)] == member.key
            if is_on_the_way and text[member.value] == "{":
                break
        else:
            return found
        members, at = [], at[len(member.key) :]
        position = _past(_GAP, text, member.value + 1)
        while text[position] != "}":
            members.append(_member(text, position))
            position = _past(_GAP, text, members[-1].end)
            if text[position] == ",":
                members[-1].comma = position
                position = _past(_GAP, text, position + 1)
        found = Listing(text, member.value, position, members), at


def _member(text: str, start: int) -> Member:
    key, end = _read_key(text, start)
    value = _past(_GAP, text, text.index("=", end) + 1)
    if text[value] not in "[{":
        return Member(key, start, value, _past(_SCALAR, text, value))
    depth = 0
    for token in _TOKEN.finditer(text, value):
        if token.group() in "[{":
            depth += 1
        if token.group() in "]}":
            depth -= 1
        if not depth:
            break
    return Member(key, start, value, token.end())


def _read_key(text: str, start: int) -> tuple[KeyPath, int]:
    end = _past(_KEY, text, start)
    parts = _PART.findall(text[start:end])
    return tuple(Toml().load(f"k={part}")["k"] if part[0] in "\"'" else part for part in parts), end


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    if not found:
        raise Unfit("is TOML in a form that flex cannot edit")
    return found.end()


def _comments(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token.startswith("#")]


def _pair(path: KeyPath, value: Any) -> str:
    path, value = _innermost(path, value)
    return f"{_key(path)} = {_spell(value)}"


def _innermost(at: KeyPath, value: Any) -> tuple[KeyPath, Any]:
    """Move each table that only holds one other into the key, which leaves it open for the user to add to."""
    while isinstance(value, dict) and len(value) == 1 and isinstance(inner := next(iter(value.values())), dict):
        at, value = (*at, *value), inner
    return at, value


def _key(path: KeyPath) -> str:
    return ".".join(part if _BARE.fullmatch(part) else _spell(part) for part in path)


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        if value:
            return "{ " + ", ".join(_pair((key,), one) for key, one in value.items()) + " }"
        return "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)
