"""Comma-separated members between brackets: JSON objects and arrays, TOML inline tables, YAML flow maps."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from flex.install.formats.syntax import indent_of, line_end, line_start, newline, starts_line

Render = Callable[[str | None], str]
"""Spells a member that will stand on a line with this indent, or (None) inside a line."""

_REST_OF_LINE = re.compile(r"[ \t]*(?:/\*(?:(?!\*/)[^\r\n])*\*/[ \t]*)*(?:(?://|#)[^\r\n]*)?(?=[\r\n])")


@dataclass
class Member:
    key: tuple[str, ...]
    start: int
    value: int
    end: int
    comma: int | None = None


@dataclass
class Listing:
    text: str
    open: int
    close: int
    members: list[Member]

    def add(self, render: Render, *, step: str | None = None, space: str = " ", padding: str = "") -> str:
        """Append a member. With `step`, an empty listing is opened out over several lines."""
        text, end = self.text, newline(self.text)
        if not self.members:
            inner = text[self.open + 1 : self.close]
            if step is None and not any(mark in inner for mark in "\r\n"):
                return text[: self.open + 1] + padding + render(None) + (inner or padding) + text[self.close :]
            outer = indent_of(text, self.open)
            indent = outer + (step or "  ")
            kept = inner.rstrip()
            closing = inner[len(kept) :] if starts_line(text, self.close) and inner != kept else end + outer
            if "\n" not in closing and "\r" not in closing:
                closing = end + outer
            new_line = end + indent + render(indent)
            return text[: self.open + 1] + kept + new_line + closing + text[self.close :]
        last = self.members[-1]
        after = last.end if last.comma is None else last.comma + 1
        theirs, ours = (",", "") if last.comma is None else ("", ",")
        if not starts_line(text, last.start):
            return text[:after] + theirs + space + render(None) + ours + text[after:]
        # A comment at the end of the line belongs to the member before it.
        remark = _REST_OF_LINE.match(text, after, self.close)
        place = remark.end() if remark else after
        indent = indent_of(text, last.start)
        new_line = end + indent + render(indent) + ours
        return text[:after] + theirs + text[after:place] + new_line + text[place:]

    def add_first(self, render: Render, *, space: str = " ") -> str:
        """Put a member before those that the listing has, and before any comment on the first of them."""
        text, first = self.text, self.members[0]
        remark = _REST_OF_LINE.match(text, self.open + 1, self.close)
        if not remark:
            return text[: first.start] + render(None) + "," + space + text[first.start :]
        place, indent = remark.end(), indent_of(text, first.start)
        return text[:place] + newline(text) + indent + render(indent) + "," + text[place:]

    def remove(self, index: int, comments: list[str]) -> str:
        """Take a member out, with one comma, and leave `comments` in its place."""
        text, member = self.text, self.members[index]
        start, stop, comma = member.start, member.end, member.comma
        if comma is not None and not text[stop:comma].strip():
            stop, comma = comma + 1, None
        elif comma is None and index:
            comma = self.members[index - 1].comma
        indent, end = indent_of(text, start), newline(text)
        kept = ""
        if starts_line(text, start) and not text[stop : line_end(text, stop)].strip():
            # The line end before the member is the one that came with it.
            start, stop = (
                len(text[: line_start(text, start)].removesuffix("\n").removesuffix("\r")),
                line_end(text, stop),
            )
            kept = "".join(end + indent + comment for comment in comments)
        elif comments:
            gap = "" if starts_line(text, start) else " "
            kept = gap + "".join(comment + end + indent for comment in comments)
        elif starts_line(text, start) and text[stop:].lstrip(" \t")[:1] in ("}", "]") and index:
            if not text[self.members[index - 1].end : start].strip(", \t\r\n"):
                start = len(text[:start].rstrip())
        elif index and not starts_line(text, start):
            start = len(text[:start].rstrip(" \t"))
        else:
            stop = len(text) - len(text[stop:].lstrip(" \t"))
        if len(self.members) == 1 and comma is None and not kept:
            left = text[self.open + 1 : start] + text[stop : self.close]
            if not left.strip():
                return text[: self.open + 1] + text[self.close :]
        if comma is None:
            return text[:start] + kept + text[stop:]
        if comma < start:
            return text[:comma] + text[comma + 1 : start] + kept + text[stop:]
        return text[:start] + kept + text[stop:comma] + text[comma + 1 :]
