"""Points the notes cell at the new home's folders after a move."""

from __future__ import annotations

import os

from flex.cell import chunks
from flex.notes.places import SESSIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.base.moves import Move


def follow_move(home: Home, db: apsw.Connection, move: Move) -> None:
    """Rename every folder: the service tidies all that the cell knows, so none may be left in the old home."""
    for f, stored, scope in db.execute("SELECT f, path, scope FROM _raw_folders").fetchall():
        assert isinstance(stored, bytes)
        old = os.fsdecode(stored)
        if scope == "user":
            new = home.path("notes")
        elif os.path.realpath(old) == os.path.join(move.old.data, "notes", SESSIONS):
            new = home.path("notes", SESSIONS)
        else:
            new = move.follow(old)
        row = (os.fsencode(new), os.fsencode(new).decode(errors="replace"), f)
        if not db.execute("UPDATE OR IGNORE _raw_folders SET path = ?, shown = ? WHERE f = ? RETURNING 1", row).get:
            # The folder has been read under its new name too.
            _drop_folder(db, f)


def _drop_folder(db: apsw.Connection, f: apsw.SQLiteValue) -> None:
    db.pragma("secure_delete", True)
    chunks.remove(db, [n for (n,) in db.execute("SELECT n FROM _raw_notes WHERE f = ? AND n NOT NULL", (f,))])
    for table, key in (("_edges_notes", "r"), ("_enrich_pinned", "n"), ("_raw_notes", "r")):
        db.execute(f"DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM _raw_notes WHERE f = ?)", (f,))
    db.execute("DELETE FROM _raw_folders WHERE f = ?", (f,))
