"""`@callers`, `@callees` and `@impact`."""

from __future__ import annotations

import heapq
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from flex.folders.code_graph import resolver
from flex.folders.code_graph.resolver import AMBIGUOUS, NAME_ONLY, RESOLVED, Resolver
from flex.folders.code_graph.symbols import Symbol, Symbols, distinct
from flex.query.answer import Answer
from flex.query.cuts import Cuts

if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.query.scope import Scope

SUREST_FIRST = (RESOLVED, NAME_ONLY, AMBIGUOUS, resolver.EXTERNAL, resolver.UNRESOLVED)
CONSTRUCTORS = ("__init__", "__new__", "constructor")


class Edge(NamedTuple):
    caller: Symbol
    line: int
    callee: Symbol | None
    state: str
    candidates: int


class _ResolvedCall(NamedTuple):
    caller: Symbol
    line: int
    receiver: str
    resolution: resolver.Resolution
    candidate_keys: set[tuple[str, str]]


class CallGraph:
    def __init__(self, scope: Scope) -> None:
        self.symbols = Symbols(scope)
        self.resolver = Resolver(self.symbols)
        self.calls_of = cache(self._calls_of)

    def edges_to(self, target: Symbol) -> Iterator[Edge]:
        holder = self.resolver.class_of(target) if target.kind == "method" else None
        if holder and target.name in CONSTRUCTORS:
            yield from (edge._replace(callee=target) for edge in self.edges_to(holder))
        overridden = {each.key for each in self.resolver.ancestors(holder)} if holder else ()
        for name in dict.fromkeys([target.name, *self._aliases.get(target.key, ())]):
            for caller, line, receiver, (state, candidates), keys in self.calls_of(name):
                if target.key in keys and (state == RESOLVED or name == target.name):
                    yield Edge(caller, line, target, state, len(candidates))
                elif overridden and state == RESOLVED and receiver != "super" and name not in CONSTRUCTORS:
                    # A call of a base's method may run any override of it.
                    base = self.resolver.class_of(candidates[0])
                    if base and base.key in overridden:
                        yield Edge(caller, line, target, AMBIGUOUS, 2)

    def _calls_of(self, name: str) -> list[_ResolvedCall]:
        found = []
        for n, receiver, line in self.symbols.db.execute(
            "SELECT n, receiver, line FROM _raw_calls WHERE name = ?", (name,)
        ):
            caller = self.symbols.at(n)
            resolution = self.resolver.resolve(caller, name, receiver)
            keys = {each.key for each in resolution.candidates}
            found.append(_ResolvedCall(caller, line, receiver, resolution, keys))
        return found

    @cached_property
    def _aliases(self) -> dict[tuple[str, str], list[str]]:
        """Map each definition to the other names that it is imported under."""
        found: dict[tuple[str, str], list[str]] = {}
        renamed = """SELECT DISTINCT source_id, alias FROM _raw_imports JOIN _raw_files USING (f)
            WHERE alias != coalesce(name, '') AND (name IS NOT NULL OR language = 'js')"""
        for file, alias in self.symbols.db.execute(renamed):
            top_level = Symbol(0, "", file, "", None, "module", None, None, None)
            state, candidates = self.resolver.resolve(top_level, alias, "")
            if state == RESOLVED:
                found.setdefault(candidates[0].key, []).append(alias)
        return found


def callers(scope: Scope, symbol: object, limit: int) -> Answer:
    graph = CallGraph(scope)
    edges = _edges_to_named(scope, graph, str(symbol))
    rows = [
        {
            "caller": edge.caller.name,
            "caller_id": edge.caller.id,
            "candidate_def_id": edge.callee and edge.callee.id,
            "candidate_file": edge.callee and edge.callee.file,
            "resolution_state": edge.state,
            "candidate_count": edge.candidates,
            "caller_file": edge.caller.file,
            "line": edge.line,
        }
        for edge in _surest_edges(edges)
    ]
    return limited(rows, limit)


