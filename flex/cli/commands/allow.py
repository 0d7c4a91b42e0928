from typing import Annotated

import typer

from flex import hosts
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.cli.options import Json
from flex.cli.output import emit, say
from flex.query import grants
from flex.query.own_project import Place, is_project


def command(
    everywhere: Annotated[bool, typer.Option("--everywhere", help="In every project, also in future clones.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take it back; with --everywhere, every grant.")] = False,
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="In an editor that does not say which project is open.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Let agents in this project read the history of all projects."""

    home, folder = Home(), current_folder()
    place = None
    editor = None if host is None else hosts.find(host)
    if editor and everywhere:
        raise FlexError("--everywhere covers every host; nothing was changed", hint="give --host or --everywhere")
    if not (everywhere or editor):
        if folder is None or not is_project(home, folder):
            raise FlexError(
                "this folder is no project; nothing was changed",
                hint="run it in the project's folder, or add --everywhere",
            )
        place = Place(home, folder)
    if revoke and not everywhere and grants.read(home).everywhere:
        raise FlexError(
            "agents may read all projects everywhere, so one place cannot be closed alone; nothing was changed",
            hint="run `flex allow --everywhere --revoke`, then `flex allow` where you want it",
        )
    if editor:
        grants.set_host(home, editor.name, allowed=not revoke)
    elif revoke:
        grants.revoke(home, place)
    else:
        grants.allow(home, None if place is None else [place])
    if as_json:
        now = grants.read(home)
        emit({"everywhere": now.everywhere, "projects": sorted(now.projects), "hosts": sorted(now.hosts)})
        return
    where = "every project" if place is None else home.shorten(place.root)
    if editor and revoke:
        say(f"When {editor.title} does not say which project is open, its agent reads no history until you agree.")
    elif editor:
        say(
            f"When {editor.title} does not say which project is open, its agent may read the history of all projects."
            f" `flex allow --host {editor.name} --revoke` takes that back."
        )
    elif revoke:
        say(f"Agents in {where} read only their own project, and ask you for more.")
    else:
        undo = "flex allow --everywhere --revoke" if everywhere else "flex allow --revoke"
        say(f"Agents in {where} may read the history of all projects. `{undo}` takes that back.")
