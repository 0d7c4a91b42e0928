"""Which note files git knows."""

from __future__ import annotations

import os

from flex.cell import projects
from flex.cell.git import GitError, Repository
from flex.notes.stored import Stored
from flex.notes.visible import VisibleNotes

SECONDS = 20


def tracked(visible: VisibleNotes, notes: list[Stored]) -> set[str]:
    """The ids of those that are committed or staged. Where git cannot say, of all that lie in the repository."""
    tree = visible.places.tree
    inside = [note for note in notes if note.scope == "project"]
    if not (tree and inside):
        return set()
    if (folders := projects.git_folders(tree)) and not os.path.exists(os.path.join(folders[0], "index")):
        return set()
    try:
        with Repository(tree, SECONDS) as repository:
            names = repository.tracked_in(os.path.relpath(os.path.realpath(visible.places.project or tree), tree))
    except GitError:
        return {note.id for note in inside}
    return {
        note.id for note in inside if os.path.relpath(os.path.realpath(note.file), tree).replace(os.sep, "/") in names
    }
