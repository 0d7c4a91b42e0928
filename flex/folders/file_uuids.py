"""Gives each file the `file_uuid` that history has for it, or will have once an agent touches it."""

from __future__ import annotations

import os

from flex.base.errors import FlexError
from flex.cell import projects, registry, store
from flex.cell.cell import HISTORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.refresh import Run

MARK_KEY = "folder:identity"
CODEBASE_KEY = "folder:codebase"
GIT_SECONDS = 1.0


def is_behind(home: Home, cell: Cell, db: apsw.Connection) -> bool:
    """Whether history has learnt something since the uuids were last worked out."""
    return _is_registered(home, cell) and store.get_meta(db, MARK_KEY) != _mark(home, cell)


def identify(run: Run) -> None:
    """Give a uuid to each file that lacks one, or to every file if history has moved on."""
    home, cell, db = run.home, run.cell, run.db
    if not _is_registered(home, cell):
        return
    everything = is_behind(home, cell, db)
    select = "SELECT f, source_path, file_uuid FROM _raw_files"
    if not everything:
        select += " WHERE file_uuid IS NULL"
    files = db.execute(select).fetchall()
    if not (files or everything):
        return
    from flex.history.derive.identity import update

    # A rename that a person committed changes no transcript, so history has had no reason to ask git.
    for history in registry.select_cells(home, HISTORY) if everything else ():
        update.identify(home, history, GIT_SECONDS)
    mark = _mark(home, cell)
    tree, root = projects.locate(cell.roots[0], home)
    codebase = _codebase(home, tree, root) if everything else store.get_meta(db, CODEBASE_KEY)
    uuids = update.present_uuids(
        home, [str(path) for _, path, _ in files], {tree: codebase} if tree and codebase else {}
    )
    with run.commit():
        pairs = zip(files, uuids, strict=True)
        changed = [(uuid, f) for (f, _, before), uuid in pairs if uuid != before]
        db.executemany("UPDATE _raw_files SET file_uuid = ? WHERE f = ?", changed)
        store.set_meta(db, MARK_KEY, mark)
        store.set_meta(db, CODEBASE_KEY, codebase)


def _is_registered(home: Home, cell: Cell) -> bool:
    """Whether this is one of the user's cells. A private index is joined with nothing."""
    return os.path.dirname(cell.path) == home.path("cells")


def _histories(home: Home) -> list[apsw.Connection]:
    opened = []
    for cell in registry.select_cells(home, HISTORY):
        try:
            opened.append(store.open_reader(cell.path))
        except FlexError:
            continue
    return opened


def _mark(home: Home, cell: Cell) -> str:
    """Return a text that changes when history learns of a project or a rename, and with each commit."""
    marks = []
    for db in _histories(home):
        try:
            marks.append((store.get_meta(db, store.FILE_IDENTITY_KEY) or "")[:16])
        except store.STORAGE_ERRORS:
            continue
        finally:
            db.close()
    if not marks:
        return ""
    tree, _ = projects.locate(cell.roots[0], home)
    if tree and (folders := projects.git_folders(tree)):
        log = os.path.join(folders[0], "logs", "HEAD")
        marks.append(str(os.path.exists(log) and os.path.getsize(log)))
    return " ".join(marks)


def _codebase(home: Home, tree: str | None, root: str) -> str | None:
    """Return the codebase that history files this repository under, even if no agent has worked in this clone."""
    from contextlib import suppress

    from flex.cell import codebases, git

    dbs = _histories(home) if tree else []
    try:
        known = codebases.project_of(dbs, root) if dbs else None
        if tree and dbs and not known:
            with git.Repository(tree, GIT_SECONDS) as repository, suppress(git.GitError):
                known = codebases.project_of(dbs, root, repository.root_commit())
        return known[1] if known else None
    except store.STORAGE_ERRORS:
        return None
    finally:
        for db in dbs:
            db.close()
