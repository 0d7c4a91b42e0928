"""Looks for damage, and writes nothing."""

import os
from contextlib import closing

import apsw

from flex.base.errors import NewerFormatError
from flex.base.home import APPLICATION_ID
from flex.cell import kinds, schema, store
from flex.cell.cell import Cell

SQLITE_MAGIC = b"SQLite format 3\0"
ZEROED = "\0" * 8
"""Sources store no NUL, so a run of them in a text is a page that was wiped."""


def integrity_problem(cell: Cell, *, deep: bool = False) -> str | None:
    """Say why the cell is damaged, or return None.

    A cell that is newer, locked or forbidden raises `FlexError` instead.

    Every page and both full-text indexes are checked. `deep` also compares each index with its table and reads all
    text, whose last page SQLite does not check.
    """
    if not os.path.exists(cell.path):
        return "the file is missing"
    try:
        with closing(store.open_reader(cell.path, any_version=True)) as db:
            verdict = db.execute(f"PRAGMA {'integrity_check' if deep else 'quick_check'}(1)").fetchall()[0][0]
            if verdict != "ok":
                return str(verdict).splitlines()[-1]
            return "a stored text is garbled" if deep and _has_garbled_text(db, cell) else None
    except store.DamagedError as error:
        return str(error.__cause__ or "it does not start like a flex cell")
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError) as error:
        # A garbled schema or index definition shows as an error in the SQL.
        return str(error)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def refuse_newer(path: str) -> None:
    """Raise if a later flex wrote the file. Only the header is read, since the rest may look damaged to this one."""
    try:
        with open(path, "rb") as file:
            header = file.read(72)
    except FileNotFoundError:
        return
    version = int.from_bytes(header[60:64])
    if (
        header.startswith(SQLITE_MAGIC)
        and header[68:] == APPLICATION_ID.to_bytes(4)
        and version > schema.current_version()
    ):
        raise NewerFormatError(f"the cell at {path}", version)


def _has_garbled_text(db: apsw.Connection, cell: Cell) -> bool:
    texts = kinds.find(cell.kind).long_texts
    try:
        return any(text and ZEROED in text for select in texts for row in db.execute(select) for text in row)
    except UnicodeDecodeError:
        return True
