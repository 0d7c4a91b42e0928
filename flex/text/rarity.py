"""How much a word tells, by how few of the documents hold it: inverse document frequency, in three forms."""

import math


def idf(holders: float, documents: float) -> float:
    """Return the plain form, which is 0 for a word that every document holds. `holders` must be above 0."""
    return math.log(documents / holders)


def smooth_idf(holders: float, documents: float) -> float:
    """Return a form in which even the commonest word counts. `holders` must be above 0."""
    return math.log(1 + documents / holders)


def bm25_idf(holders: float, documents: float) -> float:
    """Return the form that BM25 uses. It is never negative, and `holders` may be 0."""
    return smooth_idf(holders + 0.5, max(documents - holders, 0) + 0.5)
