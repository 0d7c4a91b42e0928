from typing import Annotated

import typer

from flex.cli.options import CellName, HostName, Json, Project, Since, Until
from flex.cli.sessions import USUAL_LIMIT, list_sessions


def command(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORDS", help="Only sessions whose title or conversation has these.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Those of every project.")] = False,
    project: Project = None,
    host: HostName = None,
    since: Since = None,
    until: Until = None,
    scripted: Annotated[bool, typer.Option("--scripted", help="Also those that a script started.")] = False,
    limit: Annotated[int, typer.Option("--limit", min=1, metavar="N", help="At most this many.")] = USUAL_LIMIT,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """List this project's recent sessions, with what came of each."""

    filters = {"project": project, "host": host, "since": since, "until": until}
    list_sessions(words or [], cell, filters, limit=limit, everywhere=everywhere, scripted=scripted, as_json=as_json)
