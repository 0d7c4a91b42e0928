"""Where the notes cell answers without being built or named."""

from __future__ import annotations

from flex.cell import registry
from flex.cell.cell import HISTORY, Cell
from flex.notes.kind import NOTES, indexes_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

DESCRIPTION = "Notes that a person or an agent chose to keep; you see this project's, this session's and the user's"


def unborn_cell() -> Cell:
    """What is queried until there is a note."""
    return Cell(path=":memory:", uuid=NOTES, name=NOTES, module=NOTES, kind=NOTES, description=DESCRIPTION)


def claims(home: Home, preset: str, cwd: str | None) -> bool:
    if preset == "recall":
        from flex.notes.places import Places

        # History's own `@recall` gives notes too.
        return not registry.select_cells(home, HISTORY) and bool(Places(home, cwd).folders())
    return not any(cell.name == NOTES and not indexes_notes(cell) for cell in registry.list_cells(home))
