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
from flex.query.answer import Ambiguous, Answer
from flex.query.caller import Caller
from flex.query.scope import Scope

LABELS = {
    "earlier_prompt": "first",
    "prompt": "asked",
    "proposal": "offered",
    "follow_up": "then",
    "explanation": "said",
    "change": "wrote",
    "conclusion": "ended",
    "commit": "commit",
    "note": "note",
}
STYLES = {r"(?m)^(lines? |earlier:|session |perhaps ).*": "bold cyan", r"(?m)^  [a-z]+": "green", r"(?m)^> .*": "bold"}
"""Headings, labels and the asked lines. Stored text stands further in, so it matches none of them."""
TARGET_HELP = "A file or its lines (app.py:12-20), a commit (HEAD~2), or a pull request ('#12')."

Rows = list[dict[str, Any]]


def command(
    target: Annotated[str, typer.Argument(metavar="PATH[:LINE]", help=TARGET_HELP)],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most edits or sessions to show.")] = 20,
    whole: Annotated[bool, typer.Option("--whole", help="Every failed attempt, commit and range of lines.")] = False,
    by_line: Annotated[
        bool, typer.Option("--blame", help="Show the file, with host, date and request beside each line.")
    ] = False,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Find the conversation behind a line, a commit or a pull request."""

    target = target.encode(errors="replace").decode()
    if not target.strip():
        raise UsageError("the path is empty", hint="name a file, as in src/app.py:12")
    home = Home()
    caller = Caller(home.env.get("FLEX_HOST"), os.getcwd())

    def work(scope: Scope) -> Answer:
        if by_line:
            from flex.history.presets.why.blame import blame

            return blame(scope, target, by_person=not caller.host)
        return why(scope, target, limit, whole, by_person=not caller.host)

    try:
        answer = engine.within(home, work, cell, caller)
    except Ambiguous as several:
        paths = ", ".join(row["path"] for row in several.rows)
        raise FlexError(f"several files fit {target}", hint=f"name one of: {paths}") from None
    parts = answer.parts
    if as_json:
        emit(answer.rows)
    elif by_line:
        from flex.cli import gutter

        gutter.show(home, parts["file"][0], parts["origins"], parts["lines"])
    elif "commit" in parts:
        _show(printable(_describe_commit(parts["commit"][0], parts["sessions"], parts["leads"])))
    else:
        _show(printable(_describe_lines(home, parts["file"][0], parts["origins"], parts["failed_attempts"])))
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


def _describe_commit(commit: dict[str, Any], sessions: Rows, leads: Rows) -> str:
    name = f"pull request #{commit['pull_request']}" if commit["pull_request"] else f"commit {commit['commit']}"
    lines = [f"{name}: {commit['subject'] or ''}".rstrip(": ")]
    if commit["by_agents"]:
        lines.append(f"recorded edits hold {commit['by_agents']}")
    for session in sessions:
        lines += ["", _heading(f"session {session['session_id']}", session["host"], session["created_at"])]
        lines += _field("title", session["title"]) + _field("known", session["known_by"])
        if session["files"]:
            lines += _field("lines", f"{session['lines']} in {session['files']}")
        lines += _story(session) + _field("more", f"flex show {session['id']}")
    for lead in leads:
        lines += ["", _heading(f"perhaps session {lead['session_id']}", lead["host"], lead["created_at"])]
        lines += _field("title", lead["title"]) + _field("known", lead["known_by"]) + _field("files", lead["files"])
        lines += _field("more", f"flex show {lead['id']}")
    return "\n".join(lines)


def _describe_lines(home: Home, file: dict[str, Any], origins: Rows, attempts: Rows) -> str:
    lines = [f"{home.shorten(file['path'])}: recorded edits hold {file['by_agents']}"]
    if file["other_paths"]:
        lines.append(f"also known as {file['other_paths']}")
    if file["code"]:
        lines += ["", file["code"]]
    for origin in origins:
        place = "earlier"
        if origin["lines"]:
            word = "line" if origin["lines"].isdigit() else "lines"
            place = f"{word} {origin['lines']}"
        if origin["id"] is None:
            lines += ["", f"{place}: {origin['written_by']}", *_leads(origin)]
            continue
        lines += ["", _heading(place, origin["written_by"], origin["created_at"]), *_story(origin)]
        for attempt in attempts:
            if attempt["before"] == origin["id"]:
                lines += _field("tried", f"{attempt['tried']}\n-> {attempt['error'] or attempt['outcome']}")
        lines += _field("more", f"flex show {origin['id']}")
    return "\n".join(lines)


def _leads(origin: dict[str, Any]) -> list[str]:
    """Return what is known of lines that no edit holds."""
    lines = _field("commit", origin["commit"]) + _field("but", origin["note"].partition(", but ")[2])
    if origin["commit_session"]:
        lines += _field(
            "lead", f"session {origin['commit_session']} is behind that commit, and may not have written this"
        )
        lines += _field("more", f"flex why {origin['commit'].split()[0]}")
    return lines


def _heading(what: str, host: str, created_at: str | None) -> str:
    return f"{what}: {host}, {created_at} UTC" if created_at else f"{what}: {host}"


def _story(row: dict[str, Any]) -> list[str]:
    return [line for column, label in LABELS.items() for line in _field(label, row.get(column))]


def _field(label: str, text: str | None) -> list[str]:
    """Return the lines of a text, with the label before the first."""
    if not text:
        return []
    first, *rest = text.split("\n")
    return [f"  {label:7} {first}", *(f"  {'':7} {line}" for line in rest)]
