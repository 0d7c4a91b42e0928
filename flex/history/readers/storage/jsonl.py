"""Stream a transcript of one JSON record a line through a host's parser, from wherever the last read stopped."""

from __future__ import annotations

import os
import zlib
from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from flex.base.system import files
from flex.history.readers.messages.blobs import without_blobs
from flex.history.readers.messages.usage import Ties
from flex.history.readers.records import Checkpoint, Message, Record, Restart, Skipped
from flex.history.readers.storage.decoding import TOO_DEEP, Entry, LineDecoder
from flex.history.readers.storage.giant_lines import next_line
from flex.history.readers.storage.streams import Stream, refusal

State = TypeVar("State", bound=msgspec.Struct)

CHECKPOINT_BYTES = 1 << 20
SAMPLES = 8
SAMPLE_BYTES = 2048


class Place(msgspec.Struct, array_like=True, gc=False):
    """Where an entry lies: the `part`-th on the line that starts at `offset`."""

    offset: int
    part: int
    line: int


class Parser(Generic[Entry, State]):
    """A parser turns one host's entries into records. It remembers only `state` and `kept`, so it can resume."""

    decoder: ClassVar[LineDecoder[Any]]
    state_type: ClassVar[type[Any]]

    def __init__(self, path: str, state: State, kept: dict[str, tuple[Place, Entry]]) -> None:
        self.path = path
        self.state = state
        """The state is stored in the cursor: ids, counts and digests, never the user's text."""
        self.kept = kept
        """Earlier entries whose text is still needed. The cursor holds their places, and they are read again."""

    def parse(self, entry: Entry, place: Place) -> list[Record]:
        raise NotImplementedError

    def finish(self) -> list[Record]:
        """Return the records that are due at the end of each read."""
        return []


class _Line(msgspec.Struct, gc=False):
    entries: list[Any]
    problem: str | None
    size: int
    is_finished: bool


class _Cursor(msgspec.Struct, array_like=True):
    offset: int = 0
    line: int = 1
    """The line that `offset` is in."""
    messages_on_line: int = 0
    fingerprint: int = 0
    inode: int = 0
    size: int = 0
    mtime_ns: int = 0
    kept: dict[str, Place] = {}
    state: bytes = b""
    ties: Ties = msgspec.field(default_factory=Ties)


def read_jsonl(path: str, cursor: bytes | None, parser_type: type[Parser[Any, Any]]) -> Iterator[Record]:
    """Yield the records after `cursor`; or, if the file no longer fits it, a `Restart` and all of them."""
    with Stream(path) as stream:
        if resumed := cursor and _resume(stream, path, cursor, parser_type):
            yield from _records(stream, *resumed)
            return
    if cursor:
        yield Restart()
    with Stream(path) as stream:
        yield from _records(stream, parser_type(path, parser_type.state_type(), {}), _Cursor())


def entries(path: str, decoder: LineDecoder[Entry], *, last_bytes: int | None = None) -> Iterator[Entry]:
    """Yield the readable entries of a file or of its end, for a look ahead. Yield none if it cannot be opened."""
    try:
        with Stream(path) as stream:
            if last_bytes and stream.plain:
                stream.go_to(max(0, stream.status.st_size - last_bytes))
            while True:
                line, size, _, _ = next_line(stream.bytes)
                if not size:
                    return
                found = decoder.entries(line)[0]
                del line
                yield from found
    except (OSError, MemoryError):
        # The read that follows reports it.
        return


def first_entry(path: str, decoder: LineDecoder[Entry]) -> Entry | None:
    return next(entries(path, decoder), None)


def _resume(
    stream: Stream, path: str, cursor: bytes, parser_type: type[Parser[Any, Any]]
) -> tuple[Parser[Any, Any], _Cursor] | None:
    """Return the parser as it was at `cursor`, and move the stream there. Return None if the file was rewritten."""
    try:
        at = msgspec.msgpack.decode(cursor, type=_Cursor)
        state = msgspec.msgpack.decode(at.state, type=parser_type.state_type)
    except msgspec.DecodeError:
        return None
    now = stream.status
    untouched = (now.st_size, now.st_mtime_ns) == (at.size, at.mtime_ns)
    appended = stream.plain and now.st_size > at.size and _inode(now) == at.inode
    if not (untouched or appended) or _fingerprint(stream, at.offset) != at.fingerprint:
        return None
    kept = {}
    found: list[Any] = []
    found_at = None
    for name, place in sorted(at.kept.items(), key=lambda item: item[1].offset):
        if place.offset != found_at:
            found_at = place.offset
            stream.go_to(found_at)
            found = parser_type.decoder.entries(next_line(stream.bytes)[0])[0]
        if place.part >= len(found):
            return None
        kept[name] = (place, found[place.part])
    stream.go_to(at.offset)
    return parser_type(path, state, {name: kept[name] for name in at.kept}), at


