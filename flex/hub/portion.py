"""For each kind of cell: which of its rows are published, and which folders on this machine they speak of."""

import os
import re
from dataclasses import dataclass, field

import apsw

from flex.base.home import Home
from flex.cell import projects
from flex.cell.cell import HISTORY, Cell
from flex.cell.exclusions import excluded_projects
from flex.hub.copying import FEEDS, columns, shared_tables
from flex.hub.paths import SYSTEM, home_of
from flex.query.caller import Caller

DEEPEST = 3
"""A folder that an agent only strayed into is cut to this depth, which keeps their number small."""


@dataclass(frozen=True)
class Portion:
    roots: list[str]
    where: dict[str, str] = field(default_factory=dict)
    """A condition for each table that does not go whole."""


def portion(home: Home, cell: Cell, db: apsw.Connection, cwd: str) -> Portion:
    """Begins the read on `db` that the copy is then made from."""
    if cell.indexes_notes:
        return _notes(home, db, cwd)
    db.execute("BEGIN")
    if cell.kind == HISTORY:
        roots = [*_worked_in(db), *cell.roots]
        return Portion([*roots, *_strayed_into(db, [*roots, home.user])])
    if cell.kind == "tools":
        return Portion(_folders(db, "SELECT DISTINCT project FROM _raw_tools"))
    if cell.kind == "web":
        # A feed that gave nothing may be a private repository.
        return Portion([], {FEEDS: "feed IN (SELECT feed FROM _edges_feed)"})
    if cell.kind == "folder":
        # The others are files that were skipped, such as keys.
        return Portion(cell.roots, {"_raw_names": "path IN (SELECT source_id FROM _raw_files)"})
    return Portion(cell.roots)


def _notes(home: Home, db: apsw.Connection, cwd: str) -> Portion:
    """The cell indexes every project's notes, old ones too. Only the lasting ones that a query here shows go out."""
    from flex.notes.visible import VisibleNotes

    with VisibleNotes(home, Caller(home.env.get("FLEX_HOST"), cwd)) as visible:
        scopes = ("user",) if excluded_projects(home).may_hold(cwd) else ("user", "project")
        lasting = ", ".join(str(f) for f, (_, scope) in visible.folders.items() if scope in scopes)
        current = f"{visible.current()} AND f IN ({lasting})"
        roots = [root for root in (visible.places.tree, visible.places.root) if root]
    db.execute("BEGIN")
    # A row goes with its note, chunk or folder. A table that names none of them may speak of any note, so it stays.
    tests = {key: f"{key} IN (SELECT {key} FROM _raw_notes WHERE {current})" for key in ("r", "n", "f")}
    where = {
        table: next((test for key, test in tests.items() if key in columns(db, table)), "false")
        for table in shared_tables(db)
    }
    # Those vectors are of a model that only one project here uses.
    return Portion(roots, where | {"_enrich_pinned": "false"})


def _worked_in(db: apsw.Connection) -> list[str]:
    roots = _folders(db, "SELECT project_root FROM _raw_sessions UNION SELECT git_root FROM _raw_sessions")
    for folder in _folders(db, "SELECT primary_cwd FROM _raw_sessions UNION SELECT cwd FROM _raw_messages ORDER BY 1"):
        if not projects.is_within(folder, roots):
            roots.append(folder)
    return roots


def _strayed_into(db: apsw.Connection, roots: list[str]) -> list[str]:
    """The folders of files that were read or written outside every project and home."""
    folders = set()
    for path in _folders(db, "SELECT path FROM _edges_file UNION SELECT moved_to FROM _edges_file"):
        found = re.match(rf"(?:[A-Za-z]:)?(?:[/\\][^/\\]+){{2,{DEEPEST}}}(?=[/\\])", path)
        if found and not (home_of(path) or SYSTEM.match(path) or projects.is_within(path, roots)):
            folders.add(found[0])
    # One above a root is hidden altogether.
    apart = sorted(folder for folder in folders if not any(projects.is_within(root, [folder]) for root in roots))
    return [folder for folder in apart if not projects.is_within(os.path.dirname(folder), apart)]


def _folders(db: apsw.Connection, select: str) -> list[str]:
    return [folder for (folder,) in db.execute(select) if isinstance(folder, str) and re.search(r"[/\\].", folder)]
