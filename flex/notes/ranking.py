"""The orders that `flex recall` offers besides similarity. None of this changes the score that is reported."""

from __future__ import annotations

import math
import os

from flex.text.words import root_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.notes.search import NoteMatch
    from flex.notes.stored import Stored
    from flex.search.scorer.terms import QueryTerms

HALF_LIFE_DAYS = 30
RECENCY = 0.15
"""The most that being new adds, as a share of the rest: it settles close calls and lifts no poor match."""
WEIGHTS = {
    "similarity": 0.55,
    "keywords": 0.2,
    "tags": 0.08,
    "paths": 0.07,
    "source": 0.03,
    "use": 0.03,
    "confidence": 0.04,
}
SOURCES = {"user": 1.0, "agent": 0.6, "import": 0.5, "history": 0.4}
WELL_USED = 20


def freshness(note: Stored, now: float) -> float:
    """Return 1 for a new note, and half as much for each half-life of its age."""
    age_days = max(0.0, now - (note.updated or note.created or 0)) / 86_400
    return float(0.5 ** (age_days / HALF_LIFE_DAYS))


def blend(match: NoteMatch, query: QueryTerms, recalls: int, *, doubted: bool) -> dict[str, float]:
    """Return each signal's part of the rank."""
    note = match.note
    asked = {term.root for term in query.terms_or_first_words()}
    has_tag = any(tag in asked or root_of(tag) in asked for tag in note.tags)
    has_path = any(_names_file(query.text.lower(), asked, path) for path in note.paths)
    source = note.source or ("agent" if note.agent else "user")
    confidence = 1.0 if note.confidence is None else note.confidence
    if doubted:
        confidence /= 2
    signals = {
        "similarity": match.score,
        "keywords": match.cover,
        "tags": 1.0 if has_tag else 0.0,
        "paths": 1.0 if has_path else 0.0,
        "source": SOURCES.get(source, 0.5),
        "use": min(1.0, math.log1p(recalls) / math.log1p(WELL_USED)),
        "confidence": confidence,
    }
    return {name: WEIGHTS[name] * value for name, value in signals.items()}


def _names_file(question: str, roots: set[str], path: str) -> bool:
    name = os.path.basename(path.rstrip("/")).lower()
    return bool(name) and (name in question or root_of(name.partition(".")[0]) in roots)
