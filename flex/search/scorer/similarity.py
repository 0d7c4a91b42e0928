"""Scores chunks against a query by their vectors. It loads the model, so a hook's own process never imports it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.cell import HISTORY
from flex.search.scorer.scores import AMONG, Candidates, Match
from flex.vectors import encoder, scan
from flex.vectors.matrix import Matrix, open_matrix
from flex.vectors.model_files import locate
from flex.vectors.models import ModelError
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


class Similarity:
    """How close the candidates are to one text. Cosines are scaled so that unrelated texts have 0."""

    def __init__(
        self, home: Home, cells: Sequence[Candidates], text: str, stress: dict[str, float] | None = None
    ) -> None:
        """`stress` gives the words that the text's vector leans towards, each with its weight."""
        self._matrices: dict[Candidates, Matrix] = {}
        spaces = {candidates: space for candidates in cells if (space := read_space(candidates.db))}
        if not spaces:
            return
        # Cosines of two models do not compare, so a cell of another model than the largest's goes by its words.
        chosen = spaces[max(spaces, key=lambda candidates: candidates.count)]
        model = model_for(home, chosen)
        locate(home, model)
        if len(text) > PROMPT_CHARACTERS:
            text = f"{text[: PROMPT_CHARACTERS * 2 // 3]}\n{text[-PROMPT_CHARACTERS // 3 :]}"
        loaded = encoder.load(home, model)
        self._formula = scan.Formula(loaded.stressed_query(text, stress or {}, STRESS))
        self._floor = unrelated_cosine(loaded)
        for candidates, space in spaces.items():
            if space.identity == chosen.identity:
                self._matrices[candidates] = open_matrix(home, candidates.cell, candidates.db, space)

    @classmethod
    def if_available(
        cls, home: Home, cells: Sequence[Candidates], text: str, stress: dict[str, float] | None = None
    ) -> Similarity | None:
        """Return None where the model is not on this machine, or cannot be used."""
        try:
            return cls(home, cells, text, stress)
        except ModelError:
            return None

    def nearest(self, candidates: Candidates, count: int) -> dict[int, float]:
        """Return the closest of one cell's candidates, each with its unscaled cosine."""
        matrix = self._matrices.get(candidates)
        if matrix is None:
            return {}
        rows = matrix.rows_of(np.flatnonzero(np.frombuffer(candidates.allowed, bool)))
        if not len(rows):
            return {}
        best, cosines = scan.best_chunks(matrix, self._formula, rows, count)
        return dict(zip(matrix.chunk[best].tolist(), cosines.tolist(), strict=True))

    def unscaled(self, cosine: float) -> float:
        """Return a match's cosine as the model gave it."""
        return self._floor + cosine * (1 - self._floor)

    def measure(self, candidates: Candidates, matches: Sequence[Match]) -> None:
        """Set the passages and the cosine of each match that has vectors."""
        matrix = self._matrices.get(candidates)
        if matrix is None:
            return
        by_number = {match.n: match for match in matches}
        rows = matrix.rows_of(np.array(list(by_number), np.int64))
        scaled = (scan.exact_scores(matrix, self._formula, rows) - self._floor) / (1 - self._floor)
        cosines = dict(zip(matrix.passage[rows].tolist(), scaled.tolist(), strict=True))
        spans = f"SELECT n, p, start, stop FROM _enrich_passages WHERE n {AMONG}"
        for n, passage, start, stop in candidates.db.execute(spans, (str(list(by_number)),)):
            if passage in cosines:
                by_number[n].passages.append((start, stop, cosines[passage]))
        for match in matches:
            match.cosine = max((cosine for _, _, cosine in match.passages), default=None)


@functools.lru_cache(maxsize=2)
def unrelated_cosine(loaded: encoder.Encoder) -> float:
    """Return the cosine of texts that have nothing in common. Measured from there, one threshold suits every model."""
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
