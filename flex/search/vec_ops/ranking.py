"""Turns a request into a formula, and the formula into rows."""

from __future__ import annotations

import functools
import math
import time

import numpy as np

from flex.base.errors import FlexError
from flex.query.functions import Hits
from flex.search.vec_ops.diverse import choose_varied
from flex.search.vec_ops.index import Index, open_indexes
from flex.search.vec_ops.spaces import load_encoder
from flex.vectors import scan
from flex.vectors.encoder import unit
from flex.vectors.matrix import BLOCK_ROWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.search.vec_ops.tokens import Request
    from flex.vectors.matrix import Floats
    from flex.vectors.space import Space

DECIMALS = 4
SUPPRESSION = 0.5
FEWEST_DIVERSE_CANDIDATES = 1500
HALF = np.float32(0.5)


def rank(scope: Scope, request: Request, spaces: dict[Member, Space], eligible: list[list[int] | None]) -> Hits:
    indexes = open_indexes(scope, spaces, eligible)
    topic, formula = _formula(scope, request, spaces, indexes)
    if not any(indexes):
        if any(eligible):
            scope.notice(
                "none of the prefilter's rows has a vector; tool calls and thinking get none, so search them with"
                " keyword()"
            )
        return Hits([])
    count = max(3 * request.pool, FEWEST_DIVERSE_CANDIDATES) if request.diverse else request.pool
    best_rows, best_scores = [], []
    for index in indexes:
        rows, scores = scan.best_chunks(index.matrix, formula, index.rows, count)
        best_rows.append((index.matrix, rows))
        best_scores.append(scores)
    owners = np.repeat(np.arange(len(indexes)), [len(each) for each in best_scores])
    numbers = np.concatenate([matrix.chunk[rows] for matrix, rows in best_rows])
    scores = np.concatenate(best_scores)
    order = np.argsort(-scores, kind="stable")[:count]
    if request.diverse:
        vectors = np.concatenate([matrix.vectors(rows) for matrix, rows in best_rows])
        order = order[choose_varied(vectors[order], topic, request.pool)]
    owners, numbers, scores = owners[order], numbers[order], scores[order]
    members = [index.member for index in indexes]

    @functools.cache
    def spread() -> tuple[float, float]:
        return _spread(indexes, topic)

    def standard_score(row: int) -> float:
        matrix = indexes[owners[row]].matrix
        passages = matrix.vectors(matrix.rows_of(numbers[row : row + 1]))
        cosine = float((passages @ topic).max())
        mean, deviation = spread()
        return round((cosine - mean) / deviation, 2) if deviation > 1e-6 else 0.0

    decimals = _decimals(float(np.abs(scores).max()))
    return Hits(
        list(zip(map(members.__getitem__, owners.tolist()), numbers.tolist(), strict=True)),
        score=lambda row: round(float(scores[row]), decimals),
        _z=standard_score,
    )


def _formula(
    scope: Scope, request: Request, spaces: dict[Member, Space], indexes: list[Index]
) -> tuple[Floats, scan.Formula]:
    """Return the unit vector of the topic, and how a passage is scored."""

    # A centroid alone needs no model.
    encoder = functools.cache(lambda: load_encoder(scope, spaces))

    def embed(text: str, *, as_document: bool = False) -> Floats:
        return encoder().query(text, as_document=as_document)

    topic = None if request.similar is None else embed(request.similar)
    if (centre := _centroid(scope, request.centroid, indexes)) is not None:
        topic = centre if topic is None else unit(topic + centre)
    aged = topic
    if request.start is not None and request.end is not None:
        direction = unit(embed(request.end, as_document=True) - embed(request.start, as_document=True))
        if topic is None:
            topic, aged = direction, HALF * direction
        else:
            aged = HALF * (topic + direction)
    if topic is None or aged is None:
        raise FlexError(
            "vec_ops(): none of the ids after centroid: is a chunk with a vector",
            hint="take whole ids of prompts or replies from a search; tool calls and thinking have no vectors",
        )
    fixed = np.zeros_like(aged)
    for text in request.suppress:
        fixed -= SUPPRESSION * embed(text)
    return topic, scan.Formula(aged, fixed, request.half_life, time.time())


def _centroid(scope: Scope, ids: list[str], indexes: list[Index]) -> Floats | None:
    """Return the centre of these chunks. Each counts once, as the mean of its passages."""
    vectors, skipped = [], []
    for chunk_id in dict.fromkeys(ids):
        scope.guard.check()
        for index in indexes:
            sql = f"SELECT n FROM _raw_chunks c WHERE id = ? AND {index.member.may_read('c.n')}"
            numbers = np.array([n for (n,) in index.member.db.execute(sql, (chunk_id,))], np.int64)
            if len(rows := index.matrix.rows_of(numbers)):
                vectors.append(unit(index.matrix.vectors(rows).mean(axis=0)))
                break
        else:
            skipped.append(chunk_id[:80])
    if skipped:
        scope.notice(f"centroid: skipped {len(skipped)} of its ids, unknown or without a vector, such as {skipped[0]}")
    return unit(np.mean(vectors, axis=0)) if vectors else None


def _spread(indexes: list[Index], topic: Floats) -> tuple[float, float]:
    """Return the mean and standard deviation of the plain cosine, over every chunk that was eligible."""
    plain = scan.Formula(topic)
    cosines = []
    for index in filter(None, indexes):
        if len(index) <= BLOCK_ROWS:
            rows = np.arange(len(index)) if index.rows is None else index.rows
            scores = scan.exact_scores(index.matrix, plain, rows)
        else:
            scores = scan.rough_scores(index.matrix, plain, index.rows).astype(np.float64)
        cosines.append(np.maximum.reduceat(scores, scan.chunk_starts(index.matrix, index.rows)))
    every = np.concatenate(cosines)
    return float(every.mean()), float(every.std())


def _decimals(largest: float) -> int:
    """Return how many decimals to show: four, unless decay has made every score so small that four would tie them."""
    if largest >= 0.01 or largest == 0:
        return DECIMALS
    return DECIMALS - 1 - math.floor(math.log10(largest))
