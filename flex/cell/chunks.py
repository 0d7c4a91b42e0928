"""Stores and removes the text of cells that mirror a source. The caller holds the write lock and a transaction."""

from __future__ import annotations

from collections.abc import Iterable

import apsw

from flex.cell.vector_tables import erase_vectors
from flex.text import fulltext
from flex.text.redact import redact


def clean(text: str) -> str:
    """Return what may be stored of any text from a source: no secrets, and nothing that SQLite's text cannot hold."""
    return redact(text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", " ")


def add(db: apsw.Connection, chunk_id: str, text: str, timestamp: int | None, *, cleaned: bool = False) -> int:
    """Store and index a chunk, and return its number `n`. Its vector follows by itself."""
    content = text if cleaned else clean(text)
    db.execute("INSERT INTO _raw_chunks (id, content, timestamp) VALUES (?, ?, ?)", (chunk_id, content, timestamp))
    n = db.last_insert_rowid()
    db.execute(fulltext.INDEX_CHUNK, (n, fulltext.indexed(content)))
    return n


def remove(db: apsw.Connection, numbers: Iterable[int]) -> None:
    """Remove chunks with their vectors.

    Leave a chunk whose text is unchanged in place: its id and time can simply be updated.
    """
    embedded = []
    for n in list(numbers):
        deleted = "DELETE FROM _raw_chunks WHERE n = ? RETURNING content, embedding IS NOT NULL"
        for content, has_vector in db.execute(deleted, (n,)).fetchall():
            db.execute(fulltext.UNINDEX_CHUNK, (n, fulltext.indexed(str(content))))
            db.execute("DELETE FROM _enrich_backlog WHERE n = ?", (n,))
            if has_vector:
                embedded.append(n)
    erase_vectors(db, embedded)
