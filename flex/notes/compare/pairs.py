"""Finds the neighbours among many notes, by comparing each with the few that share its rarest letters."""

from __future__ import annotations

from collections import Counter, defaultdict

from flex.notes.compare import similarity
from flex.notes.compare.conflicts import are_distinct, conflicts_of
from flex.notes.stored import Stored
from flex.notes.visibility.visible import VisibleNotes

RAREST = 12
PARTNERS = 12
COMPARED = 6


def oldest_first(notes: list[Stored]) -> list[Stored]:
    return sorted(notes, key=lambda note: (note.created or 0, note.id))


def candidates(notes: list[Stored]) -> list[tuple[Stored, Stored]]:
    """Return the pairs worth comparing, each with its older note first. Every clone finds them in the same order."""
    notes = oldest_first(notes)
    holders: dict[str, list[int]] = defaultdict(list)
    found = []
    for at, note in enumerate(notes):
        pieces = similarity.pieces(note.text)
        rarest = sorted((len(holders[piece]), piece) for piece in pieces if piece in holders)[:RAREST]
        votes = Counter(earlier for _, piece in rarest for earlier in holders[piece][-PARTNERS:])
        for earlier, _ in sorted(votes.most_common(COMPARED)):
            if not are_distinct(notes[earlier], note):
                found.append((notes[earlier], note))
        for piece in pieces:
            holders[piece].append(at)
    return found


def conflicting(
    visible: VisibleNotes, current: list[Stored], alike: list[tuple[Stored, Stored]]
) -> list[tuple[str, ...]]:
    """Return the ids of each pair that may conflict: those of `alike` that differ, and those on record."""
    found = [(old.id, new.id) for old, new in alike if similarity.may_conflict(old.text, new.text)]
    for note in current:
        if note.replaces or note.conflicts:
            found += [(note.id, id) for id in conflicts_of(visible, note)]
    return sorted({tuple(sorted(pair)) for pair in found})
