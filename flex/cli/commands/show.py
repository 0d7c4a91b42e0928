import sys
from typing import Annotated, Literal

import typer

from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cli.conversation import reading
from flex.cli.conversation.choosing import chosen_id
from flex.cli.options import CellName, Json, Session
from flex.cli.output import emit, note
from flex.history.presets.conversation import conversation
from flex.query import engine
from flex.query.caller import Caller


def command(
    session: Session = None,
    full: Annotated[
        bool, typer.Option("--full", help="Add thinking, sub-agents, and tools' inputs and outputs.")
    ] = False,
    form: Annotated[
        Literal["text", "md", "html"], typer.Option("--format", help="md and html print a file that needs no other.")
    ] = "text",
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Page through a conversation, or save it as Markdown or HTML."""

    home = Home()
    if form == "html" and sys.stdout.isatty() and not as_json:
        raise UsageError("a page of HTML is of no use on a terminal", hint="add `> session.html`, or use `flex ui`")
    given = chosen_id(home, session, cell, "show")
    caller = Caller(home.env.get("FLEX_HOST"))
    if form != "text":
        _print_file(home, given, cell, caller, form, full=full, as_json=as_json)
        return
    answer = engine.within(home, lambda scope: conversation(scope, given, full=full), cell, caller)
    for notice in answer.notices:
        note(f"note: {notice}")
    (about,), messages = (part["results"] for part in answer.for_json().rows)
    if as_json:
        emit({**about, "messages": messages})
    elif sys.stdout.isatty():
        reading.page(home, about, messages, start=given)
    else:
        reading.write_plain(about, messages)


def _print_file(
    home: Home, given: str, cell: str | None, caller: Caller, form: str, *, full: bool, as_json: bool
) -> None:
    from flex.history.presets.resolve import session_for_person
    from flex.history.presets.transcript.pages import read_whole
    from flex.query.values import value_within

    page, notices = value_within(home, lambda scope: read_whole(scope, session_for_person(scope, given)), cell, caller)
    for notice in notices:
        note(f"note: {notice}")
    if form == "html":
        from flex.serve.ui.saved import as_html

        text = as_html(page, notices).decode()
    else:
        from flex.cli.conversation.markdown import as_markdown

        text = as_markdown(page, full=full)
    if as_json:
        emit({"session_id": page.session["session_id"], "format": form, "text": text})
    else:
        sys.stdout.buffer.write(text.encode(errors="replace"))
