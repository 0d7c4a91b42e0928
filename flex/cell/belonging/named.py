"""What is known of a folder that the user named: its spellings, and the repositories in or around it."""

from __future__ import annotations

import os
import zlib

from flex.base import moves
from flex.base.system import privacy
from flex.cell import projects
from flex.cell.belonging import repositories, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from flex.base.home import Home

DEEPEST, DEEPEST_NESTED = 4, 2
"""How far repositories are looked for below a plain folder, and inside a repository."""
MARKED_ENTRIES = 8


class Repository:
    def __init__(self, root: str, part: str) -> None:
        self.root = root
        self.part = part
        """The named folder's path within the repository. Empty if all of the repository is meant."""
        self.origins: list[str] = []
        self.remotes: list[str] = []
        self.commits: list[str] = []
        """Its first commit, or several if the folder has held several repositories."""
        self.worktrees: list[str] = []
        self.by_worktree = False
        """What was named is a linked worktree, which the rest of the repository is no closer to than a clone."""

    def learn(self, remotes: list[str], commit: str | None = None) -> None:
        add(self.origins, remotes[:1])
        add(self.remotes, remotes)
        add(self.commits, [commit] if commit else [])


class NamedFolder:
    def __init__(self, written: str, home: Home) -> None:
        self.written = written
        self.path = spelling.expand(written, home)
        self.spellings = [self.path] if spelling.is_whole(self.path) else []
        self.below_home: list[str] = []
        """Its path from the home folder, which a move of the home leaves as it is."""
        if self.path.startswith(home.user + os.sep):
            self.below_home.append(self.path.removeprefix(home.user + os.sep))
        self.repositories: list[Repository] = []
        self.copies: list[str] = []
        """Folders elsewhere that were once found to be the project's, for when they are gone."""
        self.marks: list[int] = []
        """What a folder keeps when it is moved or renamed on its disk; see `marks_of`."""
        self.inode = 0
        self.is_guess = False
        """The folder is not there as written, and what is known is of one that differs in case."""
        here = spelling.local(self.path)
        self.on_disk = os.path.realpath(here) if here else None
        if self.on_disk:
            add(self.spellings, [self.on_disk])
            add(self.spellings, moves.spellings(home, self.path))
            add(self.spellings, moves.spellings(home, self.on_disk))

    def repository(self, root: str, part: str = "") -> Repository:
        for each in self.repositories:
            if (each.root, each.part) == (root, part):
                return each
        self.repositories.append(Repository(root, part))
        return self.repositories[-1]

    def survey(self, home: Home, most_folders: int, *, nested: bool) -> None:
        """Add what the disk shows today. `nested` also looks for repositories inside a repository."""
        folder = self.on_disk
        try:
            privacy.check_agent_may_read(home, folder or "")
        except privacy.DeniedError:
            if self.inode:
                # What a command has noted of it must do.
                return
            raise
        if folder and not os.path.isdir(folder) and (folder := _spelt_otherwise(folder)):
            self.is_guess = spelling.steps(folder) != spelling.steps(self.on_disk or "")
        if not folder:
            return
        self.inode, self.marks = marks_of(folder)
        tree = projects.locate(folder, home)[0]
        trees = {}
        if tree and tree != home.user:
            trees[tree] = os.path.relpath(folder, tree)
        if not trees:
            trees = dict.fromkeys(_trees_below(folder, DEEPEST, most_folders), ".")
        elif nested:
            # Not a submodule, which is other projects' library too, and has a file for its `.git`.
            inner = _trees_below(folder, DEEPEST_NESTED, most_folders)
            trees |= {each: "." for each in inner if os.path.isdir(os.path.join(each, ".git"))}
        for tree, part in trees.items():
            root = projects.locate(tree, home)[1]
            repository = self.repository(root, "" if part == "." else part)
            repository.by_worktree = tree != root and not projects.is_within(root, [folder])
            repository.learn(repositories.addresses(root))
            add(repository.worktrees, repositories.worktrees(root))

    def recall(self, record: dict[str, Any]) -> None:
        """Add what an earlier `record` says."""
        add(self.spellings, record["spellings"])
        add(self.below_home, record["below_home"])
        add(self.copies, record["copies"])
        if not self.inode:
            self.inode, self.marks = record["inode"], record["marks"]
        for each in record["repositories"]:
            repository = self.repository(each["root"], each["part"])
            repository.by_worktree = each["by_worktree"]
            for fact in ("origins", "remotes", "commits", "worktrees"):
                add(getattr(repository, fact), each[fact])

    def record(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("spellings", "below_home", "copies", "inode", "marks")}
        return facts | {"repositories": [vars(each) for each in self.repositories]}


def add(known: list[str], more: Iterable[str]) -> None:
    known[:] = dict.fromkeys([*known, *more])


def marks_of(folder: str) -> tuple[int, list[int]]:
    """Return a folder's inode, and checksums of its name and first entries.

    A new folder may be given a deleted one's inode.
    """
    try:
        with os.scandir(folder) as listing:
            visible = [entry for entry in listing if not entry.name.startswith(".")]
            entries = sorted(f"{entry.inode()}/{entry.name}" for entry in visible)
        names = [os.path.basename(folder), *entries[:MARKED_ENTRIES]]
        return os.stat(folder).st_ino, [zlib.crc32(os.fsencode(name)) for name in names]
    except OSError:
        return 0, []


def _trees_below(top: str, deepest: int, most_folders: int) -> list[str]:
    """Return the working trees below a folder, nearest first, without looking inside them."""
    trees = []
    waiting = [(top, 0)]
    for seen, (folder, depth) in enumerate(waiting):
        if seen == most_folders:
            break
        if depth and projects.git_folders(folder):
            trees.append(folder)
        elif depth < deepest:
            waiting += [(each, depth + 1) for each in _subfolders(folder)]
    return trees


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as listing:
            plain = [entry for entry in listing if not entry.name.startswith(".") and entry.name != "node_modules"]
            return sorted(entry.path for entry in plain if entry.is_dir())
    except OSError:
        return []


def _spelt_otherwise(folder: str) -> str | None:
    """Return the folder that a disk which ignores case and Unicode form would find."""
    if os.path.isdir(folder):
        return folder
    above, name = os.path.split(folder)
    if not name or not (found := _spelt_otherwise(above)):
        return None
    if os.path.isdir(os.path.join(found, name)):
        return os.path.join(found, name)
    wanted = spelling.folded(spelling.steps(name))
    for each in _subfolders(found):
        if spelling.folded(spelling.steps(os.path.basename(each))) == wanted:
            return each
    return None
