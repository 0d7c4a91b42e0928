"""When the service should next push and pull."""

from __future__ import annotations

import time

from flex.base.config import Config
from flex.cell import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell

TRIED_KEY = "team:tried_at"
SECONDS = 300


def is_due(home: Home, cell: Cell, db: apsw.Connection) -> bool:
    interval = Config(home).integer("team", "refresh_seconds", between=(0, 7 * 86_400))
    # A clock that was set back must not put the next time off.
    since = abs(time.time() - int(store.get_meta(db, TRIED_KEY) or 0))
    return interval != 0 and since >= (interval or SECONDS)
