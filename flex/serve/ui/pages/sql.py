"""SQL, presets and words, as the tool takes them, beside the cell's own examples."""

from typing import Any

from starlette.responses import Response

from flex.base.errors import FlexError
from flex.cell import registry
from flex.cell.cell import HISTORY
from flex.query.caller import Access
from flex.serve.ui.visit import NoHistory, Visit

MOST_ROWS = 500
LONGEST_VALUE = 2_000


def sql(visit: Visit) -> Response:
    access = Access(visit.home, visit.caller.host)
    cells = [cell for cell in registry.list_cells(visit.home) if access.allows(cell)]
    if not cells:
        raise NoHistory
    names = [cell.name for cell in cells]
    histories = [HISTORY, *(cell.name for cell in cells if cell.in_history)]
    if len(histories) > 1:
        names.insert(0, HISTORY)
    cell, query = visit.text("cell") or visit.cell or names[0], visit.text("q")
    parts: dict[str, Any] = {}
    error = None
    try:
        if query:
            parts = _parts(visit, query, cell)
    except FlexError as refusal:
        error = refusal
    return visit.page(
        "sql.html",
        400 if error else 200,
        cells=names,
        histories=histories,
        cell=cell,
        query=query,
        answer=parts,
        error=error,
        most_rows=MOST_ROWS,
        longest_value=LONGEST_VALUE,
    )


def guide(visit: Visit) -> Response:
    """Show what the cell says of itself. That counts rows, so the page does not wait for it."""
    cell = visit.required("cell")
    parts = _parts(visit, "@orient whole=1", cell)
    examples = [row["query"] for row in parts.get("examples", ())]
    views = [row for row in parts.get("query_surface", []) + parts.get("columns", []) if "view" in row]
    if not examples:
        examples = [f"SELECT * FROM {row['view']} LIMIT 20" for row in views[:4]]
    presets = visit.ask("SELECT name, description, params FROM _presets ORDER BY name", cell).rows
    return visit.page("sql_guide.html", cell=cell, examples=examples, views=views, presets=presets)


def _parts(visit: Visit, query: str, cell: str) -> dict[str, Any]:
    """Return the rows of each part of the answer. A plain one has one part, without a name."""
    answer = visit.ask(query, cell)
    if answer.in_parts:
        return answer.parts
    return {"": answer.rows}
