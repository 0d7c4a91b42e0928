"""Reads the history out of a database laid out as a cell, trusting none of its values."""

from __future__ import annotations

import json
from collections.abc import Iterator

import apsw
import msgspec

from flex.history.readers.messages.usage import count
from flex.history.readers.records import FileEvent, Kind, Message, Result, Usage
from flex.history.store.locator import Site
from flex.history.store.tombstones import DIGEST_BYTES
from flex.history.upkeep.transfer.merge import Arrival, SessionNote

TABLES = (
    "_meta",
    "_raw_chunks",
    "_raw_sessions",
    "_raw_messages",
    "_raw_tool_io",
    "_edges_file",
    "_sync_keys",
    "_enrich_renames",
    "_enrich_parts",
    "_raw_usage",
)
_COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_VISITED = """SELECT session_id, worked_in, w.git_root, w.git_remote, w.root_commit
    FROM _enrich_parts w JOIN _raw_sessions USING (s) WHERE worked_in NOT NULL"""


class _Stored(msgspec.Struct):
    n: int
    id: str
    content: str
    session_id: str
    position: int
    type: Kind
    timestamp: int | None
    tool_name: str | None
    success: int | None
    exit_status: int | None
    agent_id: str | None
    agent_type: str | None
    child_session_id: str | None
    target_file: str | None
    cwd: str | None
    git_branch: str | None
    input: str | None
    output: str | None


def index_keys(db: apsw.Connection) -> None:
    """Index the keys of a working copy by message, which `arrivals` needs and a cell does not have."""
    db.execute("CREATE INDEX IF NOT EXISTS keys_by_message ON _sync_keys (n)")


def sessions(db: apsw.Connection) -> dict[str, SessionNote]:
    fields = [name for name in SessionNote.__struct_fields__ if name not in ("renames", "visited")]
    rows = db.execute(f"SELECT {', '.join(fields)} FROM _raw_sessions")
    notes = [msgspec.convert(dict(zip(fields, row, strict=True)), SessionNote) for row in rows]
    renames: dict[object, list[tuple[int, int, int]]] = {}
    for root, *rename in db.execute("SELECT project_root, timestamp, old_name, new_name FROM _enrich_renames"):
        renames.setdefault(root, []).append(msgspec.convert(rename, tuple[int, int, int]))
    visited: dict[object, list[Site]] = {}
    for session_id, *site in db.execute(_VISITED):
        visited.setdefault(session_id, []).append(msgspec.convert(site, Site))
    for note in notes:
        note.visited = visited.get(note.session_id, [])
        note.renames = renames.get(note.project_root, [])
    return {note.session_id: note for note in notes}


def forgotten(db: apsw.Connection) -> set[bytes]:
    return _keys(db, None)


def arrivals(db: apsw.Connection, where: str = "true") -> Iterator[Arrival]:
    """Yield the messages in the order in which they were stored.

    A value of the wrong type raises `msgspec.ValidationError`.
    """
    fields = _Stored.__struct_fields__
    columns = ", ".join(f"m.{name}" if name in ("n", "timestamp") else name for name in fields)
    rows = db.execute(
        f"""SELECT {columns} FROM _raw_messages m CROSS JOIN _raw_chunks USING (n) CROSS JOIN _raw_sessions USING (s)
        LEFT JOIN _raw_tool_io USING (n) WHERE {where} ORDER BY m.n"""
    )
    for row in rows:
        yield _arrival(db, msgspec.convert(dict(zip(fields, row, strict=True)), _Stored))


def _arrival(db: apsw.Connection, stored: _Stored) -> Arrival:
    message = Message(
        key=f"stored:{stored.id}",
        id=stored.id,
        session_id=stored.session_id,
        position=stored.position,
        kind=stored.type,
        text=stored.content,
        timestamp=stored.timestamp,
        cwd=stored.cwd,
        git_branch=stored.git_branch,
        agent_id=stored.agent_id,
        agent_type=stored.agent_type,
        child_session_id=stored.child_session_id,
    )
    arrival = Arrival(message, keys=sorted(_keys(db, stored.n)), usage=_usage(db, stored.n))
    if stored.type == "tool_call":
        message.tool_name, message.target_file = stored.tool_name, stored.target_file
        message.text = stored.content.removeprefix(stored.tool_name or "tool").removeprefix(" ")
        message.tool_input = decoded(stored.input)
        events = db.execute("SELECT path, operation, inferred FROM _edges_file WHERE n = ?", (stored.n,))
        message.files = [
            msgspec.convert({"path": path, "operation": operation, "inferred": bool(inferred)}, FileEvent)
            for path, operation, inferred in events
        ]
        if stored.output is not None:
            success = None if stored.success is None else bool(stored.success)
            arrival.result = Result("", stored.output, success, stored.exit_status)
    return arrival


def _usage(db: apsw.Connection, n: int) -> dict[bytes, Usage]:
    fields = ("timestamp", "model", "tier", "is_sum", *_COUNTS)
    found = {}
    for key, *values in db.execute(f"SELECT key, {', '.join(fields)} FROM _raw_usage WHERE n = ?", (n,)):
        stored = dict(zip(fields, values, strict=True))
        stored["is_sum"] = bool(stored["is_sum"])
        for name in _COUNTS:
            stored[name] = count(stored, name)
        if isinstance(key, bytes) and len(key) == DIGEST_BYTES:
            found[key] = msgspec.convert(stored, Usage)
    return found


def decoded(tool_input: str | None) -> object:
    """Return a stored input decoded.

    What is not JSON, such as the start of an input whose end was lost, is kept as text.
    """
    try:
        value = None if tool_input is None else json.loads(tool_input)
        msgspec.json.encode(value)
    except (ValueError, RecursionError):
        return tool_input
    return value


def _keys(db: apsw.Connection, n: int | None) -> set[bytes]:
    rows = db.execute("SELECT key FROM _sync_keys WHERE n IS ?", (n,))
    return {key for (key,) in rows if isinstance(key, bytes) and len(key) == DIGEST_BYTES}
