"""Decides whether a prompt gives a reason to recall a match. Likeness alone is none: most tasks resemble an old one.

The prompt must look back, ask something, or name a thing that few sessions know, and its own conversation must not
have covered that already. Only then does it matter how well the match fits.
"""

from __future__ import annotations

import math

import apsw

from flex.search.scorer.named_things import ERROR, PULL_REQUEST, terms_with_things
from flex.search.scorer.terms import LONG_CHARACTERS, intent_of, numbers_named
from flex.text.words import split_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.scores import Candidates, Match, TermScores
    from flex.search.scorer.terms import QueryTerms

LOOKS_BACK, ASKS, RARE_TERM = "looks back", "asks something new", "a rare term"
KEYS = (ERROR, PULL_REQUEST)
"""These name one event, where a file or a symbol has had many."""
COVERED = "this conversation has covered its subject"
NO_CUE = "no cue: it neither asks nor looks back, and names nothing rare that has a past"

# How well a match must fit, by words alone and with vectors. The surer the cue, the less is asked.
FIT = {LOOKS_BACK: (0.18, 0.2), ASKS: (0.35, 0.28), RARE_TERM: (0.6, 0.45)}
FIT_OF_A_THING = (0.35, 0.33)
LONE_WORD = 0.75
"""One shared word is often a coincidence, so it counts this much unless a vector bears it out."""
ORDINARY_SIZE = 1000
TENFOLD = 0.05
"""Among more chunks something matches by chance, so ten times as many ask for this much more."""
UNDER_WAY = 0.2
"""In a conversation that is under way most prompts mean that conversation, so this much more is asked.
Half of it is enough for the surest cues."""
OFF_SUBJECT = 0.15
"""This much more is asked of an answer that has only a question's common words."""
THING_COVER = 0.3
"""A match with less of the prompt's words only mentions the thing in passing."""
SAME_REQUEST, OPENING_WORDS = 0.75, 12
"""An earlier request that has this share of a prompt's words, or opens with so many of them, is the same again."""
NEW_SHARE = 0.6
"""A question is new to a conversation that has not yet used this share of its specific words."""
RARE_SESSIONS, THING_SESSIONS = 6, 12
"""A word, or a thing, that more sessions speak of is the project's everyday talk."""
TELLING_LINE, PASTED_SHARE = 40, 0.25
SAMPLED = 48
"""This many of a term's holders tell over how many sessions it is spread."""


class Verdict:
    def __init__(self, cue: str, fit: float, needed: float) -> None:
        self.cue = cue
        self.fit = fit
        self.needed = needed

    @property
    def passes(self) -> bool:
        return self.fit >= self.needed

    @property
    def reason(self) -> str:
        """For the log, so it quotes nothing."""
        cue = self.cue if self.cue in (LOOKS_BACK, ASKS) else f"names {self.cue} with a past"
        if self.passes:
            return f"{cue}; the best match has {self.fit:.2f}"
        return f"{cue}, but the best match has {self.fit:.2f} and needs {self.needed:.2f}"


