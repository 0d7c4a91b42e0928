"""Reads records straight from a SQLite file's pages, following https://www.sqlite.org/fileformat2.html.

SQLite reaches a page through the header, the schema and the pages above it, and stops at the first that is bad. Here
each page stands alone, so a bad one costs only the records on it.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import BinaryIO, NamedTuple

from flex.cell import store
from flex.cell.damage.integrity import ZEROED

PAGE_BYTES = 4096
"""Of every cell. The header, which says so too, may be what is damaged."""
LOG_HEADER_BYTES, FRAME_HEADER_BYTES = 32, 24
INDEX_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 10, 13
MOST_COLUMNS = 64

_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)
_FLOAT, _ZERO, _ONE, _FIRST_BLOB = 7, 8, 9, 12
_LEAST_LOCAL = (PAGE_BYTES - 12) * 32 // 255 - 23
_MOST_LOCAL = {True: PAGE_BYTES - 35, False: (PAGE_BYTES - 12) * 64 // 255 - 23}

Value = int | str | bytes | None
Shape = tuple[bool, str]
"""Whether a record has a rowid, and a letter for each value: null, integer, float, text or blob."""


class Record(NamedTuple):
    shape: Shape
    rowid: int | None
    values: list[Value]
    whole: bool
    """False if a text ends early, where an overflow page is lost."""


class Pages:
    """A database file as of the last commit in its write-ahead log. Either may be missing."""

    def __init__(self, path: str) -> None:
        self._files = ExitStack()
        self._main, self._log = (self._open(name) for name in (path, path + "-wal"))
        self._logged = _committed_frames(self._log) if self._log else {}
        size = self._main.seek(0, os.SEEK_END) if self._main else 0
        self._in_file = -(-size // PAGE_BYTES)

    def close(self) -> None:
        self._files.close()

    def records(self, wanted: Callable[[Shape], bool]) -> Iterator[Record]:
        numbers = {*range(1, self._in_file + 1), *self._logged}
        # Page 1 holds the header and the schema.
        for number in sorted(numbers - self._free_pages() - {1}):
            page = self._page(number)
            if len(page) < 12 or page[0] not in (INDEX_INTERIOR, INDEX_LEAF, TABLE_LEAF):
                continue
            pointers = 12 if page[0] == INDEX_INTERIOR else 8
            end = pointers + 2 * int.from_bytes(page[3:5])
            for at in range(pointers, end if end <= len(page) else 0, 2):
                start = int.from_bytes(page[at : at + 2])
                try:
                    if start >= end and (record := self._record(page, start, wanted)):
                        yield record
                except (IndexError, ValueError):
                    continue

    def _open(self, path: str) -> BinaryIO | None:
        try:
            return self._files.enter_context(open(path, "rb", buffering=0))
        except FileNotFoundError:
            return None

    def _page(self, number: int) -> bytes:
        logged = number in self._logged
        file = self._log if logged else self._main
        if file is None or not (logged or 0 < number <= self._in_file):
            return b""
        try:
            file.seek(self._logged[number] if logged else (number - 1) * PAGE_BYTES)
            return file.read(PAGE_BYTES)
        except OSError:
            # A bad sector.
            return b""

    def _free_pages(self) -> set[int]:
        """Return the free pages, which hold old versions of rows. A list that does not add up is not believed."""
        header = self._page(1)
        trunk = int.from_bytes(header[32:36])
        count = int.from_bytes(header[36:40])
        free: set[int] = set()
        while trunk and trunk not in free:
            page = self._page(trunk)
            leaves = int.from_bytes(page[4:8])
            if len(page) < 8 + 4 * leaves:
                return set()
            free.update((trunk, *struct.unpack_from(f">{leaves}I", page, 8)))
            trunk = int.from_bytes(page[:4])
        return free if len(free) == count else set()

    def _record(self, page: bytes, at: int, wanted: Callable[[Shape], bool]) -> Record | None:
        in_table = page[0] == TABLE_LEAF
        if page[0] == INDEX_INTERIOR:
            # The number of a child page comes first.
            at += 4
        size, at = _varint(page, at)
        rowid = None
        if in_table:
            rowid, at = _varint(page, at)
        header_bytes, types = _serial_types(page, at)
        shape = (in_table, "".join(map(_letter, types)))
        if header_bytes + sum(map(_width, types)) != size or not wanted(shape):
            return None
        payload = self._payload(page, at, size, _MOST_LOCAL[in_table])
        values: list[Value] = []
        whole, at = len(payload) == size, header_bytes
        for serial in types:
            value, intact = _value(serial, payload[at : at + _width(serial)])
            values.append(value if whole or intact or isinstance(value, str) else None)
            if not intact:
                # What follows a bad stretch cannot be trusted either.
                whole, payload = False, b""
            at += _width(serial)
        return Record(shape, rowid, values, whole)

    def _payload(self, page: bytes, at: int, size: int, most_local: int) -> bytes:
        if size <= most_local:
            return page[at : at + size]
        local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_BYTES - 4)
        local = local if local <= most_local else _LEAST_LOCAL
        payload = bytearray(page[at : at + local])
        following = int.from_bytes(page[at + local : at + local + 4])
        seen = set()
        while len(payload) < size and following not in seen:
            page = self._page(following)
            if len(page) != PAGE_BYTES:
                break
            seen.add(following)
            following = int.from_bytes(page[:4])
            is_last = size - len(payload) <= PAGE_BYTES - 4
            if is_last != (following == 0) or not any(page):
                break
            payload += page[4 : 4 + size - len(payload)]
        return bytes(payload)


def _committed_frames(log: BinaryIO) -> dict[int, int]:
    """Return where in the log each page's latest version lies."""
    salt = log.read(LOG_HEADER_BYTES)[16:24]
    committed: dict[int, int] = {}
    pending: dict[int, int] = {}
    size = log.seek(0, os.SEEK_END)
    frame_bytes = FRAME_HEADER_BYTES + PAGE_BYTES
    for start in range(LOG_HEADER_BYTES, size - frame_bytes + 1, frame_bytes):
        log.seek(start)
        number, commits, frame_salt = struct.unpack(">II8s", log.read(16))
        if frame_salt == salt:
            pending[number] = start + FRAME_HEADER_BYTES
            if commits:
                committed.update(pending)
                pending.clear()
    return committed


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return a number and the offset after it.

    No number in a cell needs the ninth byte, so one that has it is garbage.
    """
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError


def _serial_types(page: bytes, start: int) -> tuple[int, list[int]]:
    header_bytes, at = _varint(page, start)
    types: list[int] = []
    while at < start + header_bytes and len(types) < MOST_COLUMNS:
        serial, at = _varint(page, at)
        types.append(serial)
    return header_bytes, types


def _width(serial: int) -> int:
    return (serial - _FIRST_BLOB) // 2 if serial >= _FIRST_BLOB else _INTEGER_BYTES[serial]


def _letter(serial: int) -> str:
    if serial >= _FIRST_BLOB:
        return "bt"[serial % 2]
    if serial == 0:
        return "n"
    return "f" if serial == _FLOAT else "i"


def _value(serial: int, raw: bytes) -> tuple[Value, bool]:
    """Return the value, or as much of a text as is good, and whether that is all of it."""
    intact = len(raw) == _width(serial)
    if serial < _FIRST_BLOB:
        return {0: None, _ZERO: 0, _ONE: 1}.get(serial, int.from_bytes(raw, signed=True)), intact
    if serial % 2 == 0:
        return raw, intact
    try:
        text = raw.decode()
    except UnicodeDecodeError as error:
        text, intact = raw[: error.start].decode(), False
    text, zeroed, _ = text.partition(ZEROED)
    return text, intact and not zeroed


def description(path: str) -> str | None:
    """Return the settings that the cell keeps about itself."""
    with closing(Pages(path)) as pages:
        for record in pages.records(lambda shape: shape == (False, "tt")):
            if record.values[0] == store.CELL_KEY and record.whole:
                return str(record.values[1])
    return None
