"""The default ranking. docs/benchmarks.md gives what each signal adds on each benchmark."""

from __future__ import annotations

import functools
import heapq

from flex.cell import vector_tables
from flex.search.hybrid import candidates, crowding
from flex.search.hybrid.context import Context
from flex.search.hybrid.dates import DAY
from flex.search.hybrid.written_code import WrittenCode
from flex.text.passages import LONGEST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.question import Question
    from flex.search.hybrid.similarity import Similarity
    from flex.search.hybrid.term_scores import TermScores

ROWS = 500
FAVOURED_ROWS = 100
SEEDS = 80
"""How many of the best chunks have the turns around them looked at."""

MEANING = 0.5
"""The share of the score that comes from vectors; the rest comes from words."""
MEANING_LOST_TO_CODE = 0.5
"""Vectors lose this much of it if an edit has all of the words: the text is then exact, and needs no paraphrase."""
CLOSE = 0.3
"""The closest chunk gets that whole share only if it is this far on the way from a typical cosine to 1."""
SESSION = 0.3
"""The share of its session's best score that each message gains."""
NEXT_IN_SESSION = 0.15
"""The same for its second and third best. Work is spoken of many times, but one message may answer a question."""
OWN_WORDS = 1.3
"""What the user typed, when the question speaks of "I" or "my"."""
TOOL_CALL = 0.75
BREVITY = 0.25
FULL_SIZE = 200
"""A message of fewer bytes is marked down by the power BREVITY: it matches easily and says little."""
PERIOD = 1.5
PERIOD_MARGINS = (DAY / 4, 3 * DAY)
"""Before and after the period that a question names: things are often spoken of a little later."""
PROJECT = 1.5
CODE = 1.2
"""A message gains this many times its score if its session wrote the best code, and again if its turn did."""
BEYOND_BEST = 0.1
"""What is left of a gain beyond the best score without it. In full, it would make good matches look poor."""
PRESETS_CUT = 0.25
"""The `@search` presets leave out what scores less. A guess, such as that a message is a copy, must not drop a hit."""
ABOVE_CUT = 0.1
"""So a good match stays above the cut, by this share of its marked-down score, which keeps the order."""


def rank(
    scope: Scope,
    question: Question,
    term_scores: TermScores,
    similarity: Similarity | None,
    eligible: list[list[int] | None],
    project: str | None,
) -> list[Candidate]:
    """Return the best chunks, best first, with scores from 0 to 1."""
    ranking = _Ranking(scope, question, term_scores, similarity, eligible, project)
    ranking.gather()
    code = ranking.gather_code()
    ranking.refine(ranking.scored(code))
    found = crowding.mark_down_copies(ranking.scored(code))
    best_match = max((each.match for each in found), default=0)
    for each in found:
        each.score -= (1 - BEYOND_BEST) * max(each.score - best_match, 0)
    best = found[0].score if found else 1
    for each in found:
        each.score /= best
        if each.match > PRESETS_CUT * best_match:
            each.score = max(each.score, PRESETS_CUT + ABOVE_CUT * each.score)
    return crowding.best_first(found)[:ROWS]


