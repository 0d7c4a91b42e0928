"""Finds what a cell's source gave an impossible date, for `flex sync` and `flex health` to report."""

from __future__ import annotations

import os

from flex.base import phrases

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

MISDATED = "impossible_date"
"""The key that marks it: among a transcript's counts of unknown records, and in a web item's `extra`."""

_IN_TRANSCRIPTS = f"""SELECT path, unknown ->> '{MISDATED}' FROM _sync_files
    WHERE unknown ->> '{MISDATED}' ORDER BY mtime_ns DESC"""
_IN_FILES = "SELECT source_id, 1 FROM _raw_files WHERE problem LIKE '%is an impossible date%' ORDER BY 1"
_IN_ITEMS = f"""SELECT (SELECT id FROM _raw_chunks c WHERE c.n = i.n), 1 FROM {{}} i
    WHERE instr(extra, '"{MISDATED}":') ORDER BY n DESC"""
_BY_KIND = {
    "history": (_IN_TRANSCRIPTS, "record", "such a record takes the date of the one before it, or has none"),
    "folder": (_IN_FILES, "file", "such a file has no `note_created`, and `@health` lists it"),
    "web": (_IN_ITEMS.format("_raw_items"), "item", f"such an item lacks that date, and has `{MISDATED}` in `extra`"),
    "tools": (_IN_ITEMS.format("_raw_tools"), "tool", "such a tool has no date"),
}


def describe(db: apsw.Connection, kind: str) -> str | None:
    if kind not in _BY_KIND:
        return None
    select, noun, consequence = _BY_KIND[kind]
    found: list[tuple[str | bytes, int]] = list(db.execute(select))
    if not found:
        return None
    many = phrases.count(sum(count for _, count in found), noun)
    return f"found an impossible date in {many}, such as in {os.fsdecode(found[0][0])}; {consequence}"
