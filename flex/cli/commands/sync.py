from dataclasses import asdict
from typing import Annotated, Any

import typer

from flex.base import modes
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.cell import leftovers, registry
from flex.cell.cell import Cell
from flex.cell.damage.repair import Repaired
from flex.cli import building
from flex.cli.options import CellName, Json, NoEmbed
from flex.cli.output import emit, note, say
from flex.install.program import old_copies
from flex.kinds import KINDS
from flex.notes.places import Places
from flex.vectors.build import why_vectors_are_off


def command(
    cell: CellName = None,
    no_embed: NoEmbed = False,
    repair: Annotated[bool, typer.Option("--repair", help="First search the whole of each cell for damage.")] = False,
    as_json: Json = False,
) -> None:
    """Bring cells up to date, vectors included.

    A damaged one is repaired.
    """

    home = Home()
    modes.restore(home)
    old_copies.remove_unless_installing(home)
    leftovers.sweep_folders(Places(home, current_folder()).folders())
    cells = registry.select_cells(home, cell)
    if not cells:
        raise registry.no_such_cell(cell, [])
    results = [_sync(home, each, embed=not no_embed, check=repair) for each in cells]
    building.enrich(home)
    _warn_of_missing_sources(home, cells)
    for each, built in zip(cells, results, strict=True):
        built["vectors_off"] = why_vectors_are_off(home, each)
        if no_embed and not built["vectors_off"]:
            built["vectors_off"] = "for this run, because of --no-embed; `flex sync` makes those that are missing"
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
    recovery = building.recovery(home)
    try:
        checked = recovery.repair(cell) if check else None
        if checked and not checked.problem:
            note(f"{cell.name}: no damage was found.")
        current = checked.cell if checked else cell
        built, repaired = recovery.despite_damage(current, lambda each: building.build(home, each, embed=embed))
    except FlexError as error:
        note(f"flex: {cell.name}: {error}")
        return {"cell": cell.name, "path": cell.path, "error": error.message, "hint": error.hint}
    return {**built, "repair": _repair_as_data(repaired or checked)}


def _repair_as_data(done: Repaired | None) -> dict[str, Any] | None:
    if done is None or not done.problem:
        return None
    return {key: value for key, value in asdict(done).items() if key != "cell"}


def _warn_of_missing_sources(home: Home, cells: list[Cell]) -> None:
    """Warn of each cell that is cut off from its host, which would otherwise look as if nothing had happened there."""
    for cell in cells:
        if cell.origin or cell.kind not in KINDS:
            continue
        for finding in KINDS[cell.kind].missing_sources(home, cell, has_chunks=False):
            note(f"flex: {finding.about}: {finding.reason}\nhint: {finding.next}")


def _failed(home: Home, built: dict[str, Any]) -> bool:
    if "error" in built or built["problem"] or built["failed_files"]:
        return True
    # Vectors that the user ruled out by going offline are no failure.
    offline = home.env.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
    return bool(built["vectors_error"]) and not offline
