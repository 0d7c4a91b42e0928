"""Read a file that its host writes whole, or that only makes sense whole, and yield what is new in it."""

from __future__ import annotations

import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator

import msgspec

from flex.history.readers.messages.conversation import finished
from flex.history.readers.messages.usage import Ties
from flex.history.readers.records import Checkpoint, Record, Restart, SessionFact
from flex.history.readers.storage import jsonl


class _Cursor(msgspec.Struct, array_like=True, frozen=True):
    entries: int
    checksum: int
    """The checksum of those entries' records."""


def read_snapshot(path: str, cursor: bytes | None, entries: Iterable[list[Record]]) -> Iterator[Record]:
    """Yield the records of the entries after `cursor`; or, if an earlier one has changed, a `Restart` and all.

    `entries` are the records of the whole file. Parsing it again costs little beside redacting and storing it again.
    An entry of facts, such as a title, comes last in every read.
    """
    size = os.path.getsize(path)
    waiting: deque[tuple[list[Record], int, _Cursor]] = deque()
    at, ties, is_resumed = _Cursor(0, 0), Ties(), False
    facts: list[Record] = []
    for entry in entries:
        if entry and isinstance(entry[0], SessionFact):
            facts += entry
            continue
        records = ties.tie(finished(entry))
        spelled = repr(records).encode(errors="replace")
        at = _Cursor(at.entries + 1, zlib.crc32(spelled, at.checksum))
        waiting.append((records, len(spelled), at))
        if msgspec.msgpack.encode(at) == cursor:
            is_resumed = True
            waiting.clear()
    if not is_resumed:
        yield Restart()
    unsaved = 0
    while waiting:
        records, weight, reached = waiting.popleft()
        yield from records
        unsaved += weight
        if unsaved >= jsonl.CHECKPOINT_BYTES:
            unsaved = 0
            yield Checkpoint(msgspec.msgpack.encode(reached), size * reached.entries // at.entries)
    yield from facts
    yield Checkpoint(msgspec.msgpack.encode(at), size)
