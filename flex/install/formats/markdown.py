"""A named block between two comment lines, in a Markdown file that the user writes too."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass

import webencodings

from flex.base import limits
from flex.install.formats.syntax import Unfit, insert_lines, newline

READ_LIMIT = 32 * 1024
"""Codex reads no further into AGENTS.md."""
MOST_BYTES = 4_000_000

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_MARKER = re.compile(r"\s*<!--\s*flex:(begin|end)\s+(\S+)\s*-->\s*")
_BLOCK = re.compile(r"<!--\s*flex:begin\s(?:(?!flex:begin).)*?<!--\s*flex:end\s", re.DOTALL)
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n.*?\n---[ \t]*\r?\n", re.DOTALL)


@dataclass
class _Span:
    start: int
    body: int
    body_end: int
    end: int


class Markdown:
    def __init__(self, raw: bytes | None) -> None:
        raw = raw or b""
        if len(raw) > MOST_BYTES:
            raise Unfit(str(limits.too_large(MOST_BYTES)))
        try:
            # Bytes that are not UTF-8 are written back as they came.
            self.text: str
            self.text, self._encoding = webencodings.decode(raw, webencodings.UTF8, "surrogateescape")
            self._bom = raw.removesuffix(self._encoded(self.text))
        except UnicodeError:
            raise Unfit("is damaged UTF-16") from None

    def encode(self) -> bytes:
        return self._bom + self._encoded(self.text)

    def _encoded(self, text: str) -> bytes:
        encoded: bytes = webencodings.encode(text, self._encoding, "surrogateescape")
        return encoded

    def meaning(self) -> object:
        return self.text.split()

    def is_blank(self) -> bool:
        return not self.text.strip()

    def get(self, name: str) -> list[str] | None:
        """Return the lines of the block with this name."""
        return next(iter(self.copies(name)), None)

    def copies(self, name: str) -> list[list[str]]:
        return [lines_of(self.text[span.body : span.body_end]) for span in self._spans(name)]

    def outside(self) -> list[str]:
        """Return the user's own lines, apart from code."""
        lines, inside = [], False
        for line in self._prose():
            if marker := _MARKER.fullmatch(line.group()):
                inside = marker[1] == "begin"
            elif not inside:
                lines.append(line.group())
        return lines

    def put(self, name: str, lines: list[str]) -> None:
        text = self.text
        if spans := self._spans(name):
            self.text = insert_lines(text[: spans[0].body] + text[spans[0].body_end :], spans[0].body, lines)
            return
        block = [f"<!-- flex:begin {name} -->", *lines, f"<!-- flex:end {name} -->"]
        gap = [""] if text.strip() else []
        front = _FRONT_MATTER.match(text)
        below = insert_lines(text, len(text), gap + block)
        above = insert_lines(text, front.end() if front else 0, block + gap)
        # While Codex reads all of the user's text, a block at the top must not push its end out of sight.
        too_long = len(self._encoded(text)) > READ_LIMIT
        # Text that follows an unclosed code fence would be read as code.
        for attempt in (above, below) if too_long or self._fenced()[1] else (below, above):
            self.text = attempt
            if self.get(name) == lines:
                return
        self.text = text
        raise Unfit("cannot take a marked block")

    def remove(self, name: str, kept: list[str]) -> None:
        """Take a block out, with the blank line that came with it, and leave the lines `kept` in its place."""
        for span in reversed(self._spans(name)):
            before, after, end = self.text[: span.start], self.text[span.end :], newline(self.text)
            if kept:
                before, kept = before + "".join(line + end for line in kept), []
            elif before.endswith(end * 2) and (not after or after.startswith(end) or _MARKER.match(after)):
                before = before.removesuffix(end)
            elif not before or before.endswith("---" + end):
                after = after.removeprefix(end)
            self.text = before + after

    def _spans(self, name: str) -> list[_Span]:
        spans, begin = [], None
        for line in self._prose():
            marker = _MARKER.fullmatch(line.group())
            if not marker or marker[2] != name:
                continue
            if (marker[1] == "begin") != (begin is None):
                break
            if begin is None:
                begin = line
            else:
                spans.append(_Span(begin.start(), begin.end(), line.start(), line.end()))
                begin = None
        else:
            if begin is None:
                return spans
        raise Unfit(f"has only one of the lines <!-- flex:begin {name} --> and <!-- flex:end {name} -->")

    def _prose(self) -> Iterator[re.Match[str]]:
        fenced = self._fenced()[0]
        return (line for line in _LINE.finditer(self.text) if line.start() not in fenced)

    def _fenced(self) -> tuple[set[int], bool]:
        """Return where each line in a closed code fence starts, and whether the text ends in an open one."""
        fenced: set[int] = set()
        pending: list[int] = []
        opener = ""
        # A fence inside a block must not close one that the user left open.
        edges = [edge for found in _BLOCK.finditer(self.text) for edge in (found.start() + 1, found.end())]
        for line in _LINE.finditer(self.text):
            fence = None if bisect(edges, line.start()) % 2 else _FENCE.match(line.group())
            if not opener:
                opener, pending = fence[1] if fence else "", []
            elif fence and fence[1].startswith(opener) and line.group().strip() == fence[1]:
                fenced.update(pending)
                opener = ""
            else:
                pending.append(line.start())
        return fenced, bool(opener)


def lines_of(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in _LINE.findall(text)]
