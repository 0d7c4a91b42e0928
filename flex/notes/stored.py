"""Notes as the index has them, and as commands show them."""

from __future__ import annotations

import json
import os
import time

from flex.base import times
from flex.base.errors import FlexError
from flex.notes.files.note import Note
from flex.notes.visibility.visible import quoted
from flex.text import fence
from flex.text.tokens import estimate_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from flex.notes.visibility.visible import VisibleNotes

SHORTEST_ID = 4


class Stored(Note):
    """A note as it was read from the index."""

    n: int | None
    """The number of its chunk. None if it has no text."""
    f: int
    """The number of its folder."""
    scope: str
    file: str
    replaced: float | None

    @property
    def level(self) -> str:
        """Return its tier, which until it is promoted follows from its scope."""
        return self.tier or ("project" if self.scope == "project" else "personal")

    @property
    def status(self) -> str:
        if self.replaced is not None:
            return "replaced"
        if self.archived:
            return "archived"
        if self.expires and self.expires <= time.time():
            return "expired"
        return "current"


def select(visible: VisibleNotes, where: str, rest: str = "") -> list[Stored]:
    """Return notes. `where` must hold `visible.where()` or `.current()`, or name rows that one of those found."""
    found = []
    for id, n, f, name, replaced, fields, text in visible.index.db.execute(
        f"""SELECT id, n, f, name, replaced, fields, (SELECT content FROM _raw_chunks c WHERE c.n = _raw_notes.n)
        FROM _raw_notes WHERE {where} {rest}"""
    ).fetchall():
        folder, scope = visible.folders[int(str(f))]
        file = os.path.join(folder, os.fsdecode(name if isinstance(name, bytes) else b""))
        values = json.loads(str(fields)) | {"n": n, "f": f, "scope": scope, "replaced": replaced, "file": file}
        found.append(Stored(str(id), str(text or ""), **values))
    return found


def by_number(visible: VisibleNotes, numbers: Iterable[int]) -> list[Stored]:
    return select(visible, f"n IN ({','.join(map(str, numbers))})")


def numbers(visible: VisibleNotes, where: str) -> list[int]:
    listed = visible.index.db.execute(f"SELECT group_concat(n) FROM _raw_notes WHERE {where}").get
    return list(map(int, listed.split(","))) if listed else []


def lookup(visible: VisibleNotes, given: str) -> Stored | None:
    """Return the note with that id, file name or start of an id."""
    id = given.strip().removesuffix(".md")
    found = select(visible, f"id = {quoted(id)} AND {visible.where()}")
    if not found and len(id) >= SHORTEST_ID:
        starts = f"id > {quoted(id)} AND id < {quoted(id + chr(0x10FFFF))}"
        found = select(visible, f"{starts} AND n NOT NULL AND {visible.where()}", "LIMIT 5")
    if len(found) > 1:
        listed = ", ".join(note.id for note in found)
        raise FlexError(f"{given!r} fits several notes; nothing was changed", hint=f"give more of the id: {listed}")
    return found[0] if found and not found[0].forgotten else None


def find(visible: VisibleNotes, given: str) -> Stored:
    if (note := lookup(visible, given)) is None:
        raise FlexError(f"there is no note {given!r} here; nothing was changed", hint="`flex notes list` shows the ids")
    return note


def with_ids(ids: Iterable[str]) -> str:
    """Return the condition for the notes with those ids."""
    return f"id IN ({', '.join(map(quoted, ids))})"


def linking(relation: str, targets: Iterable[str]) -> str:
    """Return the condition for notes with any of those tags, or that name any of those notes."""
    listed = ", ".join(map(quoted, targets))
    return f"r IN (SELECT r FROM _edges_notes WHERE relation = '{relation}' AND target IN ({listed}))"


def replacing(ids: Iterable[str]) -> str:
    """Return the condition for the notes that replace any of those."""
    return linking("replaces", ids)


def tagged(any_of: Iterable[str], all_of: Iterable[str]) -> str:
    """Return the ` AND ...` clauses that keep a condition to those tags."""
    groups = [list(any_of), *([tag] for tag in all_of)]
    return "".join(f" AND {linking('tag', group)}" for group in groups if group)


def row(note: Stored, conflicts: Iterable[str] = (), stale: Iterable[str] = ()) -> dict[str, Any]:
    """Return the note as commands show it. The keys after `recorded_at` are there only when they say something."""
    until = min(filter(None, (note.replaced, note.archived)), default=None)
    optional = {
        "status": note.status != "current" and note.status,
        "valid_from": (note.valid_from or until) and times.utc(note.valid_from or note.created),
        "valid_until": times.utc(until),
        "updated_at": times.utc(note.updated),
        "expires_at": times.utc(note.expires),
        "replaces": note.replaces,
        "domain": note.domain,
        "shared_with": note.shared_with,
        "origin": note.origin,
        "origin_session": note.origin_session,
        "conflicts_with": sorted(conflicts),
        "stale": list(stale),
        "problem": note.problem,
        "warning": fence.reads_like_instruction(note.text, "note") and fence.FLAG,
    }
    return {
        "id": note.id,
        "text": note.text,
        "est_tokens": estimate_tokens(note.text),
        "kind": note.kind,
        "scope": note.scope,
        "tier": note.level,
        "tags": note.tags,
        "paths": note.paths,
        "recorded_at": times.utc(note.created),
        **{name: value for name, value in optional.items() if value},
    }
