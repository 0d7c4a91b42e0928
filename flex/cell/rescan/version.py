"""Which rules a cell's text has been through. Every query asks, so this loads none of them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

RULES_VERSION = 2
"""Raise it with any change to flex/cell/redact. Every cell is then scanned again, and a test insists on it."""
VERSION_KEY = "redaction:rules"
"""In `_meta`. A cell without it has been through version 1."""


def is_due(db: apsw.Connection) -> bool:
    stored = db.execute("SELECT CAST(value AS INTEGER) FROM _meta WHERE key = ?", (VERSION_KEY,)).get
    return int(stored or 1) < RULES_VERSION


def mark_current(db: apsw.Connection) -> None:
    db.execute("INSERT OR REPLACE INTO _meta VALUES (?, ?)", (VERSION_KEY, str(RULES_VERSION)))
