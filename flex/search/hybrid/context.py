"""Lends a message the question's words that only its surroundings have: an answer seldom repeats its question."""

from __future__ import annotations

from flex.search.hybrid import candidates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from flex.query.member import Member
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.words import Words

# What a word counts for, against 1 in the message itself, if it is in:
TURN_BEFORE = 0.6
TURN_NEARBY = 0.3
"""The turn after, or the second one before."""
OPENING_PROMPT = 0.6
"""The prompt that this reply finally answers, however much work lies between."""
FILE_CHANGE = 0.6
"""The path of a file that was changed right before or after."""


class Context:
    """The surroundings of one member's best candidates. `admit` adds chunks to `pool`, if they are eligible."""

    def __init__(
        self, member: Member, pool: dict[int, Candidate], admit: Callable[[Iterable[int]], None], words: Words
    ) -> None:
        self._member = member
        self._pool = pool
        self._admit = admit
        self._words = words
        self._lent: dict[int, dict[int, float]] = {}

    def of_turns(self, seeds: set[int]) -> None:
        links: dict[int, tuple[int | None, int | None]] = {}
        numbers = seeds
        for _ in range(2):
            found = candidates.neighbours(self._member, (n for n in numbers if n in self._pool and n not in links))
            links |= {n: (before, after) for n, before, after in found}
            numbers = {other for link in found for other in link[1:] if other is not None}
            self._admit(numbers)
        for n, (before, after) in links.items():
            following = self._pool.get(after or 0)
            self._pool[n].concludes |= following is None or following.kind != "assistant"
            self._lend(n, before, TURN_BEFORE)
            self._lend(n, after, TURN_NEARBY)
            self._lend(n, links.get(before or 0, (None,))[0], TURN_NEARBY)

    def of_prompts(self, prompts: set[int]) -> None:
        turns = candidates.conclusions(self._member, prompts)
        self._admit(reply for _, reply in turns)
        for prompt, reply in turns:
            if reply in self._pool:
                self._pool[reply].concludes = True
                self._lend(reply, prompt, OPENING_PROMPT)

    def of_files(self, files: dict[int, str]) -> None:
        for term in files.keys() & self._words.worth.keys():
            links = candidates.neighbours(self._member, candidates.file_changes(self._member, files[term]))
            around = {other for link in links for other in link[1:] if other is not None}
            self._admit(around)
            for n in around:
                self._offer(n, {term: self._words.worth[term]}, FILE_CHANGE)

    def settle(self) -> None:
        """Each word counts once, where it counts most."""
        for n, lent in self._lent.items():
            if n in self._pool and self._pool[n].kind != "tool_call":
                own = self._words.of(self._member, n)
                self._pool[n].words += sum(max(0, score - own.get(term, 0)) for term, score in lent.items())

    def _lend(self, n: int, lender: int | None, share: float) -> None:
        if lender is not None:
            self._offer(n, self._words.of(self._member, lender), share)

    def _offer(self, n: int, terms: dict[int, float], share: float) -> None:
        lent = self._lent.setdefault(n, {})
        for term, score in terms.items():
            lent[term] = max(lent.get(term, 0), share * score)
