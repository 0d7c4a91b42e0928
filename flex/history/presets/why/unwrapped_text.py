"""Text without its line breaks, in which code is the same however a formatter has wrapped it."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cached_property
from itertools import accumulate

OPENING = 12
"""How many characters a stretch is looked up by."""
MOST_PLACES = 12
MOST_LINES = 60
"""The most lines that one statement or paragraph is followed over."""

_ADDED_IN_WRAPPING = re.compile(r"^(?://+|#+|\*|--|>)|[,;()]|\\$")
"""A comment's mark on each new line, trailing commas, brackets around what is split, and continuation marks."""


class UnwrappedText:
    """Some lines as one string. They are given as `matching.keys`."""

    def __init__(self, lines: list[str]) -> None:
        pieces = [_ADDED_IN_WRAPPING.sub("", line) for line in lines]
        self._text = "".join(pieces)
        self._starts = [0, *accumulate(map(len, pieces))]
        self._count = len(lines)

    def pair_with(self, other: UnwrappedText, firsts: list[int]) -> list[tuple[range, range]]:
        """Return the stretches of whole lines that read the same here and in `other`, where they start at `firsts`."""
        pairs = []
        reached = 0
        for first in firsts:
            if first < reached or other._is_empty(first):
                continue
            places = self._lines_by_opening.get(other._opening(first), [])
            for place in places if len(places) <= MOST_PLACES else ():
                if pair := self._same_from(place, other, first):
                    pairs.append(pair)
                    reached = pair[1].stop
        return pairs

    def _same_from(self, place: int, other: UnwrappedText, first: int) -> tuple[range, range] | None:
        """Read on in both until a line ends in each at the same character."""
        for end in range(first + 1, min(first + MOST_LINES, other._count) + 1):
            piece = other._text[other._starts[first] : other._starts[end]]
            if not self._text.startswith(piece, self._starts[place]):
                return None
            offset = self._starts[place] + len(piece)
            stop = bisect_left(self._starts, offset)
            if self._starts[stop] == offset:
                # A closing bracket that was given a line of its own.
                while stop - place > 1 and stop < self._count and self._is_empty(stop):
                    stop += 1
                return range(place, stop), range(first, end)
        return None

    @cached_property
    def _lines_by_opening(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        for line in range(self._count):
            if not self._is_empty(line):
                lines.setdefault(self._opening(line), []).append(line)
        return lines

    def _opening(self, line: int) -> str:
        return self._text[self._starts[line] : self._starts[line] + OPENING]

    def _is_empty(self, line: int) -> bool:
        return self._starts[line] == self._starts[line + 1]
