"""Whether the best match is good enough to put before an agent that did not ask for it."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.cues import Cues
    from flex.search.scorer.turns import Turn

# A new request seldom has a past, a question may, and one that looks back says that it has.
BY_WORDS = {"request": 0.5, "question": 0.35, "look back": 0.18}
BY_MEANING = {"request": 0.35, "question": 0.28, "look back": 0.2}
LONE_WORD = 0.75
"""One shared word is often a coincidence, unless a vector bears it out."""
ORDINARY_SIZE = 1000
TENFOLD = 0.05
"""In a project of more messages something matches by chance, so ten times as many raise the bars by this."""


def judge(cues: Cues, turns: list[Turn], size: int) -> tuple[bool, str]:
    """The verdict, and its reason in numbers."""
    kind = cues.kind
    rise = TENFOLD * max(0, math.log10(size / ORDINARY_SIZE))
    if cues.is_terse:
        # Short prompts all resemble each other, so the one telling word must be there.
        turns = [turn for turn in turns if turn.telling]
    worded = [turn for turn in turns if turn.cosine is None and turn.telling]
    words = max([turn.cover * (LONE_WORD if turn.telling == 1 else 1) for turn in worded], default=0)
    both = [turn.match for turn in turns if turn.cosine is not None]
    how, match, bar = "keywords", words, BY_WORDS[kind] + rise
    # The newest turns may have no vectors yet, and can still pass by their words.
    if both and match < bar:
        how, match, bar = "keywords and meaning", max(both), BY_MEANING[kind] + rise
    return match >= bar, f"{how}: best match {match:.2f}, and a {kind} needs {bar:.2f}"
