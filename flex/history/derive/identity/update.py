"""Gives each project one name and each file one `file_uuid` in all history cells."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import projects, registry, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.codebases import FOR_EVER
from flex.history.derive.identity import lineage, repositories
from flex.history.derive.identity.grouping import Folder, Naming, name_folders
from flex.history.derive.identity.lineage import Lineage, Move, Node, Rename, node
from flex.history.derive.identity.parent_projects import ParentProjects

WAIT_SECONDS = 0.5
SHARE_FOR_GIT = 0.2
"""The share of the refresh's time that git may take."""
SEEN_KEY = "identified"
"""A digest of the cell's folders and moves, as they were when all cells last learned of them."""
SKIPPED_ERRORS = (FlexError, *store.STORAGE_ERRORS)
"""A cell that is busy or damaged: a later refresh comes back to it."""

Readers = dict[Cell, apsw.Connection]

_EVERY_FOLDER = """(SELECT start_time, project_root, git_root, root_commit, git_remote FROM _raw_sessions
        WHERE message_count AND project_root IS NOT NULL
    UNION ALL SELECT start_time, worked_in, git_root, root_commit, git_remote FROM _enrich_parts
        WHERE worked_in IS NOT NULL)"""
_FOLDERS = f"SELECT coalesce(start_time, 0), project_root, git_root, root_commit, git_remote FROM {_EVERY_FOLDER}"
_PLACES = f"SELECT DISTINCT project_root, git_root, root_commit, git_remote FROM {_EVERY_FOLDER}"
_WAITING = "SELECT 1 FROM _sync_paths UNION ALL SELECT 1 FROM _enrich_projects WHERE own_name IS NULL LIMIT 1"
_MOVES = """SELECT coalesce(timestamp, 0), path, moved_to FROM _edges_file INDEXED BY files_moved
    CROSS JOIN _raw_messages USING (n) WHERE moved_to IS NOT NULL AND success IS NOT 0 ORDER BY n"""
_WRITES = """SELECT coalesce(timestamp, 0) FROM _edges_file CROSS JOIN _raw_messages USING (n)
    WHERE path = ? AND operation = 'write' AND success IS NOT 0"""


def identify(home: Home, refreshed: Cell | None = None, seconds: float | None = None) -> None:
    """Bring the names of projects and files up to date in every history cell.

    Git is asked only about the repositories of the cell that was `refreshed`, and within a share of `seconds`.
    """
    chosen = projects.chosen_folders(home)
    with ExitStack() as stack:
        if refreshed and seconds is not None:
            with suppress(*SKIPPED_ERRORS):
                if not _has_news(home, refreshed, seconds, projects.fingerprint(chosen)):
                    return
        dbs = _readers(home, stack)
        own = next((cell for cell in dbs if refreshed and cell.uuid == refreshed.uuid), None)
        if own and seconds is None:
            with suppress(*SKIPPED_ERRORS):
                _survey_fully(home, own, dbs)
        with suppress(*SKIPPED_ERRORS):
            _share_remotes(home, dbs)
        seen = _places_digest({own: dbs[own]}) if own else None
        named, files = _work_out(home, dbs, chosen)
        # The refreshed cell comes last, so that it is marked as seen only if all the others were reached.
        for cell in sorted(dbs, key=lambda cell: cell is own):
            marks = {store.FILE_IDENTITY_KEY: files.stamp, projects.CHOSEN_KEY: projects.fingerprint(chosen)}
            if cell is own:
                marks[SEEN_KEY] = seen
            try:
                _store_names(home, cell, dbs[cell], named, files, marks)
            except SKIPPED_ERRORS:
                seen = None


def meet_clone(home: Home, folder: str, seconds: float) -> None:
    """Place the lost folders of the same name whose commits a repository holds, before any session is stored there."""
    from flex.history.derive.identity import lost_folders

    with ExitStack() as stack, suppress(*SKIPPED_ERRORS):
        dbs = _readers(home, stack)
        placed = lost_folders.find_in_clone(list(dbs.values()), _folders(dbs), folder, seconds)
        _record(home, dbs, placed)
        if placed:
            identify(home)


def present_uuids(home: Home, paths: list[str], trees: dict[str, str]) -> list[str]:
    """Return the `file_uuid` of the file at each path. `trees` gives the codebase of clones that had no session."""
    with ExitStack() as stack:
        _, files = _work_out(home, _readers(home, stack), projects.chosen_folders(home))
        files.trees = trees | files.trees
        return [files.spans(path)[-1][2] for path in paths]


