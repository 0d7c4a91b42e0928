"""What put each error of a turn right, where the turn shows it beyond doubt. The hook after a failure looks these up.

A retry is no fix, nor is a step that has nothing in common with the error. `@fix` casts a wider net.
"""

from __future__ import annotations

import apsw

from flex.history.calls.commands import Task, left_to_do, same_command, tasks, working_commands
from flex.history.calls.error_keys import ErrorLine
from flex.history.outcomes.calls import Call
from flex.history.outcomes.checks import FAILED, PASSED
from flex.history.outcomes.edits import edits_of
from flex.history.outcomes.facts import Facts, Fix
from flex.history.outcomes.remedies import Recovery, by_launcher, launched_in, remedies

CALLS_TRIED = 12
"""The command must pass within this many shell calls."""

_CHANGES_BETWEEN = """SELECT DISTINCT m.n FROM _raw_messages a, _raw_messages z
    CROSS JOIN _raw_messages m ON m.s = a.s AND m.position > a.position AND m.position < z.position
    CROSS JOIN _edges_file f ON f.n = m.n
    WHERE a.n = ? AND z.n = ? AND f.operation != 'read' AND m.success IS NOT 0 AND m.agent_id IS a.agent_id
    ORDER BY m.position"""
_OF_SAME_AGENT = """SELECT n FROM _raw_messages WHERE n IN (SELECT value FROM json_each(?))
    AND agent_id IS (SELECT agent_id FROM _raw_messages WHERE n = ?)"""

_Results = dict[int, dict[str, str]]
"""By call and kind, how its checks ended."""


def read_fixes(db: apsw.Connection, facts: Facts, shell_calls: list[Call]) -> None:
    """Add the fixes of one turn, whose checks have been read."""
    results: _Results = {}
    for check in reversed(facts.checks):
        if check.turn != facts.turn:
            break
        if results.setdefault(check.n, {}).get(check.kind) != FAILED:
            results[check.n][check.kind] = check.result
    for at, call in enumerate(shell_calls):
        if call.success is not False and FAILED not in results.get(call.n, {}).values():
            continue
        errors = _errors_of(db, call) if tasks(call.line) else []
        if not errors or call.was_refused:
            continue
        later = _of_same_agent(db, call, shell_calls[at + 1 : at + 4 * CALLS_TRIED])[:CALLS_TRIED]
        if launcher := by_launcher(call, errors[0], later):
            facts.fixes.append(Fix(call.n, facts.turn, errors[0].key, *launcher))
        else:
            facts.fixes += _mended(db, call, errors, later, results, facts.turn)


def _mended(
    db: apsw.Connection, failure: Call, errors: list[ErrorLine], later: list[Call], results: _Results, turn: int
) -> list[Fix]:
    """Follow the later runs until one does the failed job without the errors, and return what did away with them."""
    between = []
    for run in later:
        if not _does_the_job(run, failure, results):
            if run.success and run.n not in results and working_commands(run.line):
                between.append(run)
            continue
        # An error that comes again belongs to that later failure.
        again = {error.key for error in _errors_of(db, run)}
        errors = [error for error in errors if error.key not in again and error.message not in run.output]
        if not errors:
            break
        has_passed = _has_passed(run, failure, results)
        if has_passed or _got_further(run, errors):
            fixes = remedies(_recovery(db, failure, run, between), errors, turn, has_passed=has_passed)
            if fixes or has_passed:
                return fixes
    return []


def _of_same_agent(db: apsw.Connection, call: Call, others: list[Call]) -> list[Call]:
    same = {n for (n,) in db.execute(_OF_SAME_AGENT, (str([each.n for each in others]), call.n))}
    return [each for each in others if each.n in same]


def _errors_of(db: apsw.Connection, call: Call) -> list[ErrorLine]:
    if not call.was_read:
        call.read_output(db)
    return call.errors


def _failed_kinds(call: Call, results: _Results) -> list[str]:
    return [kind for kind, result in results.get(call.n, {}).items() if result == FAILED]


def _does_the_job(run: Call, failure: Call, results: _Results) -> bool:
    if same_command(run.line) == same_command(failure.line):
        return True
    # A linter is run by its own name as often as through a task.
    if _failed_kinds(failure, results) == ["lint"] and "lint" in results.get(run.n, {}):
        return True
    return not left_to_do([Task(words) for words in launched_in(failure) if words], run.line)


def _has_passed(run: Call, failure: Call, results: _Results) -> bool:
    if kinds := _failed_kinds(failure, results):
        return all(results.get(run.n, {}).get(kind) == PASSED for kind in kinds)
    return bool(run.success) and not run.is_running and not run.errors


def _got_further(run: Call, errors: list[ErrorLine]) -> bool:
    """Return whether a command that could not even start now finds fault with the code."""
    return not errors[0].place and any(error.place for error in run.errors)


def _recovery(db: apsw.Connection, failure: Call, passing: Call, commands: list[Call]) -> Recovery:
    changes = [n for (n,) in db.execute(_CHANGES_BETWEEN, (failure.n, passing.n))]
    return Recovery(failure, passing, commands, changes, [edit for n in changes for edit in edits_of(db, n)])
