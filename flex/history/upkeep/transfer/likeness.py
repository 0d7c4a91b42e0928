"""Recognises a message that came without its key: from getflex, or from a cell whose keys were damaged.

Such a message is a stand-in. It is filed in `_sync_keys` under its likeness, and when a transcript later brings the
real one, the writer gives that one's keys to the stand-in instead of storing it twice.
"""

from __future__ import annotations

from collections.abc import Iterator

import apsw

from flex.history.store.rows import HUGE_CHARACTERS, Row, digest

STAND_INS = digest("stand-ins", "")
"""A key with a NULL `n` in each cell that ever had a stand-in. Other cells skip the search for one."""
# Codex records a prompt twice, and the second may fall in the next second.
SLACK_SECONDS = 1

_ROWS = """SELECT m.n, c.id, s.session_id, m.position, m.type, c.content, m.timestamp, t.input FROM _raw_messages m
    JOIN _raw_chunks c USING (n) JOIN _raw_sessions s USING (s) LEFT JOIN _raw_tool_io t USING (n) WHERE """


def likeness(host: str, row: Row, shift: int = 0) -> bytes:
    if row.kind == "tool_call" and host == "codex":
        # Readers differ in what they take for the input of a Codex call.
        return digest("like", f"{row.session_id}:{row.position}")
    text = (row.tool_input or row.content) if row.kind == "tool_call" else row.content
    # Readers also differ in how they join the parts of a text.
    text = " ".join(text.split()) if len(text) < HUGE_CHARACTERS else text
    return digest("like", f"{row.timestamp and row.timestamp + shift}:{text}")


def likenesses(host: str, row: Row) -> list[bytes]:
    """Each that the same message may have been filed under, the exact one first."""
    shifts = (0,) if row.kind == "tool_call" else (0, -SLACK_SECONDS, SLACK_SECONDS)
    return [likeness(host, row, shift) for shift in shifts]


def moment(row: Row) -> bytes:
    """A tombstone that no change of redaction moves. It stops only a message that redaction has changed."""
    return digest("moment", f"{row.session_id}:{row.kind}:{row.timestamp or row.position}")


def look_up(db: apsw.Connection, key: bytes) -> tuple[int | None] | None:
    """The key's row of `_sync_keys`, if it has one."""
    found: tuple[int | None] | None = db.execute("SELECT n FROM _sync_keys WHERE key = ?", (key,)).fetchone()
    return found


def adopt(db: apsw.Connection, host: str, row: Row) -> tuple[int | None] | None:
    """Give the row's keys to its stand-in. Returns that one's `n`, which is None if it was forgotten."""
    earlier = [*row.unredacted.likenesses, moment(row)] if row.unredacted else []
    for key in (*likenesses(host, row), *earlier):
        if found := look_up(db, key):
            keys = [(own, *found) for own in (row.key, row.call) if own]
            db.executemany("INSERT OR IGNORE INTO _sync_keys VALUES (?, ?)", keys)
            return found
    return None


def find_alike(db: apsw.Connection, host: str, row: Row) -> int | None:
    """The `n` of a stored message that the stand-in `row` would repeat."""
    time = row.timestamp or 0
    wanted = likenesses(host, row)
    nearby = "m.n IN (SELECT n FROM _raw_messages WHERE timestamp BETWEEN ? AND ? UNION SELECT n FROM _raw_chunks"
    for n, other in stored_rows(db, nearby + " WHERE id = ?)", (time - SLACK_SECONDS, time + SLACK_SECONDS, row.id)):
        # Damage may have taken the very text that a likeness is made from.
        same_line = other.id == row.id and row.timestamp in (None, other.timestamp)
        if same_line or likeness(host, other) in wanted:
            return n
    return None


def stored_rows(db: apsw.Connection, where: str, values: tuple[int | str, ...]) -> Iterator[tuple[int, Row]]:
    """Stored messages, with as much of each as its likeness needs."""
    for n, chunk_id, session_id, position, kind, content, timestamp, tool_input in db.execute(_ROWS + where, values):
        yield n, Row(b"", chunk_id, session_id, position, kind, content, timestamp, tool_input=tool_input)
