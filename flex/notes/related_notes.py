"""The part of `flex remember`'s reply that lets the caller judge: the near notes, and the call that replaces each."""

from __future__ import annotations

import shlex
from collections import Counter
from typing import Any

from flex.notes import stored
from flex.notes.compare import similarity
from flex.notes.compare.conflicts import conflicts_of
from flex.notes.search import NoteMatch
from flex.notes.stored import Stored
from flex.notes.visibility.visible import VisibleNotes
from flex.search.scorer.terms import QueryTerms

SHOWN = 3
RELATED_BY_MEANING = 0.5
RELATED_BY_LETTERS = 0.4
LONGEST_IN_CALL = 300
HINT = "All are kept. If this note corrects or restates another, replace or forget that one. If both hold, do nothing."


def describe(visible: VisibleNotes, note: Stored, near: list[NoteMatch]) -> dict[str, Any]:
    """Return `conflicts_with`, `related`, `hint` and `suggested_tags`, each only if it says something."""
    near = [match for match in near if match.note.id not in (note.id, *note.replaces)]
    rivals = conflicts_of(visible, note, [match.note for match in near], cosines=cosines_of(near))
    conflicts = stored.select(visible, f"{stored.with_ids(rivals)} AND {visible.current()}")
    conflicts.sort(key=lambda other: -similarity.share(note.text, other.text))
    related = [match for match in near if match.note.id not in rivals and _is_related(note, match)][:SHOWN]
    reply: dict[str, Any] = {}
    if conflicts:
        reply["conflicts_with"] = [_entry(note, other) for other in conflicts]
    if related:
        reply["related"] = [_entry(note, match.note) | {"score": round(match.score, 4)} for match in related]
    if reply:
        reply["hint"] = HINT
        reply["suggested_tags"] = _suggested_tags(note, conflicts, [match.note for match in related])
    return reply


def cosines_of(near: list[NoteMatch]) -> dict[str, float]:
    return {match.note.id: match.scaled_cosine for match in near if match.scaled_cosine is not None}


def _is_related(note: Stored, match: NoteMatch) -> bool:
    if (match.scaled_cosine or match.score) >= RELATED_BY_MEANING:
        return True
    return similarity.share(note.text, match.note.text) >= RELATED_BY_LETTERS


def _entry(note: Stored, other: Stored) -> dict[str, Any]:
    entry = {"id": other.id, "text": other.text, "scope": other.scope}
    # A replacement takes the old note's scope and domain, and would carry this text to other readers.
    same_readers = (other.f, other.session, other.domain) == (note.f, note.session, note.domain)
    if not same_readers or note.expires is not None:
        return entry
    replaces = f"--replaces {shlex.quote(other.id)}"
    text = note.text.strip()
    if len(text) > LONGEST_IN_CALL or not text.isprintable() or text.startswith("-"):
        return entry | {"call": f"flex remember {replaces} - < FILE_WITH_THE_SAME_TEXT"}
    return entry | {"call": f"flex remember {shlex.quote(text)} {replaces}"}


def _suggested_tags(note: Stored, conflicts: list[Stored], related: list[Stored]) -> list[str]:
    """Return the neighbours' tags, then the subject that the note shares with those that it may contradict."""
    counted = Counter(tag for other in (*conflicts, *related) for tag in other.tags)
    theirs = {term.root for other in conflicts for term in QueryTerms(other.text).terms}
    ours = QueryTerms(note.text).terms
    subject = [term.text.lower() for term in ours if term.root in theirs and term.weight == 1]
    candidates = [tag for tag, _ in counted.most_common()] + subject
    return [tag for tag in dict.fromkeys(candidates) if tag not in note.tags][:SHOWN]
