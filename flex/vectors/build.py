"""Brings a cell wholly up to date, text first and then vectors: the step that `install`, `init` and `sync` share."""

from collections.abc import Callable
from typing import Any

from flex.base.home import Home
from flex.cell import kinds, registry
from flex.cell.cell import Cell
from flex.cell.damage.recovery import ProgressBar
from flex.cell.refresh import refresh
from flex.cell.report import report


def build(
    home: Home,
    cell: Cell,
    progress_bar: ProgressBar,
    *,
    embed: bool,
    on_commit: Callable[[int], None],
    on_upgrade: Callable[[], object],
) -> dict[str, Any]:
    """Return the facts that `--json` prints. A missing model is one of them, since the text is searchable without it.

    `on_commit` is called after each commit of the text, with how many bytes there are to read in all.
    `on_upgrade` is called at each step of the work that a cell of an earlier version is owed.
    """
    with progress_bar(f"Reading {cell.name}") as show:

        def progress(done: int, total: int) -> None:
            on_commit(total)
            show(done, total)

        def upgrade_progress(done: int, total: int) -> None:
            on_upgrade()
            show(done, total)

        added = refresh(home, cell, progress=progress, retry_failed=True, upgrade_progress=upgrade_progress).added
    pending, vectors_error = None, None
    if embed and cell.embed:
        pending, vectors_error = add_vectors(home, cell, progress_bar, None)
    facts = report(home, cell)
    return {
        "cell": cell.name,
        "path": cell.path,
        "kind": cell.kind,
        "added": added,
        "chunks": facts.chunks,
        "sources": facts.sources,
        "problem": facts.problem,
        "skipped_lines": facts.reading.skipped_lines,
        "failed_files": facts.reading.failed,
        "files_without_messages": facts.reading.silent,
        "impossible_dates": facts.impossible_dates,
        "vectors_pending": pending,
        "vectors_error": vectors_error,
        **kinds.find(cell.kind).build_facts(cell),
    }


def add_vectors(home: Home, cell: Cell, progress_bar: ProgressBar, seconds: float | None) -> tuple[int, str | None]:
    """Return how many chunks still lack vectors, and why the model could not be used."""
    from flex.vectors.backlog import drain
    from flex.vectors.models import ModelError
    from flex.vectors.status import vector_status

    try:
        with progress_bar(f"Embedding {cell.name}") as progress:
            return drain(home, cell, seconds=seconds, progress=progress), None
    except ModelError as error:
        return vector_status(home, cell).pending, f"{error.message}; {error.hint}"


def why_vectors_are_off(home: Home, cell: Cell) -> str | None:
    """Say why the user's own settings keep search from a cell's vectors. It completes "Vectors are off ..."."""
    from flex.vectors.status import mixed_models

    if not cell.embed:
        turn_on = f"flex reembed --cell {cell.name}"
        if not cell.origin and cell.kind in kinds.table():
            turn_on = kinds.find(cell.kind).vectors_command or turn_on
        return f"for {cell.name}, so search uses keywords alone; `{turn_on}` turns them on"
    if cell.in_history:
        histories = [each for each in registry.list_cells(home) if each.in_history]
        if models := mixed_models(histories):
            return (
                f"across history, whose cells have different models: {models};"
                " `flex reembed --cell history --model minilm` gives them one"
            )
    return None
