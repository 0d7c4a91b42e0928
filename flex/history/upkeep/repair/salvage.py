"""Gathers what a damaged cell still holds into a working database with a cell's tables."""

from __future__ import annotations

import functools
import re
from contextlib import closing
from typing import NamedTuple, get_args

import apsw

from flex.cell import schema, store
from flex.cell.cell import HISTORY
from flex.cell.damage.raw_pages import Pages, Shape
from flex.history.readers.messages.calls import subject
from flex.history.readers.records import Kind, Operation
from flex.history.store.tombstones import DIGEST_BYTES
from flex.history.upkeep.transfer import cell_rows

WHOLE = "m.n NOT IN (SELECT n FROM partial)"
PARTIAL = "m.n IN (SELECT n FROM partial)"
"""Conditions for `stored.arrivals`. A message that is only partly there is better read from the source again."""

KINDS = get_args(Kind)
WIDE_COLUMNS = 9
"""A record with this many values is known by them, even if a migration has added columns since it was written."""

_ID = re.compile(r"(.+?)_(\d{1,15})(?:[_~:.].*)?", re.DOTALL)
_LETTERS = {"INTEGER": "i", "TEXT": "t", "BLOB": "b"}
_EXTRA_TABLES = """CREATE TABLE partial (n INTEGER PRIMARY KEY);
    CREATE TABLE by_type (type TEXT, timestamp INTEGER, n INTEGER PRIMARY KEY)"""


class Table(NamedTuple):
    name: str
    has_rowid: bool
    letters: list[str]
    """What each column may hold: i for an integer, t for text, b for a blob, n for NULL."""
    rowid_at: int | None

    def fits(self, shape: Shape) -> bool:
        has_rowid, found = shape
        same_width = len(found) == len(self.letters)
        both_wide = min(len(found), len(self.letters)) >= WIDE_COLUMNS
        if has_rowid != self.has_rowid or not (same_width or both_wide):
            return False
        return all(letter in allowed for letter, allowed in zip(found, self.letters, strict=False))


# The index `messages_by_type`, which tells prompts from replies where their own rows are lost.
_BY_TYPE = Table("by_type", False, ["t", "in", "i"], None)


def salvage(path: str, work: str) -> tuple[apsw.Connection, set[bytes]]:
    """Return a new database at `work`, and a key of each message that is known to have been there and left nothing."""
    store.remove_file(work)
    store.make_private(work)
    db = apsw.Connection(work)
    try:
        db.execute("PRAGMA journal_mode = off; PRAGMA synchronous = off; PRAGMA temp_store = memory").fetchall()
        with db:
            schema.create(db, HISTORY)
            db.execute(_EXTRA_TABLES)
            _copy_records(path, db)
            cell_rows.index_keys(db)
            _fill_gaps(db)
        lost = "SELECT min(key) FROM _sync_keys WHERE n NOT IN (SELECT n FROM _raw_messages) AND n NOT NULL GROUP BY n"
        return db, {key for (key,) in db.execute(lost)}
    except BaseException:
        db.close(force=True)
        raise


def _copy_records(path: str, db: apsw.Connection) -> None:
    tables = [*(_describe(db, name) for name in cell_rows.TABLES), _BY_TYPE]

    @functools.cache
    def table_of(shape: Shape) -> Table | None:
        return next((table for table in tables if table.fits(shape)), None)

    with closing(Pages(path)) as pages:
        for record in pages.records(lambda shape: table_of(shape) is not None):
            table = table_of(record.shape)
            assert table
            width = len(table.letters)
            values = (record.values + [None] * width)[:width]
            if table.rowid_at is not None:
                values[table.rowid_at] = record.rowid
            if table is _BY_TYPE and values[0] not in KINDS:
                continue
            if record.whole or table.name in ("_raw_chunks", "_raw_tool_io"):
                db.execute(f"INSERT OR IGNORE INTO {table.name} VALUES ({', '.join('?' * width)})", values)
                if not record.whole and db.changes():
                    db.execute("INSERT OR IGNORE INTO partial VALUES (?)", (record.rowid,))


