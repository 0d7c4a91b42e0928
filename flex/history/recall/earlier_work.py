"""Finds the turn that changed what an opening prompt names: a file, or a part of the project that has a file's name.

How many sessions speak of a file says little, since all speak of the central ones. That a turn changed it is a fact.
"""

from __future__ import annotations

from itertools import pairwise

from flex.history.project import ProjectCell, Said, rows_of
from flex.history.recall.exchange import Exchange
from flex.history.recall.ranking import LOOKED_AT, Ranking
from flex.search.scorer.cues import FIT, RARE_TERM
from flex.search.scorer.named_things import File
from flex.search.scorer.scores import AMONG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.cues import Cues
    from flex.search.scorer.scores import Candidates, TermScores
    from flex.search.scorer.terms import Term

CHANGED = "names what an earlier turn changed"
FIT_OF_A_FILE = (0.25, 0.3)
"""The match that a turn needs if it changed a file that the prompt names outright: by words, and with vectors."""
GAP = 8
"""The two words of a name have at most this many characters between their roots."""
TRIED = 12

_CHANGERS = """SELECT max(n), s, name FROM (SELECT n, name FROM _edges_file
        WHERE name >= ?1 || '.' AND name < ?1 || '/' AND +operation != 'read' ORDER BY +n DESC LIMIT 400)
    CROSS JOIN _raw_messages USING (n) GROUP BY s, name"""
_SAID_IN = f"SELECT n FROM _raw_messages WHERE n {AMONG} AND +s {AMONG} AND +type IN ('user_prompt', 'assistant')"


class EarlierWork:
    """The changed files that one prompt names. It is false if there are none."""

    def __init__(self, cues: Cues, cells: list[ProjectCell], scores: dict[Candidates, TermScores]) -> None:
        self._cues = cues
        self._scores = scores
        self._terms_by_file: dict[str, int] = {}
        self._sessions: dict[ProjectCell, set[int]] = {}
        for index in sorted(cues.new):
            term = cues.terms[index]
            if isinstance(term, File) or (term.weight == 1 and not term.is_name):
                for cell in cells:
                    self._look_up(cell, index)

    def __bool__(self) -> bool:
        return bool(self._sessions)

    def best(self, ranking: Ranking) -> Exchange | None:
        """Return the message that fits best among the turns which changed these files."""
        leads = {}
        for cell, sessions in self._sessions.items():
            scores = self._scores[cell]
            best = scores.best(LOOKED_AT, {n for index in self._terms_by_file.values() for n in scores.holders[index]})
            in_sessions = rows_of(cell.db, _SAID_IN, str(list(best)), str(list(sessions)))
            leads[cell] = {n: best[n] for (n,) in in_sessions}
        read = [said for said in ranking.with_leaders(leads) if said.session in self._sessions.get(said.where, ())]
        for said in read[:TRIED]:
            if said.kind == "summary" or said.strength < FIT_OF_A_FILE[said.cosine is not None]:
                continue
            exchange = Exchange(said)
            files = [name for name, path in exchange.changed if self._is_about(said, name, path)]
            if files and not self._cues.is_about_another(exchange.asked):
                return Exchange(ranking.shown_by(said), files)
        return None

    def _look_up(self, cell: ProjectCell, index: int) -> None:
        term = self._cues.terms[index]
        is_file = isinstance(term, File)
        for stem in {term.text.rpartition(".")[0]} if is_file else {term.text.lower(), term.text.title()}:
            for n, session, name in rows_of(cell.db, _CHANGERS, stem):
                if cell.allowed[n] and (name == term.text or not is_file):
                    self._sessions.setdefault(cell, set()).add(session)
                    if is_file or name not in self._terms_by_file:
                        self._terms_by_file[name] = index

    def _is_about(self, said: Said, name: str, path: str) -> bool:
        """Return whether the message, whose turn changed this file, has more of the prompt than the file's name."""
        index = self._terms_by_file.get(name)
        if index is None:
            return False
        term = self._cues.terms[index]
        if isinstance(term, File):
            has_more = any(self._cues.terms[at].root not in term.root for at in said.held & self._cues.new)
            return has_more and term.may_be(path)
        if said.strength < FIT[RARE_TERM][said.cosine is not None]:
            return False
        # One word may be any project's. With its neighbour in the prompt it is a name, such as "ssh transport".
        neighbours = [at for at in (index - 1, index + 1) if at in said.held]
        return index in said.held and any(_stand_together(term, self._cues.terms[at], said.text) for at in neighbours)


def _stand_together(one: Term, other: Term, text: str) -> bool:
    lowered = text.lower()
    places = sorted([(place, term.root) for term in (one, other) for place in term.positions(text, lowered)])
    for (place, root), (next_place, next_root) in pairwise(places):
        between = next_place - place - len(root)
        if root != next_root and between <= GAP:
            return True
    return False
