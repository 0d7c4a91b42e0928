"""Finds the neighbours among many notes, by comparing each with the few that share its rarest letters."""

from __future__ import annotations

from collections import Counter, defaultdict

from flex.notes.compare import marks, similarity
from flex.notes.stored import Stored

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
            if not marks.are_distinct(notes[earlier], note):
                found.append((notes[earlier], note))
        for piece in pieces:
            holders[piece].append(at)
    return found
