"""`flex hook replay`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flex import ready
from flex.base import phrases, times
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.base.user_hooks import READY
from flex.cli.hooks import ready as hook_ready
from flex.cli.options import Json, Yes
from flex.cli.output import confirm, emit, note, say
from flex.hooks.registry import Handler, Registry
from flex.install.bundles.manifest import Hook
from flex.install.bundles.stored_hooks import stored_hook

if TYPE_CHECKING:
    from flex.history.past_events import PastEvents
    from flex.hooks.replay import PastEvent, Report, Row

LINE_WIDTH = 160
_NOUNS = {"pre_tool": "call", "prompt": "prompt"}
_VERBS = {"denied": "denied", "asked": "asked about", "rewritten": "rewritten", "fault": "failed on"}


def replay(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Yours, a bundle's, or a ready guard, added or not.")],
    project: Annotated[str | None, typer.Option("--project", metavar="NAME|DIR", help="Only this project.")] = None,
    since: Annotated[str | None, typer.Option("--since", metavar="DATE", help="From then on: a date, or 30d.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many rows to show; --json has all.")] = 50,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Run a pre_tool or prompt hook over your history, and show what it would have stopped."""
    from flex.cli.building import progress_bar
    from flex.history.past_events import PastEvents
    from flex.hooks import replay as replaying

    home = Home()
    handler = _handler(home, name)
    events = [event for event in replaying.EVENTS if event in handler.on]
    if not events:
        message = f"the hook '{name}' is on {', '.join(handler.on)}, and only pre_tool and prompt can be replayed"
        raise UsageError(message, hint="`flex hook test` gives any hook a sample event")
    history = PastEvents(home, events, project, None if since is None else times.period(since, "--since")[0])
    for notice in history.notices:
        note(f"note: {notice}")
    if len(history):
        times_run = f"up to {phrases.count(len(history), 'time')}"
        what = f"This runs {hook_ready.describe(handler.command)} {times_run}, and shows it your history."
        confirm(f"{what} No stored command is run. Go on?", yes=yes)
    function = None
    if handler.command[0].startswith(READY):
        function = ready.handler(handler.command[0].removeprefix(READY), *handler.command[1:])
    with progress_bar(f"Replaying {name}") as advance:
        report = replaying.replay(home, handler, _counted(history, advance), function)
    if as_json:
        emit(_as_data(name, report))
    else:
        _show(name, report, limit)
    if report.gave_up:
        message = f"the replay was given up, since '{name}' failed on each of its first {replaying.HOPELESS} events"
        raise FlexError(message, hint=f"`flex hook test {name}` tries it on one")


def _handler(home: Home, name: str) -> Handler:
    known = Registry(home)
    known.raise_any_problem()
    handlers = known.handlers()
    if name not in handlers and (unused := ready.HOOKS.get(name)):
        hook = Hook(on=unused.on, command=[READY + name], match=unused.match)
        return Handler(name, stored_hook(hook, ""), home)
    if name not in handlers:
        names = ", ".join(dict.fromkeys([*handlers, "destructive", "secrets"]))
        raise FlexError(f"there is no hook named '{name}'", hint=f"the hooks are {names}")
    for wiring in known.wirings:
        if handlers[name] in wiring.handlers and (reason := wiring.held_back()):
            message = f"the hooks of the bundle '{wiring.bundle}' are held back: {reason}"
            raise FlexError(message, hint="`flex doctor` gives the command that accepts them")
    return handlers[name]


def _counted(history: "PastEvents", advance: Callable[[int, int], None]) -> Iterator["PastEvent"]:
    total = len(history)
    for done, past in enumerate(history):
        advance(done, total)
        yield past


def _as_data(name: str, report: "Report") -> dict[str, Any]:
    return {
        "hook": name,
        "events": sum(report.seen.values()),
        "denied": report.count("denied"),
        "asked": report.count("asked"),
        "rewritten": report.count("rewritten"),
        "faults": report.count("fault"),
        "rows": [_row_as_data(row) for row in report.rows],
    }


def _row_as_data(row: "Row") -> dict[str, Any]:
    past = row.past
    return {
        "outcome": row.outcome,
        "reason": row.reason,
        "event": past.event,
        "tool": past.tool or None,
        "text": row.subject,
        "rewrite": row.rewritten,
        "id": past.id,
        "session_id": past.session_id,
        "host": past.host,
        "project": past.project,
        "time": times.utc(past.timestamp),
    }


def _show(name: str, report: "Report", limit: int) -> None:
    for row in report.rows[:limit]:
        past = row.past
        day = times.local(past.timestamp) if past.timestamp else "undated"
        say(f"{row.outcome:9} {day}  {past.host}  {past.project or '-'}  session {past.session_id}")
        say(f"  {_one_line(row.subject)}")
        say(f"  -> {_one_line(row.reason or str(row.rewritten))}")
    if len(report.rows) > limit:
        note(f"note: these are the newest {limit:,} of {len(report.rows):,}; add --limit {len(report.rows)} for all")
    if not report.seen:
        say(f"No stored call or prompt matches {name}.")
        return
    done = [f"{verb} {count:,}" for outcome, verb in _VERBS.items() if (count := report.count(outcome))]
    seen = " and ".join(phrases.count(count, _NOUNS[event]) for event, count in sorted(report.seen.items()))
    say(f"{name} would have {' and '.join(done) or 'stopped none'} of {seen}.")


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LINE_WIDTH else line[: LINE_WIDTH - 3] + "..."
