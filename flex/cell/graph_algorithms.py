"""networkx's randomised algorithms, made to end and to give the same result each time."""

import random
from collections.abc import Callable
from typing import Any

import networkx

SEED = 42
PATH_SAMPLES = 48


def jitter() -> Callable[[float], float]:
    """Return a function that nudges each weight of a graph.

    Where two moves are equally good, rounding makes Louvain loop for ever.
    """
    chance = random.Random(SEED)
    return lambda weight: weight * chance.uniform(1, 1.001)


def communities(graph: Any) -> list[set[int]]:
    """Return the graph's communities.

    Its nodes must be numbers: the order within a set of names differs from run to run.
    """
    if not graph.number_of_edges():
        return []
    return list(networkx.community.louvain_communities(graph, seed=SEED))


def betweenness(graph: Any) -> dict[Any, float]:
    samples = PATH_SAMPLES if len(graph) > PATH_SAMPLES else None
    return dict(networkx.betweenness_centrality(graph, k=samples, seed=random.Random(SEED)))
