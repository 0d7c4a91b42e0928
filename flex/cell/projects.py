"""Which project a working folder belongs to. Reads git's files, and never runs git or writes."""

from __future__ import annotations

import os

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import paths, privacy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

CLAUDE_WORKTREES = "/.claude/worktrees/"
CHOSEN_KEY = "chosen_projects"


def locate(cwd: str, home: Home) -> tuple[str | None, str]:
    """Return the working tree that holds `cwd`, if it is in one, and the root that all of its worktrees share."""
    cwd = paths.usual(cwd)
    if not os.path.isabs(cwd):
        from flex.cell.belonging import spelling

        # Windows and WSL reach each other's folders.
        if (here := spelling.local(cwd)) and os.path.isdir(here):
            return locate(here, home)
    privacy.check_agent_may_read(home, cwd)
    # Claude Code deletes its worktrees when done; their place still says whose they were.
    owner = cwd if os.path.isdir(cwd) else split_at_worktree(cwd)[0]
    folder = owner
    while os.path.isabs(folder):
        # A dotfiles repository in the home folder does not make one project of everything below it.
        if paths.comparable(folder) == paths.comparable(home.user) and folder != owner:
            break
        if (common := _common_directory(folder)) is not None:
            return folder, os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common
        if folder == os.path.dirname(folder):
            break
        folder = os.path.dirname(folder)
    return None, split_at_worktree(owner)[0].rstrip("/\\") or owner


def split_at_worktree(path: str) -> tuple[str, str | None]:
    """Return the project that owns the worktree of Claude Code's which a path is in, and that worktree.

    Outside of one, return the path and None.
    """
    above, marker, below = paths.with_slashes(path).partition(CLAUDE_WORKTREES)
    worktree = above + marker + below.partition("/")[0]
    return path[: len(above)], path[: len(worktree)] if marker else None


def is_within(path: str | None, folders: Iterable[str]) -> bool:
    if path is None:
        return False
    return any(paths.is_within(path, folder) or _is_within_in_another_case(path, folder) for folder in folders)


def _is_within_in_another_case(path: str, folder: str) -> bool:
    """Return whether the path lies in the folder but for letter case, on a disk that ignores case.

    Only the disk knows whether case counts, as it does not on a Mac's. It is asked only where case alone differs.
    """
    folder = folder.rstrip("/")
    if not paths.is_within(path.lower(), folder.lower()):
        return False
    try:
        return os.path.samefile(path[: len(folder)], folder)
    except (OSError, ValueError):
        return False


def spellings(folders: Iterable[str], home: Home) -> list[str]:
    """Return the folders that a user named, both as written and with links resolved, as hosts record either."""
    absolute = [home.expand(folder) for folder in folders]
    return sorted({*absolute, *map(os.path.realpath, absolute)})


def short_names(roots: Iterable[str]) -> dict[str, str]:
    """Return each root's last folder name, with as many before it as make it unique."""
    steps = {root: [step for step in root.replace("\\", "/").split("/") if step] for root in roots}
    names: dict[str, str] = {}
    for depth in range(1, max(map(len, steps.values()), default=0) + 1):
        by_tail: dict[str, list[str]] = {}
        for root in steps:
            by_tail.setdefault("/".join(steps[root][-depth:]), []).append(root)
        for tail, sharing in by_tail.items():
            if len(sharing) == 1 and tail:
                names.setdefault(sharing[0], tail)
    return {root: names.get(root, root) for root in steps}


def chosen_folders(home: Home) -> dict[str, str]:
    """Return the project of each folder that is listed under `[projects]` in config.toml."""
    # The prompt hook loads this module, and seldom needs this.
    from flex.base.config import Config

    config = Config(home)
    chosen: dict[str, str] = {}
    for name in config.keys("projects"):
        for folder in config.strings("projects", name) or ():
            # History from another kind of system has paths such as C:\work.
            foreign = folder[1:2] == ":" and not os.path.isabs(folder)
            if not (foreign or folder.startswith("~") or os.path.isabs(folder)):
                raise FlexError(f"{config.path}: projects.{name} lists {folder!r}", hint="give a folder's whole path")
            spelt = [folder] if foreign else spellings([folder], home)
            for spelling in spelt:
                if chosen.setdefault(spelling, name) != name:
                    raise FlexError(f"{config.path}: two projects list {folder}", hint="keep it in one of them")
    return chosen


def fingerprint(chosen: dict[str, str]) -> str | None:
    """Return a checksum of `[projects]`.

    It is kept under `CHOSEN_KEY`, so that a query can tell that the setting has changed.
    """
    if not chosen:
        return None
    import zlib

    return str(zlib.crc32(ascii(sorted(chosen.items())).encode()))


def git_folders(tree: str) -> tuple[str, str] | None:
    """Return a working tree's own git folder, and the one that it shares with the other worktrees."""
    git = os.path.join(tree, ".git")
    if os.path.isdir(git):
        return git, git
    pointer = _first_line(git)
    if not pointer.startswith("gitdir:"):
        return None
    git = os.path.normpath(os.path.join(tree, pointer.removeprefix("gitdir:").strip()))
    if common := _first_line(os.path.join(git, "commondir")):
        return git, os.path.join(git, common)
    above = os.path.dirname(git)
    if os.path.basename(above) == "worktrees":
        return git, os.path.dirname(above)
    return git, git


def branch_at(cwd: str, home: Home) -> str:
    """Return the branch that is checked out around `cwd`, or ""."""
    tree, _ = locate(cwd, home)
    folders = git_folders(tree) if tree else None
    if not folders:
        return ""
    branch = _first_line(os.path.join(folders[0], "HEAD")).partition("ref: refs/heads/")[2]
    # A repository that keeps its refs in a reftable has only this placeholder in HEAD.
    return "" if branch == ".invalid" else branch


def _common_directory(folder: str) -> str | None:
    if not (folders := git_folders(folder)):
        return None
    if folders[0] == folders[1] != os.path.join(folder, ".git"):
        # A submodule: its git folder lies inside its parent's, but it is a project of its own.
        return os.path.join(os.path.realpath(folder), ".git")
    return os.path.realpath(folders[1])


def _first_line(path: str) -> str:
    return start_of(path, 4096).partition("\n")[0].strip()


def start_of(path: str, characters: int) -> str:
    """Return the start of a text file, or nothing for anything but a regular file that can be read."""
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(characters)
    except OSError:
        return ""
