"""Finds the brackets that a half-written file never closes.

tree-sitter recovers from most errors within a line, but one open bracket can swallow every definition after it.
"""

from __future__ import annotations

import re

_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}
_STRINGS = rb""" "(?:\\.|[^"\\\n]|(?!))*+" | '(?:\\.|[^'\\\n]|(?!))*+' """
_MARKS = rb" | (?P<line>\n[ \t]*+)(?P<definition>(?=(?:async[ ])?def[ ]|class[ ]|@\w))? | (?P<bracket>[][(){}])"
_PYTHON = rb"\#[^\n]*+ | \"{3}.*?(?<!\\)\"{3} | '{3}.*?(?<!\\)'{3} |" + _STRINGS + _MARKS
_BRACED = rb"//[^\n]*+ | /\*.*?(?:\*/|\Z) | `(?:\\.|[^`\\]|(?!))*+` | (?<=[&<])'\w+ |" + _STRINGS + _MARKS
_STATEMENT = re.compile(rb"(?!case |default:)[\w@#]|/\*\*")
_TOP_LEVEL = re.compile(rb"(?:export|async|function|class|interface|func|fn|pub|impl|struct) ")


def mendings(data: bytes, language: str) -> list[bytes]:
    """Line for line the same, with those brackets closed or gone. Indentation says which they are."""
    mended = _balanced(data, language, strictly=False)
    if language == "py" or mended == data:
        return [mended] if mended != data else []
    return list(dict.fromkeys((mended, _balanced(data, language, strictly=True))))


def _balanced(data: bytes, language: str, *, strictly: bool) -> bytes:
    """`strictly`, a block ends at any line that is indented no further than its first. Some styles break that rule."""
    is_python = language == "py"
    opened: list[tuple[int, bytes, int]] = []
    edits: list[tuple[int, int, bytes]] = []
    indent = text_starts = code_ends = balance = 0
    for token in re.finditer(_PYTHON if is_python else _BRACED, data, re.VERBOSE | re.DOTALL):
        if token["line"]:
            # A line that is not indented belongs with what follows, as a comment above a function does.
            code_ends = token.start() if indent or (opened and opened[-1][0] >= text_starts) else code_ends
            indent, text_starts = len(token["line"]) - 1, token.end()
            if is_python and token["definition"] is not None:
                edits += [(place, place + 1, b" ") for place, _, _ in opened]
                opened.clear()
            elif not is_python and opened and _TOP_LEVEL.match(data, token.start() + 1):
                edits.append((code_ends, code_ends, b"".join(closer for _, closer, _ in reversed(opened))))
                opened.clear()
            elif strictly and _STATEMENT.match(data, token.end()):
                while opened and opened[-1][1] == b"}" and opened[-1][2] >= indent:
                    edits.append((token.end(), token.end(), opened.pop()[1] + b" "))
        elif (bracket := token["bracket"]) in _CLOSERS:
            opened.append((token.start(), _CLOSERS[bracket], indent))
            balance += 1
        elif bracket:
            balance -= 1
            leads = not is_python and token.start() == text_starts
            while leads and opened and (opened[-1][2], opened[-1][1] != bracket) > (indent, False):
                edits.append((token.start(), token.start(), opened.pop()[1]))
            if opened and opened[-1][1] == bracket:
                # The brace after parameters that take several lines belongs to the first of them.
                indent = min(indent, opened.pop()[2])
    mended = bytearray(data)
    # With as many closed as opened, the indentation is only unusual.
    for start, end, replacement in sorted(edits, key=lambda edit: edit[0])[::-1] if balance > 0 else ():
        mended[start:end] = replacement
    return bytes(mended)
