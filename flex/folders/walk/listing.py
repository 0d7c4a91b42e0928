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

_TOOL_FOLDER_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")


class Listing:
    """What a walk found."""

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
    """List a folder. `exclude` has git's syntax, `deadline` is by `time.monotonic`, and `avoid` is an absolute folder.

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
            if folder and any(mark in entries for mark in _TOOL_FOLDER_MARKS):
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
                reason = _reason_by_name(path, name, is_folder, rules, excluded)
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
                    reason = _reason_by_status(root, entry.path, status)
                found.skipped[path] = reason
            except FileNotFoundError:
                continue
            except OSError as error:
                found.unreadable[path] = error.strerror or str(error)
    return found


def why_skipped(root: str, path: str, exclude: Sequence[str] = ()) -> str | None:
    """Say why `walk` would leave out this one path, without walking. Raises OSError if it is not there."""
    root = os.path.realpath(root)
    if not _is_plain_relative(path):
        return "not a path inside the folder"
    rules = gitignore.inherited(root)
    excluded = gitignore.Rules(exclude)
    folder = ""
    for name in path.split("/"):
        if folder and any(os.path.lexists(os.path.join(root, folder, mark)) for mark in _TOOL_FOLDER_MARKS):
            return TOOL_FOLDER
        rules = _rules_in(root, folder, (".gitignore", ".git"), rules)
        absolute = os.path.join(root, folder, name)
        status = os.lstat(absolute)
        is_folder = stat.S_ISDIR(status.st_mode)
        if reason := _reason_by_name(folder + name, name, is_folder, rules, excluded):
            return reason
        if not is_folder and not (stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE):
            return _reason_by_status(root, absolute, status)
        folder += name + "/"
    return None


def _is_plain_relative(path: str) -> bool:
    if "\0" in path or any(name in ("", ".", "..") for name in path.split("/")):
        return False
    # On Windows, a backslash or a drive's colon leads elsewhere.
    return os.sep == "/" or not (os.sep in path or ":" in path)


def _rules_in(root: str, folder: str, names: Iterable[str], above: list[gitignore.Rules]) -> list[gitignore.Rules]:
    """Return the rules that hold in a folder with these entries, nearest first."""
    if folder and ".git" in names:
        above = gitignore.repository_rules(os.path.join(root, folder), below=folder) + above
    if ".gitignore" not in names:
        return above
    return gitignore.read_rules(os.path.join(root, folder, ".gitignore"), below=folder) + above


def _reason_by_name(
    path: str, name: str, is_folder: bool, rules: list[gitignore.Rules], excluded: gitignore.Rules | None
) -> str | None:
    reason = folder_reason(name) if is_folder else file_reason(name)
    if reason:
        return reason
    if excluded and excluded.verdict(path, name, is_folder):
        return EXCLUDED
    if rules and gitignore.is_ignored(rules, path, name, is_folder):
        return IGNORED
    return None


def _reason_by_status(root: str, absolute: str, status: os.stat_result) -> str:
    """Say why an entry that is not a regular file of a readable size is left out."""
    if stat.S_ISREG(status.st_mode):
        return TOO_LARGE
    if not stat.S_ISLNK(status.st_mode):
        return SPECIAL
    target = os.path.join(os.path.realpath(absolute), "")
    if target.startswith(os.path.join(root, "")):
        return LINK_WITHIN
    return LINK_OUT
