"""Which note files git knows."""

from __future__ import annotations

import os

from flex.cell import projects
from flex.cell.git import GitError, Repository
from flex.notes.stored import Stored
from flex.notes.visibility.visible import VisibleNotes

SECONDS = 20


def tracked(visible: VisibleNotes, notes: list[Stored]) -> set[str]:
    """Return the ids of the notes that are committed or staged. If git cannot say, all project notes count."""
    tree = visible.places.tree
    inside = [note for note in notes if note.scope == "project"]
    if not (tree and inside):
        return set()
    folders = projects.git_folders(tree)
    if folders and not os.path.exists(os.path.join(folders[0], "index")):
        return set()
    notes_folder = _relative(visible.places.project or tree, tree)
    try:
        with Repository(tree, SECONDS) as repository:
            names = repository.tracked_in(notes_folder)
    except GitError:
        return {note.id for note in inside}
    return {note.id for note in inside if _relative(note.file, tree) in names}


def _relative(path: str, tree: str) -> str:
    return os.path.relpath(os.path.realpath(path), tree).replace(os.sep, "/")
