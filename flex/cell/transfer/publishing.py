"""The part of a cell that its kind hands to a hub, and helpers for choosing it."""

import re
from dataclasses import dataclass, field

import apsw


@dataclass(frozen=True)
class Portion:
    db: apsw.Connection
    """Where the rows are read. It is inside a transaction, so that a refresh changes nothing meanwhile."""
    roots: list[str]
    """The folders on this machine that the rows mention. Only their last names are published."""
    where: dict[str, str] = field(default_factory=dict)
    """An SQL condition for each table that does not go whole."""
    excluded: int = 0
    """How many chunks were left out because their projects are excluded."""


def columns(db: apsw.Connection, table: str) -> list[str]:
    return [str(row[1]) for row in db.execute(f'PRAGMA table_info("{table}")')]


def selected_folders(db: apsw.Connection, select: str) -> list[str]:
    """Return those values of a query of one column that are paths."""
    return [folder for (folder,) in db.execute(select) if isinstance(folder, str) and re.search(r"[/\\].", folder)]
