"""The one writer of history: stores a load's text, structure, index and cursors in a single commit."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

import apsw

from flex.base.home import Home
from flex.cell.belonging import Projects
from flex.cell.redaction_version import mark_stored
from flex.history.store import captured_keys, stand_ins, tombstones, usage
from flex.history.store.enrichments import await_outcomes
from flex.history.store.excluded_turns import without_excluded_turns
from flex.history.store.file_events import merge_reported
from flex.history.store.keys import look_up
from flex.history.store.locator import Locator, Site
from flex.history.store.parts import Parts
from flex.history.store.replaced_calls import replace_calls
from flex.history.store.rows import (
    HUGE_CHARACTERS,
    FileProgress,
    FileRow,
    Load,
    Outcome,
    Row,
    tool_index_text,
)
from flex.history.store.screening import Screening
from flex.history.store.sessions import Sessions
from flex.history.store.twins import Twins
from flex.text.fulltext import INDEX_CALL, INDEX_CHUNK, UNINDEX_CALL, indexed

# A path waits for its `file_uuid` if it is new, or if it is written whole and so may be a new file.
AWAIT_UUID = """INSERT OR IGNORE INTO _sync_paths
    SELECT ?1 WHERE ?2 OR NOT EXISTS (SELECT 1 FROM _enrich_files WHERE path = ?1)"""


class Writer:
    def __init__(self, db: apsw.Connection, home: Home, host: str, excluded: Projects) -> None:
        self._db = db
        self._cursor = db.cursor()
        """For what is run for each row. `Connection.execute` makes a cursor, which costs more than a small insert."""
        self._home = home
        self._host = host
        self._excluded = excluded
        self._screening = Screening(db, home, host)
        self._copied_calls: set[bytes] = set()
        """Calls that were stored already and came again, without their results as yet."""
        self._paths: dict[str, bool] = {}
        """The paths in this load's file events, and for each whether it was written whole."""
        self._news_since: dict[int, int] = {}
        """For each session that this load adds to, the time of the earliest message that it adds or completes."""

    def store(self, load: Load, told: Sequence[Site] = ()) -> int:
        """Store a load, and return how many messages were new. The caller holds the write lock.

        `told` are the projects that another machine saw these sessions work in.
        """
        # A transaction within the caller's would make SQLite keep a copy of each page that the load changes.
        with nullcontext() if self._db.in_transaction else self._db:
            if self._excluded:
                locator = Locator(self._db, self._home, told)
                load.rows = without_excluded_turns(self._db, self._home, self._excluded, locator, load.rows)
            sessions = Sessions(self._db, self._home, self._host, self._excluded)
            sessions.look_ahead(load)
            for outcome in load.late_outcomes:
                # Only its result may say which files a call touched.
                if not any(self._excluded.may_hold(event.path) for event in outcome.files or ()):
                    self._complete(outcome, copied=outcome.call in self._copied_calls)
            added, copied_outcomes = self._add_messages(load, sessions)
            mark_stored(self._db, [n for n, _ in added])
            usage.add(self._db, load.usage)
            for fact in load.facts:
                sessions.apply_fact(fact)
            known_roots = self._roots()
            sessions.save()
            await_outcomes(self._db, self._news_since)
            self._place_turns(known_roots, told)
            for progress in load.files:
                self._record(progress)
            # Last and in order: FTS5 writes out a small segment whenever it is interrupted.
            self._index(added)
            for outcome in copied_outcomes:
                self._complete(outcome, copied=True)
            self._replace_calls(load, added, copied_outcomes)
            self._queue_paths()
        self._excluded.keep()
        return len(added)

    def _roots(self) -> set[str]:
        return {root for (root,) in self._db.execute("SELECT project_root FROM _enrich_projects")}

    def _note_news(self, s: int, timestamp: int | None) -> None:
        time = timestamp or 0
        self._news_since[s] = min(time, self._news_since.get(s, time))

    def _place_turns(self, known_roots: set[str], told: Sequence[Site]) -> None:
        parts = Parts(self._db, self._home, told)
        news, self._news_since = self._news_since, {}
        for s, since in news.items():
            parts.place(s, since)
        for root in sorted(self._roots() - known_roots):
            parts.place_earlier_work(root)

    def _add_messages(self, load: Load, sessions: Sessions) -> tuple[list[tuple[int, Row]], list[Outcome]]:
        """Insert the new rows. Return each with its `n`, and the results that came with copies of stored calls."""
        added: list[tuple[int, Row]] = []
        copied_outcomes: list[Outcome] = []
        has_captured = tombstones.holds(self._db, captured_keys.EVER_HELD)
        has_stand_ins = tombstones.holds(self._db, stand_ins.EVER_HELD)
        twins = Twins(self._db, self._home, self._host, load.rows)
        for row in load.rows:
            known = look_up(self._cursor, row.key)
            if known is None and has_captured:
                known = captured_keys.adopt(self._db, sessions, row)
                if known and known.n:
                    self._note_news(sessions.get(row.session_id).s, row.timestamp)
            if known is None and has_stand_ins:
                known = stand_ins.adopt(self._db, self._host, row)
            if known is None and row.turn:
                known = twins.adopt(row)
                if known is None and twins.keeps_out(row):
                    continue

            if self._screening.keeps_out(row, known):
                continue
            if known is None:
                if session := sessions.admit(row):
                    added.append((self._insert(row, session.s), row))
            elif known.n is None:
                # The user has forgotten this message.
                sessions.freeze_title(row.session_id)
            else:
                sessions.note_copy(row.session_id, known.n)
                # Only a transcript knows better. An import may be older than the cell.
                if load.files and self._screening.correct(row, known.n):
                    sessions.retitle(row.session_id)
                if row.outcome:
                    row.outcome.files, row.outcome.child_session_id = row.files, row.child_session_id
                    copied_outcomes.append(row.outcome)
                elif row.call:
                    self._copied_calls.add(row.call)
        return added, copied_outcomes

    def _replace_calls(self, load: Load, added: list[tuple[int, Row]], copied_outcomes: list[Outcome]) -> None:
        copied = self._copied_calls | {outcome.call for outcome in copied_outcomes}
        outcomes = [row.outcome for _, row in added if row.outcome]
        replace_calls(self._db, [*load.late_outcomes, *outcomes, *copied_outcomes], kept=copied)

    def _insert(self, row: Row, session: int) -> int:
        """Write one message to each of its tables, and return its `n`."""
        execute = self._execute_for(row)
        if execute("SELECT 1 FROM _raw_chunks WHERE id = ?", (row.id,)).get:
            # A rewritten file put another message on this line.
            row.id += f"~{row.key[:4].hex()}"
        execute(
            "INSERT INTO _raw_chunks (id, content, timestamp) VALUES (?, ?, ?)", (row.id, row.content, row.timestamp)
        )
        n = self._db.last_insert_rowid()
        self._note_news(session, row.timestamp)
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
            execute("INSERT INTO _raw_tool_io VALUES (?, ?, ?)", (n, row.tool_input, row.output))
            self._add_files(n, row.files)
            for url in row.urls:
                execute("INSERT INTO _edges_url VALUES (?, ?)", (n, url))
            if row.call:
                execute("INSERT OR REPLACE INTO _sync_keys VALUES (?, ?)", (row.call, n))
        return n

    def _index(self, added: list[tuple[int, Row]]) -> None:
        # Lists, not generators: taking turns with SQLite for each row costs a quarter more, as both run on cold caches.
        execute_all = partial(self._db.executemany, can_cache=False)
        execute_all(INDEX_CHUNK, [(n, indexed(row.content)) for n, row in added])
        calls = [(n, row) for n, row in added if row.kind == "tool_call"]
        execute_all(INDEX_CALL, [(n, *tool_index_text(row.content, row.tool_input, row.output)) for n, row in calls])

    def _execute_for(self, row: Row) -> Callable[..., apsw.Cursor]:
        if row.size < HUGE_CHARACTERS:
            return self._cursor.execute
        # A cached statement would keep its copy of a huge text.
        return partial(self._db.execute, can_cache=False)

    def _complete(self, outcome: Outcome, *, copied: bool) -> None:
        """Give a stored call its result. A `copied` one is used only if it says more than the stored one."""
        execute = partial(self._db.execute, can_cache=False)
        found = execute(
            """SELECT n, c.content, t.input, t.output, m.success, m.s, m.timestamp FROM _sync_keys k
            JOIN _raw_messages m USING (n) JOIN _raw_chunks c USING (n) JOIN _raw_tool_io t USING (n)
            WHERE k.key = ?""",
            (outcome.call,),
        ).get
        if found is None:
            return
        n, label, tool_input, output, success, s, timestamp = found
        # A fork or a second read may hold less than we do: spilled output gets deleted, old results get cleared.
        tells_how_it_ended = success is None and outcome.success is not None
        if copied and output is not None and len(outcome.output) <= len(output) and not tells_how_it_ended:
            return
        if copied and success is not None and outcome.success is None:
            return
        if outcome.output != output:
            execute(UNINDEX_CALL, (n, *tool_index_text(label, tool_input, output)))
            execute(INDEX_CALL, (n, *tool_index_text(label, tool_input, outcome.output)))
            execute("UPDATE _raw_tool_io SET output = ? WHERE n = ?", (outcome.output, n))
        if copied:
            await_outcomes(self._db, {s: timestamp or 0})
        else:
            self._note_news(s, timestamp)
        first_file = outcome.files[0].path if outcome.files else None
        self._db.execute(
            """UPDATE _raw_messages SET success = ?, exit_status = ?, child_session_id = coalesce(?, child_session_id),
                target_file = coalesce(target_file, ?) WHERE n = ?""",
            (outcome.success, outcome.exit_status, outcome.child_session_id, first_file, n),
        )
        if outcome.files is not None:
            called = self._db.execute(
                f"DELETE FROM _edges_file WHERE n = ? RETURNING {', '.join(FileRow.__struct_fields__)}",
                (n,),
            )
            self._add_files(n, merge_reported([FileRow(*each) for each in called], outcome.files))

    def _add_files(self, n: int, events: list[FileRow]) -> None:
        for event in events:
            name = event.path.replace("\\", "/").rstrip("/").rpartition("/")[2]
            self._cursor.execute(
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
            self._paths[event.path] = event.operation == "write" or self._paths.get(event.path, False)

    def _queue_paths(self) -> None:
        """Leave the load's paths for `derive.identity`, which gives each its `file_uuid`."""
        paths, self._paths = self._paths, {}
        if paths:
            self._db.executemany(AWAIT_UUID, paths.items())

    def _record(self, progress: FileProgress) -> None:
        """Note how far a source file has been read, and what in it could not be."""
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
