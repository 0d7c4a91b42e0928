"""Comparing and splitting paths of any system.

A path's own shape says whose rules hold, since history comes from other machines too. In a Windows path either slash
divides the steps, and letter case does not count.
"""

from __future__ import annotations

_LONG_SHARE, _LONG = "\\\\?\\UNC\\", "\\\\?\\"


def is_windows(path: str) -> bool:
    has_drive = path[1:2] == ":" and path[0].isalpha()
    return has_drive or path.startswith("\\\\")


def usual(path: str) -> str:
    r"""Return a Windows path as Windows itself shows it, such as `C:\work`. Any other path is left as it is."""
    if not is_windows(path):
        return path
    path = path.replace("/", "\\")
    if path.startswith(_LONG_SHARE):
        return "\\\\" + path.removeprefix(_LONG_SHARE)
    if is_windows(path.removeprefix(_LONG)):
        path = path.removeprefix(_LONG)
    return path[0].upper() + path[1:]


def comparable(path: str) -> str:
    """Return what the spellings of one path share. Its steps are divided by `/`."""
    if is_windows(path):
        return usual(path).replace("\\", "/").lower()
    return path


def is_within(path: str, folder: str) -> bool:
    """Tell whether a path is the folder or lies in it. The disk is not asked."""
    return (comparable(path) + "/").startswith(comparable(folder).rstrip("/") + "/")


def below(path: str, folder: str) -> str | None:
    """Return the steps from a folder down to a path, divided by `/`. None if it is not within, "" for the folder."""
    if not is_within(path, folder):
        return None
    depth = comparable(folder).rstrip("/").count("/") + 1
    return "/".join(with_slashes(usual(path)).split("/")[depth:])


def join(folder: str, steps: str) -> str:
    """Return the path of steps that are divided by `/`, in the spelling of the folder's system."""
    if is_windows(folder):
        return usual(folder.rstrip("\\/") + "/" + steps)
    return folder.rstrip("/") + "/" + steps


def with_slashes(path: str) -> str:
    """Return the path with `/` between its steps. On other systems than Windows a backslash is part of a name."""
    return path.replace("\\", "/") if is_windows(path) else path


def name_of(path: str) -> str:
    """Return the last step of a path, which may be a relative one."""
    return path.replace("\\", "/").rpartition("/")[2]
