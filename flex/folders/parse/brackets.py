"""Finds the brackets that a half-written file never closes.

tree-sitter recovers from most errors within a line, but one open bracket can swallow every definition after it.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}
_STRINGS = rb""" "(?:\\.|[^"\\\n]|(?!))*+" | '(?:\\.|[^'\\\n]|(?!))*+' """
_MARKS = rb" | (?P<line>\n[ \t]*+)(?P<definition>(?=(?:async[ ])?def[ ]|class[ ]|@\w))? | (?P<bracket>[][(){}])"
_PYTHON = rb"\#[^\n]*+ | \"{3}.*?(?<!\\)\"{3} | '{3}.*?(?<!\\)'{3} |" + _STRINGS + _MARKS
_BRACED = rb"//[^\n]*+ | /\*.*?(?:\*/|\Z) | `(?:\\.|[^`\\]|(?!))*+` | (?<=[&<])'\w+ |" + _STRINGS + _MARKS
_STATEMENT = re.compile(rb"(?!case |default:)[\w@#]|/\*\*")
_TOP_LEVEL = re.compile(rb"(?:export|async|function|class|interface|func|fn|pub|impl|struct) ")


class _Open(NamedTuple):
    """A bracket that is not closed yet."""

    place: int
    closer: bytes
    indent: int

    def is_inside(self, closer: bytes, indent: int) -> bool:
        """Whether it must end before this closing bracket, which starts a line."""
        return self.indent > indent or (self.indent == indent and self.closer != closer)


def with_brackets_closed(data: bytes, language: str) -> list[bytes]:
    """Return versions of the file, line for line, with those brackets closed or gone. Indentation says which."""
    mended = _balanced(data, language, strictly=False)
    if mended == data:
        return []
    if language == "py":
        return [mended]
    return list(dict.fromkeys((mended, _balanced(data, language, strictly=True))))


def _balanced(data: bytes, language: str, *, strictly: bool) -> bytes:
    """Close the open brackets. If `strictly`, a block ends at any line that is indented no further than its first."""
    is_python = language == "py"
    opened: list[_Open] = []
    edits: list[tuple[int, int, bytes]] = []
    indent = text_starts = code_ends = balance = 0
    for token in re.finditer(_PYTHON if is_python else _BRACED, data, re.VERBOSE | re.DOTALL):
        bracket = token["bracket"]
        if token["line"]:
            # A line that is not indented belongs with what follows, as a comment above a function does.
            if indent or (opened and opened[-1].place >= text_starts):
                code_ends = token.start()
            indent, text_starts = len(token["line"]) - 1, token.end()
            if is_python and token["definition"] is not None:
                edits += [(each.place, each.place + 1, b" ") for each in opened]
                opened.clear()
            elif not is_python and opened and _TOP_LEVEL.match(data, token.start() + 1):
                edits.append((code_ends, code_ends, b"".join(each.closer for each in reversed(opened))))
                opened.clear()
            elif strictly and _STATEMENT.match(data, token.end()):
                while opened and opened[-1].closer == b"}" and opened[-1].indent >= indent:
                    edits.append((token.end(), token.end(), opened.pop().closer + b" "))
        elif bracket in _CLOSERS:
            opened.append(_Open(token.start(), _CLOSERS[bracket], indent))
            balance += 1
        elif bracket:
            balance -= 1
            starts_its_line = not is_python and token.start() == text_starts
            while starts_its_line and opened and opened[-1].is_inside(bracket, indent):
                edits.append((token.start(), token.start(), opened.pop().closer))
            if opened and opened[-1].closer == bracket:
                # The brace after parameters that take several lines belongs to the first of them.
                indent = min(indent, opened.pop().indent)
    # With as many closed as opened, the indentation is only unusual.
    if balance <= 0:
        return data
    mended = bytearray(data)
    for start, end, replacement in reversed(sorted(edits, key=lambda edit: edit[0])):  # noqa: C413 - ties reverse too
        mended[start:end] = replacement
    return bytes(mended)