def _readers(home: Home, stack: ExitStack) -> Readers:
    dbs: Readers = {}
    for cell in registry.select_cells(home, HISTORY):
        with suppress(*SKIPPED_ERRORS):
            dbs[cell] = stack.enter_context(closing(store.open_reader(cell.path, busy_ms=home.busy_ms)))
    return dbs


def _work_out(home: Home, dbs: Readers, chosen: dict[str, str]) -> tuple[dict[str, Naming], _FileIdentities]:
    folders = _folders(dbs)
    moves: list[Move] = sorted(_rows(dbs, _MOVES), key=lambda move: move[0])
    wholes = ParentProjects(home, folders, partial(_rows, dbs)).find(chosen)
    for root, whole in wholes.items():
        folders.setdefault(whole, Folder(whole)).learn_from(folders[root])
    apart = [each for each in folders.values() if each.root not in wholes]
    named = name_folders(apart, [move[1:] for move in moves], chosen)
    for root, whole in wholes.items():
        named[root] = named[whole]._replace(part_of=whole)
    return named, _FileIdentities(dbs, folders, named, moves)


def _has_news(home: Home, cell: Cell, seconds: float, chosen: str | None) -> bool:
    """Return whether a refresh brought a new folder, path or commit. Most do not, and need not open other cells."""
    with closing(store.open_reader(cell.path, busy_ms=home.busy_ms)) as db:
        return (
            _survey(home, cell, {cell: db}, time.monotonic() + seconds * SHARE_FOR_GIT)
            or bool(db.execute(_WAITING).get)
            or store.get_meta(db, projects.CHOSEN_KEY) != chosen
            or store.get_meta(db, SEEN_KEY) != _places_digest({cell: db})
        )


def _places_digest(dbs: Readers) -> str:
    rows = _rows(dbs, _PLACES) + _rows(dbs, _MOVES)
    return hashlib.blake2b(ascii(rows).encode(), digest_size=16).hexdigest()


def _rows(dbs: Readers, sql: str, *values: str) -> list[Any]:
    rows = []
    for db in dbs.values():
        with suppress(*SKIPPED_ERRORS):
            rows += db.execute(sql, values).fetchall()
    return rows


def _folders(dbs: Readers) -> dict[str, Folder]:
    """Return the project folders of all cells by their roots, oldest first."""
    folders: dict[str, Folder] = {}
    oldest_first = sorted(_rows(dbs, _FOLDERS), key=lambda row: row[:2])
    for _, root, tree, root_commit, url in oldest_first:
        folder = folders.get(root) or folders.setdefault(root, Folder(root))
        if tree:
            folder.trees.add(tree)
        folder.root_commit = root_commit or folder.root_commit
        if url:
            folder.url = url
            folder.urls.add(url)
    return folders


def _survey(home: Home, cell: Cell, dbs: Readers, deadline: float | None) -> bool:
    """Store what git says is new in the cell's repositories, and return whether there was any."""
    starts = _rows(dbs, "SELECT coalesce(min(start_time), unixepoch()) FROM _raw_sessions")
    if findings := repositories.survey(dbs[cell], min(starts, default=(0,))[0], deadline):
        with store.writing(home, cell, WAIT_SECONDS) as db, db:
            repositories.record(db, findings)
    return bool(findings)


def _survey_fully(home: Home, cell: Cell, dbs: Readers) -> None:
    from flex.history.derive.identity import lost_folders

    _survey(home, cell, dbs, None)
    _record(home, dbs, lost_folders.find_repositories(list(dbs.values()), _folders(dbs)))


def _share_remotes(home: Home, dbs: Readers) -> None:
    """Give the sessions in a lost folder the remote that another recorded there, since only some hosts record one."""
    folders = _folders(dbs)
    unknown = {root for root, *facts in _rows(dbs, _PLACES) if not any(facts)}
    lost = [folders[root] for root in unknown if not os.path.isdir(root)]
    for each in lost:
        each.url = each.lasting_url
        each.root_commit = None
    _record(home, dbs, [each for each in lost if each.url])


def _record(home: Home, dbs: Readers, placed: list[Folder]) -> None:
    for each in dbs if placed else ():
        with store.writing(home, each, WAIT_SECONDS) as db, db:
            repositories.record_lost(db, placed)


