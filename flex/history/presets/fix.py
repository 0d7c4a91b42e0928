"""`@fix ERROR`: what was changed or run between that error and the same command passing."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right

from flex.base.errors import FlexError
from flex.history.presets.why.call import COLLECTOR, IN_PROJECT, Call
from flex.history.presets.why.commands import complaint, only_looks, same_command
from flex.history.presets.why.outline import COLUMNS
from flex.hosts.tools import SHELL_ACTIONS, is_shell, sql_has_action
from flex.query.answer import Answer
from flex.query.cuts import WHOLE, Cuts
from flex.search.keyword.terms import Term
from flex.text.excerpts import clipped, excerpt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from flex.query.member import Member
    from flex.query.scope import Scope

FAILURES_TRIED = 40
STEPS_SHOWN = 12
MOST_WORDS = 16
LATER_SECONDS = 3 * 86_400
"""How long after the error another session of the project, in any host, may have put it right."""

_SHELL = sql_has_action("m.tool_name", *SHELL_ACTIONS)
_MATCHING = "content_fts CROSS JOIN _raw_messages m ON m.n = content_fts.rowid WHERE content_fts MATCH ?"
_COLLECTING = f"(m.tool_name = '{COLLECTOR}' AND m.success = 0)"
_CHANGES = "SELECT path, change FROM _edges_file WHERE n = ? AND operation != 'read' AND moved_to IS NULL"
_SPAN = "SELECT coalesce(start_time, 0), coalesce(end_time, 0) FROM _raw_sessions WHERE s = ?"
_VARYING = re.compile(r"\S*[/\\]\S*|\S*\d\S*")


class Fix:
    """A command's runs that had the error, and the run that passed, if any did."""

    def __init__(self, failures: list[Call], passed: Call | None) -> None:
        self.failures = failures
        self.passed = passed


def fix(scope: Scope, query: str, limit: int, whole: int) -> Answer:
    cuts = Cuts()
    all_found = _find_fixes(scope, query, limit, whole, cuts)
    if not all_found and not cuts:
        scope.notice("no command's output has that error; try its most telling words, or plain words to search")
    words = re.findall(r"\w+", query.lower())[: 4 * MOST_WORDS]
    parts: dict[str, list[dict[str, Any]]] = {"fixes": [], "steps": [], "unresolved": []}
    for found in all_found:
        row = _failure_row(found, words)
        if found.passed:
            number = len(parts["fixes"]) + 1
            said = found.failures[-1].said_next() or found.passed.said_before() or found.passed.said_next()
            parts["fixes"].append({"fix": number, **row, "passed": found.passed.id, "explanation": excerpt(said, 300)})
            parts["steps"] += [{"fix": number, **step} for step in _steps(found, found.passed, cuts, whole)]
        else:
            parts["unresolved"].append(row)
    parts["unresolved"] = cuts.to_limit(parts["unresolved"], limit, "unresolved")
    return Answer.of_parts(parts, cuts)


def _find_fixes(scope: Scope, error: str, limit: int, whole: int, cuts: Cuts) -> list[Fix]:
    """Group the commands that ended in the error by the run that passed after them, the latest group first."""
    wanted, failures, is_capped = _failures(scope, error, -1 if whole else 5 * FAILURES_TRIED)
    runs = _Runs(scope, wanted)
    fixes: dict[tuple[object, ...], Fix] = {}
    fixed = 0
    for tried, failure in enumerate(failures):
        scope.guard.check()
        passed = runs.passing_after(failure)
        key = (passed.member, passed.n) if passed else (failure.member, failure.s, same_command(failure.line))
        if key not in fixes:
            if fixed >= limit or (tried >= FAILURES_TRIED and not whole):
                cuts.add("failures", tried, len(failures), {"limit": max(limit, len(failures))}, or_more=is_capped)
                break
            fixes[key] = Fix([], passed)
            if passed:
                fixed += 1
        fixes[key].failures.append(failure)
    else:
        if is_capped:
            cuts.add("failures", len(failures), len(failures) + 1, {WHOLE: 1}, or_more=True)
    for each in fixes.values():
        each.failures.reverse()
    return list(fixes.values())


def _expressions(error: str) -> Iterator[str]:
    """Yield full-text queries: the error as it is, then its main line without the paths and numbers that vary."""
    line = complaint(error) or error
    if len(error.split()) <= 4 * MOST_WORDS:
        yield Term(error).phrases[0]
    words = list(dict.fromkeys(re.findall(r"\w+", _VARYING.sub(" ", line))))[:MOST_WORDS]
    if len(words) > 1 or (words and len(words[0]) > 12):
        phrases = " ".join(Term(word).phrases[0] for word in words)
        yield f"NEAR({phrases}, {len(words) + 20})"


def _failures(scope: Scope, error: str, most: int) -> tuple[str, list[Call], bool]:
    """Return what finds the error in an output, the commands that ended in it (latest first), and if there may be more.

    At most `most` outputs of each cell are looked at; -1 is all.
    """
    if not Term(error).searchable:
        raise FlexError(
            "@fix needs the words of an error", hint="as in: @fix ModuleNotFoundError: No module named yaml"
        )
    for expression in _expressions(error):
        wanted = f"content: {expression}"
        calls: list[Call] = []
        is_capped = False
        for member in scope.members:
            rows = member.db.execute(
                f"""SELECT {COLUMNS} FROM {_MATCHING} AND ({_SHELL} OR {_COLLECTING}) AND {member.may_read_session}
                ORDER BY m.success IS NOT 0, m.timestamp DESC LIMIT ?""",
                (wanted, most),
            ).fetchall()
            calls += [Call(member, row) for row in rows]
            is_capped = is_capped or len(rows) == most
        started = {(call.member, call.n): call for each in calls if (call := each.starter())}
        if failures := [call for call in started.values() if _has_failed(call)]:
            return wanted, sorted(failures, key=lambda call: call.order, reverse=True), is_capped
    return "", [], False


