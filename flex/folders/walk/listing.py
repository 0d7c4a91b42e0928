"""Lists the files of a folder that may be indexed, and says why each other entry is left out.

Paths are relative to the root, with `/` between their parts. No link is followed: what one leads to is either outside
the root, or is met under its own name and judged by that.
"""

from __future__ import annotations

import os
import stat
import time

from flex.folders.walk import gitignore
from flex.folders.walk.names import TOOL_FOLDER, file_reason, folder_reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Stamp = tuple[int, int, int]
    """Size, and the times of the last change to the content and to the inode: copying tools restore the former."""

LARGEST_FILE = 16 << 20

IGNORED = "ignored by git"
EXCLUDED = "excluded"
LINK_OUT = "link out of the folder"
LINK_WITHIN = "link within the folder"
SPECIAL = "not a regular file"
TOO_LARGE = f"larger than {LARGEST_FILE >> 20} MB"

_TOOLS_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")


class Listing:
    def __init__(self) -> None:
        self.files: dict[str, Stamp] = {}
        self.skipped: dict[str, str] = {}
        """Path and reason. A folder's path ends in `/`, and what is in it is not listed."""
        self.unreadable: dict[str, str] = {}
        """Path and the system's message, for what may well be there still."""
        self.folders: list[str] = []
        """Those that were entered, the root first."""
        self.complete = True
        """False if the deadline came first."""


def walk(root: str, exclude: Sequence[str] = (), *, deadline: float | None = None, avoid: str = "") -> Listing:
    """`exclude` holds patterns in git's syntax, `deadline` is by `time.monotonic`, and `avoid` is an absolute folder.

    Raises OSError if the root itself cannot be listed.
    """
    root = os.path.realpath(root)
    found = Listing()
    excluded = gitignore.Rules(exclude) if exclude else None
    waiting = [("", gitignore.inherited(root))]
    while waiting:
        if deadline is not None and time.monotonic() > deadline:
            found.complete = False
            break
        folder, rules = waiting.pop()
        try:
            with os.scandir(os.path.join(root, folder)) as scan:
                entries = {entry.name: entry for entry in scan}
            if folder and any(mark in entries for mark in _TOOLS_MARKS):
                found.skipped[folder] = TOOL_FOLDER
                continue
            rules = _rules_in(root, folder, entries, rules)
        except OSError as error:
            if not folder:
                raise
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                found.unreadable[folder] = error.strerror or str(error)
            continue
        found.folders.append(folder)
        for name, entry in entries.items():
            path = folder + name
            try:
                is_folder = entry.is_dir(follow_symlinks=False)
                reason = _reason(path, name, is_folder, rules, excluded)
                if is_folder:
                    if reason or entry.path == avoid:
                        found.skipped[path + "/"] = reason or TOOL_FOLDER
                    else:
                        waiting.append((path + "/", rules))
                    continue
                if not reason:
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
                        found.files[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                        continue
                    reason = _odd(root, entry.path, status)
                found.skipped[path] = reason
            except FileNotFoundError:
                continue
            except OSError as error:
                found.unreadable[path] = error.strerror or str(error)
    return found


def why_skipped(root: str, path: str, exclude: Sequence[str] = ()) -> str | None:
    """Why `walk` would leave out this one path, without walking. Raises OSError if it is not there."""
    root = os.path.realpath(root)
    names = path.split("/")
    if not {"", ".", ".."}.isdisjoint(names) or "\0" in path or (os.sep != "/" and not {os.sep, ":"}.isdisjoint(path)):
        return "not a path inside the folder"
    rules, excluded, folder = gitignore.inherited(root), gitignore.Rules(exclude), ""
    for name in names:
        if folder and any(os.path.lexists(os.path.join(root, folder, mark)) for mark in _TOOLS_MARKS):
            return TOOL_FOLDER
        rules = _rules_in(root, folder, (".gitignore", ".git"), rules)
        absolute = os.path.join(root, folder, name)
        status = os.lstat(absolute)
        is_folder = stat.S_ISDIR(status.st_mode)
        if reason := _reason(folder + name, name, is_folder, rules, excluded):
            return reason
        if not is_folder and not (stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE):
            return _odd(root, absolute, status)
        folder += name + "/"
    return None


def _rules_in(root: str, folder: str, names: Iterable[str], above: list[gitignore.Rules]) -> list[gitignore.Rules]:
    if folder and ".git" in names:
        above = gitignore.repository_rules(os.path.join(root, folder), below=folder) + above
    if ".gitignore" not in names:
        return above
    return gitignore.read_rules(os.path.join(root, folder, ".gitignore"), below=folder) + above


def _reason(
    path: str, name: str, is_folder: bool, rules: list[gitignore.Rules], excluded: gitignore.Rules | None
) -> str | None:
    if reason := folder_reason(name) if is_folder else file_reason(name):
        return reason
    if excluded and excluded.verdict(path, name, is_folder):
        return EXCLUDED
    return IGNORED if rules and gitignore.is_ignored(rules, path, name, is_folder) else None


def _odd(root: str, absolute: str, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return (
            LINK_WITHIN if os.path.join(os.path.realpath(absolute), "").startswith(os.path.join(root, "")) else LINK_OUT
        )
    return TOO_LARGE if stat.S_ISREG(status.st_mode) else SPECIAL
