import sys
from typing import Annotated

import typer

from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cli import reading
from flex.cli.options import CellName, Json
from flex.cli.output import emit, note
from flex.history.presets.conversation import conversation
from flex.query import engine
from flex.query.caller import Caller


def command(
    session: Annotated[
        str, typer.Argument(metavar="SESSION", help="The start of a session's id, or a message's id to open it there.")
    ],
    full: Annotated[
        bool, typer.Option("--full", help="Add thinking, sub-agents, and tools' inputs and outputs.")
    ] = False,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Page through a conversation."""

    given = session.encode(errors="replace").decode().strip()
    if not given:
        raise UsageError("the session's id is empty", hint="`flex search @digest` lists recent sessions")
    home = Home()
    answer = engine.within(
        home, lambda scope: conversation(scope, given, full=full), cell, Caller(home.env.get("FLEX_HOST"))
    )
    for notice in answer.notices:
        note(f"note: {notice}")
    (about,), messages = (part["results"] for part in answer.for_json().rows)
    if as_json:
        emit({**about, "messages": messages})
    elif sys.stdout.isatty():
        reading.page(home, about, messages, start=given)
    else:
        reading.write_plain(about, messages)
