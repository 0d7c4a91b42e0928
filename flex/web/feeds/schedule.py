"""When a web cell is next fetched. The service asks often, so this loads no source."""

from __future__ import annotations

import time

from flex.base.config import Config

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell

YEAR = 365 * 86_400


def is_due(home: Home, cell: Cell, db: apsw.Connection) -> bool:
    return bool(due_feeds(home, cell, db))


def due_feeds(home: Home, cell: Cell, db: apsw.Connection) -> list[str]:
    chosen = Config(home).integer("sources", cell.module, "refresh_seconds", between=(1, YEAR))
    resting = """SELECT feed FROM _sync_feeds
        WHERE ?1 < retry_at OR (retry_at IS NULL AND ?1 BETWEEN complete_at AND complete_at + coalesce(?2, every))"""
    rest = {feed for (feed,) in db.execute(resting, (time.time(), chosen))}
    return [feed for feed in cell.options.get("feeds", ()) if feed not in rest]
