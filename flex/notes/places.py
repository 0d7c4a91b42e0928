"""Where notes lie, as seen from one working folder. The prompt hook asks, so this imports next to nothing."""

from __future__ import annotations

import os

from flex.cell import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

SESSIONS = ".sessions"
"""Inside the user's notes, and inside a project's for a sandbox in which nothing else can be written."""


class Places:
    def __init__(self, home: Home, cwd: str | None) -> None:
        self.user = home.path("notes")
        self.tree: str | None = None
        """The top of this worktree."""
        self.root: str | None = None
        """What all worktrees of the project share."""
        self.project: str | None = None
        """Its notes folder, which need not exist."""
        self.why_none = "this folder is not in a git repository"
        tree, root = projects.locate(os.path.realpath(cwd), home) if cwd else (None, "")
        if tree is None:
            return
        own = os.path.join(tree, ".flex")
        folder = os.path.join(own, "notes")
        linked = os.path.lexists(own) and not projects.is_within(os.path.realpath(folder), [tree])
        if tree == os.path.realpath(home.user) or own == os.path.realpath(home.data):
            self.why_none = "this repository is your home folder, which holds no project notes"
        elif linked:
            self.why_none = f"{folder} is a link that leads out of the repository"
        else:
            self.tree, self.root, self.project = tree, root, folder

    def folders(self) -> dict[str, str]:
        """Return each notes folder that exists with its scope, the nearest first."""
        found = {}
        for folder, scope in ((self.project, "project"), (self.user, "user")):
            if folder and os.path.isdir(folder):
                found[folder] = scope
                sessions = os.path.join(folder, SESSIONS)
                if os.path.isdir(sessions) and not os.path.islink(sessions):
                    found[sessions] = "session"
        return found
