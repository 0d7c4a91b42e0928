"""Which passages of a cell get vectors, and how they are stored."""

from __future__ import annotations

from flex.cell import vector_tables
from flex.text.passages import passages

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw


class Selection:
    """Takes every passage."""

    later_number_type = "<f4"
    """How the vectors after a chunk's first are stored."""

    def spans(self, n: int, content: str) -> list[tuple[int, int]]:
        """Return the start and stop of those passages of a chunk that get vectors."""
        return passages(content)


class HistorySelection(Selection):
    """Leaves out thinking, which can be most of a history's prose and seldom decides a search. Its words find it."""

    later_number_type = "<f2"

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def spans(self, n: int, content: str) -> list[tuple[int, int]]:
        kind = self._db.execute("SELECT type FROM _raw_messages WHERE n = ?", (n,)).get
        return [] if kind == "thinking" else passages(content)


def selection_for(db: apsw.Connection) -> Selection:
    if vector_tables.has_messages(db):
        return HistorySelection(db)
    return Selection()
