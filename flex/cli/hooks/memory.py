"""The memory loop's part of `flex hook`: capture, log, on and off."""

import os
import sys
from typing import Annotated

import typer

from flex.base import phrases, times
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import projects
from flex.cli.options import Json
from flex.cli.output import emit, note, respond, say
from flex.hooks import decisions, registry
from flex.query.cuts import Cuts
from flex.recall import log as injections
from flex.recall import switches

ALL = "memory"
_NO_INJECTION = {"characters": 0, "est_tokens": 0, "milliseconds": 0, "items": []}

Name = Annotated[
    str, typer.Argument(metavar="NAME", help=f"{', '.join(switches.HOOKS)}, {ALL} for all of them, or your own hook.")
]
SessionOption = Annotated[
    str | None, typer.Option("--session", metavar="ID", help="Only this session; `last` is the latest in the log.")
]
ProjectOption = Annotated[str | None, typer.Option("--project", metavar="DIR", help="Only the project in this folder.")]


def register(app: typer.Typer) -> None:
    for command in (capture, log, on, off):
        app.command()(command)


def capture(
    host: Annotated[str, typer.Option("--host", metavar="HOST", help="The agent or script that had the turn.")],
    user: Annotated[str, typer.Option("--user", metavar="TEXT", help="What was asked; - reads standard input.")] = "",
    assistant: Annotated[str, typer.Option("--assistant", metavar="TEXT", help="The answer; - likewise.")] = "",
    session: Annotated[
        str, typer.Option("--session", metavar="ID", help="Keeps a conversation's turns together.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Store one turn, in the project of the current folder."""
    from flex.recall import scripted

    if user == assistant == "-":
        raise UsageError("only one of --user and --assistant can be read from standard input", hint="quote the other")
    user, assistant = _text_given(user), _text_given(assistant)
    if not (user.strip() or assistant.strip()):
        raise UsageError("there is no turn to capture", hint="give --user TEXT, --assistant TEXT or both")
    result = scripted.capture(Home(), scripted.host_named(host), session, os.getcwd(), user, assistant, note)
    outcomes = {
        "stored": f"Stored in {result['cell']}.",
        "waiting": f"Kept; {result['cell']} is busy, and its next refresh stores it.",
        "excluded": "Not captured: config.toml excludes this project.",
        "off": "Not captured: capture is turned off here.",
    }
    respond(result, outcomes[str(result["status"])], as_json=as_json)


def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many of the latest to show.")] = 20,
    session: SessionOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Also the prompts that got nothing, and why.")] = False,
    as_json: Json = False,
) -> None:
    """Show what was injected, why, and its cost in tokens; and what your hooks denied, asked or rewrote."""
    home = Home()
    only = _session_named(home, session)
    entries = [entry for entry in injections.entries(home) if entry["session"] == only or not only]
    cuts = Cuts()
    decided = [_NO_INJECTION | entry for entry in decisions.entries(home) if entry["session"] == only or not only]
    listed = [entry for entry in entries if entry["items"] or everything] + decided
    listed.sort(key=lambda entry: entry["timestamp"])
    shown = cuts.to_limit(listed[::-1], limit, "events")[::-1]
    if cuts:
        note(f"note: {cuts.notice(f'add --limit {len(listed)}')}")
    injections.add_texts(home, [item for entry in shown for item in entry["items"]])
    if as_json:
        emit(shown)
        return
    for entry in shown:
        when = times.local(entry["timestamp"], times.AS_IN_CELLS)
        if "event" in entry:
            say(f"{when}  {entry['hook']}  {entry['host']} {entry['session']}: {entry['reason']}")
            continue
        cost = f"about {phrases.count(entry['est_tokens'], 'token')}" if entry["items"] else "nothing"
        say(f"{when}  {entry['hook']}  {entry['host']} {entry['session']}: {cost} ({entry['reason']})")
        for item in entry["items"]:
            text = item["text"] or "(no longer stored)"
            say(f"  {item['id']} ({item['reason']})\n    {text}")
    given = [entry for entry in entries if entry["items"]]
    tokens = phrases.count(sum(entry["est_tokens"] for entry in given), "token")
    events = phrases.count(len(entries), "logged event")
    note(f"{len(given):,} of {events} injected something: about {tokens} in all.")
    note_switches(home)


def note_switches(home: Home) -> None:
    for hook, session, project in switches.turned_off(home):
        note(f"{hook} is off{_where(home, session, project)}.")


def on(name: Name = ALL, session: SessionOption = None, project: ProjectOption = None, as_json: Json = False) -> None:
    """Undo a `flex hook off`."""
    _switch(name, session, project, enabled=True, as_json=as_json)


def off(name: Name = ALL, session: SessionOption = None, project: ProjectOption = None, as_json: Json = False) -> None:
    """Turn off one hook or the whole memory loop: everywhere, in a project, or for a session."""
    _switch(name, session, project, enabled=False, as_json=as_json)


def _switch(name: str, session: str | None, project: str | None, *, enabled: bool, as_json: bool) -> None:
    home = Home()
    session, project = _session_named(home, session), _project_named(home, project, must_exist=not enabled)
    if name in (ALL, *switches.HOOKS):
        hooks = switches.HOOKS if name == ALL else (name,)
        switches.turn(home, hooks, on=enabled, session=session, project=project)
        if enabled:
            note_switches(home)
    elif session or project:
        raise UsageError(
            f"--session and --project are for {', '.join(switches.HOOKS)} and {ALL}; nothing was changed",
            hint=f"without them, your own hook {name!r} is switched everywhere",
        )
    elif not registry.set_enabled(home, name, enabled):
        raise FlexError(
            f"there is no hook named {name!r}",
            hint=f"flex's are {', '.join(switches.HOOKS)}, or {ALL} for all of them; `flex hook list` shows yours",
        )
    respond(
        {"hook": name, "enabled": enabled, "session": session or None, "project": project or None},
        f"Turned {name} {'on' if enabled else 'off'}{_where(home, session, project)}.",
        as_json=as_json,
    )


def _where(home: Home, session: str, project: str) -> str:
    where = ""
    if session:
        where += f" for session {session}"
    if project:
        where += f" in {home.shorten(project)}"
    return where


def _text_given(value: str) -> str:
    if value != "-":
        return value
    try:
        return decode(sys.stdin.buffer.read(), errors="replace")
    except NotUtf8 as error:
        raise FlexError(f"the text on stdin {error}", hint="then run this again; nothing was captured") from error


def _session_named(home: Home, name: str | None) -> str:
    if name is not None and not name.strip():
        raise UsageError("--session is empty; nothing was changed", hint="`flex hook log --all` shows sessions' ids")
    if name != "last":
        return name or ""
    latest = injections.latest_session(home)
    if latest is None:
        raise FlexError("no session has used the hooks yet", hint="give the session's id")
    return latest


def _project_named(home: Home, folder: str | None, *, must_exist: bool) -> str:
    if folder is None:
        return ""
    if must_exist and not os.path.isdir(home.expand(folder)):
        raise FlexError(f"{folder} is not a folder; nothing was changed", hint="give --project the project's folder")
    return projects.locate(os.path.realpath(home.expand(folder)), home)[1]
