"""Turns that a hook or a script handed over, for hosts whose own history cannot be read.

A turn is redacted and set down beside its cell at once, under no lock, and the next refresh stores it. Each of its
messages is also filed under what it says, so that a transcript which turns up later takes it over and adds no copy.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator

import apsw
import msgspec

from flex.base import times
from flex.cell.cell import Cell
from flex.history.readers.records import Kind, Message
from flex.history.store import changes, tombstones
from flex.history.store.prepare import clean
from flex.history.store.rows import Load, Row, digest, saying
from flex.history.store.sessions import Sessions
from flex.text.redact import redact

ANY = digest("captured", "")
"""A key in each cell that ever held a captured message. Other cells skip the search for one."""
UNNAMED = "captured-"
"""Begins the id of a session that was given none."""
JUST_NOW_SECONDS = 600

_CAPTURED = "id GLOB '*_c" + "[0-9a-f]" * 10 + "'"
_MESSAGES = "_raw_messages m JOIN _raw_sessions USING (s) JOIN _raw_chunks USING (n)"
_LATEST = "ORDER BY m.timestamp DESC, position DESC, n DESC LIMIT 1"


def hold_prompt(cell: Cell, session: str, cwd: str, prompt: str) -> None:
    """Keep a prompt for the end of its turn, where the host will give only the reply."""
    # The one before it was never answered.
    with contextlib.suppress(FileNotFoundError):
        os.replace(_held(cell, session), _new_name(cell))
    _write(_held(cell, session), _rows(session, cwd, prompt, ""))


def set_down(cell: Cell, session: str, cwd: str, prompt: str, reply: str) -> list[Row]:
    """Returns the redacted messages, which wait for the next refresh."""
    session = session or f"{UNNAMED}{times.local(form='%Y%m%d')}-{digest(cell.module, cwd)[:4].hex()}"
    held = _read(_held(cell, session))
    rows = _rows(session, cwd, prompt or (held[0].content if held else ""), reply)
    if rows:
        _write(_new_name(cell), rows)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_held(cell, session))
    return rows


def store_waiting(db: apsw.Connection, store: Callable[[Load], int], paths: list[str]) -> int:
    """Returns how many messages were new. The caller holds the write lock."""
    added = 0
    for path in paths:
        with db:
            added += _store(db, store, _read(path))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    return added


def adopt(db: apsw.Connection, sessions: Sessions, row: Row) -> tuple[int | None] | None:
    """Give a transcript's message the captured one that says the same. Its `n` is None if it was forgotten."""
    if row.kind not in ("user_prompt", "assistant") or row.key.startswith(ANY[:4]):
        return None
    earlier = _filed_under(db, row.unredacted.saying) if row.unredacted else []
    for alias, n in _filed_under(db, saying(row)) + earlier:
        if alias.endswith(_marks(row)):
            if n is not None:
                _take_over(db, sessions, row, n)
                db.execute("DELETE FROM _sync_keys WHERE key = ?", (alias,))
            return (n,)
    return None


def file_again(db: apsw.Connection, n: int, before: Row, after: Row) -> None:
    """After a stored message's text has changed, so that a transcript still finds it if it was captured."""
    start = saying(before)
    for alias, filed in _filed_under(db, start):
        if filed == n:
            renamed = saying(after) + alias.removeprefix(start)
            db.execute("UPDATE OR IGNORE _sync_keys SET key = ? WHERE key = ?", (renamed, alias))


def _filed_under(db: apsw.Connection, start: bytes) -> list[tuple[bytes, int | None]]:
    alike = "SELECT key, n FROM _sync_keys WHERE key > ? AND key < ? ORDER BY n"
    return list(db.execute(alike, (start, start + b"\xff" * 8)))


def _take_over(db: apsw.Connection, sessions: Sessions, row: Row, n: int) -> None:
    if session := sessions.admit(row):
        before = sessions.get(db.execute(f"SELECT session_id FROM {_MESSAGES} WHERE n = ?", (n,)).get)
        before.message_count -= 1
        before.title = before.title if before.message_count else None
        db.execute(
            """UPDATE _raw_messages SET s = ?, position = ?, timestamp = coalesce(?, timestamp), git_branch = ?
            WHERE n = ?""",
            (session.s, row.position, row.timestamp, row.git_branch, n),
        )
    db.execute("INSERT INTO _sync_keys VALUES (?, ?)", (row.key, n))


