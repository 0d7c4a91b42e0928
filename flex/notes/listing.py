"""Lists the notes in view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from flex.base.home import Home
from flex.notes import stored, trust
from flex.notes.compare import marks
from flex.notes.stored import Stored
from flex.notes.visible import VisibleNotes, quoted
from flex.query.caller import Caller

NEWEST_FIRST = "ORDER BY created DESC, id"
COMPARED = 200
"""A longer list shows the conflicts on record, and leaves finding more to recall and `improve`."""


def visible_from(home: Home, cwd: str | None) -> VisibleNotes:
    """As this process sees the notes from that folder. From None: the user's and the session's only."""
    return VisibleNotes(home, Caller(None, cwd))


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
    """With `past`, also those that were replaced or archived or have expired."""
    where = (f"{visible.where()} AND n NOT NULL" if past else visible.current()) + stored.tagged(tags, tags_all)
    numbered = {scope: [f for f, (_, its) in visible.folders.items() if its == scope] for scope in {"project", *scopes}}
    if scopes:
        where += f" AND f IN ({', '.join(str(f) for scope in scopes for f in numbered[scope])})"
    usual = f"iif(f IN ({str(numbered['project'])[1:-1]}), 'project', 'personal')"
    for value, wanted in ((f"coalesce(fields ->> 'tier', {usual})", tiers), ("fields ->> 'kind'", kinds)):
        where += f" AND {value} IN ({', '.join(map(quoted, wanted))})" if wanted else ""
    return where


def notes(visible: VisibleNotes, **filters: Any) -> list[Stored]:
    """Newest first. It takes the filters of `condition`."""
    return stored.select(visible, condition(visible, **filters), NEWEST_FIRST)


def withheld(visible: VisibleNotes) -> int:
    """How many of the project's notes the hook does not give."""
    if trust.is_enabled(visible.home, visible.places.root):
        return 0
    return sum(
        not trust.is_sealed(visible.home, visible.places.root, note) for note in notes(visible, scopes=["project"])
    )


def page(visible: VisibleNotes, where: str, limit: int, offset: int) -> tuple[list[dict[str, Any]], int]:
    """Rows, and how many there are in all."""
    total = visible.index.db.execute(f"SELECT count(*) FROM _raw_notes WHERE {where}").get
    found = stored.select(visible, where, f"{NEWEST_FIRST} LIMIT {min(limit, total)} OFFSET {min(offset, total)}")
    near = [note for note in found if note.status == "current"] if len(found) <= COMPARED else []
    return [stored.row(note, marks.conflicts(visible, note, near), marks.stale(visible, note)) for note in found], total
