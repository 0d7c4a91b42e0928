"""The order of recalled notes. None of this changes the score that is reported."""

from __future__ import annotations

import math
import os

from flex.search.scorer.cues import root_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.notes.search import Match
    from flex.notes.stored import Stored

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
    """1 when it is new, halved every half-life."""
    age_days = max(0.0, now - (note.updated or note.created or 0)) / 86_400
    return float(0.5 ** (age_days / HALF_LIFE_DAYS))


def blend(match: Match, text: str, recalls: int, *, doubted: bool) -> dict[str, float]:
    """Each signal's part of the rank."""
    note, lowered = match.note, text.lower()
    asked = {cue.root for cue in match.wording.cues}
    names = [os.path.basename(path.rstrip("/")).lower() for path in note.paths]
    signals = {
        "similarity": match.score,
        "keywords": match.wording.cover(note),
        "tags": float(any(tag in asked or root_of(tag) in asked for tag in note.tags)),
        "paths": float(any(name and (name in lowered or root_of(name.partition(".")[0]) in asked) for name in names)),
        "source": SOURCES.get(note.source or ("agent" if note.agent else "user"), 0.5),
        "use": min(1.0, math.log1p(recalls) / math.log1p(WELL_USED)),
        "confidence": (1.0 if note.confidence is None else note.confidence) * (0.5 if doubted else 1),
    }
    return {name: WEIGHTS[name] * value for name, value in signals.items()}