def _store(db: apsw.Connection, store: Callable[[Load], int], rows: list[Row]) -> int:
    if not rows or _repeats_latest(db, rows[-1], captured_too=len(rows) == 1):
        return 0
    if len(rows) > 1 and _has_prompt(db, rows[0]):
        del rows[0]
    last = "SELECT max(position) FROM _raw_messages JOIN _raw_sessions USING (s) WHERE session_id = ?"
    for position, row in enumerate(rows, (db.execute(last, (rows[0].session_id,)).get or 0) + 1):
        row.position = position
    new = [row for row in rows if not db.execute("SELECT 1 FROM _sync_keys WHERE key = ?", (row.key,)).get]
    added = store(Load(rows=new))
    db.execute("INSERT OR IGNORE INTO _sync_keys VALUES (?, NULL)", (ANY,))
    for row in new:
        alias = saying(row) + row.key[-2:] + _marks(row)[0]
        db.execute("INSERT OR IGNORE INTO _sync_keys SELECT ?, n FROM _sync_keys WHERE key = ?", (alias, row.key))
    return added


def _repeats_latest(db: apsw.Connection, row: Row, *, captured_too: bool) -> bool:
    """Whether it is the latest of its kind already. Some hosts hand over all of a turn's replies as one text."""
    where, value = "session_id = ?", row.session_id
    if row.session_id.startswith(UNNAMED):
        where, value = f"m.timestamp > {(row.timestamp or 0) - JUST_NOW_SECONDS} AND m.cwd IS ?", row.cwd or ""
    where += "" if captured_too else f" AND NOT {_CAPTURED}"
    latest = f"SELECT content FROM {_MESSAGES} WHERE {where} AND type = ? AND agent_id IS NULL {_LATEST}"
    stored, said = _plain(db.execute(latest, (value, row.kind)).get or ""), _plain(row.content)
    return stored == said or (row.kind == "assistant" and len(stored) > 20 and said.endswith(stored))


def _has_prompt(db: apsw.Connection, row: Row) -> bool:
    """Whether the transcript got as far as this prompt. If the user has forgotten some of it, it is left to that."""
    read = f"SELECT 1 FROM {_MESSAGES} WHERE session_id = ? AND NOT {_CAPTURED} LIMIT 1"
    if tombstones.holds(db, tombstones.of_session(row.session_id)) and db.execute(read, (row.session_id,)).get:
        return True
    return _repeats_latest(db, row, captured_too=False)


def _marks(row: Row) -> tuple[bytes, ...]:
    """Where a captured message must have been said to be this one: in its session, or in none at about its time."""
    days = [str((row.timestamp or 0) // 86_400 + shift) for shift in (0, 1, -1)]
    return tuple(
        digest("in", place)[:3] for place in (days if row.session_id.startswith(UNNAMED) else [row.session_id, *days])
    )


def _plain(text: str) -> str:
    return " ".join(text.split())


def _rows(session: str, cwd: str, prompt: str, reply: str) -> list[Row]:
    rows = list(_cleaned(session, cwd, prompt, reply))
    turn = digest("turn", repr([session, *(row.content for row in rows)])).hex()
    for row in rows:
        # The same turn has the same keys, however often it is handed over.
        row.key = ANY[:4] + digest(row.kind, turn)[:8]
        row.id = f"{row.session_id}_c{row.key[-5:].hex()}"
    return rows


def _cleaned(session: str, cwd: str, prompt: str, reply: str) -> Iterator[Row]:
    said: dict[Kind, str] = {"user_prompt": prompt, "assistant": reply}
    for kind, text in said.items():
        whole = _whole(text)
        message = Message(
            key="",
            id="",
            session_id=_whole(session),
            position=0,
            kind=kind,
            text=whole,
            timestamp=time.time(),
            cwd=_whole(cwd) or None,
        )
        row = clean(message)
        if isinstance(row, Row) and row.content.strip():
            yield row


def _whole(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _held(cell: Cell, session: str) -> str:
    return f"{cell.path}{changes.HELD}{digest('held', session).hex()}"


def _new_name(cell: Cell) -> str:
    return f"{cell.path}{changes.WAITING}{time.time_ns()}-{os.getpid()}"


def _write(path: str, rows: list[Row]) -> None:
    try:
        _write_through_draft(path, rows)
    except FileNotFoundError:
        # `flex forget` took the draft for one that a killed hook had left.
        _write_through_draft(path, rows)


def _write_through_draft(path: str, rows: list[Row]) -> None:
    draft = f"{path.rpartition('.')[0]}.draft-{os.getpid()}"
    try:
        with open(
            os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0), 0o600), "wb"
        ) as file:
            file.write(msgspec.msgpack.encode(rows))
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def _read(path: str) -> list[Row]:
    try:
        with open(path, "rb") as file:
            rows = msgspec.msgpack.decode(file.read(), type=list[Row])
    except (FileNotFoundError, msgspec.DecodeError):
        return []
    for row in rows:
        # It may have been set down before an upgrade.
        row.content = redact(row.content)
    return rows