class _FileIdentities:
    """What decides each `file_uuid`. Most new paths have no part in any rename, and need none of the others."""

    def __init__(self, dbs: Readers, folders: dict[str, Folder], named: dict[str, Naming], moves: list[Move]) -> None:
        self._dbs = dbs
        self._moves = moves
        self.trees = {tree: named[root].codebase for root in folders for tree in folders[root].trees}
        for root in sorted(folders, key=len):
            above = next((self.trees[each] for each in lineage.folders_above(root) if each in self.trees), None)
            if above != named[root].codebase:
                self.trees[root] = named[root].codebase
        committed: set[tuple[Rename, str]] = set()
        for root, when, old, new in _rows(dbs, "SELECT * FROM _enrich_renames"):
            if root in named:
                codebase = named[root].codebase
                committed.add(((when, (codebase, old), (codebase, new)), root))
        self._committed = sorted(committed)
        inputs = (sorted(self.trees.items()), moves, self._committed)
        self.stamp = hashlib.blake2b(repr(inputs).encode()).hexdigest()
        """The stamp changes whenever any `file_uuid` may have."""
        self._lineage: Lineage | None = None

    def any_renamed(self, paths: list[str]) -> bool:
        moved = {path for move in self._moves for path in move[1:]}
        names = {node(path, self.trees) for path in moved}
        for (_, old, new), _ in self._committed:
            names.update((old, new))
        return bool(names) and any(
            node(each, self.trees) in names for path in paths for each in (path, *lineage.folders_above(path))
        )

    def spans(self, path: str) -> list[tuple[int, int, str]]:
        self._lineage = self._lineage or self._trace()
        return self._lineage.spans(node(path, self.trees))

    def _trace(self) -> Lineage:
        if not self._moves and not self._committed:
            return Lineage([], [], {})
        paths = sorted({path for (path,) in _rows(self._dbs, "SELECT DISTINCT path FROM _edges_file")})
        moves = lineage.file_moves(self._moves, paths) if self._moves else ()
        told = [
            ((when, node(old, self.trees), node(new, self.trees)), lineage.tree_of(old, self.trees))
            for when, old, new in moves
        ]
        places: dict[tuple[Node, Node], set[str]] = {}
        for rename, tree in told + self._committed:
            places.setdefault(rename[1:], set()).add(tree)
        renames = [rename for rename, _ in told]
        # The history knows when it happened, and git only when it was committed.
        seen = {rename[1:] for rename in renames}
        renames += dict.fromkeys(rename for rename, _ in self._committed if rename[1:] not in seen)
        vacated = {rename[1] for rename in renames}
        reused = [(path, name) for path in paths if (name := node(path, self.trees)) in vacated]
        writes = [(when, name) for path, name in reused for (when,) in _rows(self._dbs, _WRITES, path)]
        return Lineage(renames, writes, places)


def _store_names(
    home: Home,
    cell: Cell,
    reader: apsw.Connection,
    named: dict[str, Naming],
    files: _FileIdentities,
    marks: dict[str, str | None],
) -> None:
    """Write the cell's project names and file identities, and `marks` to its `_meta`, if any of them has changed."""
    stored = reader.execute("SELECT project_root, project, own_name, codebase, part_of FROM _enrich_projects")
    renamed = []
    for root, *naming in stored:
        if root in named and tuple(naming) != named[root]:
            renamed.append((*named[root], root))
    waiting = [path for (path,) in reader.execute("SELECT path FROM _sync_paths")]
    stale = store.get_meta(reader, store.FILE_IDENTITY_KEY) != files.stamp
    marks_differ = any(store.get_meta(reader, key) != value for key, value in marks.items())
    if not (renamed or waiting or marks_differ):
        return
    with store.writing(home, cell, WAIT_SECONDS) as db, db:
        db.executemany(
            "UPDATE _enrich_projects SET (project, own_name, codebase, part_of) = (?, ?, ?, ?) WHERE project_root = ?",
            renamed,
        )
        # Read again under the lock, since messages may have come or been forgotten meanwhile.
        waiting = [path for (path,) in db.execute("SELECT path FROM _sync_paths")]
        if stale or files.any_renamed(waiting):
            paths = [path for (path,) in db.execute("SELECT DISTINCT path FROM _edges_file")]
            wanted = {(path, *span) for path in paths for span in files.spans(path)}
            held = set(db.execute("SELECT * FROM _enrich_files"))
            db.executemany("DELETE FROM _enrich_files WHERE path = ? AND since = ?", [row[:2] for row in held - wanted])
            new = sorted(wanted - held)
        else:
            new = [(path, 0, FOR_EVER, lineage.file_uuid(node(path, files.trees))) for path in waiting]
        db.executemany("INSERT OR IGNORE INTO _enrich_files VALUES (?, ?, ?, ?)", new)
        db.execute("DELETE FROM _sync_paths")
        for key, value in marks.items():
            store.set_meta(db, key, value)
