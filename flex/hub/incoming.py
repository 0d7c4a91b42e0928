"""Turns a downloaded archive into a cell. Its signature says who made it, not that they meant well."""

import os
from contextlib import closing
from dataclasses import dataclass

import apsw
import msgspec

from flex.base import phrases
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import APPLICATION_ID
from flex.cell import chunks, kinds, migrate, schema, store
from flex.cell.transfer import archive
from flex.cell.transfer.publishing import columns
from flex.cell.vector_tables import WATERMARK_KEY, new_generation
from flex.history.upkeep.transfer.incoming import distrust
from flex.hub import copying
from flex.text.excerpts import clipped
from flex.vectors.models import ModelError
from flex.vectors.space import space_in_use

LARGEST_NUMBER = 1 << 26
"""Of a chunk. Queries keep arrays that are indexed by it."""
DESCRIPTION_CHARACTERS = 500
TYPES = {"INTEGER": ("integer", "real"), "REAL": ("integer", "real"), "TEXT": ("text",)}


class Described(msgspec.Struct):
    kind: str
    description: str = ""


@dataclass(frozen=True)
class Arrived:
    kind: str
    description: str
    has_vectors: bool


def too_large(name: str, size: int, limit: int) -> FlexError:
    return FlexError(
        f"{name} is too large: {phrases.size(size)}, over the limit of {phrases.size(limit)}; nothing was changed",
        hint="if you expect that size, allow it with --max-mb",
    )


def unpack(packed: str, target: str, name: str, limit: int, passphrase: str) -> None:
    if not archive.is_archive(packed):
        raise _unfit(name, "it is no archive of flex's")
    try:
        archive.unpack(packed, target, name, passphrase if archive.is_encrypted(packed) else None, most_bytes=limit)
    except archive.TooLargeError as error:
        raise too_large(name, error.size, limit) from None
    os.unlink(packed)


def rebuild(path: str, target: str, name: str) -> Arrived:
    """Copy the stranger's rows, and nothing else, into a new cell at `target`, if they fit this flex's schema."""
    try:
        with closing(apsw.Connection(path)) as source:
            described = _examine(source, name)
            with copying.new_cell(target, described.kind) as draft:
                _check_tables(source, draft, described.kind)
                copying.copy_rows(source, draft, described.kind)
                _check_values(draft, described.kind)
                new_generation(draft)
                has_vectors = space_in_use(draft) is not None
                draft.pragma("journal_mode", "wal")
    except (apsw.FullError, apsw.IOError) as error:
        raise store.explain(error, target) from error
    except (apsw.Error, ValueError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        raise _unfit(name, str(error)) from error
    except ModelError as error:
        raise _unfit(name, error.message) from error
    return Arrived(described.kind, clipped(chunks.clean(described.description), DESCRIPTION_CHARACTERS), has_vectors)


def _examine(db: apsw.Connection, name: str) -> Described:
    distrust(db)
    db.pragma("ignore_check_constraints", True)
    version = db.pragma("user_version")
    if db.pragma("application_id") != APPLICATION_ID or version < 1:
        raise ValueError("flex did not write it")
    if version > schema.current_version():
        raise NewerFormatError(name, version)
    if _shape(db, "_meta") != [("key", "TEXT", None, 0), ("value", "TEXT", None, 0)]:
        raise ValueError("it does not describe itself")
    described = msgspec.json.decode(store.get_meta(db, store.CELL_KEY) or "", type=Described)
    kinds.find(described.kind)
    migrate.run_steps(db, described.kind)
    return described


def _check_tables(source: apsw.Connection, draft: apsw.Connection, kind: str) -> None:
    for table in ("_meta", *copying.shared_tables(draft, kind)):
        if _shape(source, table) != _shape(draft, table):
            raise ValueError(f"its table {table} is missing, or is not as flex makes it")
        verdict = source.execute(f'PRAGMA quick_check("{table}")').fetchall()[0][0]
        if verdict != "ok":
            raise ValueError(str(verdict).splitlines()[-1])


def _shape(db: apsw.Connection, table: str) -> list[copying.Row]:
    """Return a table's columns, or none for a view. A default or a generated column would be the stranger's code."""
    if not db.execute("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND rootpage AND name = ?", (table,)).get:
        return []
    rows = db.execute(f'PRAGMA table_xinfo("{table}")')
    return sorted((name, declared, default, hidden) for _, name, declared, _, default, _, hidden in rows)


def _check_values(db: apsw.Connection, kind: str) -> None:
    """Refuse a value of another type than its column declares: SQLite allows it, and flex's queries do not."""
    for table in ("_meta", *copying.shared_tables(db, kind)):
        tests = [
            f'typeof("{column}") NOT IN {("null", *TYPES[declared])}'
            for column, declared, *_ in _shape(db, table)
            if declared in TYPES
        ]
        if "n" in columns(db, table):
            tests.append(f"n NOT BETWEEN 0 AND {LARGEST_NUMBER}")
        if tests and db.execute(f'SELECT 1 FROM "{table}" WHERE {" OR ".join(tests)} LIMIT 1').get:
            raise ValueError(f"its table {table} holds a value that flex would not store")
    for key in (store.REFRESHED_KEY, WATERMARK_KEY):
        int(store.get_meta(db, key) or 0)


def _unfit(name: str, why: str) -> FlexError:
    return FlexError(f"{name} is not a sound flex cell ({why[:200]}); nothing was changed", hint="tell its publisher")
