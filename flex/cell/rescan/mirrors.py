"""The chunks of the kinds that mirror a source: folders, notes, the web, tools and a team."""

from __future__ import annotations

from collections.abc import Callable

import apsw

from flex.cell.rescan.scan import Scan, has_marker, replace_content
from flex.text.redact import redact

MARKED = f"SELECT n FROM _raw_chunks WHERE {has_marker('content')}"


def mark_unread(scan: Scan, statements: str) -> None:
    """Make the next refresh store afresh all that has a marker, with the ids, hashes and symbols of a new cell."""
    if not scan.reached("marked"):
        with scan.commit("marked", 1, changes=False) as db:
            db.execute(statements)


def rescan_chunks(scan: Scan, clean: Callable[[str], str] = redact, derived: tuple[str, ...] = ()) -> None:
    """Redact every chunk. `derived` names tables whose rows go when their chunk's text changes."""

    def content(db: apsw.Connection, n: int) -> str:
        return str(db.execute("SELECT content FROM _raw_chunks WHERE n = ?", (n,)).get or "")

    def needs_work(n: int) -> bool:
        old = content(scan.db, n)
        return clean(old) != old

    def rewrite(db: apsw.Connection, n: int) -> None:
        old = content(db, n)
        if (new := clean(old)) != old:
            replace_content(db, n, old, new)
            for table in derived:
                db.execute(f"DELETE FROM {table} WHERE n = ?", (n,))

    scan.each_chunk(needs_work, rewrite)
