"""The path that is asked about: what was recorded with it, and what the disk shows there today."""

from __future__ import annotations

import os

from flex.cell import projects
from flex.cell.belonging import repositories, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.cell.belonging.spelling import Steps


class Checkout:
    """A repository as one witness describes it. Any fact may be missing."""

    def __init__(self, root: str | None, remotes: list[str], commit: str | None = None, tree: str = "") -> None:
        self.root = root
        self.remotes = remotes
        self.commit = commit
        self.tree = tree
        """Its working tree, if the witness is the disk."""


class Place:
    def __init__(self, path: str, recorded: Checkout, branch: str | None) -> None:
        self.path = path
        self.steps = spelling.steps(path)
        self.folded = spelling.folded(self.steps)
        self.recorded = recorded
        self.branch = branch
        here = spelling.local(path)
        self.real = _resolved(here) if here else None
        self.is_gone = not (self.real and os.path.exists(self.real))
        self.present: Checkout | None = None

    def look(self, home: Home, seen: dict[str, Checkout | None]) -> None:
        """Find the repository that is there. `seen` spares the files of one folder a search each."""
        if not self.real:
            return
        folder = self.real if os.path.isdir(self.real) else os.path.dirname(self.real)
        if folder not in seen:
            tree, root = projects.locate(folder, home)
            seen[folder] = Checkout(root, repositories.addresses(root), tree=tree) if tree else None
        self.present = seen[folder]

    def below(self, folder: str) -> Steps | None:
        """Return the folded steps from `folder` down to here, or None if it is not above."""
        above = spelling.folded(spelling.steps(folder))
        for path in (self.folded, spelling.folded(spelling.steps(self.real or self.path))):
            if path[: len(above)] == above:
                return path[len(above) :]
        return None


def _resolved(path: str) -> str | None:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):
        # A transcript may hold a path that no disk could.
        return None
