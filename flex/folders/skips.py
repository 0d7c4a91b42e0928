"""What a folder cell left out, for the user who has just built it."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from flex.cell import store
from flex.folders.walk.changes import UNREADABLE

if TYPE_CHECKING:
    from flex.cell.cell import Cell

NAMED = 5


def skipped(cell: Cell) -> list[dict[str, str]]:
    with closing(store.open_reader(cell.path)) as db:
        return [{"path": path, "reason": reason} for path, reason in db.execute("SELECT * FROM skipped ORDER BY path")]


def describe(entries: list[dict[str, str]]) -> list[str]:
    """Return a line for each reason. What could not be read is reported as the cell's problem instead."""
    by_reason: dict[str, list[str]] = {}
    for entry in entries:
        if not entry["reason"].startswith(UNREADABLE):
            by_reason.setdefault(entry["reason"], []).append(entry["path"])
    lines = []
    for reason, paths in sorted(by_reason.items()):
        line = f"  Skipped ({reason}): {', '.join(paths[:NAMED])}"
        if len(paths) > NAMED:
            line += f" and {len(paths) - NAMED:,} more; the view `skipped` lists all."
        lines.append(line)
    return lines
