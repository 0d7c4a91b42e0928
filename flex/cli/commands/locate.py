import enum
import os
import sys
import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base.home import Home
from flex.cli.options import Json
from flex.cli.output import emit, note, printable
from flex.locate.citations import Citation

INCOMPLETE = 6


class Format(enum.StrEnum):
    citation = "citation"
    json = "json"
    prose = "prose"


def command(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="A question in words, a symbol, a path, or PATH#SYMBOL.")
    ],
    repo: Annotated[
        str | None, typer.Option(metavar="DIR", help="The folder to search. Default: the repository you are in.")
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", help="Citations alone, JSON, or with snippets.")
    ] = Format.citation,
    max_turns: Annotated[
        int, typer.Option(min=0, metavar="N", help="Turns for the endpoint's model, if one is set. 0 calls none.")
    ] = 12,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most results. Default: 5, or 20 candidates.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find where something is in a repository."""

    # Completion loads this module, and must not wait for this.
    from flex.locate import finder, project

    home = Home()
    host = home.env.get("FLEX_HOST")
    if repo is None:
        repository = project.around(home, os.getcwd(), host, hint="run it in a repository, or name one with --repo")
    else:
        repository = project.named(home, repo, host)
    located = finder.locate(home, repository, " ".join(query), limit=limit, turns=max_turns)
    cited = located.found.citations
    if as_json or form is Format.json:
        emit(
            {
                "root": repository.root,
                "results": [asdict(citation) for citation in cited],
                "answered_by": located.found.by,
                "ambiguous": located.found.ambiguous,
                "complete": located.complete,
                "turns_used": located.turns_used,
                "warnings": located.warnings,
            }
        )
    elif cited:
        describe, separator = _line, "\n"
        if form is Format.prose:
            describe, separator = _prose, "\n\n"
        told = separator.join(map(describe, cited))
        sys.stdout.buffer.write(printable(told).encode(errors="surrogateescape") + b"\n")
    sys.stdout.flush()
    for warning in located.warnings:
        note(f"warning: {warning}")
    if located.cuts:
        wider = located.cuts.arguments["limit"]
        note(f"note: {located.cuts.notice(f'add --limit {wider}')}")
    if not cited and not located.complete:
        raise typer.Exit(INCOMPLETE)
    if not cited and not located.warnings:
        note(f"nothing in {home.shorten(repository.root)} matches")


def _line(citation: Citation) -> str:
    if citation.symbol and sys.stdout.isatty():
        return f"{citation}  {citation.symbol}"
    return str(citation)


def _prose(citation: Citation) -> str:
    what = {"symbol": "{} is defined at", "section": "The section {!r} is at", "file": "The whole file is"}
    opening = what.get(citation.precision, "See {} at" if citation.symbol else "See").format(citation.symbol)
    return f"{opening} {citation}\n{textwrap.indent(textwrap.dedent(citation.snippet), '    ')}"
