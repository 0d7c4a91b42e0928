"""Makes a new cell from the rows of another.

Both publishing and pulling go through here. The new cell has this flex's own schema and indexes, so no deleted text,
stale index entry, view or trigger of the old file comes along.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import apsw

from flex.base.home import APPLICATION_ID
from flex.cell import kinds, schema, store
from flex.cell import vector_tables as vectors
from flex.cell.transfer.publishing import columns
from flex.cell.vector_tables import GENERATION_KEY
from flex.text import fulltext
from flex.vectors import space
from flex.vectors.models import PINNED

Row = tuple[Any, ...]
Rewrite = Callable[[str, list[str], Row], Row]
"""Given a table, its columns and a row, the row to store."""

SHARED_META = (store.SECOND_READ_KEY, store.PROVENANCE_KEY, store.REFRESHED_KEY, *space.KEYS, vectors.WATERMARK_KEY)
"""The keys of `_meta` that every copy keeps. The others are this machine's settings and bookkeeping."""


@contextmanager
def new_cell(path: str, kind: str) -> Iterator[apsw.Connection]:
    store.make_private(path)
    with closing(apsw.Connection(path)) as db:
        # A draft that is cut short is thrown away.
        db.pragma("journal_mode", "memory")
        db.pragma("temp_store", "memory")
        db.pragma("secure_delete", True)
        # The rows that a kind's triggers made are copied like any others.
        db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
        with db:
            db.pragma("application_id", APPLICATION_ID)
            schema.create(db, kind)
        yield db


def shared_tables(db: apsw.Connection, kind: str) -> list[str]:
    """Return the tables of a new cell that a copy fills. `_sync_*` records reading, and a pulled cell reads nothing."""
    rows = db.execute("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' ORDER BY name")
    names = [str(name) for (name,) in rows]
    wanted = kinds.find(kind).published_sync_tables
    return [name for name in names if name in wanted or not name.startswith(("sqlite_", "_meta", "_sync_"))]


def copy_rows(
    source: apsw.Connection,
    target: apsw.Connection,
    kind: str,
    rewrite: Rewrite | None = None,
    where: Mapping[str, str] | None = None,
) -> None:
    with target:
        for table in shared_tables(target, kind):
            names = columns(target, table)
            listed = ", ".join(f'"{name}"' for name in names)
            condition = (where or {}).get(table, "true")
            rows: Iterator[Row] = source.execute(f'SELECT {listed} FROM "{table}" NOT INDEXED WHERE {condition}')
            if rewrite:
                rows = (rewrite(table, names, row) for row in rows)
            # Two links that differed only in a secret become one. No other row refers to one of those.
            is_link = target.execute("SELECT wr FROM pragma_table_list(?)", (table,)).get
            verb = "INSERT OR IGNORE" if rewrite and is_link else "INSERT"
            placeholders = ", ".join("?" for _ in names)
            target.executemany(f'{verb} INTO "{table}" ({listed}) VALUES ({placeholders})', rows)
        for key in (*SHARED_META, *kinds.find(kind).published_meta_keys()):
            store.set_meta(target, key, store.get_meta(source, key))
        if store.get_meta(target, space.MODEL_KEY) in PINNED:
            store.set_meta(target, GENERATION_KEY, "0")
        else:
            # Any other model is a folder on the publisher's machine.
            vectors.clear(target)
        _index(target, kind)


def _index(db: apsw.Connection, kind: str) -> None:
    texts = db.execute("SELECT n, content FROM _raw_chunks")
    indexed = ((n, fulltext.indexed(str(content))) for n, content in texts)
    db.executemany(fulltext.INDEX_CHUNK, indexed)
    kinds.find(kind).index_copy(db)
