from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases
from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cell import registry
from flex.cell.caches import drop_caches
from flex.cli.options import CellName, Json
from flex.cli.output import emit, say


def command(
    cell: CellName = None,
    load: Annotated[bool, typer.Option("--load", help="Check and complete each matrix, and load it.")] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Delete each matrix; the next query builds it again.")] = False,
    as_json: Json = False,
) -> None:
    """Show or change what is kept ready for search by meaning."""

    # Completion loads this module, and must not wait for this.
    from flex.vectors.warm import matrix_status

    if load and drop:
        raise UsageError("--load and --drop undo each other", hint="to build a matrix anew, run --drop, then --load")
    home = Home()
    cells = registry.select_cells(home, cell)
    if not cells:
        raise registry.no_such_cell(cell, [])
    if drop:
        for each in cells:
            drop_caches(home, each)
    states = [matrix_status(home, each, load=load) for each in cells]
    if as_json:
        emit([asdict(state) for state in states])
        return
    for state in states:
        line = f"{state.cell}: no vectors."
        if state.passages:
            ready = f"{state.ready:,} of {phrases.count(state.passages, 'vector')} ready"
            line = f"{state.cell}: {ready} ({state.model}, {phrases.size(state.size_bytes)})."
        if state.ready < state.passages:
            line += " The next query, or `flex warm --load`, adds the rest."
        say(line)
