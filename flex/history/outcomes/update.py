"""Reads the facts of the sessions that wait for it, each from the first turn that has changed."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any

import apsw

from flex.history.outcomes import checkers, checks, commits, pull_requests
from flex.history.outcomes.calls import Call, with_line
from flex.history.outcomes.facts import Branch, Check, Commit, Facts, Fix, PullRequest, Undoing
from flex.history.outcomes.fixes import read_fixes
from flex.history.outcomes.from_git import complete_from_git
from flex.history.outcomes.processes import POLLS, whole_calls
from flex.history.outcomes.undoings import Undoings
from flex.history.readers.records import PULL_REQUEST_NOTICE
from flex.history.readers.storage.decoding import embedded_json
from flex.hosts.tools import is_shell
from flex.text.shell import LONGEST_LINE

if TYPE_CHECKING:
    from flex.cell.refresh import Run

BATCH_SESSIONS = 50
GIT_SECONDS = 10.0
GIT_SECONDS_IN_A_HURRY = 0.3

_TABLES = {
    "_enrich_commits": Commit,
    "_enrich_pull_requests": PullRequest,
    "_enrich_branches": Branch,
    "_enrich_checks": Check,
    "_enrich_fixes": Fix,
    "_enrich_undoings": Undoing,
}
_WAITING = f"""SELECT s, since FROM _enrich_waiting LEFT JOIN _raw_sessions USING (s)
    ORDER BY end_time DESC LIMIT {BATCH_SESSIONS}"""
_LINK = "notice"
_OPENS_TURN = "agent_id IS NULL AND +type IN ('user_prompt', 'agent_prompt', 'command')"
_IN_ORDER = "ORDER BY +timestamp, position, n"


def read_outcomes(run: Run) -> bool:
    """Read the waiting sessions, newest first, and return whether all were reached."""
    while waiting := run.db.execute(_WAITING).fetchall():
        read = []
        for s, since in waiting:
            read.append(_Session(run.db, s, since))
            read[-1].ask_git(GIT_SECONDS if run.seconds is None else max(GIT_SECONDS_IN_A_HURRY, run.seconds / 2))
            if run.out_of_time:
                break
        with run.commit():
            for session in read:
                session.store()
        if run.out_of_time:
            return not run.db.execute(_WAITING).fetchall()
    return True


def read_outcomes_of_copy(db: apsw.Connection) -> None:
    """Do the same in a private copy of a cell, within the caller's transaction."""
    while waiting := db.execute(_WAITING).fetchall():
        for s, since in waiting:
            _Session(db, s, since).store()


