"""`@communities` and `@bridges`: the files as a graph, joined by links and imports."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import networkx

from flex.cell import graph_algorithms
from flex.folders.code_graph.symbols import Symbols
from flex.folders.presets.calls import limited
from flex.folders.presets.imports import every_import
from flex.query.answer import Answer
from flex.query.cuts import Cuts

if TYPE_CHECKING:
    from flex.query.scope import Scope

MEMBERS_NAMED = 12


def communities(scope: Scope, limit: int, whole: int) -> Answer:
    graph, groups, titles = _file_graph(scope)
    cuts = Cuts()
    rows = [
        {
            "community_id": number,
            "label": titles[group[0]],
            "size": len(group),
            "links": graph.subgraph(group).number_of_edges(),
            "members": ", ".join(cuts.first(group, MEMBERS_NAMED, "members", whole)),
        }
        for number, group in enumerate(cuts.to_limit(groups, limit), 1)
    ]
    return Answer(rows, cuts=cuts)


def bridges(scope: Scope, limit: int) -> Answer:
    graph, groups, titles = _file_graph(scope)
    community = {file: number for number, group in enumerate(groups, 1) for file in group}
    between = graph_algorithms.betweenness(graph)
    crossing = [file for file in graph if {community[other] for other in graph[file]} - {community[file]}]
    rows = [
        # getflex calls the file `session` here too.
        {"session": file, "title": titles[file], "community_id": community[file], "centrality": round(between[file], 6)}
        for file in sorted(crossing, key=lambda file: (-between[file], file))
    ]
    return limited(rows, limit)


def _file_graph(scope: Scope) -> tuple[Any, list[list[str]], dict[str, str]]:
    """Return the graph, its communities (largest first, and in each the best linked first) and the files' titles."""
    symbols = Symbols(scope)
    pairs = [
        *symbols.db.execute("SELECT DISTINCT from_path, to_path FROM _edges_wikilink"),
        *{(file, files[0]) for file, _, files in every_import(symbols) if files},
    ]
    weights = Counter(tuple(sorted((one, other))) for one, other in pairs if one != other)
    jittered = graph_algorithms.jitter()
    graph = networkx.Graph()
    graph.add_weighted_edges_from((*pair, jittered(weights[pair])) for pair in sorted(weights))
    files = list(graph)
    found = graph_algorithms.communities(networkx.convert_node_labels_to_integers(graph))
    groups = []
    for numbers in found:
        members = [files[n] for n in numbers]
        groups.append(sorted(members, key=lambda file: (-graph.degree(file), file)))
    titles = dict(symbols.db.execute("SELECT source_id, title FROM _raw_files"))
    return graph, sorted(groups, key=lambda group: (-len(group), group)), titles
