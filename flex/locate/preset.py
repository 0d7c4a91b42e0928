"""`@locate`. Hosts run it unasked, so it takes no folder and never calls an endpoint."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from flex.base.home import Home
from flex.locate import finder, project
from flex.query.answer import Answer
from flex.query.caller import Caller


def locate(home: Home, caller: Caller, cancelled: Callable[[], bool] | None, query: str, limit: int) -> Answer:
    hint = "@locate searches only the project that the agent was started in; elsewhere, run `flex locate --repo DIR`"
    repository = project.around(home, caller.cwd, caller.host, hint=hint)
    root = repository.root
    located = finder.locate(home, repository, query, limit=limit, most_seconds=finder.SCAN_SECONDS, cancelled=cancelled)
    notices = located.warnings
    if not located.found.citations and located.complete:
        notices.append(f"nothing in {root} matches")
    elif caller.cwd != root:
        notices.append(f"paths are relative to {root}")
    return Answer([asdict(citation) for citation in located.found.citations], notices=notices, cuts=located.cuts)
