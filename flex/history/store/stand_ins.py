"""Recognises a message that came without its key: from getflex, or from a cell whose keys were damaged.

Such a message is a stand-in. It is filed under a key made from its time and text, and when a transcript later brings
the real one, the writer gives that one's keys to the stand-in instead of storing it twice.
"""

from __future__ import annotations

from collections.abc import Iterator

import apsw

from flex.history.store.keys import Known, look_up
from flex.history.store.rows import HUGE_CHARACTERS, Row, digest

EVER_HELD = digest("stand-ins", "")
"""A key with a NULL `n` in each cell that ever had a stand-in. Other cells skip the search for one."""
# Codex records a prompt twice, and the second may fall in the next second.
SLACK_SECONDS = 1

_ROWS = """SELECT m.n, c.id, s.session_id, m.position, m.type, c.content, m.timestamp, t.input FROM _raw_messages m
    JOIN _raw_chunks c USING (n) JOIN _raw_sessions s USING (s) LEFT JOIN _raw_tool_io t USING (n) WHERE """


def content_key(host: str, row: Row, shift: int = 0) -> bytes:
    """Return a key made from what the message says and when, with its time moved by `shift` seconds."""
    if row.kind == "tool_call" and host == "codex":
        # Readers differ in what they take for the input of a Codex call.
        return digest("like", f"{row.session_id}:{row.position}")
    text = row.content
    if row.kind == "tool_call" and row.tool_input:
        text = row.tool_input
    if len(text) < HUGE_CHARACTERS:
        # Readers also differ in how they join the parts of a text.
        text = " ".join(text.split())
    return digest("like", f"{row.timestamp and row.timestamp + shift}:{text}")


def content_keys(host: str, row: Row) -> list[bytes]:
    """Return each content key that the same message may have been filed under, the exact one first."""
    shifts = (0,) if row.kind == "tool_call" else (0, -SLACK_SECONDS, SLACK_SECONDS)
    return [content_key(host, row, shift) for shift in shifts]


def time_key(row: Row) -> bytes:
    """Return a tombstone that no change of redaction moves. It stops only a message that redaction has changed."""
    return digest("moment", f"{row.session_id}:{row.kind}:{row.timestamp or row.position}")


def adopt(db: apsw.Connection, host: str, row: Row) -> Known | None:
    """Give the row's keys to its stand-in, if it has one, and return that one."""
    candidates = content_keys(host, row)
    if row.unredacted:
        candidates += [*row.unredacted.content_keys, time_key(row)]
    for key in candidates:
        if stand_in := look_up(db, key):
            own_keys = [(own, stand_in.n) for own in (row.key, row.call) if own]
            db.executemany("INSERT OR IGNORE INTO _sync_keys VALUES (?, ?)", own_keys)
            return stand_in
    return None


def find_alike(db: apsw.Connection, host: str, row: Row) -> int | None:
    """Return the `n` of a stored message that the stand-in `row` would repeat."""
    time = row.timestamp or 0
    wanted = content_keys(host, row)
    nearby = "m.n IN (SELECT n FROM _raw_messages WHERE timestamp BETWEEN ? AND ? UNION SELECT n FROM _raw_chunks"
    for n, other in stored_rows(db, nearby + " WHERE id = ?)", (time - SLACK_SECONDS, time + SLACK_SECONDS, row.id)):
        # Damage may have taken the very text that a content key is made from.
        same_line = other.id == row.id and row.timestamp in (None, other.timestamp)
        if same_line or content_key(host, other) in wanted:
            return n
    return None


def stored_rows(db: apsw.Connection, where: str, values: tuple[int | str, ...]) -> Iterator[tuple[int, Row]]:
    """Yield stored messages by their `n`, with as much of each as its content key needs."""
    for n, chunk_id, session_id, position, kind, content, timestamp, tool_input in db.execute(_ROWS + where, values):
        yield n, Row(b"", chunk_id, session_id, position, kind, content, timestamp, tool_input=tool_input)