class _Ranking:
    def __init__(
        self,
        scope: Scope,
        question: Question,
        term_scores: TermScores,
        similarity: Similarity | None,
        eligible: list[list[int] | None],
        project: str | None,
    ) -> None:
        self._question = question
        self._term_scores = term_scores
        self._similarity = similarity
        self._allowed = {
            member: None if numbers is None else set(numbers)
            for member, numbers in zip(scope.members, eligible, strict=True)
        }
        self._project = {member: candidates.project_parts(member, project) for member in scope.members}
        self._scripted = {member: candidates.scripted_sessions(member) for member in scope.members}
        self._period = None
        if question.period:
            start, end = question.period
            self._period = (start - PERIOD_MARGINS[0], end + PERIOD_MARGINS[1])
        self._with_every_word: dict[Member, set[int]] = {}
        self._pools: dict[Member, dict[int, Candidate]] = {member: {} for member in scope.members}

    def gather(self) -> None:
        """Take the best chunks by meaning and by words, and beside them the best of the period and the project."""
        by_meaning = self._best_by_meaning()
        for member, numbers in by_meaning.items():
            self._term_scores.score(member, self._allowed[member], numbers)
            self._with_every_word[member] = self._term_scores.holding_all(member)
        totals = self._term_scores.totals
        for member, numbers in _best(totals).items():
            if len(numbers) < len(totals[member]) and (self._period or self._project[member]):
                favoured = candidates.within(member, totals[member], self._period, self._project[member])
                numbers += heapq.nlargest(FAVOURED_ROWS, favoured, key=totals[member].__getitem__)
            self._admit(member, by_meaning[member] + numbers)
        self._admit_crowded_out()

    def gather_code(self) -> WrittenCode:
        """Find the edits that fit, and take the best. In a long question they have too few words to be taken yet."""
        code = WrittenCode(self._question, self._term_scores)
        for member in self._pools:
            self._admit(member, [edit.n for edit in code.best_edits if edit.member is member])
        return code

    def _admit_crowded_out(self) -> None:
        """Take the best of real work too, if machines' messages have taken most of the places."""
        everyone = [each for pool in self._pools.values() for each in pool.values()]
        if sum(map(self._is_machine_made, everyone)) < ROWS // 2:
            return
        for member, totals in self._term_scores.totals.items():
            if member.has_sessions:
                real = candidates.real_work(member, totals, self._scripted[member])
                self._admit(member, heapq.nlargest(FAVOURED_ROWS, real, key=totals.__getitem__))

    def _is_machine_made(self, each: Candidate) -> bool:
        return each.kind == "notice" or each.is_json or each.session in self._scripted[each.member]

    def refine(self, ranked: list[Candidate]) -> None:
        """Score the leading candidates by their passages and surroundings, which costs too much to do for all."""
        long = [each for each in ranked if each.size > LONGEST and each.word_score and each.kind != "tool_call"]
        # Passages tell whether words stand together, and those of a whole name always do.
        if not self._question.is_whole_name:
            self._term_scores.rescore_by_passage((each.member, each.n) for each in long)
        for each in long:
            each.word_score = self._term_scores.totals[each.member][each.n]
        prompts = [each for each in ranked if each.kind in candidates.PROMPTS and each.word_score][: SEEDS // 2]
        for member, pool in self._pools.items():
            context = Context(member, pool, functools.partial(self._admit, member), self._term_scores)
            context.lend_between_turns({each.n for each in ranked[:SEEDS] if each.member is member})
            context.lend_to_final_replies({each.n for each in prompts if each.member is member})
            context.apply()

    def scored(self, code: WrittenCode) -> list[Candidate]:
        """Score every candidate, and return those that match at all, best first."""
        everyone = [each for pool in self._pools.values() for each in pool.values()]
        self._mix_words_and_meaning(everyone, code)
        matching = [each for each in everyone if each.score > 0]
        support = self._support_of_sessions(matching)
        gains = {}
        for each in matching:
            each.match = self._boost(each) * (each.score + support.get((each.member, each.session), 0))
            each.score = each.match
            if fit := code.fit(each):
                gains[each] = each.score * CODE * fit
        crowding.add_to_the_best(gains)
        crowding.mark_down_machine_made(filter(self._is_machine_made, matching))
        return crowding.best_first(matching)

    def _support_of_sessions(self, matching: list[Candidate]) -> dict[tuple[Member, int | None], float]:
        """Return what the messages of each session gain from its best ones."""
        scores: dict[tuple[Member, int | None], list[float]] = {}
        for each in matching:
            if each.session is not None:
                scores.setdefault((each.member, each.session), []).append(each.score)
        support = {}
        for session, among in scores.items():
            best, *next_best = heapq.nlargest(3, among)
            support[session] = SESSION * best
            if not self._question.asks:
                support[session] += NEXT_IN_SESSION * sum(next_best)
        return support

    def _best_by_meaning(self) -> dict[Member, list[int]]:
        if self._similarity is None:
            return {member: [] for member in self._pools}
        best = _best({member: self._similarity.nearest(member, ROWS) for member in self._pools})
        if self._period:
            for member, numbers in best.items():
                numbers += self._similarity.nearest(member, FAVOURED_ROWS, self._period)
        return best

    def _mix_words_and_meaning(self, everyone: list[Candidate], code: WrittenCode) -> None:
        best_word_score = max((each.word_score for each in everyone), default=0) or 1
        best_cosine = max((each.cosine for each in everyone if each.cosine is not None), default=0)
        typical = self._similarity.typical if self._similarity else 0
        span = max(best_cosine - typical, CLOSE * (1 - typical))
        for each in everyone:
            by_words = each.word_score / best_word_score
            weight = MEANING
            if each.cosine is not None or each.is_passed_over:
                weight *= 1 - MEANING_LOST_TO_CODE * code.described
            if each.cosine is not None and span > 0:
                by_meaning = max(each.cosine - typical, 0) / span
            elif each.kind == "tool_call" or each.is_passed_over:
                by_meaning = by_words * self._coverage(each) ** 2
            else:
                # What has no vector yet goes by its words alone.
                by_meaning = by_words
            each.score = by_words + weight * (by_meaning - by_words)

    def _coverage(self, each: Candidate) -> float:
        """Return the share of the question that a message holds, which stands in for the vector that it lacks.

        Tool calls and thinking are long enough to hold some of the words by chance.
        """
        weights = self._term_scores.weights
        held = self._term_scores.of(each.member, each.n)
        return sum(weights[term] for term in held) / (sum(weights.values()) or 1)

    def _boost(self, each: Candidate) -> float:
        """Return the factor for what counts for or against a chunk apart from its words and meaning."""
        factor = 1.0
        if each.kind == "tool_call":
            factor = TOOL_CALL
        # A message that has the whole question in it must not fall behind a neighbour that only borrows its words.
        elif each.size < FULL_SIZE and each.n not in self._with_every_word[each.member]:
            factor = (each.size / FULL_SIZE) ** BREVITY
        if each.kind == "user_prompt" and self._question.is_about_asker:
            factor *= OWN_WORDS
        if self._period and each.time is not None and self._period[0] <= each.time < self._period[1]:
            factor *= PERIOD
        if each.part in self._project[each.member]:
            factor *= PROJECT
        return factor

    def _admit(self, member: Member, numbers: Iterable[int]) -> None:
        """Add chunks to the candidates, if the prefilter allows them."""
        pool, allowed = self._pools[member], self._allowed[member]
        new = [n for n in set(numbers) if n not in pool and (allowed is None or n in allowed)]
        cosines: dict[int, tuple[float, int]] = {}
        passed_over: set[int] = set()
        if self._similarity and new:
            cosines = self._similarity.cosines(member, new)
            passed_over = vector_tables.passed_over(member.db, [n for n in new if n not in cosines])
        totals = self._term_scores.totals[member]
        for each in candidates.load(member, new):
            each.word_score = totals.get(each.n, 0)
            each.cosine, each.passage = cosines.get(each.n, (None, None))
            each.is_passed_over = each.n in passed_over
            pool[each.n] = each


def _best(scores: dict[Member, dict[int, float]]) -> dict[Member, list[int]]:
    """Return each member's share of the best ROWS of all. A tie goes to the chunk that was stored last."""
    members = list(scores)
    every = []
    for at, member in enumerate(members):
        every += [(score, n, at) for n, score in scores[member].items()]
    best: dict[Member, list[int]] = {member: [] for member in members}
    for _, n, at in heapq.nlargest(ROWS, every):
        best[members[at]].append(n)
    return best
