"""The first page: recent sessions under a calendar, and search."""

import itertools
import time
from datetime import date
from typing import Any

from starlette.responses import Response

from flex.base import times
from flex.history.presets.activity import prompts_by_day
from flex.history.presets.filters import Filters
from flex.history.presets.sessions import Listed, passing, sessions
from flex.query.cuts import OPENING
from flex.query.run import run_sql
from flex.query.scope import Scope
from flex.serve.ui import calendar, wording
from flex.serve.ui.visit import Visit

SESSIONS = 30
HITS = 40
FILTERS = ("project", "host", "since", "until")

Row = dict[str, Any]

_IN_SESSION = """SELECT id, session_id, type, created_at, snippet
    FROM keyword(:query, 'SELECT id FROM messages WHERE session_id = ' || quote(:session), 'limit:' || :limit)
    JOIN messages USING (id) ORDER BY timestamp, position"""
_TITLE = "SELECT session_id, title, host, project FROM sessions WHERE session_id = ? LIMIT 1"


def listing(visit: Visit) -> Response:
    given: dict[str, Any] = {name: visit.text(name) for name in ("q", "in", "session", "scripted", *FILTERS)}
    shown = visit.read(lambda scope: _sessions(visit, scope))
    # A question in other words than the session's, or about a tool's output, is found only among messages.
    shown["is_loose"] = bool(given["q"]) and not (shown["rows"] or given["in"] or given["session"])
    if given["q"] and (given["in"] or given["session"] or shown["is_loose"]):
        shown |= _messages(visit)
    visit.drop_notices("scripted=1")
    return visit.page("sessions.html", given=given, **shown)


def choices(everything: list[Listed]) -> Row:
    """Return what the filters offer: the projects, the latest first, and the hosts."""
    projects = dict.fromkeys(session.project for session in everything if session.project)
    return {"projects": list(projects), "hosts": sorted({session.host for session in everything})}


def unfinished(query: str) -> str:
    """Return words for `keyword()`, of which the last may still be being typed."""
    return f"{query}*" if query[-1].isalnum() else query


def _sessions(visit: Visit, scope: Scope) -> Row:
    filters: dict[str, Any] = {name: visit.text(name) or None for name in FILTERS}
    query, offset = visit.text("q"), visit.number("offset")
    everything = passing(scope, Filters(scope))
    shown = choices(everything) | {"has_any": bool(everything), "days": None, "within": None, "found": None}
    shown["has_scripted"] = any(session.kind == "scripted" for session in everything)
    rows = []
    if visit.text("session"):
        shown["within"] = next(iter(run_sql(scope, _TITLE, (visit.text("session"),))), None)
    elif not (query and visit.text("in")):
        rows = sessions(
            scope, query, **filters, limit=SESSIONS + 1, offset=offset, scripted=visit.number("scripted")
        ).rows
    for row in rows:
        row["start"], row["end"] = times.stated(row["started_at"]), times.stated(row["ended_at"])
    if not (query or offset or visit.text("session")):
        shown["days"] = _calendar(scope, filters, everything)
    by_day = itertools.groupby(rows[:SESSIONS], lambda row: wording.weekday(row["end"]))
    shown["by_day"] = [(day, list(group)) for day, group in by_day]
    return shown | {"rows": rows[:SESSIONS], "later": offset + SESSIONS if len(rows) > SESSIONS else None}


def _calendar(scope: Scope, filters: Row, chosen: list[Listed]) -> list[calendar.Day]:
    """Return the year up to today; or up to the last work that passes the filters, if that is older."""
    if filters["project"] or filters["host"]:
        chosen = passing(scope, Filters(scope, filters["project"], filters["host"]))
    ends = [session.end_time for session in chosen if session.end_time]
    if not ends:
        return []
    last = time.time()
    latest = max(min(ends), min(max(ends), Filters(scope, until=filters["until"]).until or last))
    if date.fromtimestamp(latest) < calendar.first_day(date.today()):
        last = latest
    counts = prompts_by_day(chosen, last - (7 * calendar.WEEKS + 1) * times.DAY, last + times.DAY)
    return calendar.days(counts, date.fromtimestamp(last))


def _messages(visit: Visit) -> Row:
    """Return the messages that fit the query, each session's together."""
    query, limit = visit.text("q"), visit.number("limit", HITS)
    if visit.text("session"):
        values = {"query": unfinished(query), "session": visit.text("session"), "limit": limit}
        hits = visit.ask(_IN_SESSION, visit.cell, values).rows
    else:
        filters = {name: visit.text(name) for name in FILTERS if visit.text(name)}
        hits = visit.ask("@search", visit.cell, {"query": query, "limit": limit, **filters}).rows
    visit.drop_notices(OPENING)
    by_session: dict[str, list[Row]] = {}
    for hit in hits:
        by_session.setdefault(hit["session_id"], []).append(hit)

    def with_titles(scope: Scope) -> list[Row]:
        return [row | {"hits": its} for id_, its in by_session.items() for row in run_sql(scope, _TITLE, (id_,))]

    return {"found": visit.read(with_titles), "more_hits": 3 * limit if len(hits) == limit else None}
