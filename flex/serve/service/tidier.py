"""The child that does the safe part of `flex notes improve`, and the test for when that is due."""

import os
import time
from contextlib import closing

from flex.base.config import Config
from flex.base.home import Home
from flex.cell import store
from flex.notes.index.database import find_cell

IDLE_SECONDS = 300
NOBODY = {"session": "", "agent": ""}
"""The service may have been started from an agent's shell, but does not work for that agent."""
TIDIED_KEY = "notes_tidied"
_STATE = """SELECT (SELECT group_concat(signature) FROM _raw_folders) || ' '
    || (SELECT count(*) FROM _raw_notes WHERE expires <= unixepoch()) || ' ' || date()"""


def is_due(home: Home) -> bool:
    """Only if the user has asked for it, and the notes have changed since the last time."""
    config = Config(home)
    when_idle = config.boolean("notes", "improve_when_idle")
    above = config.integer("notes", "improve_above", between=(0, 10**9))
    if (not when_idle and above is None) or (cell := find_cell(home)) is None:
        return False
    with closing(store.open_reader(cell.path)) as db:
        is_idle = time.time() - store.refreshed_at(db) >= IDLE_SECONDS
        is_full = above is not None and db.execute("SELECT count(*) FROM notes").get > above
        return bool((when_idle and is_idle) or is_full) and store.get_meta(db, TIDIED_KEY) != db.execute(_STATE).get


def main() -> int:
    from flex.serve.service.children import join_parent

    tidy(join_parent())
    return 0


def tidy(home: Home) -> None:
    from flex.base.errors import FlexError
    from flex.notes.upkeep import improve
    from flex.notes.visible import VisibleNotes
    from flex.query.caller import Caller
    from flex.serve.service.log import log

    with VisibleNotes(home, Caller(None, None, NOBODY)) as own:
        folders = own.index.db.execute("SELECT path FROM _raw_folders WHERE scope = 'project'").fetchall()
        for cwd in [None, *(os.fsdecode(path) for (path,) in folders if isinstance(path, bytes))]:
            try:
                with VisibleNotes(home, Caller(None, cwd, NOBODY)) as visible:
                    if safe := [step for step in improve.plan(visible, [], propose=False) if step.is_safe]:
                        log.info("notes: %d expired or merged", len(improve.apply(visible, safe)))
            except FlexError as error:
                log.warning("notes: %s", error.message)
        own.index.try_write(lambda db: store.set_meta(db, TIDIED_KEY, db.execute(_STATE).get))
