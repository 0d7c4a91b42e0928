"""Which servers this machine is in, and what they get."""

import getpass
import os
import sys
from typing import Annotated, Any

import typer

from flex.base import phrases, times
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import registry
from flex.cli.commands.team.options import CaFile, ServerName
from flex.cli.options import Json, Yes
from flex.cli.output import confirm, emit, note, respond, say
from flex.team import membership
from flex.team.node import Node, Share, exists, joined
from flex.team.outgoing import shared_history, shared_notes
from flex.team.outgoing.collect import collect
from flex.team.remote import normal_url

VARIABLE = "FLEX_TEAM_TOKEN"
NO_TEAM: dict[str, Any] = {"machine": None, "cell": None, "records": 0, "conflicts": 0, "pending": 0, "servers": []}


def join(
    url: Annotated[str, typer.Argument(metavar="URL", help="The server's address.")],
    no_pull: Annotated[bool, typer.Option("--no-pull", help="Keep no copy here; use `flex team search`.")] = False,
    ca_file: CaFile = None,
    as_json: Json = False,
) -> None:
    """Join a server, with the token in FLEX_TEAM_TOKEN or from a prompt. Nothing is shared yet."""

    home = Home()
    url = normal_url(url)
    server = membership.join(home, url, _token(home), ca_file=ca_file and home.expand(ca_file), pulls=not no_pull)
    with Node(home) as node:
        if as_json:
            emit({**membership.server_status(node, server), "machine": node.machine})
            return
        say(f"Joined {server.name} at {url} as {server.author}, from {node.machine}.")
    fetch = "`flex team search` asks the server" if no_pull else "`flex team pull` fetches what others share"
    note(f"{fetch}. Nothing leaves this machine but what you choose with `flex team share`.")


def _token(home: Home) -> str:
    """Return the token. It is never an argument, which other users and the shell's history could see."""
    token = home.env.get(VARIABLE, "").strip()
    if not token and sys.stdin.isatty() and sys.stderr.isatty():
        try:
            token = getpass.getpass("Token: ", sys.stderr).strip()
        except EOFError:
            token = ""
    if not token:
        raise FlexError(
            "a token is needed; nothing was changed",
            hint=f"set {VARIABLE} to the one that `flex team token create` made on the server",
        )
    return token


def share(
    notes: Annotated[
        list[str] | None,
        typer.Option("--notes", metavar="SCOPE|TIER", help="The scope user or project; a tier, such as team."),
    ] = None,
    history: Annotated[
        list[str] | None,
        typer.Option("--history", metavar="DIR", help="The prompts and replies of the sessions in this folder."),
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop sharing it, and delete it from the server.")] = False,
    server: ServerName = None,
    as_json: Json = False,
) -> None:
    """Choose what the joined servers get, now and from now on."""
    from flex.cli.notes import listed

    if not (listed(notes) or history):
        raise UsageError("say what to share", hint="give --notes user, or --history DIR")
    home = Home()
    wanted = [Share(0, "history", "", _folder(home, folder, must_exist=not stop)) for folder in history or ()]
    wanted += [shared_notes.share_of(home, what, os.getcwd()) for what in listed(notes)]
    with joined(home) as node:
        servers = node.chosen(server)
        membership.share(node, servers, wanted, stop=stop)
        rows = [membership.server_status(node, each) for each in servers]
    respond(
        {"pending": sum(row["pending"] for row in rows), "servers": rows},
        "\n".join(line for row in rows for line in _describe(home, row)),
        as_json=as_json,
    )


def _folder(home: Home, named: str, *, must_exist: bool) -> str:

    if not named.strip():
        raise UsageError("--history is empty", hint="give a project's folder")
    folder = home.expand(named)
    if must_exist and not os.path.isdir(folder) and not shared_history.has_sessions(home, folder):
        raise FlexError(
            f"{folder} is not a folder, and no session was held there; nothing was changed",
            hint="give a project's folder",
        )
    if must_exist and not any(cell.in_history for cell in registry.list_cells(home)):
        note("note: this machine has no history cell yet; `flex install` or `flex init` builds one.")
    if must_exist:
        for why in shared_history.held_back(home, folder):
            note(f"Not shared: {why}.")
    return folder


def status(as_json: Json = False) -> None:
    """Show the servers, what they get and what waits. It needs no network."""

    home = Home()
    found = NO_TEAM
    if exists(home):
        with Node(home) as node:
            collect(node, node.servers())
            found = membership.status(node)
    if as_json:
        emit(found)
    elif not found["servers"]:
        say("This machine has joined no team; `flex team join URL` joins one.")
    else:
        lines = [line for row in found["servers"] for line in _describe(home, row)]
        lines.append(f"This machine is {found['machine']}, and holds {phrases.count(found['records'], 'record')}.")
        if found["conflicts"]:
            edited = phrases.count(found["conflicts"], "record")
            lines.append(f"With a losing version: {edited}; see `flex search --cell {found['cell']} @conflicts`.")
        say("\n".join(lines))


def _describe(home: Home, row: dict[str, Any]) -> list[str]:

    shares = [Share(0, each["kind"], each["notes"], each["folder"]) for each in row["shares"]]
    gets = ", ".join(membership.describe(home, share) for share in shares)
    role = " (administrator)" if row["admin"] else ""
    pulled = f"pulled {times.age(row['pulled_at'])}" if row["pull"] else "not pulled"
    lines = [
        f"{row['server']}: {row['url']} as {row['author']}{role}",
        f"  gets: {gets or 'nothing'}",
        f"  pushed {times.age(row['pushed_at'])}, {pulled}",
    ]
    if row["pending"]:
        lines.append(f"  to send: {phrases.count(row['pending'], 'write')}; `flex team push` does it now")
    if row["refused"]:
        lines.append(f"  refused: {phrases.count(row['refused'], 'write')} to others' records")
    if row["problem"]:
        lines.append(f"  last failure: {row['problem']}")
    return lines


def leave(
    withdraw: Annotated[bool, typer.Option("--withdraw", help="First delete there what this machine shared.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if waiting deletions cannot be sent.")] = False,
    server: ServerName = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Leave a server: its token and all that was pulled from it go from this machine."""

    with joined(Home()) as node:
        servers = node.chosen(server)
        if len(servers) > 1:
            confirm(f"Leave all of {', '.join(each.name for each in servers)}? --server names one.", yes=yes)
        unsent = {each.name: membership.leave(node, each, withdraw=withdraw, force=force) for each in servers}
    if as_json:
        rows = [{"server": name, "unsent": count} for name, count in unsent.items()]
        emit({"withdrawn": withdraw and not any(unsent.values()), "servers": rows})
        return
    for name, count in unsent.items():
        fate = "is deleted" if withdraw and not count else "stays"
        say(f"Left {name}. What this machine shared {fate} there.")
        if count:
            note(f"note: {phrases.count(count, 'write')} had not been sent.")