class _Session:
    def __init__(self, db: apsw.Connection, s: Any, since: Any) -> None:
        self._db = db
        self._s = s
        root = db.execute("SELECT coalesce(git_root, primary_cwd) FROM _raw_sessions WHERE s = ?", (s,)).get
        self._facts = Facts(root)
        self._undoings = Undoings(db, s, self._facts)
        messages = self._messages_from(since)
        self._read_again = {message[0] for message in messages}
        if since:
            self._load_earlier_facts()
        calls: list[Call] = []
        for n, opens_turn, tool, tool_input, *rest in messages:
            if opens_turn or not self._facts.turn:
                self._read_turn(calls)
                self._facts.turn, calls = n, []
            self._undoings.read_edit(n)
            if tool == _LINK and (url := self._linked(n)):
                calls.append(Call(n, tool, url, *rest))
            elif tool_input:
                calls.append(with_line(Call(n, tool, embedded_json(tool_input), *rest)))
        self._read_turn(calls)
        self._done_again = [each for each in self._facts.undoings if self._undoings.done_again(each)]

    def _messages_from(self, since: int) -> list[Any]:
        """Return the openers and the calls of the last turn that began before `since`, and of all later ones."""
        last = f"SELECT timestamp, position, n FROM _raw_messages WHERE s = ? AND {_OPENS_TURN} AND +timestamp < ?"
        start = self._db.execute(f"{last} ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1", (self._s, since)).get
        used = self._db.execute("SELECT DISTINCT tool_name FROM _raw_messages WHERE s = ?", (self._s,))
        tools = [tool for (tool,) in used if tool and _may_matter(str(tool))]
        return self._db.execute(
            f"""SELECT n, {_OPENS_TURN}, coalesce(tool_name, type), iif(tool_name IN (SELECT value FROM json_each(?)), (
                SELECT input FROM _raw_tool_io t WHERE t.n = m.n AND octet_length(input) < {LONGEST_LINE}
            ), NULL), cwd, git_branch, coalesce(timestamp, 0), success, exit_status
            FROM _raw_messages m WHERE s = ? AND (+type IN ('tool_call', 'notice') OR {_OPENS_TURN})
                AND (coalesce(timestamp, 0), position, n) >= (?, ?, ?) {_IN_ORDER}""",
            (json.dumps(tools), self._s, *(start or (0, -1, 0))),
        ).fetchall()

    def _linked(self, n: int) -> str | None:
        text = str(self._db.execute("SELECT substr(content, 1, 500) FROM _raw_chunks WHERE n = ?", (n,)).get)
        if not text.startswith(PULL_REQUEST_NOTICE):
            return None
        return text.removeprefix(PULL_REQUEST_NOTICE)

    def _load_earlier_facts(self) -> None:
        facts = self._facts
        facts.commits = self._kept("_enrich_commits")
        facts.pull_requests = self._kept("_enrich_pull_requests")
        facts.branches = self._kept("_enrich_branches")
        facts.undoings = self._kept("_enrich_undoings")
        for commit in facts.commits:
            if commit.replaced_by in self._read_again:
                commit.replaced_by = None

    def _kept(self, table: str) -> list[Any]:
        record: Any = _TABLES[table]
        rows = self._db.execute(
            f"""SELECT {", ".join(_columns(table))} FROM _raw_messages CROSS JOIN {table} USING (n)
            WHERE s = ? {_IN_ORDER}, step""",
            (self._s,),
        )
        return [record(*row) for row in rows if row[0] not in self._read_again]

    def _read_turn(self, calls: list[Call]) -> None:
        self._facts.throwaway.clear()
        readers_of = cache(_readers_of)
        whole = whole_calls(self._db, calls, readers_of)
        for call in whole:
            for read in readers_of(call) if call.was_read and not call.was_refused else ():
                read(self._facts, call)
            self._undoings.read_restore(call)
        read_fixes(self._db, self._facts, [call for call in whole if call.line])

    def ask_git(self, seconds: float) -> None:
        new = [commit for commit in self._facts.commits if commit.n in self._read_again]
        complete_from_git(self._db, self._s, self._facts, new, seconds)

    def store(self) -> None:
        facts = self._facts
        listed = (json.dumps(list(self._read_again)),)
        found: list[list[Any]] = [facts.commits, facts.pull_requests, facts.branches, facts.checks]
        found += [facts.fixes, facts.undoings]
        for table, records in zip(_TABLES, found, strict=True):
            self._db.execute(f"DELETE FROM {table} WHERE n IN (SELECT value FROM json_each(?))", listed)
            columns = _columns(table)
            steps: Counter[int] = Counter()
            rows = []
            for record in records:
                steps[record.n] += 1
                # An earlier commit may have been amended since.
                if record.n in self._read_again or isinstance(record, Commit):
                    rows.append((steps[record.n], *vars(record).values()))
            insert = f"REPLACE INTO {table} (step, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"
            self._db.executemany(insert, rows)
        for undoing in self._done_again:
            self._db.execute("DELETE FROM _enrich_undoings WHERE n = ? AND path = ?", (undoing.n, undoing.path))
        self._db.execute("DELETE FROM _enrich_waiting WHERE s = ?", (self._s,))


def _columns(table: str) -> list[str]:
    return [field.name for field in fields(_TABLES[table])]


def _may_matter(tool: str) -> bool:
    if is_shell(tool) or tool in POLLS:
        return True
    return bool(commits.TOOLS.search(tool) or pull_requests.TOOLS.search(tool))


def _readers_of(call: Call) -> list[Callable[[Facts, Call], None]]:
    """Return the functions that may find something in a call. For most there are none, and their output is not read."""
    if not call.line:
        if commits.TOOLS.search(call.tool):
            return [commits.read_commit_tool]
        if call.tool == _LINK:
            return [pull_requests.read_link]
        return [pull_requests.read_forge_tool] if pull_requests.TOOLS.search(call.tool) else []
    readers: list[Callable[[Facts, Call], None]] = []
    if "git" in call.line and commits.COMMANDS.search(call.line):
        readers.append(commits.read_git)
    if ("gh " in call.line or "glab " in call.line) and pull_requests.COMMANDS.search(call.line):
        readers.append(pull_requests.read_forge_commands)
    if checkers.may_hold_check(call.line):
        readers.append(checks.read_checks)
    return readers
