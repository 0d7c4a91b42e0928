"""`flex search`. Its usual forms are read here, since loading typer takes longer than most queries."""

from __future__ import annotations

import sys

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.cli.boundary import guarded
from flex.cli.output import emit, note
from flex.query.caller import Caller
from flex.query.cuts import Cuts
from flex.serve import gateway


def main(arguments: list[str]) -> int:
    cell, as_json = None, False
    words: list[str] = []
    rest = iter(arguments[1:])
    for argument in rest:
        if argument == "--json":
            as_json = True
        elif argument.startswith("--cell="):
            cell = argument.removeprefix("--cell=")
        elif argument == "--cell" and (cell := next(rest, None)) is not None:
            continue
        elif argument == "--":
            words += rest
        elif argument.startswith("-") and argument != "-" and len(argument.split()) == 1:
            words = []
            break
        else:
            words.append(argument)
    if not words:
        from flex.cli.app import run

        return run(arguments)
    return guarded(lambda: search(words, cell, as_json=as_json), as_json=as_json)


def search(words: list[str], cell: str | None, *, limit: int | None = None, as_json: bool) -> int:
    text = _read_stdin() if words == ["-"] else " ".join(words)
    home = Home()
    caller = Caller(home.env.get("FLEX_HOST"), current_folder())
    answer = gateway.ask(home, text, cell=cell, params={"limit": limit} if limit else None, caller=caller)
    if limit and not answer.in_parts and len(answer.rows) > limit:
        # SQL has a limit only if it says so.
        cuts = Cuts()
        answer.rows = cuts.to_limit(answer.rows, limit)
        answer.notices.append(cuts.notice("leave out --limit"))
    if as_json or not sys.stdout.isatty():
        emit(answer.rows)
    else:
        from flex.cli.tables import show_answer

        show_answer(answer)
    for notice in answer.notices:
        note(f"note: {notice}")
    return 0


def _read_stdin() -> str:
    try:
        return decode(sys.stdin.buffer.read())
    except NotUtf8 as error:
        raise FlexError(f"the query on stdin {error}", hint="then run this again") from error