def _inode(status: os.stat_result) -> int:
    """Return the file's number in the 64 bits that a cursor holds. A Dev Drive on Windows has 128."""
    return status.st_ino % 2**64


def _fingerprint(stream: Stream, offset: int) -> int:
    """Return a checksum of samples of what has been read, its start and end among them, so its cost is fixed."""
    descriptor = stream.file.fileno()
    end = offset if stream.plain else stream.status.st_size
    size = min(end, SAMPLE_BYTES)
    checksum = 0
    for sample in range(SAMPLES):
        start = (end - size) * sample // (SAMPLES - 1)
        checksum = zlib.crc32(files.read_at(descriptor, size, start), checksum)
    return checksum


def _records(stream: Stream, parser: Parser[Any, Any], at: _Cursor) -> Iterator[Record]:
    while True:
        lines, may_go_on = _next_lines(stream, parser.decoder)
        while lines:
            yield from _records_of_line(lines.popleft(), parser, at)
        if not may_go_on:
            break
        yield _checkpoint(stream, parser, at)
    if stream.damage:
        yield Skipped(at.line, stream.damage)
    yield from parser.finish()
    yield _checkpoint(stream, parser, at)
    if stream.over_limit:
        raise refusal(stream.over_limit)


def _next_lines(stream: Stream, decoder: LineDecoder[Any]) -> tuple[deque[_Line], bool]:
    """Return the lines up to the next checkpoint, and whether more may follow. Decoding them in one go is quicker."""
    lines: deque[_Line] = deque()
    total = 0
    while total < CHECKPOINT_BYTES:
        line, size, finished, refused = next_line(stream.bytes)
        # The host may be mid-write; consuming half a record would lose it for good.
        if not (finished or refused) and b"}" not in line[-64:]:
            return lines, False
        if refused:
            found: list[Any] = []
            problem: str | None = refused
        else:
            found, problem = decoder.entries(line)
        if finished or refused or (found and not problem):
            lines.append(_Line(found, problem, size, finished))
        if not finished:
            return lines, False
        total += size
    return lines, True


def _records_of_line(line: _Line, parser: Parser[Any, Any], at: _Cursor) -> Iterator[Record]:
    """Yield a line's records, and move the cursor past it."""
    records: list[Record] = [Skipped(at.line, line.problem)] if line.problem else []
    for part in range(len(line.entries)):
        try:
            records += parser.parse(line.entries[part], Place(at.offset, part, at.line))
        except RecursionError:
            records.append(Skipped(at.line, TOO_DEEP))
    # A line can be tens of megabytes, and the writer needs room for its own copies of the text.
    line.entries.clear()
    if records:
        records = at.ties.tie(records)
    records.reverse()
    while records:
        yield _finished(records.pop(), at)
    at.offset += line.size
    if line.is_finished:
        at.line += 1
        at.messages_on_line = 0


def _finished(record: Record, at: _Cursor) -> Record:
    """Return the record without blobs, and with an id of its own if its line holds several messages."""
    if type(record) is Message and record.position == at.line:
        if at.messages_on_line:
            record.id += f".{at.messages_on_line}"
        at.messages_on_line += 1
    return without_blobs(record)


def _checkpoint(stream: Stream, parser: Parser[Any, Any], at: _Cursor) -> Checkpoint:
    now = stream.status
    at.inode, at.size, at.mtime_ns = _inode(now), now.st_size, now.st_mtime_ns
    at.fingerprint = _fingerprint(stream, at.offset)
    at.kept = {name: place for name, (place, _) in parser.kept.items()}
    at.state = msgspec.msgpack.encode(parser.state)
    return Checkpoint(msgspec.msgpack.encode(at), at.offset if stream.plain else stream.file.tell())
