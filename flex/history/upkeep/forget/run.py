"""The steps of `flex forget` for history: read all that is new, plan, erase, and erase what arrived meanwhile."""

from contextlib import closing
from functools import partial

from flex.base.home import Home
from flex.cell import registry, scrubbing, store
from flex.cell.cell import Cell
from flex.cell.damage.recovery import Recovery
from flex.cell.refresh import refresh
from flex.history.store.changes import waiting_turns
from flex.history.upkeep.forget.plan import Loss, Plan, forget, plan, with_siblings
from flex.history.upkeep.forget.rescue import rescue_from_backups
from flex.history.upkeep.forget.selection import NotFoundError, Selection


def prepare(recovery: Recovery, name: str | None, selection: Selection, *, dry_run: bool) -> Plan | None:
    """Plan what the named cell, or all history, would lose.

    Return None if the selection is gone already, because this has just finished an interrupted `flex forget`.
    """
    home = recovery.home
    chosen = registry.select_histories(home, name, "forget")
    every = with_siblings(home, chosen)
    was_interrupted = any(scrubbing.owes_scrub(cell) for cell in every)
    for cell in every:
        # Lines not yet read would otherwise bring the text in afterwards.
        if dry_run:
            refresh(home, cell)
        else:
            # So would a message that only a backup holds.
            recovery.despite_damage(recovery.catch_up(cell), partial(_take_in_backups, home))
    uuids = {cell.uuid for cell in chosen}
    cells = [cell for cell in registry.list_cells(home) if cell.uuid in uuids]
    try:
        return plan(home, cells, selection)
    except store.DamagedError:
        if dry_run:
            raise
        for cell in every:
            recovery.repair(cell)
        return plan(home, cells, selection)
    except NotFoundError:
        if not was_interrupted:
            raise
        return None


def carry_out(recovery: Recovery, name: str | None, selection: Selection, planned: Plan) -> None:
    """Erase what was planned. Whatever else had to go is added to the plan's losses."""
    _erase(recovery, planned)
    planned.losses += _erase_captured_meanwhile(recovery, name, selection)


def _erase(recovery: Recovery, planned: Plan) -> None:
    home = recovery.home
    try:
        forget(home, planned)
    except store.DamagedError:
        # The backups are still there for the repair to read.
        for cell in with_siblings(home, [loss.cell for loss in planned.losses]):
            recovery.repair(cell)
        forget(home, planned)


def _erase_captured_meanwhile(recovery: Recovery, name: str | None, selection: Selection) -> list[Loss]:
    """Store the turns that had to wait for the forgetting, so that none of them keeps the text on the disk."""
    home = recovery.home
    cells = with_siblings(home, registry.select_histories(home, name, "forget"))
    waiting = [cell for cell in cells if waiting_turns(cell, held_too=True)]
    for cell in waiting:
        recovery.catch_up(cell)
    if not waiting or selection.text is None:
        return []
    try:
        late = prepare(recovery, name, selection, dry_run=False)
    except NotFoundError:
        return []
    if late is None or not late.losses:
        return []
    _erase(recovery, late)
    return late.losses


def _take_in_backups(home: Home, cell: Cell) -> None:
    try:
        with store.refresh_lock(home, cell), closing(store.open_writer(cell.path)) as db:
            rescue_from_backups(home, cell, db)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error
