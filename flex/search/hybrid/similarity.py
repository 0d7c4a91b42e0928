"""How close chunks are to a question by their vectors. The only part of search() that needs numpy."""

from __future__ import annotations

import numpy as np

from flex.search.vec_ops.index import open_indexes
from flex.vectors import scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.search.hybrid.dates import Period
    from flex.vectors.matrix import Floats, Indexes
    from flex.vectors.space import Space

WHOLE_WEIGHT = 0.5
"""A long message counts by its best passage and, this much, by all of them: many passages are many chances at luck."""
SAMPLED_ROWS = 512


class Similarity:
    def __init__(
        self, scope: Scope, spaces: dict[Member, Space], eligible: list[list[int] | None], query: Floats
    ) -> None:
        self._indexes = {index.member: index for index in open_indexes(scope, spaces, eligible)}
        self._formula = scan.Formula(query)
        # All that the caller may read, whatever the prefilter: hidden sessions must move no score.
        readable = open_indexes(scope, spaces, scope.eligible(None))
        step = max(1, sum(map(len, readable)) // SAMPLED_ROWS)
        sampled = []
        for index in readable:
            rows = np.arange(0, len(index), step) if index.rows is None else index.rows[::step]
            sampled.append(scan.exact_scores(index.matrix, self._formula, rows))
        sample = np.concatenate(sampled)
        # The few passages of a new cell may all be on the topic.
        self.typical = float(sample.sum() / (len(sample) + 16))
        """The cosine of a passage that has nothing to do with the question, which depends on the model."""

    def nearest(self, member: Member, count: int, period: Period | None = None) -> dict[int, float]:
        """Return the numbers of the closest chunks, each with the cosine of its best passage."""
        index = self._indexes.get(member)
        if index is None:
            return {}
        rows = index.rows
        if period is not None:
            times = index.matrix.time if rows is None else index.matrix.time[rows]
            within = np.flatnonzero((times >= period[0]) & (times < period[1]))
            rows = within if rows is None else rows[within]
        best, cosines = scan.best_chunks(index.matrix, self._formula, rows, count)
        return dict(zip(index.matrix.chunk[best].tolist(), cosines.tolist(), strict=True))

    def cosines(self, member: Member, numbers: list[int]) -> dict[int, tuple[float, int]]:
        """Return the cosine of each of those chunks that has vectors, and the number `p` of its best passage."""
        if member not in self._indexes:
            return {}
        matrix = self._indexes[member].matrix
        rows: Indexes = matrix.rows_of(np.array(numbers, np.int64))
        if not len(rows):
            return {}
        vectors = matrix.vectors(rows)
        cosines = np.einsum("ij,j->i", vectors, self._formula.aged).astype(np.float64)
        best, scores = scan.best_per_chunk(matrix, rows, cosines)
        starts = scan.chunk_starts(matrix, rows)
        lengths = np.ones(len(starts))
        stops = np.append(starts[1:], len(rows))
        for at in np.flatnonzero(stops - starts > 1).tolist():
            whole = vectors[starts[at] : stops[at]].sum(axis=0)
            lengths[at] = np.sqrt(whole @ whole)
        as_wholes = np.add.reduceat(cosines, starts) / np.maximum(lengths, 1e-12)
        scores += WHOLE_WEIGHT * (as_wholes - scores)
        found = zip(scores.tolist(), matrix.passage[best].tolist(), strict=True)
        return dict(zip(matrix.chunk[best].tolist(), found, strict=True))
