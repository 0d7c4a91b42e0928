from typing import Annotated

import typer

from flex.cli.options import CellName, Json
from flex.cli.search import search


def command(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Plain words, SQL or an @preset; - reads it from stdin.")
    ],
    limit: Annotated[
        int | None, typer.Option("--limit", min=1, metavar="N", help="At most this many rows. Words give 10.")
    ] = None,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Query your history. Start with: flex search @orient"""

    search(query, cell, limit=limit, as_json=as_json)
