import os
import shlex
import sys
from typing import Annotated, Any

import typer

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cli.options import CellName, Json
from flex.cli.output import emit, note, printable, say
from flex.history.presets.why.preset import why
from flex.query import engine
from flex.query.answer import Ambiguous
from flex.query.caller import Caller

LABELS = {
    "earlier_prompt": "first",
    "prompt": "asked",
    "explanation": "said",
    "change": "wrote",
    "conclusion": "ended",
    "commit": "commit",
    "note": "note",
}
STYLES = {r"(?m)^(lines? |earlier:).*": "bold cyan", r"(?m)^  \w+": "green"}
"""Headings and labels. Stored text stands further in, so it matches neither."""

Rows = list[dict[str, Any]]


def command(
    target: Annotated[str, typer.Argument(metavar="PATH[:LINE]", help="A file, a line of it, or lines: app.py:12-20.")],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most edits to show.")] = 20,
    whole: Annotated[bool, typer.Option("--whole", help="Every failed attempt, commit and range of lines.")] = False,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Find the conversation that wrote a line."""

    target = target.encode(errors="replace").decode()
    if not target.strip():
        raise UsageError("the path is empty", hint="name a file, as in src/app.py:12")
    home = Home()
    caller = Caller(home.env.get("FLEX_HOST"), os.getcwd())
    try:
        answer = engine.within(
            home, lambda scope: why(scope, target, limit, whole, by_person=not caller.host), cell, caller
        )
    except Ambiguous as several:
        paths = ", ".join(row["path"] for row in several.rows)
        raise FlexError(f"several files fit {target}", hint=f"name one of: {paths}") from None
    if as_json:
        emit(answer.rows)
    else:
        _show(printable(_describe(home, *(part["results"] for part in answer.rows))))
    for notice in answer.notices:
        note(f"note: {notice}")
    if answer.cuts:
        again = ["flex", "why", target, "--limit", str(answer.cuts.arguments.get("limit", limit)), "--whole"]
        again += ["--cell", cell] if cell else []
        note(f"note: {answer.cuts.notice(f'`{shlex.join(again)}`')}")


def _show(told: str) -> None:
    if not sys.stdout.isatty():
        say(told)
        return
    from rich.console import Console
    from rich.text import Text

    text = Text(told)
    for pattern, style in STYLES.items():
        text.highlight_regex(pattern, style)
    Console().print(text, soft_wrap=True)


def _describe(home: Home, file: Rows, origins: Rows, attempts: Rows) -> str:
    lines = [f"{home.shorten(file[0]['path'])}: agents wrote {file[0]['by_agents']}"]
    if file[0]["other_paths"]:
        lines.append(f"also known as {file[0]['other_paths']}")
    for origin in origins:
        place = "earlier"
        if origin["lines"]:
            word = "line" if origin["lines"].isdigit() else "lines"
            place = f"{word} {origin['lines']}"
        if origin["id"] is None:
            doubt = origin["note"].partition(", but ")[2]
            lines += ["", f"{place}: no agent {'is known to have written' if doubt else 'wrote'} this"]
            lines += _field("commit", origin["commit"]) + _field("but", doubt)
            continue
        heading = f"{place}: {origin['written_by']}"
        if origin["created_at"]:
            heading += f", {origin['created_at']} UTC"
        lines += ["", heading]
        for column, label in LABELS.items():
            lines += _field(label, origin[column])
        for attempt in attempts:
            if attempt["before"] == origin["id"]:
                lines += _field("tried", f"{attempt['tried']}\n-> {attempt['error'] or attempt['outcome']}")
        lines += _field("more", f"flex show {origin['id']}")
    return "\n".join(lines)


def _field(label: str, text: str | None) -> list[str]:
    """Return the lines of a text, with the label before the first."""
    if not text:
        return []
    first, *rest = text.split("\n")
    return [f"  {label:7} {first}", *(f"  {'':7} {line}" for line in rest)]
