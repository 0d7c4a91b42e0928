"""The words that say what a text is about, for grouping notes by topic."""

from __future__ import annotations

from flex.search.scorer.cues import EVERYDAY_WEIGHT, Cue, Cues

READ_CHARACTERS = 1000


def telling_words(text: str) -> list[Cue]:
    cues = Cues(text[:READ_CHARACTERS]).cues
    return [cue for cue in cues if cue.weight > EVERYDAY_WEIGHT and not cue.text.isdigit()]


def roots_of(text: str) -> set[str]:
    return {cue.root for cue in telling_words(text)}
