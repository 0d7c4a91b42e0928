"""Gives back what earlier rules took for a secret and today's do not, where the transcript is still there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

import apsw

from flex.cell.cell import Cell
from flex.cell.rescan.scan import Scan, has_marker
from flex.history.readers import SOURCES
from flex.history.store import changes
from flex.history.store.prepare import Job, prepare
from flex.history.store.rows import Load
from flex.history.upkeep.rescan_messages import Texts, replace_texts, texts_of
from flex.text.redact.rule import PRIVATE, REDACTED

_MARKERS = re.compile(f"{re.escape(REDACTED)}|{re.escape(PRIVATE)}")
_MARKED = f"""SELECT n FROM _raw_chunks WHERE {has_marker("content")}
    UNION SELECT n FROM _raw_tool_io WHERE {has_marker("input")} OR {has_marker("output")}"""


def restore(scan: Scan, cell: Cell) -> None:
    """Read the transcripts again for redacted messages. Only stored ones change, so nothing forgotten comes back."""
    marked = {n for (n,) in scan.db.execute(_MARKED)}
    if not marked or cell.module not in SOURCES:
        return
    reached = str(scan.reached("transcripts") or "")
    files = changes.source_files(cell)
    for count, path in enumerate(sorted(path for path in files if path > reached), 1):
        job = Job(os.fsencode(path), files[path].st_size, files[path].st_mtime_ns, None)
        found = []
        for load in prepare(SOURCES[cell.module].reader(), [job]):
            for key, read in _texts_read(load):
                n = scan.db.execute("SELECT n FROM _sync_keys WHERE key = ?", (key,)).get
                if n in marked and (old := texts_of(scan.db, n)) and _restored(old, read) != old:
                    found.append((n, read))
        if found or count % 20 == 0:
            with scan.commit("transcripts", path, changes=bool(found)) as db:
                _store(db, cell, found)


def _texts_read(load: Load) -> Iterator[tuple[bytes, Texts]]:
    for row in load.rows:
        yield row.key, Texts(row.content, row.tool_input, row.outcome.output if row.outcome else None)
    for outcome in load.late_outcomes:
        yield outcome.call, Texts("", None, outcome.output)


def _store(db: apsw.Connection, cell: Cell, found: list[tuple[int, Texts]]) -> None:
    for n, read in found:
        if old := texts_of(db, n):
            replace_texts(db, cell.module, n, old, _restored(old, read))


def _restored(old: Texts, read: Texts) -> Texts:
    same_call = _differs_only_at_markers(old.input, read.input)
    content, tool_input, output = old
    if same_call or _differs_only_at_markers(old.content, read.content):
        content = read.content
    if same_call:
        tool_input = read.input
    if _differs_only_at_markers(old.output, read.output):
        output = read.output
    return Texts(content, tool_input, output)


def _differs_only_at_markers(stored: str | None, read: str | None) -> bool:
    """Return whether `read` is `stored` with its redactions filled in.

    A transcript may hold less than the cell by now: hosts clear old results, and delete spilled output.
    """
    if not stored or not read or len(pieces := _MARKERS.split(stored)) == 1:
        return False
    if not read.startswith(pieces[0]) or not read.endswith(pieces[-1]):
        return False
    at = 0
    for piece in pieces:
        if (at := read.find(piece, at)) < 0:
            return False
        at += len(piece)
    return True
