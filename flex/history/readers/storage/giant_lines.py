"""Read lines, and keep the memory that one of tens of megabytes needs near its size on disk.

Python stores every character of a string at the width of its widest, so one emoji in a 50 MB log makes it 200 MB.
Only the giant strings of a line are touched, and only before it is decoded.
"""

from __future__ import annotations

import io
import json
import re
from itertools import islice
from typing import BinaryIO

from flex.base import limits
from flex.history.readers.messages.blobs import OMITTED, WINDOW, looks_encoded

GIANT_BYTES = 16 << 20
# Spelling characters out loses their words to search, so it is done only to strays: fewer than one in this many bytes.
STRAY = 256

_STRING = re.compile(rb'"(?:[^"\\]++|\\.|(?!))*+', re.DOTALL)
_BASE64 = re.compile(rb'"(?:data:[\w/+.-]{0,99};base64,)?([A-Za-z0-9+/]++)={0,2}')
_PAIR = rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
# An escaped backslash is matched only to step over it. The lookahead lets the engine skip plain bytes quickly.
_WIDER_THAN_ONE_BYTE = re.compile(
    rb"(?=[\\\x80-\xff])(?:\\\\|(" + _PAIR + rb"|\\u(?!00)[0-9a-fA-F]{4}|[\x80-\xff][\x80-\xbf]{0,3}))"
)
_WIDER_THAN_TWO_BYTES = re.compile(rb"(?=[\\\xf0-\xf4])(?:\\\\|(" + _PAIR + rb"|[\xf0-\xf4][\x80-\xbf]{3}))")


def next_line(file: BinaryIO) -> tuple[bytes, int, bool, str | None]:
    """Return a line that is fit to decode, its size in the file, whether it has its end, and why it was refused.

    The size is 0 at the end of the file. A refused line is empty.
    """
    piece = file.readline(GIANT_BYTES)
    if len(piece) < GIANT_BYTES:
        return piece, len(piece), piece.endswith(b"\n"), None
    gathered, size, finished = io.BytesIO(), 0, False
    too_long = False
    while piece:
        size, finished = size + len(piece), piece.endswith(b"\n")
        # A crash can leave any number of NULs before the next record.
        piece = piece.lstrip(b"\0")
        too_long = too_long or gathered.tell() + len(piece) > limits.RECORD_BYTES
        if too_long:
            gathered.truncate(0)
        else:
            gathered.write(piece)
        piece = b"" if finished else file.readline(GIANT_BYTES)
    if too_long:
        return b"", size, finished, f"it {limits.too_large(limits.RECORD_BYTES)}"
    line = gathered.getvalue()
    try:
        check_values(line)
    except limits.OverLimit as error:
        return b"", size, finished, f"it {error}"
    return slimmed(line), size, finished, None


def check_values(text: bytes | bytearray) -> None:
    """Refuse JSON of so many values that decoding it would take gigabytes."""
    if _marks(text, 0, len(text)) + text.count(b'"') // 2 <= limits.RECORD_VALUES:
        return
    # Most of those may be inside strings, as in a printed table.
    values = at = 0
    while at < len(text):
        string = _STRING.search(text, at)
        start, end = string.span() if string else (len(text), len(text))
        values += max(1, _marks(text, at, start))
        if values > limits.RECORD_VALUES:
            raise limits.OverLimit(f"holds more than {limits.RECORD_VALUES:,} values")
        at = end + 1


def _marks(text: bytes | bytearray, start: int, end: int) -> int:
    """Return how many marks that come before a JSON value lie between `start` and `end`."""
    commas = text.count(b",", start, end)
    brackets = text.count(b"[", start, end)
    braces = text.count(b"{", start, end)
    return commas + brackets + braces


def slimmed(line: bytes) -> bytes:
    """Return `line` without giant pictures, and with stray wide characters in giant text spelled as `<U+1F642>`."""
    edits: list[tuple[int, int, bytes]] = []
    at = 0
    while string := _STRING.search(line, at):
        start, end = string.span()
        if end - start >= GIANT_BYTES:
            edits += _edits(line, start, end)
        at = end + 1
    if not edits:
        return line
    view = memoryview(line)
    pieces: list[bytes | memoryview] = []
    at = 0
    for start, end, replacement in edits:
        pieces += (view[at:start], replacement)
        at = end
    return b"".join([*pieces, view[at:]])


def _edits(line: bytes, start: int, end: int) -> list[tuple[int, int, bytes]]:
    """Return the spans to replace in one giant string, each with its replacement."""
    if picture := _BASE64.fullmatch(line, start, end):
        middle = (start + end) // 2
        if not looks_encoded(line[middle : middle + WINDOW]):
            return []
        return [(*picture.span(1), OMITTED.encode())]
    most = (end - start) // STRAY
    for pattern in (_WIDER_THAN_ONE_BYTE, _WIDER_THAN_TWO_BYTES):
        wide = (found.span() for found in pattern.finditer(line, start, end) if found.lastindex)
        spans = list(islice(wide, most))
        if len(spans) < most:
            return [(first, last, _spelled(line[first:last])) for first, last in spans]
    return []


def _spelled(raw: bytes) -> bytes:
    text = json.loads(b'"%s"' % raw) if raw.startswith(b"\\") else raw.decode(errors="replace")
    spelled = ""
    for char in text:
        code = ord(char)
        spelled += char if code < 256 else f"<U+{code:04X}>"
    return spelled.encode()
