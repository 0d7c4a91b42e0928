"""Lets a command go on when it meets a damaged cell. A repair keeps the damaged file, so it needs no one's consent."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

import apsw

from flex.base.home import Home
from flex.cell import store
from flex.cell.cell import Cell
from flex.cell.damage.repair import Repaired, repair
from flex.cell.refresh import refresh

Result = TypeVar("Result")
ProgressBar = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
"""Opens a bar with a label. The bar is then called with how much is done, and of how much."""


@dataclass(frozen=True)
class Recovery:
    home: Home
    progress_bar: ProgressBar
    on_repaired: Callable[[Repaired], None]

    def repair(self, cell: Cell) -> Repaired:
        """Search the whole cell for damage, and repair it if there is any."""
        with self.progress_bar(f"Repairing {cell.name}") as progress:
            done = repair(self.home, cell, progress)
        if done.problem:
            self.on_repaired(done)
        return done

    def despite_damage(self, cell: Cell, work: Callable[[Cell], Result]) -> tuple[Result, Repaired | None]:
        """Call `work`. If it meets damage, repair the cell and call it again."""
        try:
            return work(cell), None
        except store.DamagedError:
            done = self.repair(cell)
        except (apsw.SQLError, apsw.ConstraintError, UnicodeDecodeError):
            # Garbage in a schema, an index's settings or a text shows as one of these, and so would a bug.
            done = self.repair(cell)
            if not done.problem:
                raise
        return work(done.cell), done

    def catch_up(self, cell: Cell) -> Cell:
        """Read all that is new. Return the cell as it is afterwards, since a repair may find its lost name."""
        caught_up, _ = self.despite_damage(cell, self._read)
        return caught_up

    def _read(self, cell: Cell) -> Cell:
        with self.progress_bar(f"Reading {cell.name}") as progress:
            refresh(self.home, cell, progress=progress, retry_failed=True)
        return cell
