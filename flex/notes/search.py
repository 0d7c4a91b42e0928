"""Finds the notes closest to a text, by words and, where there is a model, by meaning."""

from __future__ import annotations

from flex.notes import stored
from flex.notes.wording import Wording
from flex.search.scorer.cues import Cues

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.notes.meaning import Meaning
    from flex.notes.stored import Stored
    from flex.notes.visible import VisibleNotes

CANDIDATES = 40
"""By words, and as many by meaning."""


class Match:
    def __init__(self, note: Stored, wording: Wording, cosine: float | None, scaled: float | None) -> None:
        self.note = note
        self.wording = wording
        self.meaning = scaled
        """On the default model's scale. None without a vector."""
        self.score = wording.similarity(note) if cosine is None else max(0.0, min(1.0, cosine))
        """The plain similarity."""


def search(
    visible: VisibleNotes,
    text: str,
    where: str,
    meaning: Meaning | None,
    deadline: float,
    *,
    count: int = 0,
    as_note: bool = False,
) -> list[Match]:
    """Best first, and of equals the newest. No vector is begun after the deadline."""
    eligible = stored.numbers(visible, where)
    if not eligible:
        return []
    count = max(CANDIDATES, 2 * count)
    wording = Wording(visible, Cues(text), eligible)
    chosen = wording.best(count)
    chosen += stored.numbers(visible, f"{where} AND expires NOT NULL")[-count:]
    cosines: dict[int, float] = {}
    if meaning:
        cosines = meaning.cosines(text, eligible, chosen, deadline, as_note=as_note)
        chosen += sorted(cosines, key=cosines.__getitem__, reverse=True)[:count]
    matches = []
    for note in stored.by_number(visible, set(chosen)):
        cosine = cosines.get(note.n or 0)
        matches.append(Match(note, wording, cosine, meaning.scaled(cosine) if meaning and cosine is not None else None))
    return sorted(matches, key=lambda match: (-match.score, -(match.note.created or 0), match.note.id))
