"""The text of what the log names by id."""

from contextlib import closing, suppress
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.search.scorer.excerpt import opening

SHOWN_CHARACTERS = 160


def add_texts(home: Home, items: list[dict[str, Any]]) -> None:
    """From the cells as they are now, so that what was forgotten is not shown."""
    message = "SELECT substr(content, 1, 1000) FROM _raw_chunks WHERE id = ? LIMIT 1"
    title = "SELECT title FROM _raw_sessions WHERE session_id = ?"
    for item in items:
        item["text"] = None
    for cell in [cell for cell in registry.list_cells(home) if cell.in_history or cell.indexes_notes]:
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db:
            for item in (
                item for item in items if cell.module == ("notes" if item["type"] == "note" else item["host"])
            ):
                if text := db.execute(title if item["type"] == "session" else message, (item["id"],)).get:
                    item["text"] = opening(text, SHOWN_CHARACTERS)
