import shlex
from typing import Annotated, Any

import typer

from flex.base import phrases, times
from flex.base.errors import UsageError
from flex.base.home import Home, current_folder
from flex.base.times import period
from flex.cell import leftovers
from flex.cli import building, notes
from flex.cli.options import CellName, DryRun, Json, Yes
from flex.cli.output import confirm, emit, note, say
from flex.cli.team_forget import TeamPart
from flex.history.upkeep.forget import run
from flex.history.upkeep.forget.plan import Loss, Plan
from flex.history.upkeep.forget.selection import OtherFolder, Selection
from flex.notes.places import Places

STILL_AT_THE_HOST = (
    "The host's own transcripts, and anything that you exported or published, still hold this text. "
    "flex will not read it from them again."
)

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="Notes or messages, by their ids.")]
Sessions = Annotated[
    list[str] | None,
    typer.Option("--session", metavar="ID", help="A session and its sub-agents; the start of its id is enough."),
]
Project = Annotated[str | None, typer.Option("--project", metavar="NAME|DIR", help="A project, or all in a folder.")]
Since = Annotated[str | None, typer.Option("--since", metavar="DATE", help="From this local day or time on.")]
Until = Annotated[str | None, typer.Option("--until", metavar="DATE", help="Up to and including this day or time.")]
Text = Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Messages that hold this text, in any case.")]


def command(
    ids: Ids = None,
    session: Sessions = None,
    project: Project = None,
    since: Since = None,
    until: Until = None,
    text: Text = None,
    cell: CellName = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Erase messages or notes for good.

    Notes go by their ids. Given several conditions, only messages that meet all are erased.
    """

    selection = _selection(ids or [], session or [], project, since, until, text)
    home = Home()
    recovery = building.recovery(home)
    if not dry_run:
        # Also when nothing matches: a killed import may have left text that no cell holds.
        leftovers.sweep(home, everything=True)
        leftovers.sweep_folders(Places(home, current_folder()).folders())
    team = TeamPart(home, cell, selection)
    by_id_alone = selection == Selection(ids=selection.ids)
    may_be_notes = by_id_alone and cell in (None, "notes") and not team.is_all
    if may_be_notes and notes.forget(home, ids or [], dry_run=dry_run, as_json=as_json, only_notes=bool(cell)):
        if not dry_run:
            team.carry_out()
        return
    if text:
        notes.name_holders(home, text)
    prepared = Plan() if team.is_all else run.prepare(recovery, cell, selection, dry_run=dry_run)
    if prepared is None:
        note("Finished an earlier `flex forget` that was interrupted.")
    planned = prepared or Plan()

    def describe(*, done: bool) -> str:
        return "\n".join(filter(None, [_describe(home, planned, done=done), team.describe(done=done)]))

    others = sorted(planned.other_folders)
    for other in others:
        note(_about(home, other))
    if not dry_run:
        if (planned.losses or team.needs_consent) and not yes:
            note(describe(done=False))
            confirm("Forget this for good?", yes=yes)
        if planned.losses:
            run.carry_out(recovery, cell, selection, planned)
            building.enrich(home)
        team.carry_out()
    if as_json:
        messages = sum(loss.messages for loss in planned.losses)
        cells = [_as_data(loss, dry_run) for loss in planned.losses]
        result = {"dry_run": dry_run, "messages": messages, "cells": cells}
        if unsure := [other.path for other in others if not other.goes]:
            result["unsure"] = unsure
        emit(result | team.as_data())
    else:
        say(describe(done=not dry_run) or "Nothing matches.")
    if planned.losses and not dry_run:
        note(STILL_AT_THE_HOST)


def _selection(
    ids: list[str], sessions: list[str], project: str | None, since: str | None, until: str | None, text: str | None
) -> Selection:
    named = [value for value in (*ids, *sessions, project, since, until, text) if value is not None]
    if not named or not all(value.strip() for value in named):
        raise UsageError(
            "say what to forget; an empty value is not taken to mean everything",
            hint="give a message's id, --session, --project, --since, --until or --text; `flex remove` drops a cell",
        )
    if not all(map(_is_unicode, named)):
        raise UsageError("an argument is not valid UTF-8", hint="check the terminal's encoding")
    start = None if since is None else period(since, "--since")[0]
    end = None if until is None else period(until, "--until")[1]
    if start is not None and end is not None and start >= end:
        raise UsageError("--since is later than --until", hint="swap them")
    return Selection(tuple(ids), tuple(sessions), project, start, end, text)


def _about(home: Home, other: OtherFolder) -> str:
    why = f"{home.shorten(other.path)} {other.reason} {home.shorten(other.named)}"
    if other.goes:
        return f"Included: {why}."
    return f"Not included: {why}. For that too: flex forget --project {shlex.quote(other.path)}"


def _is_unicode(value: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in value)


def _describe(home: Home, planned: Plan, *, done: bool) -> str:
    lines = []
    for loss in planned.losses:
        what = f"{phrases.count(loss.messages, 'message')} in {phrases.count(loss.sessions, 'session')}"
        if loss.first and loss.last:
            first, last = times.local(loss.first), times.local(loss.last)
            what += f" ({first})" if first == last else f" ({first} to {last})"
        if loss.titles:
            what += f", and {phrases.count(loss.titles, 'title')}"
        lines.append(f"{loss.cell.name}: {'forgot' if done else 'would forget'} {what}.")
        # Once it is forgotten it is not printed, where an agent's transcript would pick it up again.
        if not done:
            for row in loss.sample:
                opening = " ".join(str(row["opening"]).split())
                lines.append(f"  {row['id']}  {opening}")
            if more := loss.messages - len(loss.sample):
                lines.append(f"  and {more:,} more")
        for path in loss.backups:
            kind = "damaged file, with whatever a repair could not read from it" if ".damaged-" in path else "backup"
            verb = "Removed" if done else "Would remove"
            lines.append(f"  {verb} the {kind}: {home.shorten(path)}")
    return "\n".join(lines)


def _as_data(loss: Loss, dry_run: bool) -> dict[str, Any]:
    data: dict[str, Any] = {
        "cell": loss.cell.name,
        "messages": loss.messages,
        "sessions": loss.sessions,
        "titles": loss.titles,
    }
    data["backups"] = loss.backups
    if dry_run:
        data["sample"] = loss.sample
    return data
