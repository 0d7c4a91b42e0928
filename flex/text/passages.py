"""Cuts a text into the passages that each get a vector."""

from __future__ import annotations

import re

PASSAGE_CHARACTERS = 480
LONGEST = 600
MOST_PASSAGES = 32
"""Beyond this a text is a pasted log or file: its start and end say what it is, and keywords find the rest."""
ENDING_PASSAGES = 8

# Places to cut, best first.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"[,;:]\s|[，、；]", r"\s")]


def passages(text: str) -> list[tuple[int, int]]:
    """Return the start and stop offsets of passages of about equal length, none of them blank."""
    start, stop = len(text) - len(text.lstrip()), len(text.rstrip())
    if stop - start <= MOST_PASSAGES * PASSAGE_CHARACTERS:
        return _cut(text, start, stop)
    opening = (MOST_PASSAGES - ENDING_PASSAGES) * PASSAGE_CHARACTERS
    return _cut(text, start, start + opening) + _cut(text, stop - ENDING_PASSAGES * PASSAGE_CHARACTERS, stop)


def _cut(text: str, start: int, stop: int) -> list[tuple[int, int]]:
    found = []
    while start < stop:
        end = stop
        if stop - start > LONGEST:
            size = (stop - start) // max(2, round((stop - start) / PASSAGE_CHARACTERS))
            end = _break_near(text, start + size, size // 3)
        if not text[start:end].isspace():
            found.append((start, end))
        start = end
    return found


def _break_near(text: str, place: int, reach: int) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, place - reach, place + reach)]:
            return min(ends, key=lambda end: abs(end - place))
    return place
