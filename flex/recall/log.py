"""Reads the log of injections, for `flex hook log`. `Session` writes it."""

from contextlib import closing, suppress
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.notes import indexes_notes
from flex.recall.session import injection_log
from flex.search.scorer.excerpt import opening

SHOWN_CHARACTERS = 160

_MESSAGE = "SELECT substr(content, 1, 1000) FROM _raw_chunks WHERE id = ? LIMIT 1"
_TITLE = "SELECT title FROM _raw_sessions WHERE session_id = ?"


def entries(home: Home) -> list[dict[str, Any]]:
    """Return the log's entries, oldest first."""
    return injection_log(home).entries()


def add_texts(home: Home, items: list[dict[str, Any]]) -> None:
    """Give each item its `text` from the cells as they are now, so that what was forgotten is not shown."""
    for item in items:
        item["text"] = None
    for cell in registry.list_cells(home):
        if not (cell.in_history or indexes_notes(cell)):
            continue
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db:
            for item in items:
                module = "notes" if item["type"] == "note" else item["host"]
                select = _TITLE if item["type"] == "session" else _MESSAGE
                if module == cell.module and (text := db.execute(select, (item["id"],)).get):
                    item["text"] = opening(text, SHOWN_CHARACTERS)


def latest_session(home: Home) -> str | None:
    sessions = [entry["session"] for entry in entries(home) if entry["session"]]
    return str(sessions[-1]) if sessions else None
