"""Answers `@cost`."""

from __future__ import annotations

import time

from flex.base import phrases, times
from flex.base.errors import FlexError, nearest
from flex.history.cost import table
from flex.history.presets.cost.spending import IN_PERIOD, Period, Spent, spending
from flex.history.presets.filters import Filters
from flex.query.answer import Answer
from flex.query.cuts import Cuts
from flex.query.presets.call import first_second
from flex.query.run import run_sql
from flex.text.excerpts import clipped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.scope import Scope

BASIS = "an estimate at API list prices, or those in config.toml; not a bill"
BY_LINE = "line"
GROUPS = {
    "day": {"day": "date(timestamp, 'unixepoch', 'localtime')"},
    "project": {"project": "project"},
    "model": {"model": "model"},
    "host": {"host": "host"},
    "session": {"session_id": "session_id", "host": "host"},
    BY_LINE: {"model": "model", "host": "host"},
}
"""The columns that name a row, each with its SQL."""

_UNMETERED = """SELECT host, count(*) FROM sessions
    WHERE end_time >= :since AND start_time <= :until AND (:project IS NULL OR project = :project)
        AND (:host IS NULL OR host = :host)
        AND NOT EXISTS (SELECT 1 FROM usage u WHERE u.session_id = sessions.session_id)
        AND EXISTS (SELECT 1 FROM messages m WHERE m.session_id = sessions.session_id AND +type = 'assistant')
    GROUP BY host"""
_UNDERCOUNTED = {"vscode": "VS Code often keeps only the input of a turn's last request"}
"""The hosts whose counts fall short, each with the reason."""
_HAS_USAGE = f"SELECT 1 FROM usage WHERE {IN_PERIOD} LIMIT 1"


def cost(
    scope: Scope,
    days: float,
    project: str | None,
    until: str | None,
    by: str,
    limit: int,
    host: str | None = None,
    since: str | None = None,
) -> Answer:
    """`since` takes the place of `days`."""
    by = by.lower().removesuffix("s")
    if by not in GROUPS:
        raise FlexError(f"@cost cannot group by {by!r}", hint=nearest(by, list(GROUPS), "groups"))
    filters = Filters(scope, project, host, since, until)
    name = filters.project
    tree = None
    if by == BY_LINE:
        from flex.history.presets.cost import lines

        name, tree = lines.repository(scope, name)
    first = first_second(until, days) if filters.since is None else filters.since
    last = int(time.time()) if filters.until is None else filters.until
    period = Period(first, last, name, filters.host)
    table.update_for_query(scope)
    spent = spending(scope, period, tuple(GROUPS[by].values()))
    total = Spent(*spent.values())
    summary = _about(period) | total.columns() | {"basis": BASIS}
    if tree:
        surviving, is_whole = lines.surviving(scope, tree, period)
        rows = lines.rows(spent, surviving, is_whole)
        summary |= lines.per_line(total, surviving.total(), is_whole)
    else:
        rows = [dict(zip(GROUPS[by], group, strict=True)) | part.columns() for group, part in spent.items()]
        rows.sort(key=_newest if by == "day" else _dearest, reverse=True)
    cuts = Cuts()
    rows = cuts.to_limit(rows, limit)
    if by == "session":
        for row in rows:
            row |= run_sql(scope, "SELECT project, title FROM sessions WHERE session_id = ?", (row["session_id"],))[0]
    say_what_is_left_out(scope, period, total)
    unpriced = [{"model": model, "requests": requests} for model, requests in total.unpriced.most_common()]
    return Answer.of_parts({"total": [summary], f"by_{by}": rows, "unpriced": unpriced}, cuts)


def _about(period: Period) -> dict[str, Any]:
    since, until = (times.local(max(0, moment), form="%Y-%m-%d %H:%M") for moment in (period.since, period.until))
    return {"since": since, "until": until, "project": period.project, "host": period.host}


def _newest(row: dict[str, Any]) -> Any:
    return row["day"] or ""


def _dearest(row: dict[str, Any]) -> Any:
    return row["cost_usd"] or 0, row["output_tokens"]


def say_what_is_left_out(scope: Scope, period: Period, total: Spent) -> None:
    if total.unpriced:
        models = clipped(", ".join(model or "an unnamed model" for model, _ in total.unpriced.most_common()), 120)
        scope.notice(
            f"cost_usd leaves out {phrases.count(total.unpriced.total(), 'request')}, since no price is known for"
            f" {models}; the user can give one under [prices] in config.toml"
        )
    unmetered: list[Any] = [row for member in scope.members for row in member.db.execute(_UNMETERED, period._asdict())]
    if unmetered:
        sessions = phrases.count(sum(count for _, count in unmetered), "session")
        hosts = ", ".join(sorted({host for host, _ in unmetered}))
        scope.notice(f"this leaves out {sessions} of {hosts} for which flex has no token counts")
    for host, reason in _UNDERCOUNTED.items():
        members = [member for member in scope.members if member.cell.module == host]
        if any(member.db.execute(_HAS_USAGE, period._asdict()).get for member in members):
            scope.notice(f"{reason}, so its tokens and cost may be far too low")
