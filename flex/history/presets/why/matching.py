"""Finds the lines of an edit in the file as it is now, wherever they have moved and however they are indented."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from functools import cached_property
from itertools import accumulate, pairwise

from flex.history.presets.why.unwrapped_text import UnwrappedText

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.history.edits.changes import Change

SURE_WEIGHT = 14
"""Letters and digits in a run of lines, from which it is no coincidence that they match."""
NEARBY = 8
"""A shorter run counts if it lies within this many lines of such a one."""
WIDEST_GAP = 40
MOST_PLACES = 12

_NO_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_NUMBERED = re.compile(r"^ *\d+(?:→|\t|: |:$|\| ?)", re.MULTILINE)


def key(line: str) -> str:
    """Return the line without what formatters change: its spaces and its kind of quotes."""
    return "".join(line.split()).replace("'", '"')


def keys(text: str) -> list[str]:
    """Return the `key` of each line that is not blank."""
    lines = text.replace("'", '"').split("\n")
    squeezed = ["".join(line.split()) for line in lines]
    return [line for line in squeezed if line]


def weight(lines: list[str]) -> int:
    """Return how many bytes of letters and digits the lines hold."""
    text = _NO_LETTER_OR_DIGIT.sub("", "".join(lines))
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def unnumbered(output: str) -> str:
    """Return the file's own lines, from the output of a tool that reads it."""
    lines = output.split("\n")
    numbered = [line[found.end() :] for line in lines if (found := _NUMBERED.match(line))]
    is_mostly_numbered = 2 * len(numbered) >= len(lines)
    is_in_tags = numbered and output.startswith("<")
    return "\n".join(numbered) if is_mostly_numbered or is_in_tags else output


def differences(changes: list[Change]) -> tuple[list[tuple[Change, list[str], set[int]]], Counter[str]]:
    """Return each change with its new lines and which of those it adds; and the lines that the changes take out."""
    trimmed = []
    removed: Counter[str] = Counter()
    for change in changes:
        old, new = keys(change.old), keys(change.new or "")
        start, end, most = 0, 0, min(len(old), len(new))
        while start < most and old[start] == new[start]:
            start += 1
        while end < most - start and old[-1 - end] == new[-1 - end]:
            end += 1
        removed.update(old[start : len(old) - end])
        trimmed.append((change, new, range(start, len(new) - end)))
    pieces = []
    for change, new, between in trimmed:
        added = set()
        for at in between:
            if removed[new[at]]:
                removed[new[at]] -= 1
            else:
                added.add(at)
        pieces.append((change, new, added))
    return pieces, +removed


class Text:
    """The file. Its lines are counted without the blank ones; `numbers` gives each one's place in the file."""

    def __init__(self, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self.numbers = [number for number, line in enumerate(self.lines, 1) if line.strip()]
        self.keys = keys(text)
        self.places: dict[str, list[int]] = {}
        for at, each in enumerate(self.keys):
            self.places.setdefault(each, []).append(at)
        self._joined = "\n".join(self.keys)
        self._starts = [0, *accumulate(len(each) + 1 for each in self.keys)]

    def places_of(self, numbers: list[int]) -> list[int]:
        """Return where the lines with these numbers stand among those that are not blank."""
        return [bisect_right(self.numbers, number) - 1 for number in numbers]

    def find(
        self, lines: list[str], was_there: Callable[[str], bool] | None = None, least: int = SURE_WEIGHT
    ) -> dict[int, int]:
        """Map each of the file's lines that is one of `lines` to its index there.

        An edit may begin and end in the middle of a line. `was_there` says if a line, with that edit undone, was in
        the file before; without it only whole lines match.
        """
        if was_there and (whole := self._whole(lines, was_there, least)):
            return whole
        return self._runs(lines, least)

    def rewrapped(self, lines: list[str], found: dict[int, int], least: int) -> dict[int, range]:
        """Map each of the file's lines that a formatter made by splitting or joining some of `lines` to those.

        `found` has the lines that are there unchanged.
        """
        used = set(found.values())
        missing = [at for at in range(len(lines)) if at not in used]
        if not missing:
            return {}
        pairs = self._unwrapped.pair_with(UnwrappedText(lines), missing)
        return {
            line: sources
            for places, sources in pairs
            if weight(lines[sources.start : sources.stop]) >= least
            for line in places
            if line not in found
        }

    @cached_property
    def _unwrapped(self) -> UnwrappedText:
        return UnwrappedText(self.keys)

    def _whole(self, lines: list[str], was_there: Callable[[str], bool], least: int) -> dict[int, int]:
        """Find `lines` as one unbroken piece."""
        piece = "\n".join(lines)
        starts: list[int] = []
        exact: list[int] = []
        at = self._joined.find(piece) if piece else -1
        while at >= 0 and len(starts) < 8 * MOST_PLACES:
            starts.append(bisect_right(self._starts, at) - 1)
            if self.keys[starts[-1] : starts[-1] + len(lines)] == lines:
                exact.append(starts[-1])
            at = self._joined.find(piece, at + len(piece))
        if not starts:
            return {}
        size = weight(lines)
        confirmed = [
            start for start in starts if len(lines) == 1 and start not in exact and was_there(self.keys[start])
        ]
        if confirmed:
            starts = confirmed
        elif least > SURE_WEIGHT and size < least:
            return {}
        elif exact and (len(exact) == 1 or size >= least):
            starts = exact
        elif size < (least if len(starts) > 1 else least // 3):
            return {}
        return {start + offset: offset for start in starts for offset in range(len(lines))}

    def _runs(self, lines: list[str], least: int) -> dict[int, int]:
        """Find runs of `lines`, the longest first. A run's `shift` is how much further down the file has it."""
        runs: list[tuple[int, int, int, int]] = []
        reached: dict[int, int] = {}
        for first, line in enumerate(lines):
            places = self.places.get(line, ())
            if len(places) > MOST_PLACES:
                continue
            for place in places:
                shift = place - first
                if reached.get(shift, 0) > first:
                    continue
                start, end = first, first + 1
                while start and start + shift and lines[start - 1] == self.keys[start - 1 + shift]:
                    start -= 1
                while end < len(lines) and end + shift < len(self.keys) and lines[end] == self.keys[end + shift]:
                    end += 1
                reached[shift] = end
                runs.append((weight(lines[start:end]), start, end, shift))
        found: dict[int, int] = {}
        used: dict[int, int] = {}
        whole_file = lines == self.keys
        for size, start, end, shift in sorted(runs, reverse=True):
            is_match = size >= least or whole_file
            if not is_match and size > 0:
                # A short run counts if the lines around it matched at about the same place.
                around = [*range(start - NEARBY, start), *range(end, end + NEARBY)]
                is_match = any(abs(used[at] - shift) <= NEARBY for at in around if at in used)
            if is_match:
                for at in range(start, end):
                    if at not in used and at + shift not in found:
                        found[at + shift], used[at] = at, shift
        return found | self._between(lines, found)

    def _between(self, lines: list[str], found: dict[int, int]) -> dict[int, int]:
        """Find the short lines, such as a brace or a `return`, that lie between two that were `found`."""
        more = {}
        used = set(found.values())
        for (before, first), (after, last) in pairwise(sorted(found.items())):
            if first + 1 < last <= first + WIDEST_GAP and after - before <= WIDEST_GAP:
                for at in range(first + 1, last):
                    if at not in used and lines[at] in self.keys[before + 1 : after]:
                        before = self.keys.index(lines[at], before + 1)
                        more[before] = at
        return more
