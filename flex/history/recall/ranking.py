"""Reads and scores the messages of a project that lead by a prompt's words, its meaning or the files that it names."""

from __future__ import annotations

import apsw

from flex.history.project import ProjectCell, Said, rows_of
from flex.history.recall.exchange import ASKED_CHARACTERS
from flex.search.scorer.named_things import FILE
from flex.search.scorer.scores import AMONG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.request import Request
    from flex.search.scorer.scores import Candidates, TermScores
    from flex.search.scorer.similarity import Similarity

LOOKED_AT = 160
"""Of each cell's best chunks by words, this many are looked through for prompts, replies and summaries."""
SHORTLIST = 20
"""This many turns are read and scored for their words, and as many for their vectors."""
TASK_SHORTLIST = 8
"""Fewer will do among the holders of a rare term."""
FOLLOWED = 6
"""A prompt among this many best turns brings its final reply along."""
REPLY_SHARE = 0.9
"""The final reply gets this share of its prompt's score: it is what came of the request."""
SESSION_SHARE = 0.2
"""Each turn gains this share of its session's best score."""
PROMPT_WEIGHT = 0.8
"""An old request or summary says less than an old answer."""
SHORT_CHARACTERS = 120
"""A shorter message matches easily and says little."""
UNFINISHED_WEIGHT = 0.85
"""What an agent says along the way counts for less than its conclusion."""
REMARK_CHARACTERS = 400
"""A longer reply stands by itself, even if its turn went on."""
NEARLY_AS_GOOD = 0.9
"""A task gains little from a second turn, and gets one only if it has this share of the best one's score."""
MOST_FILES, CHANGES = 3, 4
"""Of so many files that a prompt names, the turns of so many of the latest changes are read."""

_SAID_AMONG = f"SELECT n FROM _raw_messages WHERE n {AMONG} AND +type IN ('user_prompt', 'assistant', 'summary')"
_CHANGES = "SELECT n FROM _edges_file WHERE name = ? AND +operation != 'read' ORDER BY n DESC LIMIT 200"