def _has_failed(call: Call) -> bool:
    """Return whether a call whose output holds the error failed with it, and did not just print it."""
    if not call.line:
        return False
    if call.success == 0:
        return True
    # A pipe hides a command's status, as in `make | tail`.
    status_is_unknown = call.success is None or "|" in call.line
    return status_is_unknown and not only_looks(call.line)


class _Runs:
    """The runs of each command that ended without the error. They are read once for all of its failures."""

    def __init__(self, scope: Scope, wanted: str) -> None:
        self._scope = scope
        self._wanted = wanted
        self._known: dict[tuple[object, ...], tuple[list[Call], list[Call]]] = {}
        self._with_error: dict[Member, set[int]] = {}

    def passing_after(self, failure: Call) -> Call | None:
        key = (failure.member, failure.s, same_command(failure.line))
        if key not in self._known:
            self._known[key] = self._read(failure)
        own, others = self._known[key]
        # A session that was only running at the same time, on another branch perhaps, comes after the error's own.
        at = bisect_right(own, failure.order, key=lambda run: run.order)
        if at < len(own):
            return own[at]
        at = bisect_left(others, failure.timestamp, key=lambda run: run.timestamp)
        if at < len(others) and others[at].timestamp <= failure.timestamp + LATER_SECONDS:
            return others[at]
        return None

    def _read(self, failure: Call) -> tuple[list[Call], list[Call]]:
        """Return its passing runs in the failure's session, and in the project's others. Oldest first."""
        command = same_command(failure.line)
        command_words = re.findall(r"[A-Za-z0-9]+", command)[:MOST_WORDS]
        words = " AND ".join(Term(word).phrases[0] for word in command_words)
        runs: list[Call] = []
        for member in self._scope.members if words else ():
            if member not in self._with_error:
                matching = member.db.execute("SELECT rowid FROM content_fts WHERE content_fts MATCH ?", (self._wanted,))
                self._with_error[member] = {n for (n,) in matching}
            select = f"""SELECT {COLUMNS} FROM {_MATCHING} AND {_SHELL} AND m.success IS NOT 0
                AND {member.may_read_session} AND (s = ? OR (m.timestamp BETWEEN ? AND ? AND {IN_PROJECT}))"""
            began, ended = failure.member.db.execute(_SPAN, (failure.s,)).get
            own = failure.s if member is failure.member else None
            values = (f"call: ({words})", own, began, ended + LATER_SECONDS, failure.session["project"])
            rows = member.db.execute(select, values)
            runs += [Call(member, row) for row in rows if row[0] not in self._with_error[member]]
        runs.sort(key=lambda run: run.order)
        repeats = [run for run in runs if same_command(run.line) == command and (run.success or run.output)]
        return (
            [run for run in repeats if _same_session(run, failure)],
            [run for run in repeats if not _same_session(run, failure)],
        )


def _same_session(first: Call, second: Call) -> bool:
    return first.member is second.member and first.s == second.s


def _failure_row(found: Fix, words: list[str]) -> dict[str, Any]:
    first = found.failures[0]
    return {
        "created_at": first.created_at,
        "project": first.session["project"],
        "command": clipped(first.line, 160),
        "error": clipped(complaint(first.whole_output, words), 200),
        "failed": first.id,
    }


def _steps(found: Fix, passed: Call, cuts: Cuts, whole: int) -> list[dict[str, Any]]:
    """Return the edits and commands between the first failure and the run that passed, oldest first."""
    first, last = found.failures[0], found.failures[-1]
    # By time, so that each of a session's many fixes does not read all of it. Undated calls are in no such index.
    if first.timestamp:
        index, time = "messages_by_type", "timestamp"
    else:
        index, time = "messages_by_session", "coalesce(timestamp, 0)"
    select = f"""SELECT {COLUMNS} FROM _raw_messages m INDEXED BY {index}
        WHERE s = ? AND type = 'tool_call' AND success IS NOT 0 AND {time} BETWEEN ? AND ?"""
    sessions = dict.fromkeys((call.member, call.s) for call in (*found.failures, passed))
    calls = [
        Call(member, row)
        for member, s in sessions
        for row in member.db.execute(select, (s, first.timestamp, passed.timestamp))
    ]
    steps: list[dict[str, Any]] = []
    for call in sorted(calls, key=lambda call: call.order, reverse=True):
        if not (_precedes(first, call) and _precedes(call, passed)):
            continue
        changes = call.member.db.execute(_CHANGES, (call.n,)).fetchall()
        line = call.line if is_shell(call.tool_name) else ""
        if not changes and (not line or only_looks(line) or same_command(line) == same_command(first.line)):
            continue
        steps.append(
            {
                "id": call.id,
                "tool_name": call.tool_name,
                "step": clipped(line or " ".join(str(path) for path, _ in changes), 160),
                "change": next((change for _, change in changes if change), None),
                "then": "failed again" if _precedes(call, last) else "passed",
            }
        )
    return cuts.first(steps, STEPS_SHOWN, "steps", whole)[::-1]


def _precedes(first: Call, second: Call) -> bool:
    if _same_session(first, second):
        return first.order < second.order
    return bool(first.timestamp <= second.timestamp)
