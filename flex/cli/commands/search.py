from typing import Annotated

import typer

from flex.cli.options import CellName, HostName, Json, Project, Since, Until
from flex.cli.search import search


def command(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Plain words, SQL or an @preset; - reads it from stdin.")
    ],
    project: Project = None,
    host: HostName = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int | None, typer.Option("--limit", min=1, metavar="N", help="At most this many rows. Words give 10.")
    ] = None,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Query your history. Start with: flex search @orient"""

    filters = {"project": project, "host": host, "since": since, "until": until}
    search(query, cell, filters, limit=limit, as_json=as_json)
