"""The safe part of `flex notes improve`, which the service does if the user has asked for that."""

import os
import time
from collections.abc import Callable
from contextlib import closing

from flex.base.config import Config
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import store
from flex.notes.index.database import find_cell
from flex.notes.visibility.visible import VisibleNotes
from flex.query.caller import Caller

IDLE_SECONDS = 300
NOBODY = {"session": "", "agent": ""}
"""The service may have been started from an agent's shell, but does not work for that agent."""
TIDIED_KEY = "notes_tidied"
_STATE = """SELECT (SELECT group_concat(signature) FROM _raw_folders) || ' '
    || (SELECT count(*) FROM _raw_notes WHERE expires <= unixepoch()) || ' ' || date()"""


def is_due(home: Home) -> bool:
    """Tell whether the user has asked for tidying, and the notes have changed since the last time."""
    config = Config(home)
    when_idle = config.boolean("notes", "improve_when_idle")
    above = config.integer("notes", "improve_above", between=(0, 10**9))
    if not when_idle and above is None:
        return False
    cell = find_cell(home)
    if cell is None:
        return False
    with closing(store.open_reader(cell.path)) as db:
        is_idle = time.time() - store.refreshed_at(db) >= IDLE_SECONDS
        is_full = above is not None and db.execute("SELECT count(*) FROM notes").get > above
        if not is_full and not (when_idle and is_idle):
            return False
        return bool(store.get_meta(db, TIDIED_KEY) != db.execute(_STATE).get)


def tidy(home: Home, log: Callable[[str], None]) -> None:
    """Expire and merge the user's own notes, and those of each known project, where that loses nothing."""
    with VisibleNotes(home, Caller(None, None, NOBODY)) as own:
        folders = own.index.db.execute("SELECT path FROM _raw_folders WHERE scope = 'project'").fetchall()
        projects = [os.fsdecode(path) for (path,) in folders if isinstance(path, bytes)]
        for cwd in [None, *projects]:
            try:
                _tidy_in(home, cwd, log)
            except FlexError as error:
                log(f"notes: {error.message}")
        own.index.try_write(lambda db: store.set_meta(db, TIDIED_KEY, db.execute(_STATE).get))


def _tidy_in(home: Home, cwd: str | None, log: Callable[[str], None]) -> None:
    # The service's main process imports this module for `is_due`, and must stay small.
    from flex.notes.upkeep import improve

    with VisibleNotes(home, Caller(None, cwd, NOBODY)) as visible:
        safe = [step for step in improve.plan(visible, [], propose=False) if step.is_safe]
        if safe:
            log(f"notes: {len(improve.apply(visible, safe))} expired or merged")
