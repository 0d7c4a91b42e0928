"""Which folder is searched, and whether this caller may."""

from __future__ import annotations

import contextlib
import os

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import projects, registry
from flex.folders.walk.listing import why_skipped
from flex.folders.walk.names import CREDENTIALS, folder_reason
from flex.locate.repository import Repository
from flex.query.caller import Access


def around(home: Home, cwd: str | None, host: str | None, *, hint: str) -> Repository:
    """Return the working tree that holds `cwd`, or else `cwd` itself."""
    if not cwd:
        raise FlexError("the current folder is gone", hint=hint)
    cwd = os.path.realpath(cwd)
    tree, _ = projects.locate(cwd, home)
    root = cwd
    # A host that may read one folder of a larger repository gets that folder. So does someone in an ignored one.
    if tree and tree != cwd and not _holds_home(home, tree) and _is_allowed(home, tree, host):
        with contextlib.suppress(OSError):
            root = cwd if why_skipped(tree, os.path.relpath(cwd, tree).replace(os.sep, "/")) else tree
    if _holds_home(home, root):
        raise FlexError(f"{root} is not a project: it is, or holds, the home folder", hint=hint)
    return _checked(home, root, host)


def named(home: Home, folder: str, host: str | None) -> Repository:
    root = os.path.realpath(home.expand(folder))
    if not os.path.isdir(root):
        raise FlexError(f"{folder} is not a folder", hint="give the repository's folder to --repo")
    return _checked(home, root, host)


def _checked(home: Home, root: str, host: str | None) -> Repository:
    withheld = _withheld(home, root, host)
    if not _is_allowed(home, root, host) or projects.is_within(root, withheld):
        raise FlexError(f"config.toml does not let this agent read {root}", hint="only the user can change that")
    is_secret = any(folder_reason(name) == CREDENTIALS for name in root.split(os.sep))
    if is_secret or root == os.path.realpath(home.data):
        raise FlexError(f"{root} holds credentials or flex's own data, and is not searched", hint="name a project")
    if not os.access(root, os.R_OK | os.X_OK):
        raise FlexError(f"cannot list {root}", hint="check that folder's permissions")
    inside = [folder for folder in withheld if projects.is_within(folder, [root])]
    return Repository(root, avoid=home.data, withheld=inside)


def _withheld(home: Home, root: str, host: str | None) -> list[str]:
    """Return the folders behind the cells that this host's `cells` leaves out: they hold the same text."""
    access = Access(home, host)
    if access.cells is None:
        return []
    allowed: list[str] = []
    others: list[str] = []
    for cell in registry.list_cells(home):
        roots = [os.path.realpath(each) for each in cell.roots]
        if access.allows(cell):
            allowed += roots
        else:
            others += roots
    # Where an allowed cell has the project's files, they are no secret from this host.
    if projects.is_within(root, allowed):
        return []
    return [folder for folder in others if not projects.is_within(folder, allowed)]


def _holds_home(home: Home, folder: str) -> bool:
    return folder == os.path.dirname(folder) or projects.is_within(os.path.realpath(home.user), [folder])


def _is_allowed(home: Home, folder: str, host: str | None) -> bool:
    access = Access(home, host)
    if access.projects is None:
        return True
    _, shared = projects.locate(folder, home)
    chosen = [name for place, name in projects.chosen_folders(home).items() if projects.is_within(folder, [place])]
    # A project's name is as many of its last folders as make it unique.
    steps = shared.split(os.sep)
    names = chosen or ["/".join(steps[at:]) for at in range(len(steps))]
    return any(access.allows_project(name, shared, folder) for name in names)
