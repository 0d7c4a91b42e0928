"""Takes a folder cell through today's redaction rules."""

from __future__ import annotations

from contextlib import suppress

from flex.base.errors import FlexError
from flex.cell.refresh import refresh
from flex.cell.rescan.mirrors import MARKED, mark_unread, rescan_chunks
from flex.text.redact import redact
from flex.text.redact.text import redact_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.rescan.scan import Scan


READ_AGAIN_SECONDS = 2.0
_MARK_UNREAD = f"""UPDATE _raw_files SET profile_version = NULL
        WHERE f IN (SELECT f FROM _raw_pieces WHERE n IN ({MARKED}));
    UPDATE _sync_entries SET size = -1 WHERE size IS NOT NULL
        AND path IN (SELECT source_id FROM _raw_files WHERE profile_version IS NULL)"""


def rescan_rows(scan: Scan) -> None:
    rescan_chunks(scan, redact_lines)
    _rescan_fields(scan)


def read_again(home: Home, cell: Cell, scan: Scan) -> None:
    mark_unread(scan, _MARK_UNREAD)
    if not scan.db.execute("SELECT min(profile_version NOT NULL) FROM _raw_files").get:
        # Its ids and symbols come from the old text. A folder that is gone has been scanned all the same.
        with suppress(FlexError, OSError):
            while True:
                done = refresh(home, cell, seconds=READ_AGAIN_SECONDS)
                if done.complete or not done.added:
                    break


def _rescan_fields(scan: Scan) -> None:
    """Redact each field together with its name, which may give it away but is stored apart."""
    changed = []
    for key, value in scan.db.execute("SELECT DISTINCT field_key, field_value FROM _raw_fields"):
        line = redact(f"{key}: {value}")
        if line.startswith(f"{key}: ") and line != f"{key}: {value}":
            changed.append((line.removeprefix(f"{key}: "), key, value))
    if changed:
        with scan.commit("fields", 1, changes=True) as db:
            db.executemany("UPDATE _raw_fields SET field_value = ? WHERE field_key = ? AND field_value = ?", changed)
