"""Turns that a hook or a script handed over, for hosts whose own history cannot be read.

A turn is redacted and queued in a file beside its cell at once, under no lock, and the next refresh stores it.
`captured_keys` keeps a transcript that turns up later from adding a copy.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

import apsw
import msgspec

from flex.base import times
from flex.base.system import files
from flex.cell.cell import Cell
from flex.history.readers.messages.speakers import attributed
from flex.history.readers.records import Kind, Message
from flex.history.store import captured_keys, changes, tombstones
from flex.history.store.captured_keys import KEY_PREFIX, UNNAMED
from flex.history.store.keys import look_up
from flex.history.store.prepare import clean
from flex.history.store.rows import Load, Row, digest
from flex.text.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.history.store.writer import Writer

JUST_NOW_SECONDS = 600

_CAPTURED = "id GLOB '*_c" + "[0-9a-f]" * 10 + "'"
_MESSAGES = "_raw_messages m JOIN _raw_sessions USING (s) JOIN _raw_chunks USING (n)"
_LATEST = "ORDER BY m.timestamp DESC, position DESC, n DESC LIMIT 1"


def hold_prompt(cell: Cell, session: str, cwd: str, prompt: str) -> None:
    """Keep a prompt for the end of its turn, where the host will give only the reply."""
    # The one before it was never answered.
    with contextlib.suppress(FileNotFoundError):
        files.replace(_held_prompt_path(cell, session), _new_turn_path(cell))
    _write(_held_prompt_path(cell, session), _rows(cell.module, session, cwd, prompt, ""))


def queue_turn(cell: Cell, session: str, cwd: str, prompt: str, reply: str) -> list[Row]:
    """Queue a turn for the next refresh, and return its redacted messages."""
    session = session or f"{UNNAMED}{times.local(form='%Y%m%d')}-{digest(cell.module, cwd)[:4].hex()}"
    held = _read(_held_prompt_path(cell, session))
    if held and not prompt:
        prompt = held[0].content
    rows = _rows(cell.module, session, cwd, prompt, reply)
    if rows:
        _write(_new_turn_path(cell), rows)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_held_prompt_path(cell, session))
    return rows


def store_waiting(db: apsw.Connection, writer: Writer, paths: list[str]) -> int:
    """Store the turns queued in `paths`, and return how many messages were new. The caller holds the write lock."""
    added = 0
    for path in paths:
        with db:
            added += _store(db, writer, _read(path))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    return added


def _store(db: apsw.Connection, writer: Writer, rows: list[Row]) -> int:
    if not rows or _repeats_latest(db, rows[-1], captured_too=len(rows) == 1):
        return 0
    if len(rows) > 1 and _has_prompt(db, rows[0]):
        del rows[0]
    last = "SELECT max(position) FROM _raw_messages JOIN _raw_sessions USING (s) WHERE session_id = ?"
    last_position = db.execute(last, (rows[0].session_id,)).get or 0
    for position, row in enumerate(rows, last_position + 1):
        row.position = position
    new = [row for row in rows if look_up(db, row.key) is None]
    added = writer.store(Load(rows=new))
    captured_keys.file_by_text(db, new)
    return added


def _repeats_latest(db: apsw.Connection, row: Row, *, captured_too: bool) -> bool:
    """Return whether the row says what the latest stored message of its kind does."""
    where, value = "session_id = ?", row.session_id
    if row.session_id.startswith(UNNAMED):
        where, value = f"m.timestamp > {(row.timestamp or 0) - JUST_NOW_SECONDS} AND m.cwd IS ?", row.cwd or ""
    if not captured_too:
        where += f" AND NOT {_CAPTURED}"
    latest = f"SELECT content FROM {_MESSAGES} WHERE {where} AND type = ? AND agent_id IS NULL {_LATEST}"
    stored = _single_spaced(db.execute(latest, (value, row.kind)).get or "")
    said = _single_spaced(row.content)
    # Some hosts hand over all of a turn's replies as one text.
    return stored == said or (row.kind == "assistant" and len(stored) > 20 and said.endswith(stored))


def _has_prompt(db: apsw.Connection, row: Row) -> bool:
    """Return whether the transcript got as far as this prompt. It is taken to have, if some of it was forgotten."""
    read = f"SELECT 1 FROM {_MESSAGES} WHERE session_id = ? AND NOT {_CAPTURED} LIMIT 1"
    if tombstones.holds(db, tombstones.of_session(row.session_id)) and db.execute(read, (row.session_id,)).get:
        return True
    return _repeats_latest(db, row, captured_too=False)


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _rows(host: str, session: str, cwd: str, prompt: str, reply: str) -> list[Row]:
    rows = list(_cleaned(host, session, cwd, prompt, reply))
    turn = digest("turn", repr([session, *(row.content for row in rows)])).hex()
    for row in rows:
        # The same turn has the same keys, however often it is handed over.
        row.key = KEY_PREFIX + digest(row.kind, turn)[:8]
        row.id = f"{row.session_id}_c{row.key[-5:].hex()}"
    return rows


def _cleaned(host: str, session: str, cwd: str, prompt: str, reply: str) -> Iterator[Row]:
    said: dict[Kind, str] = {"user_prompt": prompt, "assistant": reply}
    for kind, text in said.items():
        message = Message(
            key="",
            id="",
            session_id=_storable(session),
            position=0,
            kind=kind,
            text=_storable(text),
            timestamp=time.time(),
            cwd=_storable(cwd) or None,
        )
        # As a reader would store it, so that the transcript's message is known to be the same.
        for spoken in attributed(host, message)[:1]:
            row = clean(spoken)
            if isinstance(row, Row) and row.content.strip():
                yield row


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _held_prompt_path(cell: Cell, session: str) -> str:
    return f"{cell.path}{changes.HELD}{digest('held', session).hex()}"


def _new_turn_path(cell: Cell) -> str:
    return f"{cell.path}{changes.WAITING}{time.time_ns()}-{os.getpid()}"


def _write(path: str, rows: list[Row]) -> None:
    try:
        _write_through_draft(path, rows)
    except FileNotFoundError:
        # `flex forget` took the draft for one that a killed hook had left.
        _write_through_draft(path, rows)


def _write_through_draft(path: str, rows: list[Row]) -> None:
    draft = f"{path.rpartition('.')[0]}.draft-{os.getpid()}"
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
    try:
        with open(os.open(draft, flags, 0o600), "wb") as file:
            file.write(msgspec.msgpack.encode(rows))
        files.replace(draft, path)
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
        # It may have been queued before an upgrade.
        row.content = redact(row.content)
    return rows
