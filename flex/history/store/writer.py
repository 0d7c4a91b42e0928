"""The one writer of history: stores a load's text, structure, index and cursors in a single commit."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from functools import partial

import apsw

from flex.base.home import Home
from flex.cell.belonging import Projects
from flex.cell.rescan.version import mark_stored
from flex.history.store import captured, tombstones
from flex.history.store.rows import (
    HUGE_CHARACTERS,
    FileProgress,
    Load,
    Outcome,
    Row,
    Touch,
    index_text,
    tool_index_text,
)
from flex.history.store.sessions import Sessions
from flex.history.store.touches import outcome_touches
from flex.history.upkeep.transfer import likeness
from flex.text.fulltext import INDEX_CALL, INDEX_CHUNK, UNINDEX_CALL

# A path waits for its `file_uuid` if it is new, or if it is written whole and so may be a new file.
AWAIT_UUID = """INSERT OR IGNORE INTO _sync_paths
    SELECT ?1 WHERE ?2 OR NOT EXISTS (SELECT 1 FROM _enrich_files WHERE path = ?1)"""


class Writer:
    def __init__(self, db: apsw.Connection, home: Home, host: str, excluded: Projects) -> None:
        self._db = db
        self._home = home
        self._host = host
        self._excluded = excluded
        self._copied_calls: set[bytes] = set()
        self._written: dict[str, bool] = {}

    def store(self, load: Load) -> int:
        """Returns how many messages were new. The caller holds the write lock."""
        with self._db:
            sessions = Sessions(self._db, self._home, self._host, self._excluded)
            sessions.foresee(load)
            for outcome in load.late_outcomes:
                # Only its result may say which files a call touched.
                if not any(self._excluded.may_hold(event.path) for event in outcome.files or ()):
                    self._complete(outcome, copied=outcome.call in self._copied_calls)
            added: list[tuple[int, Row]] = []
            copies: list[Outcome] = []
            has_stand_ins = tombstones.holds(self._db, likeness.STAND_INS)
            has_captured = tombstones.holds(self._db, captured.ANY)
            for row in load.rows:
                known = self._db.execute("SELECT n FROM _sync_keys WHERE key = ?", (row.key,)).fetchone()
                if known is None and has_captured:
                    known = captured.adopt(self._db, sessions, row)
                if known is None and has_stand_ins:
                    known = likeness.adopt(self._db, self._host, row)
                if known == (None,):
                    sessions.freeze_title(row.session_id)
                elif known:
                    copies += self._note_copy(row)
                    sessions.note_copy(row.session_id, known[0])
                elif session := sessions.admit(row):
                    added.append((self._insert(row, session.s), row))
            for fact in load.facts:
                sessions.learn(fact)
            sessions.save()
            for progress in load.files:
                self._record(progress)
            # Last and in order: FTS5 writes out a small segment whenever it is interrupted.
            self._index(added)
            for outcome in copies:
                self._complete(outcome, copied=True)
            self._await_uuids()
        self._excluded.keep()
        return len(added)

    def _note_copy(self, row: Row) -> list[Outcome]:
        if row.outcome is None:
            self._copied_calls.update([row.call] if row.call else [])
            return []
        row.outcome.files, row.outcome.child_session_id = row.files, row.child_session_id
        return [row.outcome]

    def _insert(self, row: Row, session: int) -> int:
        execute = self._execute_for(row)
        if execute("SELECT 1 FROM _raw_chunks WHERE id = ?", (row.id,)).get:
            # A rewritten file put another message on this line.
            row.id += f"~{row.key[:4].hex()}"
        execute(
            "INSERT INTO _raw_chunks (id, content, timestamp) VALUES (?, ?, ?)", (row.id, row.content, row.timestamp)
        )
        n = self._db.last_insert_rowid()
        mark_stored(self._db, n)
        outcome = row.outcome
        execute(
            """INSERT INTO _raw_messages (n, s, position, type, timestamp, tool_name, success, exit_status,
                agent_id, agent_type, child_session_id, target_file, cwd, git_branch)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                n,
                session,
                row.position,
                row.kind,
                row.timestamp,
                row.tool_name,
                outcome.success if outcome else None,
                outcome.exit_status if outcome else None,
                row.agent_id,
                row.agent_type,
                row.child_session_id,
                row.target_file or (row.files[0].path if row.files else None),
                row.cwd,
                row.git_branch,
            ),
        )
        execute("INSERT INTO _sync_keys VALUES (?, ?)", (row.key, n))
        if row.kind == "tool_call":
            execute(
                "INSERT INTO _raw_tool_io VALUES (?, ?, ?)", (n, row.tool_input, outcome.output if outcome else None)
            )
            self._add_files(n, row.files)
            for url in row.urls:
                execute("INSERT INTO _edges_url VALUES (?, ?)", (n, url))
            if row.call:
                execute("INSERT OR REPLACE INTO _sync_keys VALUES (?, ?)", (row.call, n))
        return n

    def _index(self, added: list[tuple[int, Row]]) -> None:
        for n, row in added:
            execute, index = self._execute_for(row), row.index or index_text(row)
            execute(INDEX_CHUNK, (n, index.content or row.content))
            if index.call is not None:
                execute(INDEX_CALL, (n, index.call, index.output or (row.outcome.output if row.outcome else "")))

    def _execute_for(self, row: Row) -> Callable[..., apsw.Cursor]:
        """A cached statement would keep its copy of a huge text."""
        return self._db.execute if row.size < HUGE_CHARACTERS else partial(self._db.execute, can_cache=False)

    def _complete(self, outcome: Outcome, *, copied: bool) -> None:
        """Give a stored call its result."""
        execute = partial(self._db.execute, can_cache=False)
        found = execute(
            """SELECT n, c.content, t.input, t.output, m.success FROM _sync_keys k
            JOIN _raw_messages m USING (n) JOIN _raw_chunks c USING (n) JOIN _raw_tool_io t USING (n)
            WHERE k.key = ?""",
            (outcome.call,),
        ).get
        if found is None:
            return
        n, label, tool_input, output, success = found
        # A fork or a second read may hold less than we do: spilled output gets deleted, old results get cleared.
        settles = success is None and outcome.success is not None
        if copied and output is not None and len(outcome.output) <= len(output) and not settles:
            return
        if copied and success is not None and outcome.success is None:
            return
        if outcome.output != output:
            execute(UNINDEX_CALL, (n, *tool_index_text(label, tool_input, output)))
            execute(INDEX_CALL, (n, *tool_index_text(label, tool_input, outcome.output)))
            execute("UPDATE _raw_tool_io SET output = ? WHERE n = ?", (outcome.output, n))
        first_file = outcome.files[0].path if outcome.files else None
        self._db.execute(
            """UPDATE _raw_messages SET success = ?, exit_status = ?, child_session_id = coalesce(?, child_session_id),
                target_file = coalesce(target_file, ?) WHERE n = ?""",
            (outcome.success, outcome.exit_status, outcome.child_session_id, first_file, n),
        )
        if outcome.files is not None:
            called = self._db.execute(
                f"DELETE FROM _edges_file WHERE n = ? RETURNING {', '.join(Touch.__struct_fields__)}",
                (n,),
            )
            self._add_files(n, outcome_touches([Touch(*each) for each in called], outcome.files))

    def _add_files(self, n: int, events: list[Touch]) -> None:
        for event in events:
            name = event.path.replace("\\", "/").rstrip("/").rpartition("/")[2]
            self._db.execute(
                "INSERT OR IGNORE INTO _edges_file VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    n,
                    event.path,
                    event.operation,
                    event.inferred,
                    name,
                    event.moved_to,
                    event.content_hash,
                    event.change,
                ),
            )
            self._written[event.path] = event.operation == "write" or self._written.get(event.path, False)

    def _await_uuids(self) -> None:
        written, self._written = self._written, {}
        if written:
            self._db.executemany(AWAIT_UUID, written.items())

    def _record(self, progress: FileProgress) -> None:
        select = "SELECT records, skipped, first_skip, unknown FROM _sync_files WHERE path = ?"
        before = None if progress.from_start else self._db.execute(select, (progress.path,)).get
        records, skipped, first_skip, unknown = before or (0, 0, None, None)
        types = Counter(json.loads(unknown or "{}")) + Counter(progress.unknown)
        self._db.execute(
            """REPLACE INTO _sync_files (path, size, mtime_ns, records, skipped, first_skip, unknown, error)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                progress.path,
                progress.size,
                progress.mtime_ns,
                records + progress.records,
                skipped + progress.skipped,
                first_skip or progress.first_skip,
                json.dumps(types) if types else None,
                progress.error,
            ),
        )
        if progress.cursor is not None:
            self._db.execute("REPLACE INTO _sync_cursors VALUES (?, ?)", (progress.path, progress.cursor))
