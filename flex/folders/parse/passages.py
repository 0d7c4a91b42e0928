"""Cuts a run of lines into passages, at blank lines where there are any."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

TEXT_CHARACTERS = 2000
SECTION_CHARACTERS = 4000


def passages(lines: Sequence[str], first: int, last: int, most: int) -> Iterator[tuple[str, int, int]]:
    """Yield each passage's text, first line and last line. None starts or ends with a blank line."""
    start = first - 1
    while start < last:
        if not lines[start].strip():
            start += 1
            continue
        end, size, gap = start + 1, len(lines[start]), None
        while end < last and size + len(lines[end]) < most:
            if size > most // 3 and not lines[end].strip():
                gap = end
            size += len(lines[end]) + 1
            end += 1
        if gap and end < last:
            end = gap
        while not lines[end - 1].strip():
            end -= 1
        for part in _parts("\n".join(lines[start:end]), most):
            yield part, start + 1, end
        start = end


def _parts(text: str, most: int) -> Iterator[str]:
    """Cut a text that is far too long, since a single line can be a whole paragraph or a whole program."""
    start = 0
    while len(text) - start > most + most // 2:
        earliest, latest = start + most // 2, start + most
        last_mark = max(text.rfind(mark, earliest, latest) for mark in " ,;。")
        cut = latest if last_mark < 0 else last_mark + 1
        yield text[start:cut]
        start = cut
    yield text[start:]
