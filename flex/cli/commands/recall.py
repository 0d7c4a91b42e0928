"""`flex recall`."""

import math
from enum import StrEnum
from typing import Annotated

import typer

from flex.base.errors import UsageError
from flex.cli import notes
from flex.cli.notes import AllTags, Tags, tags_in
from flex.cli.options import Json
from flex.query.cuts import Cuts


class Rank(StrEnum):
    similarity = "similarity"
    blended = "blended"


def command(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A question, or a few words.")],
    count: Annotated[int, typer.Option("--limit", "-k", min=1, metavar="N", help="At most this many notes.")] = 5,
    tags: Tags = None,
    tags_all: AllTags = None,
    min_score: Annotated[
        float | None, typer.Option("--min-score", metavar="X", help="Least similarity, 0 to 1. Default: all but noise.")
    ] = None,
    recency: Annotated[bool, typer.Option("--recency", help="Let newer notes win close calls.")] = False,
    rank: Annotated[
        Rank, typer.Option("--rank", help="blended also weighs keywords, tags, paths, source, use and confidence.")
    ] = Rank.similarity,
    explain: Annotated[bool, typer.Option("--explain", help="Show the parts of each note's rank.")] = False,
    as_of: Annotated[
        str | None, typer.Option("--as-of", metavar="DATE", help="What was believed then; a day means its end.")
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option("--max-tokens", min=1, metavar="N", help="Only as many notes as fit.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the notes that bear on a question."""
    from flex.notes import recall_rows as recall
    from flex.team import recall_rows

    asked = " ".join(text).encode(errors="replace").decode().strip()
    if not asked:
        raise UsageError("say what to recall", hint="`flex notes list` shows every note")
    if min_score is not None and math.isnan(min_score):
        raise UsageError("--min-score is not a number", hint="give one from 0 to 1")
    moment = None if as_of is None else recall.moment_of(as_of)
    question = recall.Question(
        asked, count, tags_in(tags), tags_in(tags_all), min_score, recency, rank is Rank.blended, explain, moment
    )
    notices: list[str] = []
    cuts = Cuts()
    with notes.from_here() as visible:
        rows = recall.recall(visible, question, notices, download=True, cuts=cuts)
        if cuts:
            notices.append(cuts.notice(f"add --limit {cuts.arguments['limit']}"))
        rows = recall.merged(rows, recall_rows.recall_rows(visible, question, notices), question)
        rows = recall.within_budget(rows, max_tokens, notices)
        recall.count_use(visible, [row["id"] for row in rows])
        notes.warn(visible, notices if rows else [*notices, "no note here bears on that"])
    notes.show(rows, as_json=as_json)