def callees(scope: Scope, symbol: object, limit: int) -> Answer:
    graph = CallGraph(scope)
    made = "SELECT name, receiver, line FROM _raw_calls WHERE n = ? ORDER BY line, name"
    rows: dict[tuple[object, ...], dict[str, Any]] = {}
    for caller in graph.symbols.find(str(symbol)) or _notice_unknown(scope, str(symbol)):
        for name, receiver, line in graph.symbols.db.execute(made, (caller.n,)):
            state, candidates = graph.resolver.resolve(caller, name, receiver)
            possible: list[Symbol | None] = [*candidates] or [None]
            for callee in possible:
                row = {
                    "callee": callee.name if callee else name,
                    "callee_id": callee and callee.id,
                    "caller_id": caller.id,
                    "caller_file": caller.file,
                    "callee_file": callee and callee.file,
                    "resolution_state": state,
                    "candidate_count": len(candidates),
                }
                rows.setdefault(tuple(row.values()), {**row, "line": line})
    return limited(sorted(rows.values(), key=lambda row: SUREST_FIRST.index(row["resolution_state"])), limit)


def impact(scope: Scope, symbol: object, limit: int) -> Answer:
    """List a definition's callers and theirs, each by its surest chain. A chain is as sure as its weakest call."""
    graph = CallGraph(scope)
    waiting: list[tuple[int, int, str, int]] = []
    seen = {each.key for each in graph.symbols.find(str(symbol))}

    def add(edges: Iterator[Edge] | list[Edge], doubt: int, depth: int) -> None:
        for edge in edges:
            if edge.caller.key not in seen:
                own = SUREST_FIRST.index(edge.state) if edge.callee else 0
                heapq.heappush(waiting, (max(doubt, own), depth, edge.caller.id, edge.caller.n))

    add(_edges_to_named(scope, graph, str(symbol)), 0, 1)
    rows: list[dict[str, Any]] = []
    # Each further caller has to be resolved, so those past the limit are not all counted.
    while waiting and len(rows) <= 2 * limit:
        doubt, depth, _, n = heapq.heappop(waiting)
        caller = graph.symbols.at(n)
        if caller.key in seen:
            continue
        seen.add(caller.key)
        named = {"affected": caller.name, "affected_id": caller.id, "affected_file": caller.file}
        rows.append({**named, "depth": depth, "resolution_state": SUREST_FIRST[doubt]})
        if caller.qualified:
            add(graph.edges_to(caller), doubt, depth + 1)
    if not waiting:
        return limited(rows, limit)
    cuts = Cuts()
    every = graph.symbols.db.execute("SELECT count(*) FROM _raw_pieces").get
    cuts.add("rows", limit, len(rows), {"limit": every}, or_more=True)
    return Answer(rows[:limit], cuts=cuts)


def limited(rows: list[dict[str, Any]], limit: int) -> Answer:
    cuts = Cuts()
    return Answer(cuts.to_limit(rows, limit), cuts=cuts)


def _edges_to_named(scope: Scope, graph: CallGraph, given: str) -> list[Edge]:
    """Return the calls of a name, even of one that the folder does not define, such as `os.remove`."""
    if targets := distinct(graph.symbols.find(given)):
        return [edge for target in targets for edge in graph.edges_to(target)]
    wanted, _, name = given.replace("::", ".").rpartition(".")
    edges = [
        Edge(caller, line, callee, resolution.state, len(resolution.candidates))
        for caller, line, receiver, resolution, _ in graph.calls_of(name)
        if not wanted or f".{receiver}".endswith(f".{wanted}")
        for callee in (resolution.candidates or (None,))
    ]
    return edges or _notice_unknown(scope, given)


def _surest_edges(edges: list[Edge]) -> list[Edge]:
    surest: dict[tuple[Symbol, Symbol | None], Edge] = {}
    for edge in sorted(edges, key=lambda edge: (SUREST_FIRST.index(edge.state), edge.caller.file, edge.line)):
        surest.setdefault((edge.caller, edge.callee), edge)
    return list(surest.values())


def _notice_unknown(scope: Scope, given: str) -> list[Any]:
    scope.notice(f"nothing here is named {given!r}; try: SELECT * FROM _symbols WHERE name LIKE '%part%'")
    return []
