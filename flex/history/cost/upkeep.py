"""Prices outside queries: the service keeps them current for plain `sqlite3`, and health names the missing ones."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from flex.base import phrases
from flex.base.config import Config
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.cell import registry, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.report import Finding
from flex.history.cost import overrides, table
from flex.text.excerpts import clipped

SKIPPED_ERRORS = (FlexError, OSError, *store.STORAGE_ERRORS)
"""A cell that is busy or damaged, or settings that are wrong. Health reports the last two."""

_UNPRICED = """SELECT model, count(*) FROM _raw_usage u
    WHERE EXISTS (SELECT 1 FROM _enrich_prices p WHERE p.model = u.model AND p.tier = u.tier AND p.input IS NULL)
    GROUP BY model ORDER BY 2 DESC"""


def is_due(home: Home) -> bool:
    for cell in registry.select_cells(home, HISTORY):
        with suppress(*SKIPPED_ERRORS), closing(store.open_reader(cell.path)) as db:
            if table.is_stale(home, db):
                return True
    return False


def update_all(home: Home) -> None:
    for cell in registry.select_cells(home, HISTORY):
        with suppress(*SKIPPED_ERRORS):
            table.update(home, cell)


def findings(home: Home, cells: list[Cell]) -> Iterator[Finding]:
    edit = programs.line_to_edit(home.path("config.toml"))
    try:
        config = Config(home)
    except FlexError:
        # Health has reported settings that cannot be read.
        return
    try:
        overrides.read(config)
    except FlexError as error:
        yield Finding("config", f"{error.message}; {error.hint}", edit, is_problem=True)
        return
    for cell in cells:
        unpriced: list[Any] = []
        with suppress(*SKIPPED_ERRORS):
            table.update(home, cell)
        with suppress(*SKIPPED_ERRORS), closing(store.open_reader(cell.path)) as db:
            unpriced = db.execute(_UNPRICED).fetchall()
        if unpriced:
            models = clipped(", ".join(str(model or "an unnamed model") for model, _ in unpriced), 200)
            requests = phrases.count(sum(count for _, count in unpriced), "request")
            reason = f"no price is known for {models}, so costs leave out {requests}; give one under [prices]"
            yield Finding(cell.name, reason, edit)
