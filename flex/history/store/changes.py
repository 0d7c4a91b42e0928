"""Which of a history cell's source files differ from what it has read. Every query asks, so this loads no parser."""

from __future__ import annotations

import json
import os

from flex.base.home import Home
from flex.cell import projects, store
from flex.cell.changes import changed_files
from flex.cell.exclusions import excluded_projects
from flex.history.readers import SOURCES
from flex.history.store.enrichments import has_waiting_outcomes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    import apsw

    from flex.cell.belonging import Projects
    from flex.cell.cell import Cell

EXCLUDED_KEY = "excluded_projects"
WAITING, HELD = ".turn-", ".prompt-"
"""After a cell's path, these begin the names of captured turns, and of prompts whose turn has not ended."""


def exclusion_marks(excluded: Projects) -> list[str]:
    """Return what a cell keeps under `EXCLUDED_KEY`.

    `[projects]` counts, since it can clear a folder that was in doubt.
    """
    if not excluded:
        return []
    from flex.cell.belonging.spelling import expand

    folders = [expand(folder, excluded.home) for folder in excluded.folders]
    resolved = [os.path.realpath(folder) for folder in folders if os.path.isabs(folder)]
    return sorted({*folders, *resolved, f"[projects] {projects.fingerprint(dict(excluded.chosen))}"})


def exclusion_was_lifted(db: apsw.Connection, excluded: Projects) -> bool:
    """Return whether a folder that was excluded is not any more. Then every file must be read again."""
    before = json.loads(store.get_meta(db, EXCLUDED_KEY) or "[]")
    marks = exclusion_marks(excluded)
    return not all(projects.is_within(folder, marks) for folder in before)


def source_files(cell: Cell, only: Iterable[str] | None = None) -> dict[str, os.stat_result]:
    """Return the cell's source files with their states: all, or those among `only`, which spares a watcher the walk."""
    source = SOURCES.get(cell.module)
    if source is None:
        return {}
    if only is None:
        return {path: stat for root in cell.roots for path, stat in source.discover(root)}
    paths = {source.transcript_behind(root, written) for written in only for root in cell.roots}
    return {path: stat for path in paths if path and (stat := source.state_of(path))}


def waiting_turns(cell: Cell, *, held_too: bool = False) -> list[str]:
    """Return the files of captured turns that the cell has yet to store, oldest first."""
    folder, name = os.path.split(cell.path)
    starts = (name + WAITING, name + HELD) if held_too else name + WAITING
    names = sorted(each for each in os.listdir(folder) if each.startswith(starts))
    return [os.path.join(folder, each) for each in sorted(names, key=lambda each: HELD in each)]


def files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    """Return how many source files and captured turns a refresh would read. A change to `[projects]` counts as one."""
    files = source_files(cell)
    if not exclusion_was_lifted(db, excluded_projects(home)):
        files = changed_files(db, files)
    if behind := len(files) + len(waiting_turns(cell)):
        return behind
    if has_waiting_outcomes(db) and not store.owes_second_read(db):
        return 1
    chosen = projects.fingerprint(projects.chosen_folders(home))
    return 0 if store.get_meta(db, projects.CHOSEN_KEY) == chosen else 1


def watched(home: Home, cell: Cell) -> dict[str, bool]:
    """Return the folders to watch, each with whether at any depth. A new agent or profile brings a new one."""
    folders: dict[str, bool] = {}
    if source := SOURCES.get(cell.module):
        for root in cell.roots:
            folders |= source.watched(root)
    return folders


def follows(cell: Cell, path: str) -> bool:
    """Return whether a write to `path` changes one of the cell's transcripts."""
    source = SOURCES.get(cell.module)
    return source is not None and any(source.transcript_behind(root, path) for root in cell.roots)
