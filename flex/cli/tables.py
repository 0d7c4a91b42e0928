"""An answer as a person reads it on a terminal."""

import itertools
import json
import re
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from flex.base.times import local_day
from flex.cli.columns import SPEAKERS, one_line
from flex.cli.output import printable
from flex.query.answer import Answer

Rows = list[dict[str, Any]]

HIT = "bold yellow"
HIT_COLUMNS = {"id", "session_id", "project", "created_at", "type", "snippet", "more"}
PLACE_COLUMNS = {"id", "score", "source_id", "start_line", "end_line", "section_title", "snippet"}
MARKED_COLUMNS = ("snippet", "excerpt", "match")
WRAPPED_WIDTH = 28
"""A column of prose stays readable down to this."""
LONGEST_IN_A_TABLE = 300
MOST_ROWS = 2_000
"""Laying out a row takes about a millisecond."""


def show_answer(answer: Answer) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not answer.in_parts:
        _show_rows(console, answer.rows)
        return
    for number, part in enumerate(answer.rows):
        if number:
            console.line()
        console.print(Text(one_line(part["query"]), style="bold cyan"))
        _show_rows(console, part["results"])


def _show_rows(console: Console, every_row: Rows) -> None:
    rows = every_row[:MOST_ROWS]
    if not rows:
        console.print("nothing found", style="dim")
    elif rows[0].keys() >= HIT_COLUMNS:
        _show_hits(console, rows)
    elif rows[0].keys() == PLACE_COLUMNS:
        _show_places(console, rows)
    else:
        for number, (_, alike) in enumerate(itertools.groupby(rows, key=list)):
            if number:
                console.line()
            _show_alike(console, list(alike))
    if len(every_row) > len(rows):
        console.print(f"{len(every_row) - len(rows):,} more rows; --json or a pipe gives all", style="dim")


def _show_hits(console: Console, rows: Rows) -> None:
    for session_id, group in itertools.groupby(rows, key=lambda row: row["session_id"]):
        hits = list(group)
        heading = _heading(
            (hits[0]["project"], "bold cyan"),
            (hits[0].get("host"), "cyan"),
            (local_day(hits[0]["created_at"]), "cyan"),
            (session_id, "dim"),
        )
        console.print(heading, soft_wrap=True)
        lines = Table.grid(padding=(0, 1))
        lines.add_column(style="green", no_wrap=True, min_width=8)
        lines.add_column(overflow="fold")
        for hit in hits:
            text = _cell("snippet", one_line(hit["snippet"]))
            # The rest of the id; whole, it would take half of the line.
            text.append("  " + one_line(hit["id"]).removeprefix(one_line(session_id)), style="dim")
            lines.add_row(Text(one_line(SPEAKERS.get(hit["type"], hit["type"]))), text)
        console.print(Padding(lines, (0, 0, 1, 2), expand=False))
    console.print(f"Read one in its conversation: flex show {one_line(rows[0]['id'])}", style="dim", soft_wrap=True)


def _show_places(console: Console, rows: Rows) -> None:
    """Show a folder's hits, cited as `flex locate` cites them."""
    for number, row in enumerate(rows):
        lines = f":{row['start_line']}-{row['end_line']}" if row["start_line"] else ""
        citation = f"{row['source_id']}{lines}"
        parts = ((citation, "bold cyan"), (row["section_title"], "cyan"), (row["id"], "dim"))
        if number:
            console.line()
        console.print(_heading(*parts), soft_wrap=True)
        snippet = _cell("snippet", one_line(row["snippet"]))
        console.print(Padding(snippet, (0, 0, 0, 2), expand=False))


def _heading(*parts: tuple[object, str]) -> Text:
    """Join the values that are present, each in its style."""
    return Text("  ").join(Text(one_line(value), style=style) for value, style in parts if value)


def _show_alike(console: Console, rows: Rows) -> None:
    columns = {name: [_cell(name, row[name]) for row in rows] for name in rows[0]}
    widths = {name: max(cell_len(name), *map(_width, cells)) for name, cells in columns.items()}
    # Only prose is wrapped, so that ids, paths and times can be copied.
    prose = {
        name
        for name, cells in columns.items()
        if widths[name] > WRAPPED_WIDTH and sum(cell.plain.count(" ") for cell in cells) > len(cells)
    }
    needed = sum(2 + (WRAPPED_WIDTH if name in prose else width) for name, width in widths.items())
    wraps = sum(widths.values()) + 2 * len(widths) > console.width
    too_long = max(len(cell) for cells in columns.values() for cell in cells) > LONGEST_IN_A_TABLE
    if needed > console.width or (wraps and (len(rows) == 1 or too_long)):
        _show_blocks(console, columns)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), border_style="dim")
    for name in columns:
        numbers = all(isinstance(row[name], int | float | None) for row in rows)
        table.add_column(
            Text(one_line(name)), justify="right" if numbers else "left", no_wrap=name not in prose, overflow="fold"
        )
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*cells)
    console.print(table)


def _show_blocks(console: Console, columns: dict[str, list[Text]]) -> None:
    """Show rows that are too wide for columns as one block each, so that nothing is cut."""
    for number, cells in enumerate(zip(*columns.values(), strict=True)):
        block = Table.grid(padding=(0, 2))
        block.add_column(style="dim", overflow="fold", width=min(24, max(map(cell_len, columns))))
        block.add_column(overflow="fold")
        for name, text in zip(columns, cells, strict=True):
            if text:
                block.add_row(Text(one_line(name)), text)
        if number:
            console.line()
        console.print(block)


def _cell(name: str, value: object) -> Text:
    if value is None:
        plain = ""
    elif isinstance(value, str):
        plain = value
    else:
        plain = json.dumps(value, ensure_ascii=False)
    plain = printable(plain).expandtabs(4)
    if not any(word in name for word in MARKED_COLUMNS):
        return Text(plain)
    text = Text()
    # Every second piece stood between the marks.
    for position, piece in enumerate(re.split(">>>(?!>)(.+?)<<<", plain)):
        text.append(piece, style=HIT if position % 2 else None)
    return text


def _width(cell: Text) -> int:
    return max(map(cell_len, cell.plain.split("\n")))
