from __future__ import annotations

import shlex
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flex.base import phrases, times
from flex.base.errors import UsageError
from flex.base.home import Home
from flex.base.times import period
from flex.cli.options import CellName, DryRun, Json, Yes
from flex.cli.output import confirm, emit, note, say

if TYPE_CHECKING:
    from flex.cell.cell import Cell
    from flex.history.upkeep.forget.plan import Loss, Plan
    from flex.history.upkeep.forget.selection import OtherFolder, Selection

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
    from flex.base.home import current_folder
    from flex.cell import leftovers
    from flex.cli import building, notes
    from flex.cli.team_forget import TeamPart
    from flex.history.upkeep.forget.plan import Plan
    from flex.history.upkeep.forget.selection import Selection
    from flex.notes.places import Places

    named = [value for value in (*(ids or ()), *(session or ()), project, since, until, text) if value is not None]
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
    home = Home()
    selection = Selection(tuple(ids or ()), tuple(session or ()), project, start, end, text)
    if not dry_run:
        # Also when nothing matches: a killed import may have left text that no cell holds.
        leftovers.sweep(home, everything=True)
        leftovers.sweep_notes(Places(home, current_folder()).folders())
    team = TeamPart(home, cell, selection)
    by_id_alone = ids and len(ids) == len(named) and cell in (None, "notes") and not team.is_all
    if by_id_alone and notes.forget(home, named, dry_run=dry_run, as_json=as_json, only_notes=bool(cell)):
        if not dry_run:
            team.carry_out()
        return
    if text:
        notes.name_holders(home, text)
    planned = Plan() if team.is_all else _plan(home, cell, selection, dry_run)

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
            _forget(home, planned)
            planned.losses += _forget_captured_meanwhile(home, cell, selection)
            building.enrich(home)
        team.carry_out()
    if as_json:
        messages = sum(loss.messages for loss in planned.losses)
        cells = [_as_data(loss, dry_run) for loss in planned.losses]
        unsure = {"unsure": paths} if (paths := [other.path for other in others if not other.goes]) else {}
        emit({"dry_run": dry_run, "messages": messages, "cells": cells, **unsure, **team.as_data()})
    else:
        say(describe(done=not dry_run) or "Nothing matches.")
    if planned.losses and not dry_run:
        note(STILL_AT_THE_HOST)


def _about(home: Home, other: OtherFolder) -> str:
    why = f"{home.shorten(other.path)} {other.reason} {home.shorten(other.named)}"
    if other.goes:
        return f"Included: {why}."
    return f"Not included: {why}. For that too: flex forget --project {shlex.quote(other.path)}"


def _forget(home: Home, planned: Plan) -> None:
    from flex.cell import store
    from flex.cli import recovering
    from flex.history.upkeep.forget.plan import forget, with_siblings

    try:
        forget(home, planned)
    except store.DamagedError:
        # The backups are still there for the repair to read.
        for cell in with_siblings(home, [loss.cell for loss in planned.losses]):
            recovering.repair_aloud(home, cell)
        forget(home, planned)


def _forget_captured_meanwhile(home: Home, name: str | None, selection: Selection) -> list[Loss]:
    """Store the turns that had to wait for the forgetting, so that none of them keeps the text on the disk."""
    from flex.cell import registry
    from flex.cli import recovering
    from flex.history.store.changes import waiting_turns
    from flex.history.upkeep.forget.plan import with_siblings
    from flex.history.upkeep.forget.selection import NotFoundError

    cells = with_siblings(home, registry.select_histories(home, name, "forget"))
    waiting = [cell for cell in cells if waiting_turns(cell, held_too=True)]
    for cell in waiting:
        recovering.catch_up(home, cell)
    if not waiting or selection.text is None:
        return []
    try:
        late = _plan(home, name, selection, dry_run=False)
    except NotFoundError:
        return []
    if late.losses:
        _forget(home, late)
    return late.losses


def _plan(home: Home, name: str | None, selection: Selection, dry_run: bool) -> Plan:
    from flex.cell import registry, scrubbing, store
    from flex.cell.refresh import refresh
    from flex.cli import recovering
    from flex.history.upkeep.forget.plan import Plan, plan, with_siblings
    from flex.history.upkeep.forget.selection import NotFoundError

    chosen = registry.select_histories(home, name, "forget")
    every = with_siblings(home, chosen)
    resumed = any(map(scrubbing.owes_scrub, every))
    for cell in every:
        # Lines not yet read would otherwise bring the text in afterwards.
        if dry_run:
            refresh(home, cell)
        else:
            # So would a message that only a backup holds.
            recovering.despite_damage(home, recovering.catch_up(home, cell), partial(_take_in_backups, home))
    uuids = {cell.uuid for cell in chosen}
    cells = [cell for cell in registry.list_cells(home) if cell.uuid in uuids]
    try:
        return plan(home, cells, selection)
    except store.DamagedError:
        if dry_run:
            raise
        for cell in every:
            recovering.repair_aloud(home, cell)
        return plan(home, cells, selection)
    except NotFoundError:
        if not resumed:
            raise
        note("Finished an earlier `flex forget` that was interrupted.")
        return Plan()


def _take_in_backups(home: Home, cell: Cell) -> None:
    from flex.cell import store
    from flex.cell.refresh import refresh_lock
    from flex.history.upkeep.forget import apply_tombstones

    try:
        with refresh_lock(home, cell), closing(store.open_writer(cell.path)) as db:
            apply_tombstones.rescue_from_backups(home, cell, db)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def _is_unicode(value: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in value)


def _describe(home: Home, planned: Plan, *, done: bool) -> str:
    lines = []
    for loss in planned.losses:
        what = f"{phrases.count(loss.messages, 'message')} in {phrases.count(loss.sessions, 'session')}"
        if loss.first and loss.last:
            what += f" ({' to '.join(dict.fromkeys(times.local(t) for t in (loss.first, loss.last)))})"
        if loss.titles:
            what += f", and {phrases.count(loss.titles, 'title')}"
        lines.append(f"{loss.cell.name}: {'forgot' if done else 'would forget'} {what}.")
        # Once it is forgotten it is not printed, where an agent's transcript would pick it up again.
        if not done:
            lines += [f"  {row['id']}  {' '.join(str(row['opening']).split())}" for row in loss.sample]
            if more := loss.messages - len(loss.sample):
                lines.append(f"  and {more:,} more")
        for path in loss.backups:
            kind = "damaged file, with whatever a repair could not read from it" if ".damaged-" in path else "backup"
            lines.append(f"  {'Removed' if done else 'Would remove'} the {kind}: {home.shorten(path)}")
    return "\n".join(lines)


def _as_data(loss: Loss, dry_run: bool) -> dict[str, Any]:
    data = {"cell": loss.cell.name, "messages": loss.messages, "sessions": loss.sessions, "titles": loss.titles}
    return {**data, "backups": loss.backups, **({"sample": loss.sample} if dry_run else {})}
