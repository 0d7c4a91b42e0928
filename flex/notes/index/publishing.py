"""What of the notes cell goes to a hub."""

import os
from contextlib import ExitStack

from flex.base.home import Home
from flex.cell import store
from flex.cell.cell import Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.transfer.publishing import Portion, columns
from flex.notes.visibility.visible import VisibleNotes
from flex.query.caller import Caller


def portion(home: Home, cell: Cell, cleanup: ExitStack) -> Portion:
    """Return the current user and project notes that a query here shows, out of every project's."""
    cwd = os.getcwd()
    scopes = ["user"] if excluded_projects(home).may_hold(cwd) else ["user", "project"]
    with VisibleNotes(home, Caller(home.env.get("FLEX_HOST"), cwd)) as visible:
        published = f"{visible.current()} AND {visible.in_scopes(*scopes)}"
        roots = [root for root in (visible.places.tree, visible.places.root) if root]
    db = store.open_reader(cell.path)
    cleanup.callback(db.close)
    db.execute("BEGIN")
    where = {}
    for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
        # A row goes with its note, chunk or folder. A table that names none of them may speak of any note, so it stays.
        keys = [key for key in ("r", "n", "f") if key in columns(db, str(table))]
        if keys:
            where[str(table)] = f"{keys[0]} IN (SELECT {keys[0]} FROM _raw_notes WHERE {published})"
        else:
            where[str(table)] = "false"
    # Those vectors are of a model that only one project here uses.
    where["_enrich_pinned"] = "false"
    return Portion(db, roots, where)
