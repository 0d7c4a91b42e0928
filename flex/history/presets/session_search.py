"""Finds sessions by a few words, while they are being typed. It needs no model, so each key gets its answer at once."""

from __future__ import annotations

from flex.search.keyword.snippet import Snippets
from flex.search.keyword.terms import Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.history.presets.sessions import Listed
    from flex.query.member import Member

MOST_WORDS = 12
SHORTEST_PREFIX = 3
"""Fewer letters begin a word in every message."""
SHORTEST_STEM = 4
LONGEST_ENDING = 5

_SAID = """FROM chunks_fts CROSS JOIN _raw_messages m ON m.n = chunks_fts.rowid
    WHERE chunks_fts MATCH ? AND +m.type IN ('user_prompt', 'agent_prompt', 'assistant')"""
_SAYINGS = f"SELECT s, group_concat(n) {_SAID} GROUP BY s"


class SessionSearch:
    """Each word must be in a session's heading, which is its title, project and host, or begin a word said in it."""

    def __init__(self, query: str) -> None:
        self._words = list(dict.fromkeys(query.lower().split()))[:MOST_WORDS]
        self._terms: list[Term] = []
        self._sayings: dict[Listed, list[set[int]]] = {}
        """For each word that a session's heading lacks, the messages that have it."""

    def best_first(self, sessions: list[Listed]) -> list[Listed]:
        """Return those that fit: first by their heading alone, then by how many messages have all the other words."""
        members = {session.member for session in sessions}
        self._sayings = {session: [] for session in sessions}
        for word in self._words:
            said = self._said(word, members)
            for session in list(self._sayings):
                if _is_in_heading(word, session):
                    continue
                if numbers := said.get((session.member, session.s)):
                    self._sayings[session].append(set(map(int, numbers.split(","))))
                else:
                    del self._sayings[session]
        return sorted(self._sayings, key=self._rank)

    def match_in(self, session: Listed) -> dict[str, Any]:
        """Return the first message with most of the words, unless the session's heading has them all."""
        sayings = self._sayings[session]
        if not sayings:
            return {"match": None, "match_id": None}
        rarest = min(sayings, key=len)
        n = max(sorted(rarest), key=lambda n: sum(n in messages for messages in sayings))
        return {"match": Snippets(self._terms).of_chunk(session.member, n), "match_id": session.member.id_of(n)}

    def _rank(self, session: Listed) -> tuple[int, int, int]:
        sayings = self._sayings[session]
        if not sayings:
            return 0, 0, 0
        return len(sayings), -len(set.intersection(*sayings)), -min(map(len, sayings))

    def _said(self, word: str, members: set[Member]) -> dict[tuple[Member, int], str]:
        """Return, for each session in which the word was said, the numbers of those messages."""
        for term in _readings(word):
            said = {
                (member, s): numbers
                for member in members
                for s, numbers in member.db.execute(_SAYINGS, (term.expression,))
            }
            if said:
                self._terms.append(term)
                return said
        return {}


def _readings(word: str) -> list[Term]:
    """Return the word as typed, and then its stems. The index has `migrat`, which `migrati` does not begin."""
    typed = Term(word, prefix=len(word) >= SHORTEST_PREFIX)
    if not typed.searchable:
        return []
    lengths = range(len(word) - 1, max(SHORTEST_STEM, len(word) - LONGEST_ENDING) - 1, -1)
    return [typed, *(Term(word[:length]) for length in lengths if word.isalpha())]


def _is_in_heading(word: str, session: Listed) -> bool:
    heading = f"{session.title or ''} {session.project or ''} {session.host}"
    return word in heading.lower() or session.session_id.lower().startswith(word)
