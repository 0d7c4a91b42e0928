"""Repairs the damaged cells that a command meets, and tells the user what came of it."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import apsw

from flex.base import phrases
from flex.base.home import Home
from flex.cell import store
from flex.cell.cell import Cell
from flex.cell.refresh import refresh
from flex.cell.repair import Repaired, repair
from flex.cell.scrubbing import owes_scrub
from flex.cli.building import progress_bar
from flex.cli.output import note

Result = TypeVar("Result")


def repair_aloud(home: Home, cell: Cell) -> Repaired:
    with progress_bar(f"Repairing {cell.name}") as progress:
        done = repair(home, cell, progress)
    if done.problem:
        note(_describe(home, done))
    return done


def despite_damage(home: Home, cell: Cell, work: Callable[[Cell], Result]) -> tuple[Result, Repaired | None]:
    """A repair keeps the damaged file, so it needs no one's consent."""
    try:
        return work(cell), None
    except store.DamagedError:
        done = repair_aloud(home, cell)
    except (apsw.SQLError, apsw.ConstraintError, UnicodeDecodeError):
        # Garbage in a schema, an index's settings or a text shows as one of these, and so would a bug.
        done = repair_aloud(home, cell)
        if not done.problem:
            raise
    return work(done.cell), done


def catch_up(home: Home, cell: Cell) -> Cell:
    """Read all that is new. Gives the cell as it is afterwards, since a repair may find its lost name."""

    def read(cell: Cell) -> Cell:
        with progress_bar(f"Reading {cell.name}") as progress:
            refresh(home, cell, progress=progress, retry_failed=True)
        return cell

    return despite_damage(home, cell, read)[0]


def as_data(done: Repaired | None) -> dict[str, Any] | None:
    return {key: value for key, value in asdict(done).items() if key != "cell"} if done and done.problem else None


def _describe(home: Home, done: Repaired) -> str:
    if not done.cell.in_history:
        return f"{done.cell.name} was damaged ({done.problem}) and has been read again from its source."
    lines = [
        f"{done.cell.name} was damaged ({done.problem}) and has been repaired.",
        f"  Salvaged {phrases.count(done.salvaged, 'message')}, and read {done.reread:,} from the source.",
    ]
    if done.partial:
        lines.append(f"  Recovered only in part, with no transcript left: {phrases.count(done.partial, 'message')}.")
    if done.lost:
        lines.append(f"  Not recovered: at least {phrases.count(done.lost, 'message')}.")
    elif not done.salvaged:
        lines.append("  Sessions whose transcripts are gone could not be recovered; `flex import` reads an export.")
    if done.set_aside and owes_scrub(done.cell):
        lines.append("  The damaged file is not kept: it holds text that an unfinished `flex forget` must remove.")
    elif done.set_aside:
        lines.append(f"  The damaged file is kept as {home.shorten(done.set_aside)}.")
    return "\n".join(lines)
