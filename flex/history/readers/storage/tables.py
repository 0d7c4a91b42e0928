"""Stream a host's tables through its parser, from wherever the last read of each session stopped."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, ClassVar

import msgspec

from flex.history.readers.messages.conversation import Conversation, finished
from flex.history.readers.messages.usage import Ledger, Ties
from flex.history.readers.records import Checkpoint, Record, Restart, SessionFact, Skipped, Unknown, Usage
from flex.history.readers.storage.decoding import TOO_DEEP
from flex.history.readers.storage.live import LiveDatabase, UnreadableError
from flex.history.readers.values import Object

CHECKPOINT_BYTES = 1 << 20
BATCH_ROWS = 64
ROW_BYTES = 200
"""What a row costs apart from its text."""
_ONLY = "only "
"""Begins the keys of a cursor that names the one session to read."""
PARSER_FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""One file holds every session, so a row that trips its parser must not end the read."""


class Table(msgspec.Struct, frozen=True):
    name: str
    key: str
    """The column that names a session, or a row within its session."""
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Columns that are read as NULL where the host's version lacks them."""
    binary: tuple[str, ...] = ()
    """Optional columns whose bytes are not decoded."""
    computed: Mapping[str, str] = {}
    """Further values, as SQL about the row `t`."""


class SessionParser:
    """A parser turns one session's rows into records."""

    sessions: ClassVar[Table]
    messages: ClassVar[Table]
    others: ClassVar[tuple[Table, ...]] = ()
    """Tables that the parser queries by itself."""
    order: ClassVar[str]
    wording: ClassVar[str] = "0"
    """SQL for a value that changes when the host rewrites a row that we took as final."""

    def __init__(self, db: LiveDatabase, session_id: str, session: Object) -> None:
        self.db, self.session = db, session
        self.out = Conversation(session_id)

    def fact(self) -> SessionFact:
        raise NotImplementedError

    def parse(self, row: Object, position: int) -> bool:
        """Put the row's records in `out`. Return False if the host will still change the row: it is then read again."""
        raise NotImplementedError

    def ledger(self) -> list[Usage]:
        """Return the usage that the host keeps apart from the session's messages."""
        return []

    @property
    def at_rest(self) -> bool:
        """Return whether a new parser could take over from here."""
        return not self.out.pending


class _Mark(msgspec.Struct, array_like=True, gc=False):
    """How far a session was read, in rows."""

    version: int | None = None
    """The session's version when all its rows were final."""
    context: int = 0
    """A parser needs the rows from here on to understand the next."""
    final: int = 0
    checksum: int = 0
    """The checksum of the final rows' keys."""
    seen: int = 0
    ties: Ties = msgspec.field(default_factory=Ties)
    """As they were after the final rows."""


def unparsed(position: int, error: Exception) -> Skipped:
    """The error's message could quote the row."""
    return Skipped(position, f"flex failed to parse it ({type(error).__name__})")


def cursor_for(session_id: str) -> bytes:
    """Return a cursor from which only that session is read, from its start."""
    return msgspec.msgpack.encode({_ONLY: _Mark(), _ONLY + session_id: _Mark()})


def session_named(cursor: bytes | None) -> str | None:
    """Return the session that `cursor_for` made this cursor for, if it did."""
    if not cursor or not cursor[1:].startswith(msgspec.msgpack.encode(_ONLY)):
        return None
    return max(msgspec.msgpack.decode(cursor, type=dict[str, _Mark])).removeprefix(_ONLY)


