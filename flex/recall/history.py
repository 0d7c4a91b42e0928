"""Ranks a project's earlier turns against a prompt, and keeps the few that clearly bear on it."""

from __future__ import annotations

import apsw

from flex.search.scorer.cues import NO_SUBJECT
from flex.search.scorer.excerpt import excerpt
from flex.search.scorer.gate import judge
from flex.search.scorer.turns import Turn, Wording, conclusion
from flex.text import fence
from flex.text.item import Item, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.cues import Cues
    from flex.search.scorer.meaning import Meaning
    from flex.search.scorer.project import Part, Project

CANDIDATES = 20
"""By words, and as many by meaning."""
FOLLOWED = 6
LENT = 0.9
"""The reply that ended a turn gets this share of its prompt's score: it is what came of the request."""
SESSION = 0.2
"""The share of its session's best score that each turn gains."""
PROMPT = 0.8
"""An old request says less than an old answer."""
BRIEF_CHARACTERS = 120
"""A shorter message matches easily and says little."""
NEAR_BEST = 0.5
ITEM_CHARACTERS = 450


class Recalled:
    def __init__(self, items: list[Item], why: str, left_out: int = 0) -> None:
        self.items = items
        self.left_out = left_out
        """How many more turns fit as well, but had no room."""
        self.why = why
        """Why these, or why none. It quotes nothing."""


def recall(project: Project, cues: Cues, room: int, *, vectors: bool = False, whole: bool = False) -> Recalled:
    """`room` is in characters. With `whole` it grows to hold every turn that fits."""
    if not cues.has_subject:
        return Recalled([], NO_SUBJECT)
    marks = {part: found for part in project.parts if 1 in (found := _out_of_sight(part))}
    if not marks:
        return Recalled([], "this project has no earlier turns")
    wording = Wording(cues, marks)
    meaning = _meaning(project, cues, wording, marks) if vectors else None
    pool = _Pool(wording, meaning)
    for leading in (wording.best(CANDIDATES), meaning.nearest(CANDIDATES) if meaning else {}):
        for part, numbers in leading.items():
            pool.admit(part, numbers)
    pool.follow_prompts()
    # The same words, asked before, tell the agent nothing; their answer may.
    repeated = key_of(cues.text)
    ranked = [turn for turn in pool.ranked() if turn.kind != "user_prompt" or key_of(turn.text) != repeated]
    if not ranked:
        return Recalled([], "no earlier turn has its words")
    passes, why = judge(cues, ranked, wording.size)
    if not passes:
        return Recalled([], why)
    fitting = len({key_of(turn.text) for turn in ranked if turn.score >= NEAR_BEST * ranked[0].score})
    items = _items(ranked, wording, max(room, fitting * ITEM_CHARACTERS) if whole else room)
    return Recalled(items, why, fitting - len(items))


class _Pool:
    def __init__(self, wording: Wording, meaning: Meaning | None) -> None:
        self.turns: dict[tuple[Part, int], Turn] = {}
        self._wording = wording
        self._meaning = meaning

    def admit(self, part: Part, numbers: list[int]) -> None:
        try:
            turns = self._wording.read(part, {n for n in numbers if (part, n) not in self.turns})
            if self._meaning:
                self._meaning.measure(part, turns)
        except (apsw.Error, UnicodeError):
            # Damage costs only this cell's turns.
            return
        for turn in turns:
            if part.is_out_of_sight(turn.session, turn.n, turn.kind):
                turn.score = turn.match
                self.turns[part, turn.n] = turn

    def follow_prompts(self) -> None:
        for turn in sorted(self.turns.values(), key=lambda turn: -turn.score)[:FOLLOWED]:
            if turn.kind == "user_prompt" and (n := conclusion(turn.part, turn.n)) is not None:
                self.admit(turn.part, [n])
                if reply := self.turns.get((turn.part, n)):
                    reply.score = max(reply.score, LENT * turn.score)

    def ranked(self) -> list[Turn]:
        """Best first, and of equals the newest."""
        turns = [turn for turn in self.turns.values() if turn.score > 0]
        best = {(turn.part, turn.session): turn.score for turn in sorted(turns, key=lambda turn: turn.score)}
        for turn in turns:
            turn.score += SESSION * best[turn.part, turn.session]
            turn.score *= PROMPT if turn.kind == "user_prompt" else 1
            turn.score *= min(1, len(turn.text) / BRIEF_CHARACTERS) ** 0.25
        return sorted(turns, key=lambda turn: (-turn.score, -(turn.time or 0), turn.id))


def _out_of_sight(part: Part) -> bytearray:
    try:
        return part.out_of_sight()
    except apsw.Error:
        return bytearray()


def _meaning(project: Project, cues: Cues, wording: Wording, marks: dict[Part, bytearray]) -> Meaning | None:
    from flex.search.scorer.meaning import Meaning
    from flex.vectors.models import ModelError

    stress = {cue.text: weight for cue, weight in zip(cues.cues, wording.weights, strict=True)}
    try:
        return Meaning(project.home, marks, cues.text, stress)
    except (ModelError, apsw.Error):
        return None


def _items(ranked: list[Turn], wording: Wording, room: int) -> list[Item]:
    chosen: dict[str, Turn] = {}
    for turn in ranked:
        if len(chosen) < max(1, round(room / ITEM_CHARACTERS)) and turn.score >= NEAR_BEST * ranked[0].score:
            chosen.setdefault(key_of(turn.text), turn)
    items = {}
    # The shortest first, so that what they leave over goes to the longer ones.
    waiting = sorted(chosen, key=lambda key: len(chosen[key].text))
    for at, key in enumerate(waiting):
        turn = chosen[key]
        why = f"words {turn.cover:.2f}" + ("" if turn.cosine is None else f", meaning {turn.cosine:.2f}")
        item = items[key] = Item(turn.id, turn.part.cell.module, turn.kind, turn.time, "", why, key)
        share = room * turn.score**2 / sum([chosen[other].score ** 2 for other in waiting[at:]])
        around = fence.length(item)
        item.text = excerpt(turn, wording.weights, max(80, int(share) - around))
        room -= around + len(item.text)
    return [items[key] for key in chosen]
