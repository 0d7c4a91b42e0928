"""The rows of `@sessions` as lines, for the list and the picker."""

from __future__ import annotations

from flex.base import times
from flex.base.phrases import dollars, session_title
from flex.cli.columns import (
    BOLD,
    CYAN,
    FAINT,
    GAP,
    GREEN,
    MAGENTA,
    PLAIN,
    RED,
    YELLOW,
    cut,
    left,
    one_line,
    short_host,
    widest,
    width_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.cli.columns import Cell, Screen

    Row = dict[str, Any]

ONE_LINE_FROM = 150
"""On a narrower screen a session takes two lines."""
WIDEST_NAME = 24
WIDEST_TITLE = 60
LEAST_OUTCOME = 36
LEAST_BRANCH = 14
LEAD = 20
"""How many characters before a match are shown."""


def lines_of(rows: list[Row], screen: Screen, *, with_project: bool) -> list[list[str]]:
    """Return each session's lines."""
    entries = [_Entry(row, with_project) for row in rows]
    if screen.width >= ONE_LINE_FROM:
        return _in_one_line(entries, screen)
    return _in_two_lines(entries, screen)


class _Entry:
    def __init__(self, row: Row, with_project: bool) -> None:
        self.id = one_line(row["short_id"])
        self.day = _day(row["ended_at"])
        self.title = one_line(session_title(row["title"]))
        if row["kind"] == "scripted":
            self.title = f"(scripted) {self.title}"
        self.cost = dollars(row["cost_usd"], row["unpriced_requests"])
        self.names = [(short_host(row["host"]), CYAN)]
        if with_project:
            self.names.append((one_line(row["project"]), MAGENTA))
        branch = one_line(row["git_branch"])
        self.names.append((branch, FAINT))
        self.outcome = _outcome(one_line(row["outcome"]), branch)
        self.match = one_line(row.get("match"))


def _in_one_line(entries: list[_Entry], screen: Screen) -> list[list[str]]:
    most = WIDEST_NAME if screen.is_terminal else screen.width
    ids, days = widest([entry.id for entry in entries]), widest([entry.day for entry in entries])
    costs = widest([entry.cost for entry in entries])
    names = _name_widths(entries, most)
    room = screen.width - sum(width + len(GAP) for width in (ids, days, costs, *names)) - len(GAP)
    outcomes = widest([entry.outcome[0] for entry in entries], max(LEAST_OUTCOME, room - WIDEST_TITLE))
    titles = widest([entry.title for entry in entries], room - outcomes)
    found = []
    for entry in entries:
        cells = [(left(entry.id, ids), YELLOW), (left(entry.day, days), FAINT), (left(entry.title, titles), BOLD)]
        cells += [(left(name, width), style) for (name, style), width in zip(entry.names, names, strict=True)]
        found.append([screen.line(*cells, (entry.cost.rjust(costs), PLAIN), entry.outcome)])
        if entry.match:
            found[-1].append(_match_line(entry.match, ids + len(GAP) + days, screen))
    return found


def _in_two_lines(entries: list[_Entry], screen: Screen) -> list[list[str]]:
    gutter = widest([text for entry in entries for text in (entry.id, entry.day)])
    costs = widest([entry.cost for entry in entries])
    titles = screen.width - gutter - costs - 2 * len(GAP)
    widths = _name_widths(entries, screen.width // 5)
    found = []
    for entry in entries:
        first = [(left(entry.id, gutter), YELLOW), (left(entry.title, titles), BOLD), (entry.cost.rjust(costs), PLAIN)]
        *names, (branch, branch_style) = entry.names
        second = [(left(entry.day, gutter), FAINT)]
        second += [(left(name, width), style) for (name, style), width in zip(names, widths, strict=False)]
        if branch:
            room = screen.width - sum(width_of(text) + len(GAP) for text, _ in (*second, entry.outcome))
            second.append((cut(branch, max(room, LEAST_BRANCH)), branch_style))
        second.append(entry.outcome)
        found.append([screen.line(*first), screen.line(*second)])
        if entry.match:
            found[-1].append(_match_line(entry.match, gutter, screen))
    return found


def _name_widths(entries: list[_Entry], most: int) -> list[int]:
    columns = zip(*(entry.names for entry in entries), strict=True)
    return [widest([name for name, _ in column], most) for column in columns]


def _match_line(snippet: str, indent: int, screen: Screen) -> str:
    """Return the words that were found, from shortly before the first."""
    before, mark, rest = snippet.partition(">>>")
    if mark and len(before) > LEAD:
        snippet = "…" + before[-LEAD:].split(" ", 1)[-1] + mark + rest
    room = screen.width - indent - len(GAP)
    line = " " * indent + GAP
    for at, piece in enumerate(snippet.replace("<<<", ">>>").split(">>>")):
        if room > 0:
            line += screen.styled(cut(piece, room), f"{BOLD};{YELLOW}" if at % 2 else PLAIN)
        room -= width_of(piece)
    return line


def _outcome(outcome: str, branch: str) -> Cell:
    """Return an outcome in fewer words, and with a failure first, since its end may be cut off."""
    done, failed, passed = [], [], []
    for part in outcome.split("; "):
        if part.endswith(" failed"):
            failed.append(part)
        elif part.endswith(" passed"):
            passed.append(part.removesuffix(" passed"))
        else:
            done.append(part.removesuffix(f" on {branch}"))
    if len(passed) > 1 and not failed:
        done.append("checks passed")
    elif passed:
        done.append(f"{', '.join(passed)} passed")
    return "; ".join(failed + done), RED if failed else GREEN


def _day(recorded: str | None) -> str:
    moment = times.stated(recorded)
    if not moment:
        return "undated"
    if times.local(moment) == times.local():
        return times.local(moment, "%H:%M")
    return times.local(moment)