def _describe(db: apsw.Connection, name: str) -> Table:
    has_rowid = not db.execute("SELECT wr FROM pragma_table_list(?)", (name,)).get
    letters, rowid_at = [], None
    for at, kind, required, in_key in db.execute('SELECT cid, type, "notnull", pk FROM pragma_table_info(?)', (name,)):
        if has_rowid and in_key:
            # The record holds a NULL in the rowid's place.
            letters.append("n")
            rowid_at = at
        else:
            letters.append(_LETTERS[kind] if required else _LETTERS[kind] + "n")
    return Table(name, has_rowid, letters, rowid_at)


def _fill_gaps(db: apsw.Connection) -> None:
    """Make up a message's lost rows from those that are left, since it is spread over several tables."""
    db.execute(
        f"""DELETE FROM _raw_messages WHERE type NOT IN {KINDS};
        DELETE FROM _edges_file WHERE operation NOT IN {get_args(Operation)};
        DELETE FROM _raw_chunks WHERE id = '';
        DELETE FROM _sync_keys WHERE length(key) != {DIGEST_BYTES};
        INSERT OR IGNORE INTO partial SELECT n FROM _raw_messages
            WHERE type = 'tool_call' AND n NOT IN (SELECT n FROM _raw_tool_io)"""
    )
    _name_sessions(db)
    _place_chunks(db)
    _label_calls(db)
    db.execute(
        """DELETE FROM _raw_messages WHERE n NOT IN (SELECT n FROM _raw_chunks WHERE content != '')
            OR s NOT IN (SELECT s FROM _raw_sessions)"""
    )


def _name_sessions(db: apsw.Connection) -> None:
    nameless = """SELECT s, min(id) FROM _raw_messages JOIN _raw_chunks USING (n)
        WHERE s NOT IN (SELECT s FROM _raw_sessions) GROUP BY s"""
    for s, chunk_id in db.execute(nameless).fetchall():
        session_id, _ = _split(str(chunk_id))
        db.execute("INSERT OR IGNORE INTO _raw_sessions (s, session_id, host) VALUES (?, ?, '')", (s, session_id))


def _place_chunks(db: apsw.Connection) -> None:
    unplaced = """SELECT n, id, c.timestamp, substr(content, 1, instr(content || ' ', ' ') - 1),
            coalesce(b.type, iif(n IN (SELECT n FROM _raw_tool_io), 'tool_call', 'assistant'))
        FROM _raw_chunks c LEFT JOIN by_type b USING (n) WHERE n NOT IN (SELECT n FROM _raw_messages)"""
    for n, chunk_id, timestamp, first_word, kind in db.execute(unplaced).fetchall():
        session_id, position = _split(str(chunk_id))
        db.execute("INSERT OR IGNORE INTO _raw_sessions (session_id, host) VALUES (?, '')", (session_id,))
        db.execute(
            """INSERT INTO _raw_messages (n, s, position, type, timestamp, tool_name, cwd)
            SELECT ?, s, ?, ?, ?, ?, primary_cwd FROM _raw_sessions WHERE session_id = ?""",
            (n, position, kind, timestamp, first_word if kind == "tool_call" else None, session_id),
        )
        db.execute("INSERT OR IGNORE INTO partial VALUES (?)", (n,))


def _label_calls(db: apsw.Connection) -> None:
    unlabelled = """SELECT n, session_id || '_' || position || coalesce('_' || agent_id, ''), tool_name, input
        FROM _raw_messages JOIN _raw_sessions USING (s) JOIN _raw_tool_io USING (n)
        WHERE n NOT IN (SELECT n FROM _raw_chunks)"""
    labels = [
        (chunk_id, f"{name or 'tool'} {subject(cell_rows.decoded(tool_input))}", n)
        for n, chunk_id, name, tool_input in db.execute(unlabelled)
    ]
    db.executemany("INSERT OR IGNORE INTO _raw_chunks (id, content, n) VALUES (?, ?, ?)", labels)
    db.executemany("INSERT OR IGNORE INTO partial VALUES (?)", [label[2:] for label in labels])


def _split(chunk_id: str) -> tuple[str, int]:
    """Return the session and the line that a message's id names."""
    found = _ID.fullmatch(chunk_id)
    return (found[1], int(found[2])) if found else (chunk_id, 0)
