"""The chunks of the kinds that mirror a source: folders, notes, the web, tools and a team."""

from __future__ import annotations

import apsw

from flex.cell.cell import NOTES
from flex.cell.rescan.scan import Scan, has_marker, replace_content
from flex.text.redact import redact
from flex.text.redact.text import redact_lines

_MARKED = f"SELECT n FROM _raw_chunks WHERE {has_marker('content')}"
_MARKED_FILES = f"SELECT f FROM _raw_pieces WHERE n IN ({_MARKED})"
READ_AGAIN = {
    "folder": f"""UPDATE _raw_files SET profile_version = NULL WHERE f IN ({_MARKED_FILES});
        UPDATE _sync_entries SET size = -1 WHERE size IS NOT NULL
            AND path IN (SELECT source_id FROM _raw_files WHERE profile_version IS NULL)""",
    NOTES: f"""UPDATE _raw_notes SET state = '' WHERE n IN ({_MARKED});
        UPDATE _raw_folders SET signature = NULL WHERE f IN (SELECT f FROM _raw_notes WHERE state = '')""",
    "tools": f"UPDATE _raw_tools SET digest = x'' WHERE n IN ({_MARKED})",
}
"""Makes the next refresh store afresh all that has a marker, with the ids, hashes and symbols of a new cell."""


def rescan_chunks(scan: Scan, kind: str) -> None:
    clean = redact_lines if kind == "folder" else redact

    def content(db: apsw.Connection, n: int) -> str:
        return str(db.execute("SELECT content FROM _raw_chunks WHERE n = ?", (n,)).get or "")

    def needs_work(n: int) -> bool:
        old = content(scan.db, n)
        return clean(old) != old

    def rewrite(db: apsw.Connection, n: int) -> None:
        old = content(db, n)
        if (new := clean(old)) != old:
            replace_content(db, n, old, new)
            if kind == NOTES:
                db.execute("DELETE FROM _enrich_pinned WHERE n = ?", (n,))

    scan.each_chunk(needs_work, rewrite)
    if kind == "folder":
        _rescan_fields(scan)


def _rescan_fields(scan: Scan) -> None:
    """A note's field is stored apart from the name that gives it away."""
    changed = []
    for key, value in scan.db.execute("SELECT DISTINCT field_key, field_value FROM _raw_fields"):
        line = redact(f"{key}: {value}")
        if line.startswith(f"{key}: ") and line != f"{key}: {value}":
            changed.append((line.removeprefix(f"{key}: "), key, value))
    if changed:
        with scan.commit("fields", 1, changes=True) as db:
            db.executemany("UPDATE _raw_fields SET field_value = ? WHERE field_key = ? AND field_value = ?", changed)
