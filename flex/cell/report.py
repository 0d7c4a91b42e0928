"""The facts about a cell that `flex status` and `flex health` show."""

import json
import os
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import privacy
from flex.cell import changes, kinds, misdated, store
from flex.cell.cell import Cell

ACTIVITY_DAYS = 30
DAY = 86_400
SILENT_FILE_BYTES = 20_000
"""Hosts leave small files with only bookkeeping in them. A larger one without a message hints at a new format."""


@dataclass(frozen=True)
class Reading:
    """How reading the source went."""

    files: int
    skipped_lines: int
    first_skip: str | None
    unknown_types: dict[str, int]
    failed: dict[str, str]
    """Files that are still there and could not be read, with the reason."""
    silent: list[str]
    gone: int
    """Files that the host has since moved or deleted."""


@dataclass(frozen=True)
class Report:
    chunks: int
    sources: int
    """In a history cell these are messages and sessions."""
    newest_chunk: int | None
    refreshed_at: int | None
    size_bytes: int
    files_behind: int
    is_upgrading: bool
    """It has yet to gain the facts that are new in this version."""
    activity: list[int]
    """Chunks on each of the last days, oldest first."""
    reading: Reading
    problem: str | None
    impossible_dates: str | None


@dataclass(frozen=True)
class Finding:
    """Something that `flex health` tells the user. A problem needs them; anything else is only worth knowing."""

    about: str
    reason: str
    next: str
    """The command to run."""
    is_problem: bool = False


def report(home: Home, cell: Cell) -> Report:
    try:
        with closing(store.open_reader(cell.path)) as db:
            db.execute("BEGIN")
            kind = kinds.find(cell.kind)
            sources, chunks, newest = db.execute(kind.counts).get
            return Report(
                chunks=int(chunks),
                sources=sources,
                newest_chunk=newest,
                refreshed_at=store.refreshed_at(db) or None,
                size_bytes=store.size_on_disk(cell.path),
                files_behind=_files_behind(home, cell, db),
                is_upgrading=store.owes_second_read(db),
                activity=_activity(db, kind.dated_table),
                reading=_reading(db, cell),
                problem=store.get_meta(db, store.PROBLEM_KEY),
                impossible_dates=kind.impossible_dates(db),
            )
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def _files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    try:
        return changes.files_behind(home, cell, db)
    except OSError as error:
        # `flex status` and `flex health` show a FlexError under its cell, and go on to the others.
        raise FlexError(
            f"its source cannot be read: {error.filename}: {error.strerror}",
            hint=privacy.hint_for(error) or "check that it is there, and that you may read it",
        ) from error


def _activity(db: apsw.Connection, table: str) -> list[int]:
    start = int(time.time()) - ACTIVITY_DAYS * DAY
    days = f"SELECT (timestamp - ?1 - 1) / ?2, count(*) FROM {table} WHERE timestamp > ?1 GROUP BY 1"
    counts = dict(db.execute(days, (start, DAY)))
    return [counts.get(day, 0) for day in range(ACTIVITY_DAYS)]


def _reading(db: apsw.Connection, cell: Cell) -> Reading:
    kind = kinds.find(cell.kind)
    files = gone = skipped_lines = 0
    first = None
    unknown_types: Counter[str] = Counter()
    failed, silent = {}, []
    rows = db.execute(
        "SELECT path, size, records, skipped, first_skip, unknown, error FROM _sync_files ORDER BY mtime_ns DESC"
    )
    for name, size, records, skipped, first_skip, unknown, error in rows:
        path = os.fsdecode(name)
        if kind.expects_records and not cell.origin and not path.startswith(tuple(cell.roots)):
            # It was read in an earlier home.
            continue
        if not os.path.lexists(path):
            if records:
                gone += 1
            continue
        files += 1
        skipped_lines += skipped
        if first_skip and not first:
            first = f"{path}, {first_skip}"
        unknown_types.update(json.loads(unknown or "{}"))
        if error:
            failed[path] = error
        elif kind.expects_records and not records:
            large = (size or 0) > SILENT_FILE_BYTES and not kind.is_database(path)
            if skipped or unknown or large:
                silent.append(path)
    del unknown_types[misdated.MISDATED]
    return Reading(files, skipped_lines, first, dict(unknown_types.most_common()), failed, silent, gone)
