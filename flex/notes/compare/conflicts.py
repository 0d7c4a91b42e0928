"""Finds the notes that may contradict a note. They are only ever marked, never dropped."""

from __future__ import annotations

from flex.notes import stored
from flex.notes.compare import similarity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from flex.notes.files.note import Note
    from flex.notes.stored import Stored
    from flex.notes.visibility.visible import VisibleNotes

MOST_GUESSED = 5


def conflicts_of(
    visible: VisibleNotes,
    note: Stored,
    near: Sequence[Stored] = (),
    at: float | None = None,
    cosines: Mapping[str, float] | None = None,
) -> set[str]:
    """Return the notes in force that may contradict it: those on record, other replacements, and those much like it.

    Notes from another branch were never compared with it, so `near` are now. `cosines` are theirs to it, by id.
    """
    if at is None and note.status != "current":
        return set()
    on_record = f"({stored.linking('conflicts', [note.id])} OR {stored.with_ids(note.conflicts)})"
    others = stored.select(visible, f"{on_record} AND {visible.current(at)}")
    if replaced := _all_replaced(visible, note):
        others += [other for other in _replacements(visible, note, replaced, at) if other.text != note.text]
    others += guess_conflicts(note, near, cosines or {})
    return {other.id for other in others if not are_distinct(note, other) and other.id != note.id}


def guess_conflicts(note: Note, near: Sequence[Stored], cosines: Mapping[str, float]) -> list[Stored]:
    """Return the few that are most like the note and yet differ from it."""
    others = [other for other in near if other.id != note.id and not are_distinct(note, other)]
    others.sort(key=lambda other: -similarity.share(note.text, other.text))
    found: list[Stored] = []
    for other in others:
        if len(found) < MOST_GUESSED and similarity.may_conflict(note.text, other.text, cosines.get(other.id)):
            found.append(other)
    return found


def are_distinct(first: Note, second: Note) -> bool:
    """Tell whether somebody has said that both hold."""
    return first.id in second.distinct_from or second.id in first.distinct_from


def _all_replaced(visible: VisibleNotes, note: Stored) -> set[str]:
    """Return the ids of all that the note replaces, directly or not."""
    found: set[str] = set()
    step = set(note.replaces)
    while step:
        found |= step
        older = stored.select(visible, f"{stored.with_ids(step)} AND f = {note.f}")
        step = {id for each in older for id in each.replaces} - found
    return found


def _replacements(visible: VisibleNotes, note: Stored, replaced: set[str], at: float | None) -> list[Stored]:
    """Return the notes in force, in the note's folder, that replace any of those, directly or not."""
    family = set(replaced)
    step = replaced
    while step:
        newer = stored.select(visible, f"{stored.replacing(step)} AND f = {note.f}")
        step = {each.id for each in newer} - family
        family |= step
    return stored.select(visible, f"{stored.with_ids(family)} AND f = {note.f} AND {visible.current(at)}")
