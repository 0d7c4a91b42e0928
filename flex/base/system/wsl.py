"""Windows as it is seen from WSL, which mounts its drives."""

from __future__ import annotations

import os
from functools import cache

from flex.base.system import paths

MOUNTS = "/proc/self/mounts"
_SHARES = ("//wsl$/", "//wsl.localhost/")
_NOT_PEOPLE = ("all users", "default", "default user", "public")


@cache
def drives() -> dict[str, str]:
    """Return where each drive is mounted, by a name such as `c:`. Outside WSL there are none."""
    try:
        with open(MOUNTS, encoding="utf-8", errors="replace") as mounts:
            lines = [line.split() for line in mounts if "drvfs" in line]
    except OSError:
        return {}
    found: dict[str, str] = {}
    for source, folder, _, options, *_ in lines:
        # Some versions name the drive only among the options.
        named = options.partition("path=")[2].partition(";")[0] or source
        drive = named.removesuffix("\\134").removesuffix("\\").lower()
        if len(drive) == 2 and paths.is_windows(drive):
            found.setdefault(drive, folder.replace("\\040", " "))
    return found


def local(path: str) -> str | None:
    """Return where WSL has a path of Windows, or None if this is not WSL or the drive is not mounted."""
    if not drives():
        return None
    path = paths.with_slashes(paths.usual(path))
    if path.lower().startswith(_SHARES):
        # After the share comes the distribution's name.
        return "/" + "/".join(path.split("/")[4:])
    mounted = drives().get(path[:2].lower())
    return mounted and mounted + path[2:].rstrip("/")


def windows_home() -> str | None:
    """Return the user's profile folder. Windows lets a user list no other, unless they are an administrator."""
    users = os.path.join(drives().get("c:", ""), "Users")
    if not (drives() and os.path.isdir(users)):
        return None
    people = [os.path.join(users, name) for name in sorted(os.listdir(users)) if name.lower() not in _NOT_PEOPLE]
    # WSL adds Windows' PATH to its own, and that names folders in the profile.
    named = [folder for folder in people if any(paths.is_within(each, folder) for each in os.get_exec_path())]
    candidates = named or [folder for folder in people if _can_list(os.path.join(folder, "AppData"))]
    return candidates[0] if len(candidates) == 1 else None


def _can_list(folder: str) -> bool:
    try:
        os.listdir(folder)
    except OSError:
        return False
    return True
