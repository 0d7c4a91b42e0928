"""The session graph: sessions are linked by the rare words and the changed files that they share."""

from __future__ import annotations

import heapq
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import networkx

from flex.cell import graph_algorithms
from flex.history.derive.terms import FILE
from flex.text.rarity import idf

TERMS = 32
"""How many of a session's rarest terms count.

With the next two, this keeps the cost in step with the number of sessions.
"""
SESSIONS_PER_TERM = 40
NEIGHBOURS = 6
LEAST_SIMILARITY = 0.06
HUB_SHARE = 0.10
BRIDGE_SHARE = 0.05
LABEL_WORDS = 3
DAMPING = 0.85
RANK_ROUNDS = 30

Vector = dict[str, float]


class Node(NamedTuple):
    terms: dict[str, int]
    audience: Hashable
    """Equal for sessions that no limit on a host, and no export, can tell apart."""


class GraphRow(NamedTuple):
    """A session's place in the graph: its row of `_enrich_graph`."""

    community_id: int | None
    community_label: str | None
    centrality: float
    is_hub: bool
    is_bridge: bool


def analyse(nodes: Sequence[Node]) -> list[GraphRow]:
    """Return each node's place in the graph. The same nodes in the same order always give the same result."""
    vectors = _vectors(nodes)
    graph = _link(vectors)
    found = graph_algorithms.communities(graph)
    communities = [sorted(group) for group in found if len(group) > 1]
    communities.sort(key=lambda group: (-len(group), group))
    community_of = {node: number for number, group in enumerate(communities, 1) for node in group}
    labels = {node: label for group in communities for node, label in _labels(group, nodes, vectors).items()}
    # A dozen sessions that only say "ok" are very much alike, and central to nothing.
    substance = [1 + len(node.terms) for node in nodes]
    usual = statistics.median_low(substance) if nodes else 0
    ranks = _page_rank(graph, substance)
    substantial = [node for node in graph if substance[node] >= usual / 2]
    linked = [node for node in substantial if graph.degree(node) > 1]
    hubs = set(heapq.nlargest(math.ceil(HUB_SHARE * len(nodes)), linked, key=ranks.__getitem__))
    bridges = _bridges(graph, community_of, math.ceil(BRIDGE_SHARE * len(nodes)))
    return [
        GraphRow(community_of.get(node), labels.get(node), round(ranks[node], 8), node in hubs, node in bridges)
        for node in range(len(nodes))
    ]


def _vectors(nodes: Sequence[Node]) -> list[Vector]:
    """Return each node's TF-IDF vector, of unit length. A term that one session has alone can link nothing."""
    spread = Counter(term for node in nodes for term in node.terms)
    rarity = {term: idf(count, len(nodes) + 1) for term, count in spread.items() if count > 1}
    vectors = []
    for node in nodes:
        shared = {term: count for term, count in node.terms.items() if term in rarity}
        weighed = [((1 + math.log(count)) * rarity[term], term) for term, count in shared.items()]
        best = heapq.nlargest(TERMS, weighed)
        # Its own terms still count towards the length, or one word in common would make two sessions alike.
        unshared = min(TERMS - len(best), len(node.terms) - len(shared))
        alone = unshared * math.log(len(nodes) + 1) ** 2
        length = math.sqrt(sum(weight**2 for weight, _ in best) + alone)
        vectors.append({term: weight / length for weight, term in best})
    return vectors


def _link(vectors: list[Vector]) -> Any:
    nodes_by_term: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for node, vector in enumerate(vectors):
        for term, weight in vector.items():
            nodes_by_term[term].append((weight, node))
    strongest = {term: heapq.nlargest(SESSIONS_PER_TERM, held) for term, held in nodes_by_term.items()}
    jittered = graph_algorithms.jitter()
    graph = networkx.Graph()
    graph.add_nodes_from(range(len(vectors)))
    for node, vector in enumerate(vectors):
        alike: dict[int, float] = defaultdict(float)
        for term, weight in vector.items():
            for other_weight, other in strongest[term]:
                alike[other] += weight * other_weight
        alike.pop(node, None)
        nearest = heapq.nlargest(NEIGHBOURS, alike, key=alike.__getitem__)
        graph.add_weighted_edges_from(
            (node, other, jittered(alike[other])) for other in nearest if alike[other] >= LEAST_SIMILARITY
        )
    return graph


def _page_rank(graph: Any, starts: list[int]) -> list[float]:
    """Return PageRank, with random jumps in proportion to `starts`. networkx's own needs SciPy."""
    strength = dict(graph.degree(weight="weight"))
    shares = []
    for node in graph:
        edges = graph[node].items()
        shares.append([(other, edge["weight"] / strength[other]) for other, edge in edges])
    ranks = [float(start) for start in starts]
    for _ in range(RANK_ROUNDS):
        ranks = [
            (1 - DAMPING) * start + DAMPING * sum(ranks[other] * share for other, share in each)
            for start, each in zip(starts, shares, strict=True)
        ]
    total = sum(ranks)
    return [rank / total for rank in ranks]


def _bridges(graph: Any, community_of: dict[int, int], most: int) -> set[int]:
    """Return the sessions that most shortest paths go through, of those with a link into another community."""
    crossing = [
        node for node in graph if any(community_of.get(other) != community_of.get(node) for other in graph[node])
    ]
    if not crossing:
        return set()
    between = graph_algorithms.betweenness(graph)
    return {node for node in heapq.nlargest(most, crossing, key=between.__getitem__) if between[node]}


def _labels(group: list[int], nodes: Sequence[Node], vectors: list[Vector]) -> dict[int, str | None]:
    """Label each node with its community's rarest words. An audience is shown only words that its sessions hold."""
    weights: Counter[str] = Counter()
    known: dict[Hashable, set[str]] = defaultdict(set)
    for node in group:
        without_files = {term: weight for term, weight in vectors[node].items() if not term.startswith(FILE)}
        weights.update(without_files)
        known[nodes[node].audience].update(nodes[node].terms)
    # Words that all of them hold come first, so that most communities have a single label.
    audiences = Counter(term for terms in known.values() for term in terms)
    ranked = sorted(weights, key=lambda word: (-weights[word] * audiences[word], word))
    label = {audience: _label([word for word in ranked if word in terms]) for audience, terms in known.items()}
    return {node: label[nodes[node].audience] for node in group}


def _label(words: list[str]) -> str | None:
    chosen: list[str] = []
    for word in words:
        if len(chosen) == LABEL_WORDS:
            break
        if not any(word.startswith(other) or other.startswith(word) for other in chosen):
            chosen.append(word)
    return ", ".join(chosen) or None
