"""What each config syntax provides, and the facts about text that they share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

KeyPath = tuple[str, ...]
BOM = "\ufeff"

_LINE_END = re.compile(r"\r\n|\n|\r")


class Unfit(Exception):
    """The text cannot be read, or cannot take an edit. The message completes "FILE ..."."""


class Syntax(ABC):
    """Each edit yields ways to make it, best first. `Document` takes the first that parses to what was meant."""

    name: str
    most_bytes: int
    takes_bom = True
    takes_stray_bytes = False
    """The hosts replace bytes that are not UTF-8, instead of rejecting the file."""

    @abstractmethod
    def load(self, text: str) -> Any:
        """Return the value of the text, or None if it holds none."""

    @abstractmethod
    def repeats(self, text: str, at: KeyPath) -> KeyPath:
        """Return the first key on the way to `at` that is given twice, or ()."""

    @abstractmethod
    def put(self, text: str, at: KeyPath, value: Any) -> Iterator[str]:
        """Add or replace a key of a map that exists."""

    @abstractmethod
    def remove(self, text: str, at: KeyPath) -> Iterator[str]:
        """Take a key out. Comments inside its value stay."""

    def append(self, text: str, at: KeyPath, items: list[Any], value: Any) -> Iterator[str]:
        return self.put(text, at, [*items, value])

    def prepend(self, text: str, at: KeyPath, items: list[Any], value: Any) -> Iterator[str]:
        """Put an item first in a list that has others."""
        return self.put(text, at, [value, *items])

    def drop(self, text: str, at: KeyPath, items: list[Any], index: int) -> Iterator[str]:
        return self.put(text, at, items[:index] + items[index + 1 :])


def newline(text: str) -> str:
    """Return the line end that the text uses."""
    found = _LINE_END.search(text)
    return found.group() if found else "\n"


def line_start(text: str, position: int) -> int:
    start = text.rfind("\n", 0, position) + 1
    return text.rfind("\r", start, position) + 1 or start


def line_end(text: str, position: int) -> int:
    """Return where the line's text ends, before its line end."""
    found = _LINE_END.search(text, position)
    return found.start() if found else len(text)


def next_line(text: str, position: int) -> int:
    found = _LINE_END.search(text, position)
    return found.end() if found else len(text)


def line_number(text: str, position: int) -> int:
    return len(_LINE_END.findall(text, 0, position)) + 1


def indent_of(text: str, position: int) -> str:
    before = text[line_start(text, position) : position]
    return before[: len(before) - len(before.lstrip(" \t"))]


def starts_line(text: str, position: int) -> bool:
    start = line_start(text, position)
    return start > 0 and not text[start:position].strip()


def insert_lines(text: str, position: int, lines: list[str]) -> str:
    """Put whole lines at the start of a line, or at the end of a text whose last line is unfinished."""
    end = newline(text)
    opening = end if position and text[position - 1] not in "\r\n" else ""
    return text[:position] + opening + "".join(line + end for line in lines) + text[position:]
