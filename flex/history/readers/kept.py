"""Whether a host still has a session. Hosts delete old transcripts, and a cell may come from another machine."""

from __future__ import annotations

import os
from contextlib import closing

from flex.base.home import Home
from flex.base.system.files import open_shared
from flex.history.readers import SOURCES, finding
from flex.history.readers.storage.live import LiveDatabase

NAMED_CHARACTERS = 8
"""Gemini CLI puts this much of the id in a file's name, and the rest in its first line."""
HEADER_BYTES = 4096

_ID_COLUMNS = """SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name LIKE '%session%' AND t.sql NOT LIKE 'CREATE VIRTUAL%'
        AND c.name IN ('id', 'session_id')"""


def host_keeps(home: Home, host: str, session_id: str) -> bool:
    """Look where the host itself would if it were started now, which need not be where a cell read the session."""
    source = SOURCES.get(host)
    if source is None:
        return False
    for root in source.usual_roots(home):
        for path, _ in source.discover(root):
            has = _database_has if finding.is_database(path) else _is_of
            try:
                if has(path, session_id):
                    return True
            except OSError:
                # It may well be there, and the host will say if not.
                return True
    return False


def _is_of(path: str, session_id: str) -> bool:
    folder, name = os.path.split(path)
    if name == "api_conversation_history.json":
        # Only Cline's extension opens a task's folder.
        return False
    if session_id in name:
        return True
    if session_id in folder:
        # Claude Code deletes a transcript, and leaves those of its sub-agents in a folder of its name.
        return "subagents" not in folder.partition(session_id)[2]
    if session_id[:NAMED_CHARACTERS] not in name:
        return False
    with open(path, "rb", opener=open_shared) as file:
        return f'"sessionId":"{session_id}"'.encode() in file.read(HEADER_BYTES).replace(b" ", b"")


def _database_has(path: str, session_id: str) -> bool:
    with closing(LiveDatabase(path)) as db:
        for table, column in db.query(_ID_COLUMNS):
            quoted = table.replace('"', '""')
            if db.query(f'SELECT 1 FROM "{quoted}" WHERE {column} = ? LIMIT 1', session_id):
                return True
    return False
