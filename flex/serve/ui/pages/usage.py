"""Tokens and their cost over time, and by project, model, host and session."""

import time
from collections import defaultdict
from datetime import date
from typing import Any

from starlette.responses import Response

from flex.base import times
from flex.history.cost import table as prices
from flex.history.presets.cost.preset import say_what_is_left_out
from flex.history.presets.cost.spending import Period, Spent, spending
from flex.history.presets.filters import Filters
from flex.history.presets.sessions import Listed, passing
from flex.query.presets.call import first_second, last_second
from flex.query.scope import Scope
from flex.serve.ui import wording
from flex.serve.ui.chart import chart
from flex.serve.ui.pages.sessions import FILTERS, choices
from flex.serve.ui.visit import Visit

DAYS = 30
SHARES = 10
QUARTER_HOUR = 900
"""Every zone's days begin on one, and asking for each request's own day is slow."""
KEYS = {"session": "session_id", "project": "project", "model": "model", "host": "host"}


def usage(visit: Visit) -> Response:
    given = {name: visit.text(name) for name in (*FILTERS, "days")}
    given["by"] = visit.choice("by", ("model", "project", "host"))
    given["show"] = visit.choice("show", ("cost", "tokens"))
    return visit.page("usage.html", given=given, **visit.read(lambda scope: _read(visit, scope, given)))


def _read(visit: Visit, scope: Scope, given: dict[str, str]) -> dict[str, Any]:
    filters = Filters(scope, *(given[name] for name in FILTERS))
    everything = passing(scope, Filters(scope))
    period = _period(filters, given["until"], visit.number("days", DAYS), passing(scope, filters))
    prices.update_for_query(scope)
    spent = spending(scope, period, (*KEYS.values(), f"timestamp / {QUARTER_HOUR}"))
    total = Spent()
    groups: dict[str, dict[Any, Spent]] = {name: defaultdict(Spent) for name in KEYS}
    for values, part in spent.items():
        total.add(part)
        for name, value in zip(KEYS, values[:-1], strict=True):
            groups[name][value].add(part)
    say_what_is_left_out(scope, period, total)

    def amount(part: Spent) -> float:
        return sum(part.tokens.values()) if given["show"] == "tokens" else part.dollars or 0

    shown = choices(everything) | {"total": total, "period": period, "whole": amount(total)}
    if not spent:
        return shown
    by = list(KEYS).index(given["by"])
    amounts = []
    for values, part in spent.items():
        amounts.append((date.fromtimestamp(values[-1] * QUARTER_HOUR), _label(given["by"], values[by]), amount(part)))
    days = [day for day, _, _ in amounts]
    # A filter may name any date, so the chart keeps to the time in which there is history.
    earliest = min(session.start_time or period.since for session in everything)
    first = min(date.fromtimestamp(max(period.since, earliest)), *days)
    last = max(date.fromtimestamp(min(period.until, time.time())), *days)
    shares = {}
    for name, parts in groups.items():
        rows = [(value, _label(name, value), amount(part)) for value, part in parts.items()]
        shares[name] = sorted(rows, key=lambda row: row[2], reverse=True)
    sessions = {session.session_id: session for session in everything}
    drawn = chart(amounts, first, last)
    colours = _colours(given["by"], shares["host"], len(drawn.series))
    return shown | {"chart": drawn, "colours": colours, "shares": shares, "most_shares": SHARES, "sessions": sessions}


def _colours(by: str, hosts: list[tuple[Any, str, float]], series: int) -> list[int]:
    """Return each series' colour. Hosts keep those that they have on other pages, if that tells them apart."""
    own = [wording.host_colour(name) for name, _, _ in hosts]
    if by == "host" and len(set(own)) == len(own):
        return own
    return list(range(series))


def _period(filters: Filters, typed_until: str, days: int, sessions: list[Listed]) -> Period:
    """Without dates, it is the days up to the latest work, so that a pause does not leave the page empty. 0 is all."""
    last_day = times.local(sessions[0].end_time if sessions else None)
    until = last_second(last_day) if filters.until is None else filters.until
    since = filters.since
    if since is None:
        since = first_second(typed_until or last_day, days) if days else 0
    return Period(since, until, filters.project, filters.host)


def _label(group: str, value: str | None) -> str:
    if group == "host":
        return wording.host_title(value)
    return value or f"No {group}"
