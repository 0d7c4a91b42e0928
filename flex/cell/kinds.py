"""Looks up a kind of cell in the table that flex/kinds.py holds."""

from __future__ import annotations

import flex
from flex.base.errors import FlexError
from flex.base.system import INSTALLER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from flex.cell.cell import Cell
    from flex.cell.kind import StoredKind


def table() -> Mapping[str, StoredKind]:
    return flex._features().KINDS


def find(name: str) -> StoredKind:
    if name not in table():
        raise FlexError(
            f"this flex knows no cells of the kind {name!r}", hint=f"upgrade it by running {INSTALLER} again"
        )
    return table()[name]


def ambient(cell: Cell) -> bool:
    """Tell whether the cell is the one cell of an ambient kind. A copy from a hub is a cell like any other."""
    return not cell.origin and cell.kind in table() and table()[cell.kind].ambient
