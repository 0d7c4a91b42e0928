"""`flex search`. Its usual forms do without typer."""

from __future__ import annotations

import sys

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home, current_folder
from flex.cli import usual_forms
from flex.cli.boundary import guarded
from flex.cli.output import emit, note
from flex.query import syntax
from flex.query.caller import Caller
from flex.query.cuts import Cuts
from flex.serve import gateway


def main(arguments: list[str]) -> int:
    form = usual_forms.read(arguments[1:], ("json",))
    if form is None or not form.words:
        from flex.cli.app import run

        return run(arguments)
    cell, as_json = form.values.get("cell"), "json" in form.switches
    return guarded(lambda: search(form.words, cell, form.filters, limit=form.limit, as_json=as_json), as_json=as_json)


def search(
    words: list[str], cell: str | None, filters: dict[str, str | None], *, limit: int | None, as_json: bool
) -> int:
    text = _read_stdin() if words == ["-"] else " ".join(words)
    params: dict[str, object] = {**usual_forms.given(filters)}
    if params and syntax.is_sql(text.strip().removeprefix("\ufeff")):
        raise UsageError(
            f"--{next(iter(params))} narrows words and presets, but not SQL",
            hint="put it in the WHERE clause; the views have the columns project, host and timestamp",
        )
    if limit:
        params["limit"] = limit
    home = Home()
    caller = Caller(home.env.get("FLEX_HOST"), current_folder())
    answer = gateway.ask(home, text, cell=cell, params=params or None, caller=caller)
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
