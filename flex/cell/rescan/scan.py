"""One scan of one database: it reads under no lock, and writes in short commits that say how far it has come."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import apsw

from flex.cell import store, vector_tables
from flex.cell.redaction_version import RULES_VERSION
from flex.cell.vector_tables import erase_vectors
from flex.text import fulltext
from flex.text.redact.rule import PRIVATE, REDACTED

PROGRESS_KEY = "redaction:progress"
BATCH_ROWS = 200
SAVE_SECONDS = 2.0
"""A kill costs about this much work."""


@dataclass
class Scan:
    db: apsw.Connection
    """The connection for reading."""
    writing: Callable[[bool], AbstractContextManager[apsw.Connection]]
    """Gives a connection in a transaction. It is told whether text is about to change."""
    after: int = 0
    """Chunks up to this number need no scan."""

    def reached(self, step: str) -> int | str | None:
        """Return how far an earlier run of that step came."""
        return _progress(self.db).get(step)

    @contextmanager
    def commit(self, step: str, reached: int | str, *, changes: bool) -> Iterator[apsw.Connection]:
        with self.writing(changes) as db:
            yield db
            store.set_meta(db, PROGRESS_KEY, json.dumps({**_progress(db), "rules": RULES_VERSION, step: reached}))

    def each_chunk(self, needs_work: Callable[[int], bool], rewrite: Callable[[apsw.Connection, int], None]) -> None:
        """Call `rewrite` for each chunk that needs work.

        `rewrite` must read the row again, since another process may have changed or forgotten it meanwhile.
        """
        last, saved = int(self.reached("chunks") or self.after), time.monotonic()
        following = f"SELECT n FROM _raw_chunks WHERE n > ? ORDER BY n LIMIT {BATCH_ROWS}"
        while numbers := [int(str(n)) for (n,) in self.db.execute(following, (last,))]:
            last = numbers[-1]
            changed = list(filter(needs_work, numbers))
            if changed or time.monotonic() - saved > SAVE_SECONDS:
                with self.commit("chunks", last, changes=bool(changed)) as db:
                    for n in changed:
                        rewrite(db, n)
                saved = time.monotonic()


def _progress(db: apsw.Connection) -> dict[str, int | str]:
    progress: dict[str, int | str] = json.loads(store.get_meta(db, PROGRESS_KEY) or "{}")
    return progress if progress.get("rules") == RULES_VERSION else {}


def has_marker(column: str) -> str:
    """Return SQL for whether something was taken out of that column."""
    return f"(instr({column}, '{REDACTED}') OR instr({column}, '{PRIVATE}'))"


def replace_content(db: apsw.Connection, n: int, old: str, new: str) -> None:
    """Change a chunk's text. It keeps its id and its number. Its vectors are made again."""
    db.execute(fulltext.UNINDEX_CHUNK, (n, fulltext.indexed(old)))
    db.execute("UPDATE _raw_chunks SET content = ? WHERE n = ?", (new, n))
    db.execute(fulltext.INDEX_CHUNK, (n, fulltext.indexed(new)))
    erase_vectors(db, [n])
    # One above the watermark will be found without this.
    if n <= int(store.get_meta(db, vector_tables.WATERMARK_KEY) or 0):
        db.execute(f"INSERT INTO _enrich_backlog SELECT * FROM ({vector_tables.wanted(db)}) WHERE n = ?", (n,))