class Ranking:
    """A ranking reads and scores the turns that lead by words or by vectors."""

    def __init__(self, request: Request, cells: list[ProjectCell], scores: dict[Candidates, TermScores]) -> None:
        self._cells = cells
        self._term_scores = scores
        self.weights = self._term_scores[cells[0]].weights
        self._similarity = _similarity(request, cells, scores[cells[0]]) if request.use_vectors else None
        self.how = "keywords and meaning" if self._similarity else "keywords"
        self._turns: dict[tuple[ProjectCell, int], Said] = {}
        for cell in cells:
            self._read_changes(cell)

    def best_turns(self, needed: list[int]) -> list[Said]:
        """Return the turns with their scores: the best first, and of equals the newest.

        `needed` are indexes of terms. If there are any, only a message with one of them can lead by its words.
        """
        self._read_leaders(
            {cell: self._best_by_words(cell, needed) for cell in self._cells}, TASK_SHORTLIST if needed else SHORTLIST
        )
        if self._similarity:
            self._read_leaders({cell: self._similarity.nearest(cell, SHORTLIST) for cell in self._cells}, SHORTLIST)
        self._add_final_replies()
        turns = [turn for turn in self._turns.values() if turn.score > 0]
        session_best: dict[tuple[ProjectCell, int], float] = {}
        for turn in turns:
            session = turn.where, turn.session
            session_best[session] = max(turn.score, session_best.get(session, 0))
        for turn in turns:
            turn.score += SESSION_SHARE * session_best[turn.where, turn.session]
            if turn.kind != "assistant":
                turn.score *= PROMPT_WEIGHT
            elif turn.where.final_reply(turn.n):
                turn.score *= UNFINISHED_WEIGHT
            turn.score *= min(1, len(turn.text) / SHORT_CHARACTERS) ** 0.25
        return sorted(turns, key=lambda turn: (-turn.score, -(turn.time or 0), turn.id))

    def with_leaders(self, scores: dict[ProjectCell, dict[int, float]]) -> list[Said]:
        """Read the best of these messages too, and return all that are read, by how well they match."""
        self._read_leaders(scores, TASK_SHORTLIST)
        return sorted(self._turns.values(), key=lambda turn: (-turn.strength, -(turn.time or 0), turn.id))

    def measured(self, numbers: dict[ProjectCell, list[int]]) -> list[Said]:
        """Read these messages, and return those that may be told."""
        for cell in numbers:
            self._read(cell, numbers[cell])
        return [self._turns[cell, n] for cell in numbers for n in numbers[cell] if (cell, n) in self._turns]

    def shown_by(self, said: Said) -> Said:
        """Return the final reply to a prompt that is short enough to be quoted before it, or else the message."""
        if said.kind != "user_prompt" or len(said.text) > ASKED_CHARACTERS:
            return said
        return self._final_reply(said)

    def concluded(self, said: Said) -> Said:
        """Return what came of a request or of a remark along the way, or else the message."""
        if said.kind == "assistant" and len(said.text) > REMARK_CHARACTERS:
            return said
        return self._final_reply(said)

    def _final_reply(self, said: Said) -> Said:
        """Read the turn's last reply, which gains by this message's score. Return it, or else the message."""
        n = said.where.final_reply(said.n) or 0
        self._read(said.where, [n])
        reply = self._turns.get((said.where, n), said)
        reply.score = max(reply.score, REPLY_SHARE * said.score)
        return reply

    def _read_changes(self, cell: ProjectCell) -> None:
        """Read the last word of the turns that changed a named file. It is about that file, said or not."""
        scores = self._term_scores[cell]
        files = [index for index, term in enumerate(scores.terms) if term.thing == FILE]
        replies: set[int] = set()
        for index in files[:MOST_FILES]:
            changes = [n for (n,) in rows_of(cell.db, _CHANGES, scores.terms[index].text) if cell.allowed[n]]
            for n in changes[:: len(changes) // CHANGES + 1]:
                if reply := cell.final_reply(n):
                    scores.implied.setdefault(reply, set()).add(index)
                    replies.add(reply)
        self._read(cell, list(replies))

    def _best_by_words(self, cell: ProjectCell, needed: list[int]) -> dict[int, float]:
        scores = self._term_scores[cell]
        among = {n for index in needed for n in scores.holders[index]} if needed else None
        best = scores.best(LOOKED_AT, among)
        return {n: best[n] for (n,) in rows_of(cell.db, _SAID_AMONG, str(list(best)))}

    def _read_leaders(self, scores: dict[ProjectCell, dict[int, float]], count: int) -> None:
        """Read the turns that have the best of these scores over all cells."""
        entries = [(score, n, cell) for cell in scores for n, score in scores[cell].items()]
        entries.sort(key=lambda entry: entry[:2])
        leaders: dict[ProjectCell, list[int]] = {}
        for _, n, cell in entries[-count:]:
            leaders.setdefault(cell, []).append(n)
        for cell, numbers in leaders.items():
            self._read(cell, numbers)

    def _read(self, cell: ProjectCell, numbers: list[int]) -> None:
        unread = sorted({n for n in numbers if (cell, n) not in self._turns})
        try:
            turns = cell.read(unread)
            for turn in turns:
                self._term_scores[cell].measure(turn)
            if self._similarity:
                self._similarity.measure(cell, turns)
        except (apsw.Error, UnicodeError):
            # Damage costs only this cell's turns.
            return
        for turn in turns:
            turn.score = turn.strength
            self._turns[cell, turn.n] = turn

    def _add_final_replies(self) -> None:
        for turn in sorted(self._turns.values(), key=lambda turn: -turn.score)[:FOLLOWED]:
            if turn.kind == "user_prompt":
                self._final_reply(turn)


def _similarity(request: Request, cells: list[ProjectCell], scores: TermScores) -> Similarity | None:
    from flex.cell.vector_tables import has_vectors

    try:
        if not any(has_vectors(cell.db) for cell in cells):
            return None
        from flex.search.scorer.similarity import Similarity

        stress = {term.text: weight for term, weight in zip(scores.terms, scores.weights, strict=True)}
        return Similarity.if_available(request.home, cells, request.query.text, stress)
    except apsw.Error:
        return None
