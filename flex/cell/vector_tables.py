"""Reads and writes the tables of vectors.sql. Whoever writes holds the lock and the transaction."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    import apsw

    Passage = tuple[int, int, int, bytes]
    """Start, stop, digest and vector."""

PROSE = ("user_prompt", "assistant", "summary", "agent_prompt", "thinking")
"""The messages that wait for vectors, of which `flex.vectors.selection` passes over some when their turn comes.

Tool calls are most of a history, and keywords suit their paths and output better.
"""

GENERATION_KEY = "vec:generation"
WATERMARK_KEY = "vec:watermark"
VECTOR = "coalesce(p.vector, c.embedding)"
PASSAGES = "_enrich_passages p CROSS JOIN _raw_chunks c ON c.n = p.n"
_WATERMARK = f"coalesce((SELECT CAST(value AS INTEGER) FROM _meta WHERE key = '{WATERMARK_KEY}'), 0)"


def has_messages(db: apsw.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = '_raw_messages'").get)


def wanted(db: apsw.Connection) -> str:
    """Return a query for the `n` and `timestamp` of every chunk that deserves vectors."""
    if has_messages(db):
        # The plus keeps SQLite on the range of `n` that callers add, and off the index by type.
        return f"SELECT n, timestamp FROM _raw_messages WHERE +type IN {PROSE}"
    return "SELECT n, timestamp FROM _raw_chunks WHERE true"


def count_pending(db: apsw.Connection, at_most: int = -1, among: str = "true") -> int:
    """Count the chunks that wait for vectors. `among` is a condition on `waiting.n`."""
    waiting = f"SELECT n, timestamp FROM _enrich_backlog UNION ALL SELECT * FROM ({_unseen(db)})"
    counted = f"SELECT 1 FROM ({waiting}) waiting WHERE {among} LIMIT ?"
    return int(db.execute(f"SELECT count(*) FROM ({counted})", (at_most,)).get)


def count_embedded(db: apsw.Connection) -> int:
    return int(db.execute("SELECT count(DISTINCT n) FROM _enrich_passages").get)


def has_vectors(db: apsw.Connection, among: str = "true") -> bool:
    """Tell whether any chunk has a vector. `among` is a condition on `p.n`."""
    return bool(db.execute(f"SELECT 1 FROM _enrich_passages p WHERE {among} LIMIT 1").get)


def passed_over(db: apsw.Connection, numbers: list[int]) -> set[int]:
    """Return those of these chunks, none of which has a vector, that have had their turn to get one."""
    listed = f"""SELECT n FROM ({wanted(db)}) WHERE n IN (SELECT value FROM json_each(?))
        AND +n <= {_WATERMARK} AND n NOT IN (SELECT n FROM _enrich_backlog)"""
    return {n for (n,) in db.execute(listed, (str(numbers),))}


def has_unseen(db: apsw.Connection) -> bool:
    return bool(db.execute(f"SELECT 1 FROM ({_unseen(db)}) LIMIT 1").get)


def enqueue(db: apsw.Connection) -> None:
    """Move the watermark past every chunk, putting those that deserve vectors in the backlog."""
    db.execute(f"INSERT OR IGNORE INTO _enrich_backlog {_unseen(db)}")
    db.execute("INSERT OR REPLACE INTO _meta SELECT ?, coalesce(max(n), 0) FROM _raw_chunks", (WATERMARK_KEY,))


def newest_waiting(db: apsw.Connection) -> apsw.Cursor:
    """Return the numbers and texts of the chunks that wait, newest first. A chunk that is gone comes as blank text."""
    return db.execute(
        "SELECT b.n, coalesce(c.content, '') FROM _enrich_backlog b LEFT JOIN _raw_chunks c USING (n)"
        " ORDER BY b.timestamp DESC, b.n DESC"
    )


def known_vector(db: apsw.Connection, digest: int) -> bytes | None:
    vector: bytes | None = db.execute(f"SELECT {VECTOR} FROM {PASSAGES} WHERE p.digest = ? LIMIT 1", (digest,)).get
    return vector


def store(db: apsw.Connection, by_chunk: Mapping[int, Sequence[Passage]]) -> None:
    """Store these chunks' passages. The vector of a chunk's first is kept with the chunk, and not with the passage."""
    first_vectors = {}
    rows: list[tuple[int, int, int, int, bytes | None]] = []
    for n, passages in by_chunk.items():
        if passages:
            start, stop, digest, first_vectors[n] = passages[0]
            rows.append((n, start, stop, digest, None))
            rows += [(n, *passage) for passage in passages[1:]]
    # SQLite fills the pages to the left of a row that grows. Going backwards would leave each a third empty.
    for n in sorted(first_vectors):
        db.execute("UPDATE _raw_chunks SET embedding = ? WHERE n = ?", (first_vectors[n], n))
    db.executemany("INSERT INTO _enrich_passages (n, start, stop, digest, vector) VALUES (?, ?, ?, ?, ?)", rows)


def clear(db: apsw.Connection) -> None:
    """Remove every vector, so that every chunk waits again."""
    db.execute(
        "UPDATE _raw_chunks SET embedding = NULL WHERE embedding IS NOT NULL;"
        "DELETE FROM _enrich_passages; DELETE FROM _enrich_backlog; DELETE FROM _meta WHERE key GLOB 'vec:*'"
    )


def _unseen(db: apsw.Connection) -> str:
    return (
        f"SELECT n, timestamp FROM ({wanted(db)}) w"
        f" WHERE n > {_WATERMARK}"
        " AND NOT EXISTS (SELECT 1 FROM _enrich_passages p WHERE p.n = w.n)"
    )


def new_generation(db: apsw.Connection) -> None:
    db.execute("UPDATE _meta SET value = ? WHERE key = ?", (os.urandom(8).hex(), GENERATION_KEY))


def erase_vectors(db: apsw.Connection, numbers: Iterable[int]) -> None:
    """Remove all that the cell keeps about those chunks' vectors, in the caller's transaction.

    A vector says much about its text. Queries stop using the cached files at once; `drop_caches` removes them.
    """
    rows = [(n,) for n in numbers]
    db.executemany("UPDATE _raw_chunks SET embedding = NULL WHERE n = ? AND embedding IS NOT NULL", rows)
    db.executemany("DELETE FROM _enrich_passages WHERE n = ?", rows)
    db.executemany("DELETE FROM _enrich_backlog WHERE n = ?", rows)
    if rows:
        new_generation(db)
