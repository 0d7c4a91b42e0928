from typing import Annotated, Any

import typer

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.cell import Cell
from flex.cli.options import CellName, Json, NoEmbed
from flex.cli.output import emit, note, say
from flex.kinds import KINDS


def command(
    cell: CellName = None,
    no_embed: NoEmbed = False,
    repair: Annotated[bool, typer.Option("--repair", help="First search the whole of each cell for damage.")] = False,
    as_json: Json = False,
) -> None:
    """Bring cells up to date, vectors included.

    A damaged one is repaired.
    """
    from flex.base import modes
    from flex.base.home import current_folder
    from flex.cell import leftovers, registry
    from flex.cli import building
    from flex.notes.places import Places

    home = Home()
    modes.restore(home)
    leftovers.sweep_notes(Places(home, current_folder()).folders())
    cells = registry.select_cells(home, cell)
    if not cells:
        raise registry.no_such_cell(cell, [])
    results = [_sync(home, each, embed=not no_embed, check=repair) for each in cells]
    building.enrich(home)
    _warn_of_missing_sources(home, cells)
    _note_vectors_off(home, cells, results, skipped=no_embed)
    if as_json:
        emit(results)
    else:
        for line in building.describe(*results, service=False):
            say(line)
        for reason in dict.fromkeys(built["vectors_off"] for built in results if built.get("vectors_off")):
            say(f"Vectors are off {reason}.")
    if any(_failed(home, built) for built in results):
        raise typer.Exit(1)


def _sync(home: Home, cell: Cell, *, embed: bool, check: bool) -> dict[str, Any]:
    from flex.cli import building, recovering

    try:
        checked = recovering.repair_aloud(home, cell) if check else None
        if checked and not checked.problem:
            note(f"{cell.name}: no damage was found.")
        built, met = recovering.despite_damage(
            home, checked.cell if checked else cell, lambda each: building.build(home, each, embed=embed)
        )
    except FlexError as error:
        note(f"flex: {cell.name}: {error}")
        return {"cell": cell.name, "path": cell.path, "error": error.message, "hint": error.hint}
    return {**built, "repair": recovering.as_data(met or checked)}


def _warn_of_missing_sources(home: Home, cells: list[Cell]) -> None:
    """Without this, a cell that is cut off from its host would look as if nothing had happened there."""
    for cell in cells:
        if cell.origin or cell.kind not in KINDS:
            continue
        for finding in KINDS[cell.kind].missing_sources(home, cell, has_chunks=False):
            note(f"flex: {finding.about}: {finding.reason}\nhint: {finding.next}")


def _note_vectors_off(home: Home, cells: list[Cell], results: list[dict[str, Any]], *, skipped: bool) -> None:
    """Add why search lacks a cell's vectors, and how to get them. A model that failed is in `vectors_error`."""
    from flex.cell import registry
    from flex.vectors.status import mixed_models

    models = mixed_models([cell for cell in registry.list_cells(home) if cell.in_history])
    for cell, built in zip(cells, results, strict=True):
        built["vectors_off"] = None
        if not cell.embed:
            turn_on = f"flex reembed --cell {cell.name}"
            if not cell.origin and cell.kind in KINDS:
                turn_on = KINDS[cell.kind].vectors_command or turn_on
            built["vectors_off"] = f"for {cell.name}, so search uses keywords alone; `{turn_on}` turns them on"
        elif models and cell.in_history:
            built["vectors_off"] = (
                f"across history, whose cells have different models: {models};"
                " `flex reembed --cell history --model minilm` gives them one"
            )
        elif skipped:
            built["vectors_off"] = "for this run, because of --no-embed; `flex sync` makes those that are missing"


def _failed(home: Home, built: dict[str, Any]) -> bool:
    """Vectors that the user ruled out by going offline are no failure."""
    offline = home.env.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
    return bool(
        "error" in built or built["problem"] or built["failed_files"] or (built["vectors_error"] and not offline)
    )
