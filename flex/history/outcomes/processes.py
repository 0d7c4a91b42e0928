"""Puts together what a host recorded in pieces: a command and the later calls that fetched its output.

Codex adds a layer. A script may run several commands, and if it is slow a `wait` fetches what it printed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import apsw

from flex.history.outcomes.calls import OUTPUT_CHARACTERS, Call, with_line
from flex.history.readers.codex.scripts import literal_calls
from flex.history.readers.messages.calls import string

POLLS = ("write_stdin", "wait", "TaskOutput", "BashOutput")
"""Tools that fetch the output of a command which an earlier call left running."""
PARALLEL_CALLS = 4

_DECODER = json.JSONDecoder()
_RESULT = re.compile(r'\{\s*"chunk_id"')
_POLLED_EXIT = re.compile(r"<exit_code>(\d{1,5})</exit_code>")
_PRINTED_EXIT = re.compile(r"(?i)(?:\A|\n)exit(?:[_ ]code)?(?:=|: )(\d{1,3})\s*\Z")
_MAKES_SOMETHING = re.compile(r"\b(?:commit|push|create|merge)\b")


def whole_calls(db: apsw.Connection, calls: list[Call], matters: Callable[[Call], object]) -> list[Call]:
    """Return a turn's calls without the polls. Each that `matters` has all that was fetched of its output."""
    whole: list[Call] = []
    shell_calls: list[Call] = []
    starters: dict[str, Call] = {}
    for stored in _with_waits(db, calls, matters):
        for call in _unpacked(stored):
            if call.tool in POLLS:
                _attach_poll(call, shell_calls, starters)
                continue
            whole.append(call)
            if call.line:
                shell_calls.append(call)
            if call.handle:
                starters[call.handle] = call
    return whole


def _with_waits(db: apsw.Connection, calls: list[Call], matters: Callable[[Call], object]) -> list[Call]:
    """Read the outputs that matter, and give each script what was printed while Codex waited for it."""
    others: list[Call] = []
    cells: dict[str, Call] = {}
    for call in calls:
        if call.tool != "wait":
            others.append(call)
            if call.tool in POLLS or _is_polling_script(call) or matters(call):
                call.read_output(db)
            continue
        cell = _handle(call)
        script = cells.get(cell) or _likely_starter(others, list(cells.values())[-PARALLEL_CALLS:])
        if script:
            cells[cell] = script
            call.read_output(db)
            script.output = f"{script.output}\n{call.output}"[-2 * OUTPUT_CHARACTERS :]
    return others


def _is_polling_script(call: Call) -> bool:
    return call.tool == "exec" and "write_stdin" in (string(call.arguments, "input") or "")


def _unpacked(call: Call) -> list[Call]:
    """Return the call; or, for a script that printed the whole result of each of its calls, those."""
    results = list(_printed_results(call.output))
    if call.tool == "exec" and results:
        made = literal_calls(string(call.arguments, "input") or "")
        if len(made) == len(results) and all(tool in ("exec_command", "write_stdin") for tool, _ in made):
            parts = [with_line(replace(call, tool=tool, arguments=given, exit_status=None)) for tool, given in made]
            return [_take_result(part, result) for part, result in zip(parts, results, strict=True)]
    if len(results) == 1 and call.tool in ("exec_command", "write_stdin"):
        _take_result(call, results[0])
    elif results:
        call.set_output("\n".join(string(result, "output") or "" for result in results))
    elif call.tool in POLLS and (code := _POLLED_EXIT.search(call.output)):
        call.exit_status = int(code[1])
    elif call.tool == "exec_command":
        _take_printed_exit(call)
    return [call]


def _printed_results(text: str) -> Iterator[dict[str, object]]:
    at = 0
    while start := _RESULT.search(text, at):
        try:
            result, at = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            return
        if "wall_time_seconds" in result:
            yield result


def _take_result(call: Call, result: dict[str, object]) -> Call:
    call.set_output(string(result, "output") or "")
    status, process = result.get("exit_code"), result.get("session_id")
    if isinstance(status, int):
        call.end_with(status)
    elif process is not None:
        call.handle, call.is_running = str(process), call.exit_status is None
    return call


def _take_printed_exit(call: Call) -> None:
    """Take the status that a script printed after its command's output, unless the command echoes one itself."""
    if call.exit_status is None and "$?" not in call.line and (code := _PRINTED_EXIT.search(call.output[-40:])):
        call.end_with(int(code[1]))


def _handle(poll: Call) -> str:
    arguments = poll.arguments if isinstance(poll.arguments, dict) else {}
    names = [arguments.get(key) for key in ("session_id", "cell_id", "task_id", "bash_id")]
    return next((str(name) for name in names if name is not None), "")


def _attach_poll(poll: Call, earlier: list[Call], starters: dict[str, Call]) -> None:
    """Add what a poll fetched to the call that started the process."""
    handle = _handle(poll)
    starter = starters.get(handle)
    if starter is None and poll.tool == "write_stdin":
        starter = _likely_starter(earlier, [call for call in earlier[-PARALLEL_CALLS:] if call.was_polled])
    if starter is None:
        return
    starters[handle] = starter
    starter.was_polled = True
    starter.output = f"{starter.output}\n{poll.output}"[-2 * OUTPUT_CHARACTERS :]
    starter.is_output_missing = False
    if starter.exit_status is None and starter.tool != "exec":
        starter.is_running = starter.is_running or bool(poll.handle)
        if poll.exit_status is not None:
            starter.end_with(poll.exit_status)
        elif poll.tool == "write_stdin":
            _take_printed_exit(starter)


def _likely_starter(earlier: list[Call], taken: list[Call]) -> Call | None:
    """Guess whose process or script is meant. Codex names it only in a header, which is not stored."""
    free = [call for call in earlier[-PARALLEL_CALLS:] if call not in taken]
    if not free:
        return None
    for call in reversed(free):
        is_silent = call.was_read and not call.output.strip()
        if is_silent and _MAKES_SOMETHING.search(call.line):
            return call
    return free[-1] if free[-1] is earlier[-1] else None
