"""Paths as a transcript gives them."""

from __future__ import annotations

import posixpath
import re

from flex.base.system import paths

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_DRIVE_IN_GIT_BASH = re.compile(r"/([A-Za-z])(?:/|\Z)")


def absolute(path: str, cwd: str | None) -> str:
    """Make a path absolute by the rules of the machine that wrote the transcript, which need not be this one."""
    if path.startswith("file://"):
        # Guards load this module for each tool call.
        from urllib.parse import unquote

        path = unquote(path.removeprefix("file://"))
        path = path[1:] if _WINDOWS.match(path, 1) else path
    if path.startswith("~/"):
        # Whose home that was is not recorded, and it is not under `cwd`.
        return path
    is_from_windows = bool(cwd and _WINDOWS.match(cwd))
    if is_from_windows and (drive := _DRIVE_IN_GIT_BASH.match(path)):
        path = f"{drive[1]}:/{path[drive.end() :]}"
    if _WINDOWS.match(path) or (is_from_windows and not path.startswith("/")):
        import ntpath

        return as_stored(ntpath.normpath(ntpath.join(cwd or "", path)))
    return posixpath.normpath(path if path.startswith("/") else posixpath.join(cwd or "", path))


def as_stored(path: str) -> str:
    """Give a Windows path the one spelling that cells hold. Under WSL that is the path by which Linux reaches it."""
    if not _WINDOWS.match(path):
        return path
    from flex.base.system import wsl

    return wsl.local(path) or paths.usual(path)
