"""Lists the notes in view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from flex.notes import stored
from flex.notes.compare.conflicts import conflicts_of
from flex.notes.compare.staleness import why_stale
from flex.notes.stored import Stored
from flex.notes.visibility import trust
from flex.notes.visibility.visible import VisibleNotes, quoted

NEWEST_FIRST = "ORDER BY created DESC, id"
COMPARED = 200
"""A longer list shows the conflicts on record, and leaves finding more to recall and `improve`."""


def condition(
    visible: VisibleNotes,
    *,
    scopes: Sequence[str] = (),
    tiers: Sequence[str] = (),
    kinds: Sequence[str] = (),
    tags: Sequence[str] = (),
    tags_all: Sequence[str] = (),
    past: bool = False,
) -> str:
    """Return the SQL for these filters. `past` adds the notes that were replaced or archived or have expired."""
    where = f"{visible.where()} AND n NOT NULL" if past else visible.current()
    where += stored.tagged(tags, tags_all)
    if scopes:
        where += f" AND {visible.in_scopes(*scopes)}"
    if tiers:
        tier = f"coalesce(fields ->> 'tier', iif({visible.in_scopes('project')}, 'project', 'personal'))"
        where += f" AND {tier} IN ({', '.join(map(quoted, tiers))})"
    if kinds:
        where += f" AND fields ->> 'kind' IN ({', '.join(map(quoted, kinds))})"
    return where


def notes(visible: VisibleNotes, **filters: Any) -> list[Stored]:
    """Return the notes that pass the filters of `condition`, newest first."""
    return stored.select(visible, condition(visible, **filters), NEWEST_FIRST)


def withheld(visible: VisibleNotes) -> int:
    """Count the project's notes that the hook does not give."""
    if trust.is_enabled(visible.home, visible.places.root):
        return 0
    in_project = notes(visible, scopes=["project"])
    return len([note for note in in_project if not trust.is_sealed(visible.home, visible.places.root, note)])


def page(visible: VisibleNotes, where: str, limit: int, offset: int) -> tuple[list[dict[str, Any]], int]:
    """Return one page of rows, and how many there are in all."""
    total = visible.index.db.execute(f"SELECT count(*) FROM _raw_notes WHERE {where}").get
    one_page = f"{NEWEST_FIRST} LIMIT {min(limit, total)} OFFSET {min(offset, total)}"
    found = stored.select(visible, where, one_page)
    near = [note for note in found if note.status == "current"] if len(found) <= COMPARED else []
    rows = []
    for note in found:
        rows.append(stored.row(note, conflicts_of(visible, note, near), why_stale(visible, note)))
    return rows, total
