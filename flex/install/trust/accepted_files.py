"""Checks that the files of a bundle's hooks in a clone are still those that the user accepted by installing it.

This runs before each such hook. While nothing has changed it costs one `stat` for each file.

The record is a JSON object. Its paths are relative to the bundle's folder, or without one to the project:

    files    path -> [size, mtime, ctime, SHA-256], or [] for a file that must stay absent
    run      those of them that are run, though their names and modes do not say so
    folders  where any new file counts too
"""

from __future__ import annotations

import os
import stat

from flex.base import fast_json
from flex.base.system import WINDOWS
from flex.base.system.files import change_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from flex.base.home import Home

MAX_FILES = 2_000
GIT_SECONDS = 1.0
CODE = (
    *(".py", ".sh", ".bash", ".zsh", ".fish", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".rb", ".pl", ".pm"),
    *(".php", ".ps1", ".psm1", ".lua", ".awk", ".jq", ".so", ".node", ".jar", ".exe", ".bat", ".cmd", "bundle.toml"),
)
# Tools fill these as they run, with too many files to look at. Only what git tracks in them counts.
_GENERATED = ("node_modules", "__pycache__", ".venv", "venv", "target")


class TooManyFiles(Exception):
    """More than `MAX_FILES`, which is too many to look at before each hook."""


def objection(home: Home, name: str, folder: str, project: str) -> str:
    """Return why the hooks may not run, or "". `name` is that of their record; 0.1.0 kept none."""
    if not name:
        is_in_clone = project or (folder and work_tree(folder, home))
        if not is_in_clone:
            return ""
        return "flex has no record of the form in which you accepted them"
    record = fast_json.read_object(home.path("backups", "installer", name))
    if not record:
        return "the record of the form in which you accepted them is gone"
    try:
        changed = changes(record, os.path.realpath(folder or project))
    except TooManyFiles:
        return f"their folders hold more than {MAX_FILES:,} files"
    if not changed:
        return ""
    more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
    return f"{', '.join(map(repr, changed[:5]))}{more} changed since you accepted them"


def changes(record: dict[str, Any], base: str) -> list[str]:
    """Return the files that differ. A hook may write logs and state, so a data file counts only if git tracks it."""
    files: dict[str, list[Any]] = record["files"]
    changed, doubtful = [], []
    present = [name for folder in record["folders"] for name in walk(base, folder)]
    for name in dict.fromkeys([*files, *present]):
        path = os.path.join(base, name)
        if name in files and _is_same(path, files[name]):
            continue
        if is_code(path) or name in record["run"]:
            changed.append(name)
        else:
            doubtful.append(name)
    if doubtful:
        committed = tracked(base, doubtful)
        if committed is None:
            committed = [name for name in doubtful if name in files and not name.endswith(".log")]
        changed += [name for name in committed if not _is_same(os.path.join(base, name), files.get(name, []))]
    return sorted(changed)


def state(path: str) -> list[Any]:
    """Return a file's entry for the record."""
    import hashlib

    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return []
        with open(path, "rb") as file:
            return [*_stamp(path, status), hashlib.file_digest(file, "sha256").hexdigest()]
    except OSError:
        return []


def walk(base: str, folder: str) -> Iterator[str]:
    """Yield the files below `folder`, and the generated folders unopened."""
    waiting, seen, count = [folder], set(), 0
    while waiting and count <= MAX_FILES:
        folder = waiting.pop()
        try:
            status = os.stat(os.path.join(base, folder))
            entries = list(os.scandir(os.path.join(base, folder)))
        except OSError:
            continue
        if (status.st_dev, status.st_ino) in seen:
            continue
        seen.add((status.st_dev, status.st_ino))
        for entry in entries:
            name = os.path.normpath(os.path.join(folder, entry.name))
            count += 1
            # Prose is not run, and skills are copied at the install.
            if entry.name in (".git", ".DS_Store") or entry.name.endswith(".md") or name == "skills":
                continue
            if entry.name not in _GENERATED and os.path.isdir(entry.path):
                waiting.append(name)
            else:
                yield name
    if waiting:
        raise TooManyFiles


def is_code(path: str) -> bool:
    return path.lower().endswith(CODE) or (not WINDOWS and os.path.isfile(path) and os.access(path, os.X_OK))


def tracked(base: str, names: list[str]) -> list[str] | None:
    """Return the files that git tracks among and below `names`, or None if it cannot say."""
    import subprocess

    names = [name.replace(os.sep, "/") for name in names]
    command = ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "-z", "--", *names]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(command, cwd=base, env=env, capture_output=True, timeout=GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return [os.path.normpath(os.fsdecode(name)) for name in done.stdout.split(b"\0") if name]


def work_tree(folder: str, home: Home) -> str:
    """Return the top of the git work tree around `folder`, or "". A home folder kept in git is no stranger's."""
    folder, user = os.path.realpath(folder), os.path.realpath(home.user)
    while folder != user:
        if os.path.lexists(os.path.join(folder, ".git")):
            return folder
        if folder == (folder := os.path.dirname(folder)):
            break
    return ""


def _is_same(path: str, accepted: list[Any]) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return not accepted
    if not accepted:
        return not stat.S_ISREG(status.st_mode)
    if _stamp(path, status) == accepted[:3]:
        return True
    # A checkout rewrites files that end up as they were.
    return status.st_size == accepted[0] and state(path)[3:] == accepted[3:]


def _stamp(path: str, status: os.stat_result) -> list[int]:
    """Return what changes whenever the file does. No program can set the ctime back."""
    return [status.st_size, status.st_mtime_ns, change_time(path, status)]
