"""Which passages of a cell get vectors, and how they are stored."""

from __future__ import annotations

from flex.cell.vector_tables import has_messages
from flex.text.passages import passages

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw


def chosen_passages(db: apsw.Connection, n: int, content: str) -> list[tuple[int, int]]:
    """Return the start and stop of those passages of a chunk that get vectors.

    Thinking gets none. It can be most of a history's prose and seldom decides a search, and its words find it.
    """
    if has_messages(db) and db.execute("SELECT type FROM _raw_messages WHERE n = ?", (n,)).get == "thinking":
        return []
    return passages(content)


def later_number_type(db: apsw.Connection) -> str:
    """Return how the cell stores the vectors after a chunk's first."""
    return "<f2" if has_messages(db) else "<f4"
