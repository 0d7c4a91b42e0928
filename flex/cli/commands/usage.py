import math
import sys
from typing import Annotated, Any, Literal

import typer

from flex.base import times
from flex.base.home import Home, current_folder
from flex.base.phrases import compact, dollars, session_title
from flex.cli import columns, usual_forms
from flex.cli.columns import BOLD, CYAN, FAINT, GAP, PLAIN, Screen, left, one_line, widest
from flex.cli.options import CellName, HostName, Json, Project, Since, Until
from flex.cli.output import emit, note
from flex.cli.sessions import require_history
from flex.history.presets.cost.preset import cost
from flex.history.presets.cost.spending import TOKENS
from flex.history.presets.filters import Filters
from flex.history.presets.resolve import short_id
from flex.history.presets.sessions import passing
from flex.query import engine
from flex.query.answer import Answer
from flex.query.caller import Caller
from flex.query.scope import Scope

Row = dict[str, Any]
Group = Literal["day", "project", "model", "host", "session"]

DAYS = 30
USUAL_SESSIONS = 20
EVERY_ROW = 1 << 31
SHORTEST_BAR, LONGEST_BAR = 10, 40
WIDEST_LABEL = 72
EIGHTHS = " ▏▎▍▌▋▊▉"


def command(
    by: Annotated[Group, typer.Option("--by", metavar="GROUP", help="day, project, model, host or session.")] = "day",
    project: Project = None,
    host: HostName = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int | None, typer.Option("--limit", min=1, metavar="N", help="At most this many rows. Sessions give 20.")
    ] = None,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Show tokens and cost over the last 30 days, or any period."""

    home = Home()
    filters = usual_forms.given({"project": project, "host": host, "since": since, "until": until})
    most = limit or (USUAL_SESSIONS if by == "session" else EVERY_ROW)
    answer = engine.within(
        home, lambda scope: _ask(scope, by, most, filters), cell, Caller(home.env.get("FLEX_HOST"), current_folder())
    )
    (total,), rows, unpriced = (part["results"] for part in answer.rows)
    if as_json:
        emit({**total, "by": by, "rows": rows, "unpriced": unpriced})
    else:
        columns.write(_lines(Screen(home), by, total, rows[::-1] if by == "day" else rows))
    for notice in answer.notices:
        note(f"note: {notice.replace('cost_usd', 'the cost').replace('the user can', 'you can')}")
    if answer.cuts:
        note(f"note: {answer.cuts.notice('--limit ' + str(answer.cuts.arguments['limit']))}")


def _ask(scope: Scope, by: str, limit: int, filters: dict[str, str]) -> Answer:
    require_history(scope)
    project, host, since, until = map(filters.get, usual_forms.FILTERS)
    # The period ends with today, so that its first day is a whole one.
    answer = cost(scope, DAYS, project, until or "today", by, limit, host, since)
    if by == "session":
        for row in answer.rows[1]["results"]:
            row["short_id"] = short_id(scope, row["session_id"])
    if not (since or answer.rows[1]["results"]):
        for latest in passing(scope, Filters(scope, project, host, until=until))[:1]:
            day = times.local(latest.end_time or 0)
            scope.notice(f"the latest session was on {day}; --until {day} shows the {DAYS} days up to it")
    return answer


def _lines(screen: Screen, by: str, total: Row, rows: list[Row]) -> list[str]:
    whose = ", ".join(filter(None, (one_line(total["host"]), one_line(total["project"])))) or "all projects"
    period = f"{whose}, {total['since'].removesuffix(' 00:00')} to {total['until'].removesuffix(' 23:59')}"
    if not rows:
        return [screen.line((f"No usage in {period}", PLAIN))]
    labels = [by, *(_label(by, row) for row in rows), "total"]
    figures = _figures([*rows, total])
    # The labels and the chart come before the less telling figures.
    for spare in ("requests", "cached", "input"):
        if widest(labels, WIDEST_LABEL) + _width(figures) + len(GAP) + SHORTEST_BAR > screen.width:
            del figures[spare]
    room = screen.width - _width(figures) - len(GAP)
    label_width = widest(labels, room - SHORTEST_BAR)
    bars = ["", *_bars(rows, min(LONGEST_BAR, room - label_width)), ""]
    styles = [FAINT, *[PLAIN] * len(rows), BOLD]
    lines = [screen.line((f"Usage in {period}", BOLD)), ""]
    for at, (label, style, bar) in enumerate(zip(labels, styles, bars, strict=True)):
        cells = [(column[at].rjust(widest(column)), style) for column in figures.values()]
        lines.append(screen.line((left(label, label_width), style), *cells, (bar, CYAN)))
    return [*lines, "", screen.line((f"The cost is {total['basis']}.", FAINT))]


def _label(by: str, row: Row) -> str:
    if by == "session":
        return f"{one_line(row['short_id'])}{GAP}{one_line(session_title(row['title']))}"
    return one_line(row[by]) or "(unknown)"


def _figures(rows: list[Row]) -> dict[str, list[str]]:
    """Return the columns of figures, each with its heading first."""
    figures = {
        "requests": [f"{row['requests']:,}" for row in rows],
        "input": [compact(row["input_tokens"] + row["cache_write_tokens"]) for row in rows],
        "cached": [compact(row["cache_read_tokens"]) for row in rows],
        "output": [compact(row["output_tokens"]) for row in rows],
        "cost": [dollars(row["cost_usd"], row["unpriced_requests"]) for row in rows],
    }
    return {heading: [heading, *column] for heading, column in figures.items()}


def _width(figures: dict[str, list[str]]) -> int:
    return sum(len(GAP) + widest(column) for column in figures.values())


def _bars(rows: list[Row], longest: int) -> list[str]:
    """Return a bar for each row's cost or, if no model has a price, for its tokens."""
    sizes = [row["cost_usd"] or 0 for row in rows]
    if not any(sizes):
        sizes = [sum(row[name] for name in TOKENS) for row in rows]
    largest = max(sizes) or 1
    lengths = [math.ceil(size / largest * longest * len(EIGHTHS)) for size in sizes]
    if "utf" not in (sys.stdout.encoding or "").lower():
        return ["#" * math.ceil(length / len(EIGHTHS)) for length in lengths]
    return [("█" * (length // len(EIGHTHS)) + EIGHTHS[length % len(EIGHTHS)]).rstrip() for length in lengths]
