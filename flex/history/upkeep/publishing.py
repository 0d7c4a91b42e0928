"""What of a history cell goes to a hub."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

import apsw

from flex.base.home import Home
from flex.cell import projects, registry, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.transfer.publishing import Portion, selected_folders
from flex.history.store.rows import tool_index_text
from flex.history.upkeep.transfer.leaving_out import leave_out
from flex.text import fulltext
from flex.text.local_paths import SYSTEM, home_of

DEEPEST = 3
"""A folder that an agent only strayed into is cut to this depth, which keeps their number small."""
_WORD = re.compile(r"[^\W\d_]+")


def portion(home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
    """Return all but the excluded projects' messages, which are deleted from a working copy at `spare_path`."""
    excluded = excluded_projects(home) if cell.in_history else None
    if excluded:
        store.make_private(spare_path)
        with closing(store.open_reader(cell.path)) as whole:
            whole.execute("VACUUM INTO ?", (spare_path,))
        db = store.open_writer(spare_path)
    else:
        db = store.open_reader(cell.path)
    cleanup.callback(db.close)
    db.execute("BEGIN")
    roots = [*_folders_worked_in(db), *cell.roots]
    roots += _folders_strayed_into(db, [*roots, home.user])
    return Portion(db, roots, excluded=leave_out(db, excluded) if excluded else 0)


def drop_loose_words(home: Home, copy: apsw.Connection, roots: list[str]) -> None:
    """Take folders' names out of the session graph, where they are single words and no longer paths to strip."""
    copy.execute("UPDATE _enrich_sessions SET terms = '{}'")
    folders_above = " ".join([home.user, *map(os.path.dirname, roots)])
    above = set(_WORD.findall(folders_above.lower()))
    # Communities span all history cells, and take their words from any.
    shared = len(registry.select_cells(home, HISTORY)) > 1
    for (label,) in copy.execute("SELECT DISTINCT community_label FROM _enrich_graph").fetchall():
        if shared or above & set(_WORD.findall(str(label).lower())):
            copy.execute("UPDATE _enrich_graph SET community_label = NULL WHERE community_label = ?", (label,))


def index_tool_calls(copy: apsw.Connection) -> None:
    calls: Iterator[Any] = copy.execute(
        """SELECT n, content, input, output FROM _raw_messages JOIN _raw_chunks USING (n)
        LEFT JOIN _raw_tool_io USING (n) WHERE +type = 'tool_call' ORDER BY n"""
    )
    copy.executemany(fulltext.INDEX_CALL, ((n, *tool_index_text(*call)) for n, *call in calls))


def _folders_worked_in(db: apsw.Connection) -> list[str]:
    roots = selected_folders(
        db,
        """SELECT project_root FROM _raw_sessions UNION SELECT git_root FROM _raw_sessions
        UNION SELECT counts_as FROM _parts UNION SELECT worked_in FROM _parts UNION SELECT git_root FROM _parts""",
    )
    working = "SELECT primary_cwd FROM _raw_sessions UNION SELECT cwd FROM _raw_messages ORDER BY 1"
    for folder in selected_folders(db, working):
        if not projects.is_within(folder, roots):
            roots.append(folder)
    return roots


def _folders_strayed_into(db: apsw.Connection, roots: list[str]) -> list[str]:
    """Return the folders of files that were read or written outside every project and home."""
    folders = set()
    for path in selected_folders(db, "SELECT path FROM _edges_file UNION SELECT moved_to FROM _edges_file"):
        found = re.match(rf"(?:[A-Za-z]:)?(?:[/\\][^/\\]+){{2,{DEEPEST}}}(?=[/\\])", path)
        if found and not (home_of(path) or SYSTEM.match(path) or projects.is_within(path, roots)):
            folders.add(found[0])
    # One above a root is hidden altogether.
    apart = sorted(folder for folder in folders if not any(projects.is_within(root, [folder]) for root in roots))
    return [folder for folder in apart if not projects.is_within(os.path.dirname(folder), apart)]
