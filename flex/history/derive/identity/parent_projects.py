"""Which folders are no project of their own: another spelling, a subfolder, or a worktree that has been removed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from flex.base.home import Home
from flex.base.system.paths import is_windows
from flex.cell import plain_folders, projects
from flex.cell.belonging import repositories, signs, spelling
from flex.cell.belonging.place import Checkout, Place
from flex.history.derive.identity.grouping import Folder

_BRANCHES = """SELECT DISTINCT git_branch FROM _parts w CROSS JOIN _raw_messages m
    ON m.s = w.s AND m.worked_in IS w.worked_in WHERE project_root = ? AND git_branch != ''"""
_OWN_FILE = """SELECT 1 FROM _edges_file WHERE path > ?1 AND path < ?1 || char(1114111) AND path = ?1 || name
    AND NOT inferred LIMIT 1"""
_MARKS = re.compile(r"[-_.@+/]+")


class ParentProjects:
    """Finds the folder that each of `folders` is a part of. `rows` runs a query in every history cell."""

    def __init__(self, home: Home, folders: Mapping[str, Folder], rows: Callable[..., list[Any]]) -> None:
        self._home = home
        self._folders = folders
        self._rows = rows
        self._spelt: dict[spelling.Steps, Folder] = {}
        for each in sorted(folders.values(), key=_spelling_rank):
            self._spelt.setdefault(spelling.key(each.root), each)
        self._repositories = [each.root for each in folders.values() if each.is_repository and each.root != home.user]

    def find(self, chosen: Mapping[str, str]) -> dict[str, str]:
        """Return the whole of each folder that has one. A folder that the user lists under `[projects]` has none."""
        nearest = {}
        for root, each in self._folders.items():
            if not projects.is_within(root, chosen) and (whole := self._whole(each)):
                nearest[root] = whole
        found = {}
        for root, whole in nearest.items():
            seen = {root}
            while whole in nearest and whole not in seen:
                seen.add(whole)
                whole = nearest[whole]
            if whole not in seen:
                found[root] = whole
        return found

    def _whole(self, folder: Folder) -> str | None:
        first = self._spelt[spelling.key(folder.root)]
        if first is not folder and len({first.root_commit, folder.root_commit} - {None}) < 2:
            return first.root
        if folder.is_repository or not spelling.is_whole(folder.root):
            return None
        return self._repository_above(folder.root) or self._lost_worktree_of(folder.root) or self._above(folder.root)

    def _repository_above(self, root: str) -> str | None:
        """Return the repository around a folder, where flex could not see it there when the session ran."""
        for path in plain_folders.folders_above(root):
            above = self._spelt.get(spelling.key(path))
            if above and above.root in self._repositories:
                return above.root if is_windows(root) or not os.path.isdir(above.root) else None
        return None

    def _above(self, root: str) -> str | None:
        above = plain_folders.project_above(self._home, root, self._spelt, self._had_files)
        if above is None or self._spelt[spelling.key(above)].is_repository:
            return None
        return self._spelt[spelling.key(above)].root

    def _had_files(self, folder: str) -> bool:
        root = self._spelt[spelling.key(folder)].root
        return bool(self._rows(_OWN_FILE, root + ("\\" if "\\" in root else "/")))

    def _lost_worktree_of(self, root: str) -> str | None:
        """Return the one repository that both the folder's name and its branches point to."""
        place = Place(root, Checkout(None, []), None)
        if not place.is_gone:
            return None
        name = _words(spelling.name_of(root))
        beside = list(self._repositories_beside(root))
        named = [each for each in self._repositories if _words(os.path.basename(each)) in _words(root)]
        alike = {each for each in [*beside, *named] if signs.looks_like_worktree(place, each)}
        # Git lets no worktree check out the main branch, so a folder that was on it was a repository itself.
        branches = self._branches(root) - {"HEAD"} if alike or beside else set()
        if not branches or branches & set(repositories.COMMON_BRANCHES):
            return None
        # The folder may have the branch's whole name, or only what follows `feature/`.
        tails = {_words(tail) for branch in branches for tail in (branch, branch.rpartition("/")[2])}
        fitting = {each for each in alike if name in {f"{_words(os.path.basename(each))} {tail}" for tail in tails}}
        if name in tails:
            above = _words(spelling.name_of(next(plain_folders.folders_above(root), "")))
            fitting.update(each for each in alike if above == f"{_words(os.path.basename(each))} worktrees")
            alike.update(beside)
        fitting = fitting or {each for each in alike if self._had_all(each, branches)}
        return fitting.pop() if len(fitting) == 1 else None

    def _repositories_beside(self, root: str) -> Iterator[str]:
        above = next(plain_folders.folders_above(root), "")
        yield from (each for each in self._repositories if next(plain_folders.folders_above(each), "") == above)
        # No agent need have worked in the repository itself.
        still_there = next(filter(os.path.isdir, plain_folders.folders_above(root)), root)
        for mark in _MARKS.finditer(root, len(still_there) + 2):
            if os.path.isdir(os.path.join(root[: mark.start()], ".git")):
                yield os.path.realpath(root[: mark.start()])

    def _had_all(self, root: str, branches: set[str]) -> bool:
        if os.path.isdir(root):
            return all(repositories.had_branch(root, branch) for branch in branches)
        return branches <= self._branches(root)

    def _branches(self, root: str) -> set[str]:
        return {branch for (branch,) in self._rows(_BRANCHES, root)}


def _spelling_rank(folder: Folder) -> tuple[bool, bool, bool, str]:
    """Rank the spellings of one folder: best if it exists so, then if git was seen there, then without a prefix."""
    return not os.path.isdir(folder.root), not folder.is_repository, folder.root.startswith("\\\\"), folder.root


def _words(name: str) -> str:
    return _MARKS.sub(" ", name.casefold())
