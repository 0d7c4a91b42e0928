"""Answers `@sessions`: the latest sessions, or those that some words fit, with what came of each."""

from __future__ import annotations

from flex.base import times
from flex.base.phrases import count
from flex.history.cost import table
from flex.history.outcomes.summary import last_branch, outcome_of
from flex.history.presets.filters import Filters
from flex.history.presets.resolve import short_id
from flex.query.answer import Answer
from flex.query.cuts import Cuts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.member import Member
    from flex.query.scope import Scope

# A sub-agent's session is a part of the one that started it, if flex has that one.
_PASSING = """SELECT s, session_id, host, w.project, r.title, kind, r.start_time, r.end_time
    FROM _parts w CROSS JOIN _raw_sessions r USING (s)
    WHERE w.message_count AND (:project IS NULL OR w.project = :project) AND (:host IS NULL OR host = :host)
        AND (:since IS NULL OR w.end_time >= :since) AND (:until IS NULL OR w.start_time <= :until)
        AND (:since IS NULL OR :until IS NULL OR w.start_time >= :since OR w.end_time <= :until OR EXISTS (
            SELECT 1 FROM _raw_messages m
            WHERE m.s = w.s AND m.worked_in IS w.worked_in AND +m.timestamp BETWEEN :since AND :until
        ))
        AND NOT (kind = 'subagent' AND EXISTS (
            SELECT 1 FROM _raw_sessions p WHERE p.session_id = r.parent_session_id AND p.message_count
        ))
    ORDER BY w.worked_in NOT NULL, w.message_count DESC"""
_ABOUT = "SELECT primary_cwd, message_count FROM _raw_sessions WHERE s = ?"
_COST = """WITH RECURSIVE family(id) AS (
        SELECT ?
        UNION SELECT session_id FROM _raw_sessions JOIN family ON parent_session_id = id WHERE kind = 'subagent'
    )
    SELECT sum(cost), count(*) - count(cost) FROM (
        SELECT cost_usd AS cost FROM usage WHERE session_id IN (SELECT id FROM family) LIMIT -1
    )"""
CENT_PLACES = 4


class Listed:
    """What is known of a session without reading its messages."""

    def __init__(self, member: Member, row: tuple[Any, ...]) -> None:
        self.member = member
        self.s: int = row[0]
        self.session_id: str = row[1]
        self.host: str = row[2]
        self.project: str | None = row[3]
        self.title: str | None = row[4]
        self.kind: str = row[5]
        self.start_time: int | None = row[6]
        self.end_time: int | None = row[7]


def sessions(
    scope: Scope,
    query: str | None = None,
    project: str | None = None,
    host: str | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: int = 20,
    offset: int = 0,
    scripted: int = 0,
) -> Answer:
    """`offset` is for a list that is read page by page, and is no parameter of the preset."""
    found = passing(scope, Filters(scope, project, host, since, until))
    search = None
    if query:
        from flex.history.presets.session_search import SessionSearch

        search = SessionSearch(query)
        found = search.best_first(found)
    if not scripted:
        found = _without_scripted(scope, found)
    cuts = Cuts()
    shown = cuts.to_limit(found[offset:], limit, "sessions")
    table.update_for_query(scope)
    rows = [_row(scope, session) for session in shown]
    if search:
        for row, session in zip(rows, shown, strict=True):
            row |= search.match_in(session)
    return Answer(rows, cuts=cuts)


def passing(scope: Scope, filters: Filters) -> list[Listed]:
    """Return the sessions with work that passes the filters, the latest first."""
    found = [Listed(member, row) for member in scope.members for row in member.db.execute(_PASSING, filters.values())]
    found.sort(key=lambda session: (session.end_time or 0, session.session_id), reverse=True)
    # A session has a row for each project that it worked in, and an archive may hold a copy of it.
    distinct: dict[str, Listed] = {}
    for session in found:
        distinct.setdefault(session.session_id, session)
    return list(distinct.values())


def _without_scripted(scope: Scope, found: list[Listed]) -> list[Listed]:
    """Leave out the sessions that a script started, unless there are no others. One job can start hundreds."""
    typed = [session for session in found if session.kind != "scripted"]
    if typed and len(typed) < len(found):
        scope.notice(f"this leaves out {count(len(found) - len(typed), 'scripted session')}; add scripted=1")
    return typed or found


def _row(scope: Scope, session: Listed) -> dict[str, Any]:
    db = session.member.db
    cwd, messages = db.execute(_ABOUT, (session.s,)).get
    dollars, unpriced = db.execute(_COST, (session.session_id,)).get
    return {
        "session_id": session.session_id,
        "short_id": short_id(scope, session.session_id),
        "title": session.title,
        "host": session.host,
        "project": session.project,
        "git_branch": last_branch(db, session.s),
        "outcome": outcome_of(db, session.s) or None,
        "cost_usd": dollars and round(dollars, CENT_PLACES),
        "unpriced_requests": unpriced,
        "started_at": _as_in_cells(session.start_time),
        "ended_at": _as_in_cells(session.end_time),
        "message_count": messages,
        "kind": session.kind,
        "cwd": cwd,
    }


def _as_in_cells(moment: int | None) -> str | None:
    return times.in_utc(moment, times.AS_IN_CELLS) if moment else None
