"""History as a source of recall: the few earlier turns of a project that clearly bear on a prompt."""

from __future__ import annotations

import apsw

from flex.history.project import Project, ProjectCell, rows_of
from flex.search.scorer.excerpt import excerpt
from flex.search.scorer.request import Recalled
from flex.search.scorer.scores import AMONG, READ_CHARACTERS, Match, is_relevant, score_terms
from flex.search.scorer.terms import NO_SUBJECT
from flex.text import fence
from flex.text.fence import Item, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.request import Request
    from flex.search.scorer.similarity import Similarity

LOOKED_AT = 160
"""Of each cell's best chunks by words, this many are looked through for prompts, replies and summaries."""
SHORTLIST = 20
"""This many turns are read and scored for their words, and as many for their vectors."""
FOLLOWED = 6
"""A prompt among this many best turns brings its final reply along."""
REPLY_SHARE = 0.9
"""The final reply gets this share of its prompt's score: it is what came of the request."""
SESSION_SHARE = 0.2
"""Each turn gains this share of its session's best score."""
PROMPT_WEIGHT = 0.8
"""An old request says less than an old answer."""
SHORT_CHARACTERS = 120
"""A shorter message matches easily and says little."""
NEAR_BEST = 0.5
ITEM_CHARACTERS = 450

_SAID = "('user_prompt', 'assistant', 'summary')"
_SAID_AMONG = f"SELECT n FROM _raw_messages WHERE n {AMONG} AND +type IN {_SAID}"
_TURNS = f"""SELECT m.s, m.n, c.id, m.type, m.timestamp, substr(c.content, 1, {READ_CHARACTERS}),
        CASE m.type WHEN 'assistant' THEN (SELECT o.n FROM _raw_messages o WHERE o.s = m.s AND o.position < m.position
            AND +o.type = 'user_prompt' ORDER BY o.position DESC LIMIT 1) END
    FROM _raw_messages m CROSS JOIN _raw_chunks c USING (n) WHERE m.n {AMONG} AND +m.type IN {_SAID}"""


class Turn(Match):
    """A prompt, a reply or a summary."""

    where: ProjectCell
    session: int
    score: float


def recall(request: Request, room: int, given: set[str]) -> Recalled:
    """Return excerpts that fill at most `room` characters, leaving out the texts whose keys are `given`."""
    query = request.query
    if not query.has_subject:
        return Recalled([], NO_SUBJECT)
    with Project(request.settings, request.project_folder, request.session, request.history_cells) as project:
        cells = _cells_with_candidates(project, request.compacted_at)
        if not cells:
            return Recalled([], "this project has no earlier turns")
        ranking = _Ranking(request, cells)
        ranked = ranking.best_turns()
    # The same words, asked before, tell the agent nothing; their answer may.
    asked = key_of(query.text)
    ranked = [turn for turn in ranked if turn.kind != "user_prompt" or key_of(turn.text) != asked]
    if not ranked:
        return Recalled([], "no earlier turn has its words")
    passes, why = is_relevant(query, ranked, sum([cell.count for cell in cells]))
    if not passes:
        return Recalled([], why)
    fitting = _distinct_near_best(ranked, given)
    if request.whole:
        room = max(request.characters, len(fitting) * ITEM_CHARACTERS)
    chosen = fitting[: max(1, round(room / ITEM_CHARACTERS))]
    return Recalled(_items(chosen, ranking.weights, room), why, len(fitting) - len(chosen))


