"""`flex hook replay`: shows a hook past prompts and tool calls, as their hosts would have sent them.

The hook is all that runs. A stored command is only ever text in its event, and what the hook answers is only counted.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flex.base import fast_json
from flex.base.home import Home
from flex.hooks import chain, command, dispatch, translate
from flex.hooks.answers import Answer
from flex.hooks.event import Event
from flex.hooks.registry import Handler
from flex.hooks.reply import Reply
from flex.hosts import HOSTS
from flex.hosts.tools import action_of
from flex.text.shell import command_line

EVENTS = ("prompt", "pre_tool")
SIDE_BY_SIDE = min(8, os.cpu_count() or 1)
HOPELESS = 20
"""A hook that fails on each of this many first events is broken, and may take its whole timeout for each."""

Function = Callable[[Event], Reply | None]


class PastEvent(NamedTuple):
    """A stored prompt or tool call."""

    event: str
    id: str
    host: str
    session_id: str
    project: str | None
    timestamp: int | None
    cwd: str
    tool: str
    text: str
    """The prompt, or the call's input as JSON."""


@dataclass(frozen=True)
class Row:
    """What the hook would have done to one event: `denied`, `asked`, `rewritten` or `fault`."""

    outcome: str
    reason: str
    past: PastEvent
    subject: str
    """The prompt, the command, the paths, or else the whole input."""
    rewritten: object


@dataclass
class Report:
    seen: dict[str, int] = field(default_factory=dict)
    """How many of each event the hook was given."""
    rows: list[Row] = field(default_factory=list)
    gave_up: bool = False

    def count(self, outcome: str) -> int:
        return sum(row.outcome == outcome for row in self.rows)


def replay(home: Home, handler: Handler, history: Iterable[PastEvent], function: Function | None = None) -> Report:
    """Run the hook on each event that it matches. With `function`, call that in place of starting its command."""
    report = Report()
    events = ((past, _to_event(past)) for past in history)
    matching = ((past, event) for past, event in events if _was_sent(event) and dispatch.applies(handler, event))
    if function:
        answered: Iterator[tuple[PastEvent, Event, Answer | None]] = (
            (past, event, _call(handler, function, event)) for past, event in matching
        )
    else:
        answered = _side_by_side(home, handler, matching)
    for past, event, answer in answered:
        if answer is None:
            continue
        report.seen[event.name] = report.seen.get(event.name, 0) + 1
        if row := _to_row(past, event, answer):
            report.rows.append(row)
        if sum(report.seen.values()) == HOPELESS and report.count("fault") == HOPELESS:
            report.gave_up = True
            break
    report.rows.sort(key=lambda row: (row.past.timestamp or 0, row.past.id), reverse=True)
    return report


def _to_event(past: PastEvent) -> Event:
    host = HOSTS.get(past.host)
    dialect = (host and host.dialect) or HOSTS["claude-code"].dialect
    assert dialect
    fields: dict[str, Any] = {"event": dialect.names.get(past.event, past.event), "session": past.session_id}
    if past.event == "prompt":
        fields["prompt"] = past.text
    else:
        tool, arguments = past.tool, fast_json.parse_event(past.text.encode()) or {"input": past.text}
        # A transcript spells these two calls as the model made them, and Codex gives its hooks another form.
        if action_of(tool) == "shell" and not isinstance(arguments.get("command"), str):
            tool, arguments = dialect.shell_tool, {"command": command_line(arguments)}
        elif past.host == "codex" and tool == "apply_patch" and "input" in arguments:
            arguments = {"command": arguments["input"]}
        fields |= {"tool": tool, "tool_input": arguments}
    payload = {dialect.fields[name]: value for name, value in fields.items() if dialect.fields[name]}
    event = translate.to_event(past.host, dialect, past.event, payload | {"cwd": past.cwd})
    event.replay = True
    return event


def _was_sent(event: Event) -> bool:
    """Return whether a host would have sent this call to its hooks.

    A script of Codex's is stored under a shell tool's name. Hooks get only the calls that it makes.
    """
    return event.tool_kind != "shell" or bool(event.command)


def _call(handler: Handler, function: Function, event: Event) -> Answer:
    try:
        return Answer(handler.name, function(event))
    except Exception as error:  # noqa: BLE001
        # Live, this would have ended only the hook's own process.
        return Answer(handler.name, fault=f"failed with {type(error).__name__}: {error}")


def _side_by_side(
    home: Home, handler: Handler, events: Iterable[tuple[PastEvent, Event]]
) -> Iterator[tuple[PastEvent, Event, Answer | None]]:
    running: dict[Future[Answer | None], tuple[PastEvent, Event]] = {}
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        try:
            for past, event in events:
                running[pool.submit(chain.ask, home, handler, event)] = past, event
                if len(running) >= SIDE_BY_SIDE:
                    for done in wait(running, return_when=FIRST_COMPLETED).done:
                        yield (*running.pop(done), done.result())
            for done, asked in running.items():
                yield (*asked, done.result())
        except KeyboardInterrupt:
            # Hooks run in sessions of their own, which the terminal's signal does not reach.
            command.kill_all()
            raise


def _to_row(past: PastEvent, event: Event, answer: Answer) -> Row | None:
    reply = answer.reply
    if answer.fault:
        outcome, reason = "fault", answer.fault
    elif reply.deny:
        outcome, reason = "denied", reply.deny
    elif reply.ask:
        outcome, reason = "asked", reply.ask
    elif reply.input is not None:
        outcome, reason = "rewritten", ""
    else:
        return None
    subject = event.prompt or event.command or " ".join(event.paths) or past.text
    return Row(outcome, reason, past._replace(text=""), subject, reply.command or reply.input)
