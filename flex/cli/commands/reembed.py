from typing import Annotated, Any

import typer

from flex.base import phrases
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry
from flex.cell.cell import Cell
from flex.cli.building import progress_bar
from flex.cli.options import CellName, DryRun, Json
from flex.cli.output import emit, note, say
from flex.vectors.space import default_model

ModelName = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="MODEL", help="minilm, nomic-v1.5, or a folder with an ONNX model. Default: the cell's own."
    ),
]


def command(cell: CellName = None, model: ModelName = None, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Make cells' vectors again, or with another model.

    Queries keep working meanwhile.
    """

    home = Home()
    cells = registry.select_cells(home, cell)
    if not cells:
        raise registry.no_such_cell(cell, [])
    # Naming a cell that was built with --no-embed turns its vectors on.
    cells = [each for each in cells if each.embed or cell is not None]
    if not cells:
        raise FlexError("every cell was built with --no-embed", hint="name one with --cell to turn its vectors on")
    results = []
    for each in cells:
        results.append(_reembed(home, each, model, dry_run=dry_run))
        if not as_json:
            say(_describe(home, results[-1]))
    if as_json:
        emit(results)
    if model is not None and not dry_run and results[0]["model"] != default_model(home):
        note(f"note: new cells get {default_model(home)}; to change that, set `model` under [embed] in config.toml")


def _reembed(home: Home, cell: Cell, model: str | None, *, dry_run: bool) -> dict[str, Any]:

    # Completion loads this module, and must not wait for this.
    from flex.vectors import reembed

    planned = reembed.plan(home, cell, model)
    if not dry_run:
        with progress_bar(f"Embedding {cell.name}") as progress:
            reembed.reembed(home, planned, progress)
    return {
        "cell": cell.name,
        "old_model": planned.old_model,
        "model": planned.model.name,
        "chunks": planned.chunks,
        "passages": planned.passages,
        "backup": planned.backup,
        "dry_run": dry_run,
    }


def _describe(home: Home, result: dict[str, Any]) -> str:
    chunks = phrases.count(result["chunks"], "chunk")
    passages = phrases.count(result["passages"], "passage")
    work = f"{chunks} ({passages})"
    change = result["model"]
    if result["old_model"] not in (None, change):
        change += f" in place of {result['old_model']}"
    backup = home.shorten(result["backup"])
    if result["dry_run"]:
        return f"{result['cell']}: would embed {work} with {change}, and keep the cell as it is now at {backup}."
    return f"{result['cell']}: embedded {work} with {change}. The cell as it was is at {backup}."
