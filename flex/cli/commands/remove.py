from typing import Annotated

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cell import registry
from flex.cli import completing
from flex.cli.options import DryRun, Json, Yes
from flex.cli.output import confirm, emit, note, say
from flex.history.upkeep.forget import removal


def command(
    name: Annotated[str, typer.Argument(metavar="CELL", autocompletion=completing.cells, help="The cell to remove.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a cell, with its caches and backups.

    Its source is not touched.
    """

    home = Home()
    cell = registry.find_cell(home, name)
    counted = removal.count_sessions(home, cell) if cell.in_history else None
    sessions, only_here = counted or (None, None)
    if not cell.in_history:
        held = "The cell only mirrors its source."
    elif sessions is None:
        held = "It is damaged, and may hold sessions that exist nowhere else; `flex sync` repairs it."
    elif only_here:
        verb = "exists" if only_here == 1 else "exist"
        held = (
            f"Of its {phrases.count(sessions, 'session')}, {only_here:,} {verb} only there; `flex export` saves them."
        )
    else:
        held = f"It has {phrases.count(sessions, 'session')}, and none exists only there."
    if not dry_run:
        confirm(f"{held} Remove {cell.name} for good, with its backups?", yes=yes)
        removal.remove(home, cell)
    if as_json:
        emit({"cell": cell.name, "dry_run": dry_run, "sessions": sessions, "sessions_only_here": only_here})
    elif dry_run:
        say(f"Would remove {cell.name}, with its backups. {held}")
    else:
        lost = f", the only copy of {phrases.count(only_here, 'session')}" if only_here else ""
        say(f"Removed {cell.name}{lost}.")
    if not dry_run and cell.roots:
        if cell.in_history:
            note(f"The host's transcripts were not touched: `flex init --module {cell.module}` reads them again.")
        else:
            note(f"Nothing in {', '.join(map(home.shorten, cell.roots))} was touched.")
