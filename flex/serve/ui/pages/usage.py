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
from flex.serve.ui.chart import Chart, chart
from flex.serve.ui.pages.sessions import FILTERS, choices
from flex.serve.ui.visit import Visit

DAYS = 30
SHARES = 10
QUARTER_HOUR = 900
"""Every zone's days begin on one, and asking for each request's own day is slow."""
KEYS = {"session": "session_id", "project": "project", "model": "model", "host": "host"}

Amounts = dict[tuple[Any, ...], float]
"""By the quarter hour, and then the values of `KEYS`."""


def usage(visit: Visit) -> Response:
    given = {name: visit.text(name) for name in (*FILTERS, "days")}
    given["by"] = visit.choice("by", ("model", "project", "host"))
    given["show"] = visit.choice("show", ("cost", "tokens"))
    return visit.page("usage.html", given=given, **visit.read(lambda scope: _read(visit, scope, given)))


def _read(visit: Visit, scope: Scope, given: dict[str, str]) -> dict[str, Any]:
    filters = Filters(scope, *(given[name] for name in FILTERS))
    everything = chosen = passing(scope, Filters(scope))
    if any(given[name] for name in FILTERS):
        chosen = passing(scope, filters)
    period = _period(filters, given["until"], visit.number("days", DAYS), chosen)
    prices.update_for_query(scope)
    spent = spending(scope, period, (f"timestamp / {QUARTER_HOUR}", *KEYS.values()))
    total = Spent(*spent.values())
    say_what_is_left_out(scope, period, total)
    shown = choices(everything) | {"total": total}
    if not spent:
        return shown
    amounts = {group: _amount(part, given["show"]) for group, part in spent.items()}
    shares = {name: _shares(amounts, name) for name in KEYS}
    drawn = _chart(amounts, given["by"], period, everything)
    return shown | {
        "whole": _amount(total, given["show"]),
        "chart": drawn,
        "colours": _colours(given["by"], shares["host"], len(drawn.series)),
        "shares": shares,
        "most_shares": SHARES,
        "sessions": {session.session_id: session for session in everything},
    }


def _amount(part: Spent, show: str) -> float:
    if show == "tokens":
        return sum(part.tokens.values())
    return part.dollars or 0


def _shares(amounts: Amounts, key: str) -> list[tuple[Any, str, float]]:
    """Return each value of the key with its label and its amount, the greatest first."""
    at = 1 + list(KEYS).index(key)
    totals: dict[Any, float] = defaultdict(float)
    for group, amount in amounts.items():
        totals[group[at]] += amount
    rows = [(value, _label(key, value), amount) for value, amount in totals.items()]
    return sorted(rows, key=lambda row: row[2], reverse=True)


def _chart(amounts: Amounts, key: str, period: Period, everything: list[Listed]) -> Chart:
    at = 1 + list(KEYS).index(key)
    dated = []
    for group, amount in amounts.items():
        dated.append((date.fromtimestamp(group[0] * QUARTER_HOUR), _label(key, group[at]), amount))
    days = [day for day, _, _ in dated]
    # A filter may name any date, so the chart keeps to the time in which there is history.
    earliest = min(session.start_time or period.since for session in everything)
    first = min(date.fromtimestamp(max(period.since, earliest)), *days)
    last = max(date.fromtimestamp(min(period.until, time.time())), *days)
    return chart(dated, first, last)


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
