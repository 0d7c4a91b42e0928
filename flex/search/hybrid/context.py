"""Lends a message the question's words that only its surroundings have: an answer seldom repeats its question."""

from __future__ import annotations

from flex.search.hybrid import candidates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from flex.query.member import Member
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.term_scores import TermScores

# What a word counts for, against 1 in the message itself, if it is in:
TURN_BEFORE = 0.6
TURN_NEARBY = 0.3
"""The turn after, or the second one before."""
OPENING_PROMPT = 0.6
"""The prompt that this reply finally answers, however much work lies between."""


class Context:
    """The surroundings of one member's best candidates. `admit` adds chunks to `pool`, if they are eligible."""

    def __init__(
        self,
        member: Member,
        pool: dict[int, Candidate],
        admit: Callable[[Iterable[int]], None],
        term_scores: TermScores,
    ) -> None:
        self._member = member
        self._pool = pool
        self._admit = admit
        self._term_scores = term_scores
        self._lent: dict[int, dict[int, float]] = {}

    def lend_between_turns(self, seeds: set[int]) -> None:
        """Let the seeds, and the messages next to them, borrow from their neighbours."""
        links: dict[int, tuple[int | None, int | None]] = {}
        numbers = seeds
        for _ in range(2):
            unlinked = [n for n in numbers if n in self._pool and n not in links]
            numbers = set()
            for n, before, after in candidates.neighbours(self._member, unlinked):
                links[n] = (before, after)
                numbers.update(other for other in (before, after) if other is not None)
            self._admit(numbers)
        for n, (before, after) in links.items():
            self._lend(n, before, TURN_BEFORE)
            self._lend(n, after, TURN_NEARBY)
            if before is not None and before in links:
                second_before = links[before][0]
                self._lend(n, second_before, TURN_NEARBY)

    def lend_to_final_replies(self, prompts: set[int]) -> None:
        turns = candidates.final_replies(self._member, prompts)
        self._admit(reply for _, reply in turns)
        for prompt, reply in turns:
            if reply in self._pool:
                self._lend(reply, prompt, OPENING_PROMPT)

    def apply(self) -> None:
        """Add what was lent to the candidates' scores. Each word counts once, where it counts most."""
        for n, lent in self._lent.items():
            if n in self._pool and self._pool[n].kind != "tool_call":
                own = self._term_scores.of(self._member, n)
                gains = [max(0, score - own.get(term, 0)) for term, score in lent.items()]
                self._pool[n].word_score += sum(gains)

    def _lend(self, n: int, lender: int | None, share: float) -> None:
        if lender is None:
            return
        lent = self._lent.setdefault(n, {})
        for term, score in self._term_scores.of(self._member, lender).items():
            lent[term] = max(lent.get(term, 0), share * score)
