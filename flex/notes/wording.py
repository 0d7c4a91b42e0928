"""How much of a question each note has, by its words and tags."""

from __future__ import annotations

import math

from flex.search.scorer.cues import EVERYDAY_WEIGHT, Cue, Cues

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.notes.stored import Stored
    from flex.notes.visible import VisibleNotes

_HOLDERS = """SELECT group_concat(n) FROM (SELECT rowid AS n FROM chunks_fts(?) UNION ALL
    SELECT n FROM _edges_notes JOIN _raw_notes USING (r) WHERE relation = 'tag' AND target IN (?, ?))"""
PLENTY = 400
"""A word that more notes have is not used to find them, as long as a rarer one finds enough."""


class Wording:
    def __init__(self, visible: VisibleNotes, cues: Cues, eligible: list[int]) -> None:
        self.cues = cues.cues or [Cue(word, 1) for word in cues.text.split()[:8]]
        among = set(eligible)
        self.holders: list[set[int]] = []
        for cue in self.cues:
            listed = visible.index.db.execute(_HOLDERS, (cue.phrase, cue.text.lower(), cue.root)).get
            self.holders.append(among.intersection(map(int, listed.split(","))) if listed else set())
        # Among a handful of notes no word is common yet.
        size = len(among) + 20
        self.weights = [
            cue.weight * math.log(1 + size / max(1, len(holders)))
            for cue, holders in zip(self.cues, self.holders, strict=True)
        ]

    def best(self, count: int) -> list[int]:
        found: set[int] = set()
        for holders in sorted(self.holders, key=len):
            if len(holders) > PLENTY and len(found) >= count:
                break
            found |= holders
        totals = dict.fromkeys(sorted(found, reverse=True), 0.0)
        for weight, holders in zip(self.weights, self.holders, strict=True):
            for n in holders & found:
                totals[n] += weight
        return sorted(totals, key=totals.__getitem__, reverse=True)[:count]

    def matched(self, note: Stored) -> list[Cue]:
        return [cue for cue, holders in zip(self.cues, self.holders, strict=True) if note.n in holders]

    def telling(self, note: Stored) -> list[Cue]:
        return [cue for cue in self.matched(note) if cue.weight > EVERYDAY_WEIGHT]

    def cover(self, note: Stored) -> float:
        """The share of the question, with rare words counting more."""
        had = sum(weight for weight, holders in zip(self.weights, self.holders, strict=True) if note.n in holders)
        return had / sum(self.weights) if had else 0.0

    def share_of_note(self, note: Stored) -> float:
        return _share_of(note.text, len(self.matched(note)))

    def similarity(self, note: Stored) -> float:
        return similarity(note.text, self.cover(note), len(self.matched(note)))


def similarity(text: str, cover: float, held: int) -> float:
    """From 0 to 1, where there is no model: 1 for a text with the question's words and no others.

    `cover` is the share of the question that it has, and `held` the number of those words.
    """
    return cover * (0.7 + 0.3 * _share_of(text, held))


def _share_of(text: str, held: int) -> float:
    return min(1.0, held / max(1, len(Cues(text[:600]).cues)))
