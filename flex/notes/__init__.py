"""Notes: what a person or an agent decided is worth keeping. docs/notes.md describes them.

Each note is a Markdown file (files/), and the notes cell is only an index of those (index/). Every command, hook and
query starts from `VisibleNotes` (visibility/), which catches the index up and keeps it to what that caller may see.
remember.py writes a note, search.py finds notes, recall.py picks them for a prompt, and upkeep/ has the other commands.
"""

from flex.cell.cell import Cell

NOTES = "notes"
"""The name of the kind, and of its one cell."""
DESCRIPTION = "Notes that a person or an agent chose to keep; you see this project's, this session's and the user's"


def indexes_notes(cell: Cell) -> bool:
    """Tell whether the cell is the index of this machine's notes, and not a copy from a hub."""
    return cell.kind == NOTES and not cell.origin


def placeholder_cell() -> Cell:
    """Return the cell that is queried until there is a note."""
    return Cell(path=":memory:", uuid=NOTES, name=NOTES, module=NOTES, kind=NOTES, description=DESCRIPTION)
