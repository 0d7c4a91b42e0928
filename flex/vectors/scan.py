"""Finds the best chunks of a matrix: one pass over int8, then the few candidates again at full precision."""

from __future__ import annotations

import numpy as np

from flex.vectors.matrix import BLOCK_ROWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from numpy.typing import NDArray

    from flex.vectors.matrix import Floats, Indexes, Matrix

    Doubles = NDArray[np.float64]

SECONDS_PER_DAY = 86_400
SPARE_CANDIDATES = 128
FOLD_ERROR = 0.005
"""Decay may be taken as constant over a block while that moves no score by more than this share of the range."""


class Formula:
    """A passage `x` scores `weight(age) * (x · aged) + x · fixed`. Every mix of tokens comes to that."""

    def __init__(self, aged: Floats, fixed: Floats | None = None, half_life_days: float = 0, now: float = 0) -> None:
        self.aged = aged
        self.fixed = np.zeros_like(aged) if fixed is None else fixed
        self.half_life_days = half_life_days
        self.now = now

    def weights(self, times: Doubles) -> Doubles:
        """Return each time's weight, which is halved every half-life.

        What is undated or dated in the future keeps its score.
        """
        if not self.half_life_days:
            return np.ones(len(times))
        weights: Doubles = np.exp2(np.minimum(times - self.now, 0) / (self.half_life_days * SECONDS_PER_DAY))
        return weights


def best_chunks(matrix: Matrix, formula: Formula, rows: Indexes | None, count: int) -> tuple[Indexes, Doubles]:
    """Return the best passage of each of the best `count` chunks among `rows` (None: all), and its score.

    The best comes first.
    """
    size = len(matrix) if rows is None else len(rows)
    wanted = count + count // 8 + SPARE_CANDIDATES
    if size <= wanted:
        candidates = np.arange(size) if rows is None else rows
    else:
        rough = rough_scores(matrix, formula, rows)
        taken = wanted
        while True:
            candidates = _largest(rough, taken)
            candidates = candidates if rows is None else rows[candidates]
            found = len(chunk_starts(matrix, candidates))
            if found >= wanted - SPARE_CANDIDATES // 2 or taken >= size:
                break
            taken = taken * 5 // 4 * wanted // found
    best, scores = best_per_chunk(matrix, candidates, exact_scores(matrix, formula, candidates))
    order = np.argsort(-scores, kind="stable")[:count]
    return best[order], scores[order]


def exact_scores(matrix: Matrix, formula: Formula, rows: Indexes) -> Doubles:
    scores = np.empty(len(rows))
    for start in range(0, len(rows), BLOCK_ROWS):
        part = rows[start : start + BLOCK_ROWS]
        vectors = matrix.vectors(part)
        # einsum, because BLAS would wake its threads for this little.
        aged, fixed = (np.einsum("ij,j->i", vectors, query) for query in (formula.aged, formula.fixed))
        scores[start : start + BLOCK_ROWS] = formula.weights(matrix.time[part]) * aged + fixed
    return scores


def rough_scores(matrix: Matrix, formula: Formula, rows: Indexes | None) -> Floats:
    """Return a score for each row, good to about 0.001. With decay they all share some positive factor."""
    size = len(matrix) if rows is None else len(rows)
    edges = np.arange(0, size, BLOCK_ROWS)
    times = matrix.time if rows is None or not formula.half_life_days else matrix.time[rows]
    least = most = np.ones(len(edges))
    if formula.half_life_days and size:
        if rows is None:
            earliest, latest = matrix.block_times
        else:
            earliest, latest = np.minimum.reduceat(times, edges), np.maximum.reduceat(times, edges)
        least, most = formula.weights(earliest), formula.weights(latest)
    # Old rows have weights too small for float32, so everything is measured against the largest.
    extent = 1.0
    if formula.half_life_days:
        extent = max(most.max(initial=0), float(np.linalg.norm(formula.fixed)), 1e-300)
    fixed = formula.fixed.astype(np.float64) / extent
    # Rows lie roughly in order of time, so within most blocks one query vector does for both terms.
    block_weights = (least + most) / 2 / extent
    folded, folded_steps = _quantise(block_weights[:, None] * formula.aged + fixed)
    folds = (most - least) / 2 / extent <= FOLD_ERROR
    apart, apart_steps = _quantise(np.array([formula.aged, fixed], np.float64))

    scores = np.empty(size, np.float32)
    for block, start in enumerate(edges.tolist()):
        span = slice(start, start + BLOCK_ROWS)
        coarse = matrix.coarse[span] if rows is None else matrix.coarse.take(rows[span], axis=0)
        out = scores[span]
        if folds[block]:
            _dots(coarse, folded[block], out)
            out *= folded_steps[block]
        else:
            _dots(coarse, apart[0], out)
            out *= formula.weights(times[span]) / extent * apart_steps[0]
            if apart[1].any():
                out += _dots(coarse, apart[1], np.empty_like(out)) * apart_steps[1]
        out *= matrix.scale[span if rows is None else rows[span]]
    return scores


def chunk_starts(matrix: Matrix, rows: Indexes | None) -> Indexes:
    """Return where each chunk begins in `rows`, which are in the matrix's order."""
    chunks = matrix.chunk if rows is None else matrix.chunk[rows]
    begins = np.ones(len(chunks), bool)
    np.not_equal(chunks[1:], chunks[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def best_per_chunk(matrix: Matrix, rows: Indexes, scores: Doubles) -> tuple[Indexes, Doubles]:
    starts = chunk_starts(matrix, rows)
    if len(starts) == len(rows):
        return rows, scores
    group = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
    best = np.lexsort((-scores, group))[starts]
    return rows[best], scores[best]


def _dots(coarse: NDArray[np.int8], query: NDArray[np.int8], out: Floats) -> Floats:
    # It is missing wherever onnxruntime is, and callers import this module before they find that out.
    import numkong

    numkong.cdist(query[None], coarse, metric="dot", out=out[None])
    return out


def _quantise(queries: Doubles | Floats) -> tuple[NDArray[np.int8], Floats]:
    steps = np.maximum(np.abs(queries).max(axis=1, initial=0) / 127, 1e-300)
    quantised = np.rint(queries / steps[:, None]).astype(np.int8)
    return quantised, steps.astype(np.float32)


def _largest(scores: Floats, count: int) -> Indexes:
    """Return the places of the `count` largest, in rising order of place."""
    if count >= len(scores):
        return np.arange(len(scores))
    if len(scores) > 256 * count:
        # A sample gives a floor that few rows pass, which is far cheaper than partitioning them all.
        sample = scores[::16].copy()
        sample.partition(-count)
        passed = np.flatnonzero(scores >= sample[-count])
        return passed[np.sort(np.argpartition(scores[passed], -count)[-count:])]
    return np.sort(np.argpartition(scores, -count)[-count:])
