"""Whether this machine's own cells know what a selection names."""

from contextlib import closing

from flex.base.home import Home
from flex.cell import kinds, registry, store
from flex.history.upkeep.forget.selection import Selection


def is_held(home: Home, selection: Selection) -> bool:
    """By its ids, else its sessions, else its project."""
    if selection.ids:
        select, names = "SELECT 1 FROM _raw_chunks WHERE id = ?", selection.ids
    elif selection.sessions:
        select = "SELECT 1 FROM _raw_sessions WHERE message_count AND instr(session_id, ?) = 1"
        names = selection.sessions
    else:
        select = "SELECT 1 FROM _raw_sessions LEFT JOIN _enrich_projects USING (project_root) WHERE ? IN ('', project)"
        names = (selection.project or "",)
    for cell in registry.list_cells(home):
        if cell.in_history or (selection.ids and kinds.ambient(cell)):
            with closing(store.open_reader(cell.path)) as db:
                if any(db.execute(f"{select} LIMIT 1", (name,)).get for name in names):
                    return True
    return False