class _Ranking:
    """A ranking reads and scores the turns that lead by words or by vectors."""

    def __init__(self, request: Request, cells: list[ProjectCell]) -> None:
        self._cells = cells
        self._term_scores = score_terms(request.query.terms, list(cells))
        self.weights = self._term_scores[cells[0]].weights
        self._similarity = _similarity(request, cells, self.weights) if request.use_vectors else None
        self._turns: dict[tuple[ProjectCell, int], Turn] = {}

    def best_turns(self) -> list[Turn]:
        """Return the turns with their scores: the best first, and of equals the newest."""
        self._read_leaders({cell: self._best_by_words(cell) for cell in self._cells})
        if self._similarity:
            self._read_leaders({cell: self._similarity.nearest(cell, SHORTLIST) for cell in self._cells})
        self._add_final_replies()
        turns = [turn for turn in self._turns.values() if turn.score > 0]
        session_best: dict[tuple[ProjectCell, int], float] = {}
        for turn in turns:
            session = turn.where, turn.session
            session_best[session] = max(turn.score, session_best.get(session, 0))
        for turn in turns:
            turn.score += SESSION_SHARE * session_best[turn.where, turn.session]
            if turn.kind == "user_prompt":
                turn.score *= PROMPT_WEIGHT
            turn.score *= min(1, len(turn.text) / SHORT_CHARACTERS) ** 0.25
        return sorted(turns, key=lambda turn: (-turn.score, -(turn.time or 0), turn.id))

    def _best_by_words(self, cell: ProjectCell) -> dict[int, float]:
        best = self._term_scores[cell].best(LOOKED_AT)
        return {n: best[n] for (n,) in rows_of(cell.db, _SAID_AMONG, str(list(best)))}

    def _read_leaders(self, scores: dict[ProjectCell, dict[int, float]]) -> None:
        """Read the turns that have the best of these scores over all cells."""
        entries = [(score, n, cell) for cell in scores for n, score in scores[cell].items()]
        entries.sort(key=lambda entry: entry[:2])
        leaders: dict[ProjectCell, list[int]] = {}
        for _, n, cell in entries[-SHORTLIST:]:
            leaders.setdefault(cell, []).append(n)
        for cell, numbers in leaders.items():
            self._read(cell, numbers)

    def _read(self, cell: ProjectCell, numbers: list[int]) -> None:
        unread = sorted({n for n in numbers if (cell, n) not in self._turns})
        turns = []
        try:
            for session, *fields in cell.db.execute(_TURNS, (str(unread),)):
                turn = Turn(*fields)
                turn.where, turn.session = cell, session
                self._term_scores[cell].measure(turn)
                turns.append(turn)
            if self._similarity:
                self._similarity.measure(cell, turns)
        except (apsw.Error, UnicodeError):
            # Damage costs only this cell's turns.
            return
        for turn in turns:
            if cell.is_unseen(turn.session, turn.n, turn.kind):
                turn.score = turn.strength
                self._turns[cell, turn.n] = turn

    def _add_final_replies(self) -> None:
        for turn in sorted(self._turns.values(), key=lambda turn: -turn.score)[:FOLLOWED]:
            if turn.kind != "user_prompt":
                continue
            n = turn.where.final_reply(turn.n)
            if n is None:
                continue
            self._read(turn.where, [n])
            if reply := self._turns.get((turn.where, n)):
                reply.score = max(reply.score, REPLY_SHARE * turn.score)


def _cells_with_candidates(project: Project, compacted_at: dict[str, int]) -> list[ProjectCell]:
    cells = []
    for cell in project.cells:
        try:
            cell.allow_unseen(compacted_at.get(cell.cell.uuid, 0))
        except apsw.Error:
            continue
        if 1 in cell.allowed:
            cells.append(cell)
    return cells


def _similarity(request: Request, cells: list[ProjectCell], weights: list[float]) -> Similarity | None:
    from flex.cell.vector_tables import has_vectors

    try:
        if not any(has_vectors(cell.db) for cell in cells):
            return None
        from flex.search.scorer.similarity import Similarity

        stress = {term.text: weight for term, weight in zip(request.query.terms, weights, strict=True)}
        return Similarity.if_available(request.home, cells, request.query.text, stress)
    except apsw.Error:
        return None


def _distinct_near_best(ranked: list[Turn], given: set[str]) -> list[Turn]:
    by_key: dict[str, Turn] = {}
    for turn in ranked:
        if turn.score >= NEAR_BEST * ranked[0].score:
            by_key.setdefault(key_of(turn.text), turn)
    return [turn for key, turn in by_key.items() if key not in given]


def _items(turns: list[Turn], weights: list[float], room: int) -> list[Item]:
    """Return an excerpt of each turn. They share the room by the squares of their scores."""
    items = {}
    # The shortest go first, so that what they leave over goes to the longer ones.
    waiting = sorted(turns, key=lambda turn: len(turn.text))
    for at, turn in enumerate(waiting):
        why = f"words {turn.cover:.2f}"
        if turn.cosine is not None:
            why += f", meaning {turn.cosine:.2f}"
        item = Item(turn.id, turn.where.cell.module, turn.kind, turn.time, "", why, key_of(turn.text))
        weight_left = sum([other.score**2 for other in waiting[at:]])
        share = room * turn.score**2 / weight_left
        item.text = excerpt(turn, weights, max(80, int(share) - fence.length(item)))
        room -= fence.length(item)
        items[turn] = item
    return [items[turn] for turn in turns]
