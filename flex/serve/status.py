"""A cell's row in `flex status`."""

from typing import Any

from flex.base import times
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.cell import Cell
from flex.cell.report import report
from flex.serve.service.background import SERVICE
from flex.vectors import battery
from flex.vectors.status import vector_status


def status_row(home: Home, cell: Cell) -> dict[str, Any]:
    """Return the cell's row. The first keys are those of getflex's status."""
    known = {
        "name": cell.name,
        "cell_type": cell.module,
        "lifecycle": "watch" if cell.watch else "static",
        "active": True,
        "path": cell.path,
        "watch_path": cell.roots[-1] if cell.roots else None,
        "uuid": cell.uuid,
        "kind": cell.kind,
        "hub": cell.origin,
    }
    try:
        facts, vectors = report(home, cell), vector_status(home, cell)
    except FlexError as error:
        return known | {"chunks": None, "sources": None, "last_refresh_at": None, "error": error.message}
    is_served = cell.embed and cell.watch and SERVICE.is_running(home)
    return known | {
        "chunks": facts.chunks,
        "sources": facts.sources,
        "last_refresh_at": times.utc(facts.refreshed_at),
        "newest_chunk_at": times.utc(facts.newest_chunk),
        "size_bytes": facts.size_bytes,
        "files_behind": facts.files_behind,
        "upgrading": facts.is_upgrading,
        "problem": facts.problem,
        "model": vectors.model if cell.embed or vectors.embedded else None,
        "vectors": vectors.embedded,
        "vectors_pending": vectors.pending if cell.embed else 0,
        "vectors_paused": is_served and battery.is_paused(vectors.pending),
        "activity": facts.activity,
    }
