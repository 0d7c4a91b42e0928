"""What a cell offers to queries, read from the cell itself."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw


def views(db: apsw.Connection) -> dict[str, tuple[str, ...]]:
    """Return the public views and their columns, in the order they were made."""
    names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'view' AND name NOT GLOB '_*'").fetchall()
    return {str(name): tuple(columns(db, str(name))) for (name,) in names}


def columns(db: apsw.Connection, table: str) -> dict[str, str]:
    """Return each column's declared type."""
    return {row[1]: row[2] for row in db.execute(f'PRAGMA table_info("{table}")')}