class Cues:
    """The reasons that one prompt gives, at its place in its conversation."""

    def __init__(
        self, query: QueryTerms, conversation: str = "", branch: str = "", *, is_explicit: bool = False
    ) -> None:
        """`conversation` is what the asking session can still see. An explicit request is a question in any form."""
        self.query = query
        self.terms = terms_with_things(query)
        self.branch = branch
        """The one that the session is on, if that is known."""
        self.is_under_way = bool(conversation)
        self.is_pasted = len(query.text) > LONG_CHARACTERS or "\n" in query.text
        self._conversation = conversation
        lowered = conversation.lower()
        specific = [index for index, term in enumerate(self.terms) if term.is_specific]
        self.new = set(specific)
        """The indexes of the specific terms that the conversation has not used."""
        if not query.names_another_time:
            self.new -= {i for i in specific if next(self.terms[i].positions(conversation, lowered), None) is not None}
        self.asking = ""
        """`LOOKS_BACK`, `ASKS` or nothing."""
        if len(self.new) >= NEW_SHARE * len(specific):
            # Any long text has some word that looks back.
            if query.intent == "look back" and len(query.text) <= LONG_CHARACTERS:
                self.asking = LOOKS_BACK
            elif query.intent != "request" or is_explicit:
                self.asking = ASKS
        self._scores: dict[Candidates, TermScores] = {}
        self._size = 1
        self._is_rare: dict[int, bool] = {}

    def look_in(self, scores: dict[Candidates, TermScores]) -> None:
        """Take the history that says which terms are rare."""
        self._scores, self._is_rare = scores, {}
        self._size = max(1, sum([candidates.count for candidates in scores]))

    def rare_terms(self) -> list[int]:
        """Return the indexes of the new terms that have a past, but only in a few sessions."""
        return [index for index in sorted(self.new) if self._rare(index)]

    def is_about_another(self, asked: str) -> bool:
        """Return whether the prompt names a pull request or issue, and this earlier request only others."""
        theirs = numbers_named(asked[:600].lower()) if self.query.numbers else set()
        return bool(theirs) and theirs.isdisjoint(self.query.numbers)

    def repeats(self, asked: str) -> bool:
        """Return whether the prompt sets the same task as this earlier request."""
        # To act on what an earlier question found out is a new task.
        if self.asking or intent_of(asked) != "request":
            return False
        lowered = asked.lower()
        if split_words(lowered[:200])[:OPENING_WORDS] == split_words(self.query.text[:200].lower())[:OPENING_WORDS]:
            return True
        shared = [term for term in self.terms if next(term.positions(asked, lowered), None) is not None]
        return len(shared) >= SAME_REQUEST * len(self.terms)

    def has_seen(self, match: Match) -> bool:
        """Return whether the user has pasted this text, as happens to another agent's review."""
        lines = [line.strip() for line in match.text.splitlines() if len(line.strip()) >= TELLING_LINE]
        seen = [line for line in lines if line in self.query.text or line in self._conversation]
        return len(seen) > max(1, PASTED_SHARE * len(lines))

    def judge(self, match: Match) -> Verdict | None:
        """Return the cue that asks the least of this match, or None if the prompt gives none for it."""
        cues = [cue for cue in (self._asking_for(match), self._thing_in(match)) if cue]
        # A compaction's summary touches on everything, and says of nothing what came of it.
        if not cues or (match.kind == "summary" and not self.asking):
            return None
        fit = match.strength
        if match.cosine is None and match.specific_terms < 2:
            fit *= LONE_WORD * match.specific_terms
        needed, cue = min([(self._needed_for(cue, match), cue) for cue in cues])
        return Verdict(cue, fit, needed)

    def _needed_for(self, cue: str, match: Match) -> float:
        needed = FIT.get(cue, FIT_OF_A_THING)[match.cosine is not None]
        if cue == ASKS and not self._shares_its_subject(match):
            needed += OFF_SUBJECT
        needed += TENFOLD * max(0, math.log10(self._size / ORDINARY_SIZE))
        if self.is_under_way and not self.query.names_another_time:
            needed += UNDER_WAY / 2 if cue in (LOOKS_BACK, *KEYS) else UNDER_WAY
        return needed

    def _shares_its_subject(self, match: Match) -> bool:
        """Return whether the match has a thing that the prompt names or, if it names none, one of its rare words."""
        things = {index for index in self.new if self.terms[index].thing}
        if things:
            return match.cover >= THING_COVER and not things.isdisjoint(match.held)
        return any(self._rare(index) for index in sorted(self.new & match.held))

    def _asking_for(self, match: Match) -> str:
        # Short prompts all resemble each other, and so do a conversation and its forerunners.
        needed = int(self.query.is_terse) + int(self.is_under_way and not self.query.names_another_time)
        return self.asking if len(self.new & match.held) >= needed else ""

    def _thing_in(self, match: Match) -> str:
        rare = [self.terms[index] for index in sorted(self.new & match.held) if self._rare(index)]
        things = [term.thing for term in rare if term.thing]
        key = next((thing for thing in things if thing in KEYS), "")
        is_long = len(self.query.text) > LONG_CHARACTERS
        # What is pasted is full of names that nobody spoke of: flags, paths and addresses.
        if (self.is_pasted and self.is_under_way) or (is_long and match.kind == "user_prompt"):
            return key
        if match.cover < THING_COVER and len(things) < 2:
            return ""
        if things:
            return key or things[0]
        needed = 2 if self.is_under_way and self.query.intent == "request" else 1
        return RARE_TERM if len(rare) >= needed and match.specific_terms > 1 else ""

    def _rare(self, index: int) -> bool:
        if index not in self._is_rare:
            sessions = 0
            for candidates, scores in self._scores.items():
                holders = sorted(scores.holders[index])
                try:
                    sessions += candidates.count_sessions(holders[:: len(holders) // SAMPLED + 1]) if holders else 0
                except apsw.Error:
                    # Damage costs only this cell's say.
                    continue
            self._is_rare[index] = 0 < sessions <= (THING_SESSIONS if self.terms[index].thing else RARE_SESSIONS)
        return self._is_rare[index]


def reason_for_silence(verdicts: list[Verdict]) -> str:
    if not verdicts:
        return NO_CUE
    return max(verdicts, key=lambda verdict: verdict.fit - verdict.needed).reason
