"""Signs that a path may be in a named folder's project, where no repository is left to say. None is proof."""

from __future__ import annotations

import os

from flex.cell.belonging import repositories, spelling
from flex.cell.belonging.named import marks_of
from flex.cell.belonging.verdict import DOUBT, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.base.home import Home
    from flex.cell.belonging.named import NamedFolder
    from flex.cell.belonging.place import Place
    from flex.cell.belonging.spelling import Steps

REMOVED = "is gone, and may have been a worktree of"
NAMED = "has in its path"
OTHER_HOME = "is, in another home folder, the path of"
WAS_COPY = "is gone, and earlier showed signs of being a copy of"
FITS = "fits the wildcard in"
FROM_THE_PATH = (REMOVED, NAMED, FITS, OTHER_HOME, WAS_COPY)
"""These need no record of the path, as they can be told again from its name."""


def doubts(folder: NamedFolder, place: Place, home: Home) -> Iterator[Verdict]:
    if not folder.spellings and spelling.find(spelling.folded_steps(folder.path), place.folded) >= 0:
        yield Verdict(DOUBT, NAMED)
    if _is_in_another_home(folder, place, home):
        yield Verdict(DOUBT, OTHER_HOME)
    if _was_moved_here(folder, place):
        yield Verdict(DOUBT, "seems to be the new place of")
    if place.present or not place.is_gone:
        return
    copies_above = [copy for copy in folder.copies if place.below(copy) is not None]
    if not all(map(os.path.exists, copies_above)):
        yield Verdict(DOUBT, WAS_COPY)
    if not folder.repositories and is_in_hosts_worktree(place, folder.path):
        yield Verdict(DOUBT, REMOVED)
    for repository in folder.repositories:
        if repository.part and spelling.find(spelling.folded_steps(repository.part), place.folded) < 0:
            continue
        # OpenCode keeps a repository's worktrees in a folder that is named after its first commit.
        if looks_like_worktree(place, repository.root) or any(commit in place.folded for commit in repository.commits):
            yield Verdict(DOUBT, REMOVED)
        if place.branch and repositories.had_branch(repository.root, place.branch):
            yield Verdict(DOUBT, "is gone, and was on a branch of")


def fits_wildcard(folder: NamedFolder, place: Place) -> bool:
    if "*" not in folder.path:
        return False
    from fnmatch import fnmatchcase

    def fits(pattern: Steps, path: Steps) -> bool:
        if not pattern:
            return True
        first, rest = pattern[0], pattern[1:]
        if first == "**":
            return any(fits(rest, path[at:]) for at in range(len(path) + 1))
        return bool(path) and fnmatchcase(path[0], first) and fits(rest, path[1:])

    pattern = spelling.folded_steps(folder.path) if folder.spellings else ("**", *spelling.folded_steps(folder.path))
    paths = filter(None, (place.path, place.real, place.recorded.root))
    return any(fits(pattern, spelling.folded_steps(path)) for path in paths)


def looks_like_worktree(place: Place, root: str) -> bool:
    return is_in_hosts_worktree(place, root) or _is_named_after(place, root)


def is_in_hosts_worktree(place: Place, root: str) -> bool:
    """Tell whether the path looks like one of a host's worktrees of that repository.

    Hosts keep worktrees together, under the repository's name: `.codex/worktrees/ID/NAME`,
    `.cursor/worktrees/NAME/ID`, `NAME.worktrees/BRANCH`, `conductor/workspaces/NAME/ID`.
    """
    name = "".join(spelling.folded_steps(root)[-1:])
    for at, step in enumerate(place.folded):
        if not (step.endswith(("worktree", "worktrees")) or step == "workspaces"):
            continue
        # Claude Code's lie inside their own repository, and are named after the task.
        if place.folded[at - 1 : at] == (".claude",):
            continue
        next_two = place.folded[at + 1 : at + 3]
        before_suffix = step[:-1].removesuffix("worktree")[:-1]
        if name in next_two or name == before_suffix:
            return True
    return False


def is_in_claudes_worktree(place: Place) -> bool:
    """Tell whether the path is in a deleted worktree of Claude Code's.

    The disk then shows only the outer repository.
    """
    inside = place.below(place.present.tree) if place.present else None
    return (inside or ())[:2] == (".claude", "worktrees")


def _is_named_after(place: Place, root: str) -> bool:
    """Tell whether the path lay beside the repository under a longer name, as `git worktree add ../shop-fix` gives."""
    above, name = os.path.split(root)
    below = place.below(above)
    if not below or _exists_beside(place, len(below)):
        return False
    name = "".join(spelling.folded_steps(name))
    neighbour = below[0]
    return any(neighbour.startswith(name + mark) or neighbour.endswith(mark + name) for mark in "-_.@+")


def _exists_beside(place: Place, depth: int) -> bool:
    folder = place.real or ""
    for _ in range(depth - 1):
        folder = os.path.dirname(folder)
    return os.path.exists(folder)


def _is_in_another_home(folder: NamedFolder, place: Place, home: Home) -> bool:
    named, own = spelling.folded_steps(folder.path), spelling.folded_steps(home.user)
    tails = [spelling.folded_steps(each) for each in folder.below_home]
    if not tails and (depth := spelling.home_depth(named)):
        tails.append(named[depth:])
    in_own_home = place.below(home.user)
    for tail in filter(None, tails):
        if in_own_home is not None:
            # The setting may name the old home, and the work go on in the new one.
            if named != own + tail and in_own_home[: len(tail)] == tail:
                return True
            continue
        at = spelling.find(tail, place.folded)
        if at <= 0 or place.folded[: at + len(tail)] == named:
            continue
        if at == spelling.home_depth(place.folded):
            return True
        # A home may lie anywhere, but one folder's name is too little to go by.
        is_beside_own_home = place.folded[: at - 1] == own[:-1]
        if place.is_gone and (len(tail) > 1 or is_beside_own_home):
            return True
    return False


def _was_moved_here(folder: NamedFolder, place: Place) -> bool:
    if not folder.inode or not place.real or os.path.isdir(folder.on_disk or ""):
        return False
    above = place.real
    while above != os.path.dirname(above):
        if _inode(above) == folder.inode:
            _, marks = marks_of(above)
            if set(marks) & set(folder.marks):
                return True
        above = os.path.dirname(above)
    return False


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