def read_tables(path: str, cursor: bytes | None, *parsers: type[SessionParser]) -> Iterator[Record]:
    """Yield the records of a host's database after `cursor`.

    `parsers` are the generations of the host's schema; one file may hold several.
    """
    try:
        marks = msgspec.msgpack.decode(cursor, type=dict[str, _Mark]) if cursor else {}
    except msgspec.DecodeError:
        marks = {}
        yield Restart()
    size, unsaved = os.path.getsize(path), 0
    with closing(LiveDatabase(path)) as db:
        for layout in _layouts(db, parsers):
            sessions = layout.sessions()
            for done, (session_id, session, version) in enumerate(sessions):
                mark = marks.setdefault(f"{parsers.index(layout.parser)}{session_id}", _Mark())
                if mark.version == version or (_ONLY in marks and _ONLY + session_id not in marks):
                    continue
                for records, weight in _read_session(layout, layout.parser(db, session_id, session), mark, version):
                    yield from records
                    unsaved += weight
                    if unsaved >= CHECKPOINT_BYTES:
                        unsaved = 0
                        # The writer may keep us waiting, and a host that exits meanwhile could not remove its log.
                        db.close()
                        yield Checkpoint(msgspec.msgpack.encode(marks), size * done // len(sessions))
    if db.has_left_out_rows:
        yield Skipped(1, "a row whose id is not UTF-8")
    yield Checkpoint(msgspec.msgpack.encode(marks), size)


def select(db: LiveDatabase, table: Table, rest: str, *arguments: object) -> list[Object]:
    """Return a table's rows. Text is fetched as bytes, since a host may have stored some that is not UTF-8."""
    present = db.columns(table.name)
    optional = [name for name in table.optional + table.binary if name in present]
    names = [table.key, *table.required, *optional]
    values = [f"iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})" for name in names]
    columns = ", ".join([*values, *table.computed.values()])
    rows = db.query(f"SELECT {columns} FROM {table.name} t {rest}", *arguments)
    return [
        {
            name: value.decode(errors="replace") if type(value) is bytes and name not in table.binary else value
            for name, value in zip([*names, *table.computed], row, strict=True)
        }
        for row in rows
    ]


class _Layout:
    def __init__(self, db: LiveDatabase, parser: type[SessionParser]) -> None:
        self.parser = parser
        self._db = db
        self._table = parser.messages

    def sessions(self) -> list[tuple[str, Object, int]]:
        """Return each session and its version, oldest first so that an original comes before its forks."""
        last = f"CAST(max({self._table.key}) AS BLOB)"
        counted = f"SELECT session_id, count(*), {last} FROM {self._table.name} GROUP BY 1"
        extents = {str(session_id): extent for session_id, *extent in self._db.query(counted)}
        table = self.parser.sessions
        described = {str(row[table.key]): row for row in select(self._db, table, "ORDER BY rowid")}
        return [
            (name, described.get(name, {}), _checksum([described.get(name), extents[name]]))
            for name in described | extents
            if name in extents
        ]

    def heads(self, session_id: str) -> list[tuple[Any, ...]]:
        table, parser = self._table, self.parser
        sql = f"SELECT {table.key}, {parser.wording} FROM {table.name} WHERE session_id = ? ORDER BY {parser.order}"
        # A row without a key could not be asked for, and the rows after it would go unread.
        return [head for head in self._db.query(sql, session_id) if head[0] is not None]

    def rows(self, session_id: str, keys: list[Any]) -> Iterator[Object]:
        """Yield the session's rows with these keys. Stop early if the host deletes some meanwhile."""
        for start in range(0, len(keys), BATCH_ROWS):
            batch = keys[start : start + BATCH_ROWS]
            where = f"WHERE session_id = ? AND {self._table.key} IN ({', '.join('?' * len(batch))})"
            rows = select(self._db, self._table, f"{where} ORDER BY {self.parser.order}", session_id, *batch)
            if len(rows) < len(batch):
                return
            yield from rows


def _layouts(db: LiveDatabase, parsers: tuple[type[SessionParser], ...]) -> list[_Layout]:
    found = []
    for parser in parsers:
        if db.columns(parser.sessions.name) and db.columns(parser.messages.name):
            for table in (parser.sessions, parser.messages, *parser.others):
                if missing := {table.key, *table.required} - db.columns(table.name):
                    raise UnreadableError(f"flex does not know its schema (no {table.name}.{min(missing)})")
            found.append(_Layout(db, parser))
    if not found and db.query("SELECT 1 FROM sqlite_schema LIMIT 1"):
        wanted = f"{parsers[0].sessions.name} and {parsers[0].messages.name}"
        raise UnreadableError(f"flex does not know its schema (it looked for the tables {wanted})")
    return found


def _read_session(
    layout: _Layout, parser: SessionParser, mark: _Mark, version: int
) -> Iterator[tuple[list[Record], int]]:
    """Yield each new row's records and weight, with `mark` already past the row."""
    heads = layout.heads(parser.out.session_id)
    checksums = [0]
    for head in heads:
        checksums.append(_checksum(head, checksums[-1]))
    if mark.final > len(heads) or checksums[mark.final] != mark.checksum:
        # The host took back or rewrote some. Those that it kept are known by their keys.
        mark.context = mark.final = mark.checksum = 0
        mark.seen, mark.ties = min(mark.seen, len(heads)), Ties()
    mark.version = None
    ties = mark.ties.copy()
    ledger = Ledger(parser.ledger(), ties.timestamp)
    yield [parser.fact()], ROW_BYTES
    rows = layout.rows(parser.out.session_id, [head[0] for head in heads[mark.context :]])
    for position, row in enumerate(rows, mark.context + 1):
        try:
            is_final = parser.parse(row, position)
        except RecursionError:
            parser.out.add(Skipped(position, TOO_DEEP))
            is_final = True
        except PARSER_FAULTS as error:
            parser.out.add(unparsed(position, error))
            is_final = True
        records = parser.out.take()
        if position <= mark.final:
            continue
        if position <= mark.seen:
            records = [record for record in records if not isinstance(record, Skipped | Unknown)]
        records = ties.tie(ledger.among(records))
        mark.seen = max(mark.seen, position)
        if is_final and position == mark.final + 1:
            mark.final, mark.checksum, mark.ties = position, checksums[position], ties.copy()
            if parser.at_rest:
                mark.context = position
        weight = sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        yield finished(records), ROW_BYTES + weight
    yield ties.tie(ledger.rest()), 0
    mark.version = version if mark.final == len(heads) else None


def _checksum(value: object, before: int = 0) -> int:
    return zlib.crc32(msgspec.msgpack.encode(value), before)
