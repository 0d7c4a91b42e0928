"""How close turns are to a prompt by their vectors. Never imported in a hook's own process: it loads the model."""

from __future__ import annotations

import functools
from contextlib import closing, suppress

import numpy as np

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.cell import HISTORY
from flex.search.scorer.project import AMONG, Part
from flex.search.scorer.turns import Turn
from flex.vectors import encoder, scan
from flex.vectors.matrix import Matrix, open_matrix
from flex.vectors.model_files import locate
from flex.vectors.space import model_for, read_space

STRESS = 0.5
"""How far the prompt's vector leans towards the words that are rare in this project."""
PROMPT_CHARACTERS = 600
UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Knead the dough until it is smooth.",
    "Her violin needs a new bridge.",
    "Why do cats sleep so much?",
    "The committee postponed its budget vote.",
    "A glacier carved this valley.",
)


class Meaning:
    def __init__(self, home: Home, marks: dict[Part, bytearray], text: str, stress: dict[str, float]) -> None:
        spaces = {part: space for part in marks if (space := read_space(part.db))}
        self._matrices: dict[Part, Matrix] = {}
        self._marks = marks
        if not spaces:
            return
        # Cosines of two models do not compare, so a cell of another model goes by its words.
        chosen = spaces[max(spaces, key=lambda part: marks[part].count(1))]
        model = model_for(home, chosen)
        locate(home, model)
        if len(text) > PROMPT_CHARACTERS:
            text = f"{text[: PROMPT_CHARACTERS * 2 // 3]}\n{text[-PROMPT_CHARACTERS // 3 :]}"
        loaded = encoder.load(home, model)
        self._formula = scan.Formula(loaded.stressed_query(text, stress, STRESS))
        self._floor = unrelated_cosine(loaded)
        for part, space in spaces.items():
            if space.identity == chosen.identity:
                self._matrices[part] = open_matrix(home, part.cell, part.db, space)

    def nearest(self, count: int) -> dict[Part, list[int]]:
        ranked = []
        for part, matrix in self._matrices.items():
            rows = matrix.rows_of(np.flatnonzero(np.frombuffer(self._marks[part], bool)))
            if len(rows):
                best, cosines = scan.best_chunks(matrix, self._formula, rows, count)
                ranked += [(c, n, part) for c, n in zip(cosines.tolist(), matrix.chunk[best].tolist(), strict=True)]
        nearest: dict[Part, list[int]] = {}
        for _, n, part in sorted(ranked, key=lambda each: each[:2])[-count:]:
            nearest.setdefault(part, []).append(n)
        return nearest

    def plain(self, cosine: float) -> float:
        """A turn's cosine as the model gave it."""
        return self._floor + cosine * (1 - self._floor)

    def measure(self, part: Part, turns: list[Turn]) -> None:
        """Give each turn that has vectors its passages and its cosine."""
        if (matrix := self._matrices.get(part)) is None:
            return
        numbers = [turn.n for turn in turns]
        rows = matrix.rows_of(np.array(numbers, np.int64))
        scores = (scan.exact_scores(matrix, self._formula, rows) - self._floor) / (1 - self._floor)
        cosines = dict(zip(matrix.passage[rows].tolist(), scores.tolist(), strict=True))
        passages: dict[int, list[tuple[int, int, float]]] = {}
        spans = f"SELECT n, p, start, stop FROM _enrich_passages WHERE n {AMONG}"
        for n, p, start, stop in part.db.execute(spans, (str(numbers),)):
            if p in cosines:
                passages.setdefault(n, []).append((start, stop, cosines[p]))
        for turn in turns:
            turn.passages = passages.get(turn.n, ())
            turn.cosine = max((cosine for _, _, cosine in turn.passages), default=None)


@functools.lru_cache(maxsize=2)
def unrelated_cosine(loaded: encoder.Encoder) -> float:
    """The cosine of texts that have nothing in common. Measured from there, one bar does for every model."""
    queries = np.array([loaded.query(text) for text in UNRELATED])
    cosines = queries @ np.array([loaded.query(text, as_document=True) for text in UNRELATED]).T
    return min(0.95, float(cosines[~np.eye(len(UNRELATED), dtype=bool)].mean()))


def warm_up(home: Home) -> None:
    """Load the model and map the matrices, as far as there are any."""
    for cell in registry.select_cells(home, HISTORY):
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db, db:
            if space := read_space(db):
                model = model_for(home, space)
                locate(home, model)
                unrelated_cosine(encoder.load(home, model))
                open_matrix(home, cell, db, space).rows_of(np.array([], np.int64))
