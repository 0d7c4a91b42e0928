"""The default ranking. docs/benchmarks.md gives what each signal adds on each benchmark."""

from __future__ import annotations

import functools
import heapq

from flex.search.hybrid import candidates
from flex.search.hybrid.context import Context
from flex.search.hybrid.dates import DAY
from flex.text.passages import LONGEST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.meaning import Meaning
    from flex.search.hybrid.question import Question
    from flex.search.hybrid.words import Words

ROWS = 500
FAVOURED_ROWS = 100
SEEDS = 80
"""How many of the best chunks have the turns around them looked at."""

MEANING = 0.5
"""The share of the score that comes from vectors; the rest comes from words."""
CLOSE = 0.3
"""The closest chunk gets that whole share only if it is this far on the way from a typical cosine to 1."""
SESSION = 0.3
"""The share of its session's best score that each message gains."""
OWN_WORDS = 1.3
"""What the user typed, when the question speaks of "I" or "my"."""
ASIDE = 0.85
"""Thinking and the remarks between tool calls, against prompts and the reply that ends a turn."""
TOOL_CALL = 0.75
BREVITY = 0.25
FULL_SIZE = 200
"""A message of fewer bytes is marked down by the power BREVITY: it matches easily and says little."""
PERIOD = 1.5
PERIOD_MARGINS = (DAY / 4, 3 * DAY)
"""Before and after the period that a question names: things are often spoken of a little later."""
PROJECT = 1.5


def rank(
    scope: Scope,
    question: Question,
    words: Words,
    meaning: Meaning | None,
    eligible: list[list[int] | None],
    project: str | None,
) -> list[Candidate]:
    """Best first, with scores from 0 to 1."""
    ranking = _Ranking(scope, question, words, meaning, eligible, project)
    ranking.gather()
    ranking.look_closer(ranking.scored())
    found = ranking.scored()
    best = found[0].score if found else 1
    for each in found:
        each.score /= best
    return found


class _Ranking:
    def __init__(
        self,
        scope: Scope,
        question: Question,
        words: Words,
        meaning: Meaning | None,
        eligible: list[list[int] | None],
        project: str | None,
    ) -> None:
        self._question = question
        self._words = words
        self._meaning = meaning
        self._allowed = {m: None if ns is None else set(ns) for m, ns in zip(scope.members, eligible, strict=True)}
        self._project = {member: candidates.project_sessions(member, project) for member in scope.members}
        named = question.period
        self._period = named and (named[0] - PERIOD_MARGINS[0], named[1] + PERIOD_MARGINS[1])
        self._complete: dict[Member, set[int]] = {}
        self._pools: dict[Member, dict[int, Candidate]] = {member: {} for member in scope.members}

    def gather(self) -> None:
        """The best by meaning and by words; of each, the best in the period; and by words, the best in the project."""
        meaning, totals = self._meaning, self._words.totals
        chosen = _best({member: meaning.nearest(member, ROWS) if meaning else {} for member in self._pools})
        for member, numbers in chosen.items():
            if meaning and self._period:
                numbers += meaning.nearest(member, FAVOURED_ROWS, self._period)
            self._words.score(member, self._allowed[member], numbers)
            self._complete[member] = self._words.holding_all(member)
        for member, numbers in _best(totals).items():
            if len(numbers) < len(totals[member]) and (self._period or self._project[member]):
                favoured = candidates.within(member, totals[member], self._period, self._project[member])
                numbers += heapq.nlargest(FAVOURED_ROWS, favoured, key=totals[member].__getitem__)
            self._admit(member, chosen[member] + numbers)

    def look_closer(self, ranked: list[Candidate]) -> None:
        """What costs too much to do for every candidate."""
        long = [each for each in ranked if each.size > LONGEST and each.words and each.kind != "tool_call"]
        self._words.focus((each.member, each.n) for each in long)
        for each in long:
            each.words = self._words.totals[each.member][each.n]
        prompts = [each for each in ranked if each.kind in candidates.PROMPTS and each.words][: SEEDS // 2]
        for member, pool in self._pools.items():
            context = Context(member, pool, functools.partial(self._admit, member), self._words)
            context.of_turns({each.n for each in ranked[:SEEDS] if each.member is member})
            context.of_prompts({each.n for each in prompts if each.member is member})
            context.of_files(self._question.files)
            context.settle()

    def scored(self) -> list[Candidate]:
        everyone = [each for pool in self._pools.values() for each in pool.values()]
        best_worded = max((each.words for each in everyone), default=0) or 1
        typical = self._meaning.typical if self._meaning else 0
        span = max((each.cosine for each in everyone if each.cosine is not None), default=0) - typical
        span = max(span, CLOSE * (1 - typical))
        best_in_session: dict[tuple[Member, int | None], float] = {}
        for each in everyone:
            # What has no vector yet goes by its words alone.
            words = close = each.words / best_worded
            if each.cosine is not None and span > 0:
                close = (each.cosine - typical) / span if each.cosine > typical else 0
            elif each.kind == "tool_call":
                close *= self._coverage(each) ** 2
            each.score = words + MEANING * (close - words)
            if each.session is not None and each.score > best_in_session.get((each.member, each.session), 0):
                best_in_session[each.member, each.session] = each.score
        everyone = [each for each in everyone if each.score > 0]
        for each in everyone:
            each.score += SESSION * best_in_session.get((each.member, each.session), 0)
            each.score *= self._standing(each)
        return sorted(everyone, key=lambda each: (-each.score, -(each.time or 0), -each.n))

    def _coverage(self, call: Candidate) -> float:
        """A tool call has no vector, and is long enough to hold some words by chance. Holding them all stands in."""
        worth = self._words.worth
        return sum(map(worth.__getitem__, self._words.of(call.member, call.n))) / sum(worth.values())

    def _standing(self, each: Candidate) -> float:
        """What counts for or against a chunk apart from its score by words and meaning."""
        factor = 1.0
        if each.kind == "tool_call":
            factor = TOOL_CALL
        # A message that has the whole question in it must not fall behind a neighbour that only borrows its words.
        elif each.n not in self._complete[each.member]:
            if each.kind == "thinking" or (each.kind == "assistant" and not each.concludes):
                factor = ASIDE
            if each.size < FULL_SIZE:
                factor *= (each.size / FULL_SIZE) ** BREVITY
        if each.kind == "user_prompt" and self._question.personal:
            factor *= OWN_WORDS
        if self._period and each.time is not None and self._period[0] <= each.time < self._period[1]:
            factor *= PERIOD
        return factor * PROJECT if each.session in self._project[each.member] else factor

    def _admit(self, member: Member, numbers: Iterable[int]) -> None:
        pool, allowed, totals = self._pools[member], self._allowed[member], self._words.totals[member]
        new = [n for n in set(numbers) if n not in pool and (allowed is None or n in allowed)]
        closeness = self._meaning.closeness(member, new) if self._meaning and new else {}
        for each in candidates.describe(member, new):
            each.words = totals.get(each.n, 0)
            each.cosine, each.passage = closeness.get(each.n, (None, None))
            pool[each.n] = each


def _best(scores: dict[Member, dict[int, float]]) -> dict[Member, list[int]]:
    """Each member's share of the best ROWS of all. A tie goes to the chunk that was stored last."""
    members = list(scores)
    every = [(score, n, at) for at, member in enumerate(members) for n, score in scores[member].items()]
    best: dict[Member, list[int]] = {member: [] for member in members}
    for _, n, at in heapq.nlargest(ROWS, every):
        best[members[at]].append(n)
    return best
