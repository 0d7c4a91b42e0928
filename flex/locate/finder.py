"""One query, from its text to its checked citations."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

import apsw

from flex.base.config import Config
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.base.phrases import count
from flex.cell import store
from flex.locate.citations import Found
from flex.locate.index import Budget, Index, cache_path
from flex.locate.repository import Repository
from flex.locate.search import Search
from flex.net.utility_model import Endpoint, configured
from flex.query.cuts import Cuts

RESULTS = 5
CANDIDATES = 20
MOST_RANKED = 100
SCAN_SECONDS = 20
QUERY_CHARACTERS = 4000


@dataclass(slots=True)
class Located:
    found: Found
    turns_used: int = 0
    complete: bool = True
    """False if a budget ran out first."""
    warnings: list[str] = field(default_factory=list)
    cuts: Cuts = field(default_factory=Cuts)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def locate(
    home: Home,
    repository: Repository,
    query: str,
    *,
    limit: int | None = None,
    turns: int = 0,
    most_seconds: int | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Located:
    """Answer a query. With `turns`, a question in words goes to the user's endpoint, if there is one."""
    query = query.encode(errors="replace").decode().replace("\0", " ").strip()[:QUERY_CHARACTERS]
    if not query:
        raise UsageError("the query is empty", hint="give a path, a symbol, or a question in words")
    seconds = Config(home).integer("locate", "scan_seconds", between=(0, 3600))
    seconds = SCAN_SECONDS if seconds is None else min(seconds, most_seconds or seconds)
    budget = Budget(seconds, cancelled)

    def attempt(path: str | None) -> Located:
        index = Index(repository, path, budget)
        with contextlib.closing(index.db):
            return _answer(home, index, query, limit, turns)

    try:
        path = cache_path(home, repository.root)
    except (FlexError, OSError):
        # An agent's sandbox may let flex write nowhere.
        return attempt(None)
    try:
        return attempt(path)
    except store.STORAGE_ERRORS as error:
        if isinstance(error, apsw.CorruptError | apsw.NotADBError):
            with contextlib.suppress(OSError):
                store.remove_file(path)
        return attempt(None)


def _answer(home: Home, index: Index, query: str, limit: int | None, turns: int) -> Located:
    located = Located(Found("index"))
    search = Search(home, index, located.warn)
    if found := search.lookup.resolve(query):
        located.found = found
        limit = limit or (CANDIDATES if found.ambiguous else RESULTS)
        if found.ambiguous:
            advice = _how_to_choose(found)
            located.warn(f"{query} is ambiguous: {count(len(found.citations), 'candidate')}; {advice}")
        found.citations = located.cuts.to_limit(found.citations, limit, "places")
    else:
        limit = limit or RESULTS
        # Only now, so that a look-up works in a shell that lacks the endpoint's key.
        endpoint = configured(home) if turns else None
        located.found = search.ranked(query, min(limit, MOST_RANKED))
        if endpoint:
            _consult(endpoint, Search(home, index, lambda _: None), query, turns, located)
        if located.found.by == "model":
            located.found.citations = located.cuts.to_limit(located.found.citations, limit, "places")
        elif located.found.further and limit >= MOST_RANKED:
            located.warn(f"only the best {MOST_RANKED} places are ranked; quote a text to find each place that has it")
        elif located.found.further:
            shown = len(located.found.citations)
            wider = {"limit": min(4 * limit, MOST_RANKED)}
            located.cuts.add("places", shown, shown + located.found.further, wider, or_more=True)
    if unreadable := index.unreadable():
        located.warn(f"could not read {count(len(unreadable), 'folder')}, such as {unreadable[0]}")
    if not_utf8 := index.not_utf8():
        located.warn(f"could not read {count(len(not_utf8), 'file')}, such as {not_utf8[0]}; save it as UTF-8")
    if index.budget.ran_out:
        located.complete = False
        located.warn(f"the scan stopped at its budget of {index.budget.seconds} s; {index.progress()}")
    return located


def _how_to_choose(found: Found) -> str:
    if found.by != "symbol":
        return "give one's whole path"
    # A property's getter and setter have one name.
    has_twins = len({(each.path, each.symbol) for each in found.citations}) < len(found.citations)
    return f"name one as {'PATH:LINE' if has_twins else 'PATH#SYMBOL'}"


def _consult(endpoint: Endpoint, search: Search, query: str, turns: int, located: Located) -> None:
    from flex.locate.conversation import converse

    outcome = converse(endpoint, search, query, located.found.citations, turns, located.warn)
    located.turns_used, located.complete = outcome.turns, not outcome.ran_out
    if outcome.answered:
        located.found = Found("model", outcome.citations)
    else:
        located.warn("answered from the index instead")
        # The conversation took time, so the index's earlier answers may be stale.
        search.index.budget.renew()
        search.index.survey()
        located.found = search.ranked(query, max(len(located.found.citations), 1))
