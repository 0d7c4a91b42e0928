"""Finds the project that `--scope project` means."""

import os
from pathlib import Path

from flex.base.errors import FlexError
from flex.base.home import Home


def project_root(home: Home, start: str, *, search: bool = True) -> str:
    """Return the top of the git work tree around `start`. If there is none, or without `search`, return `start`."""
    start, user = os.path.realpath(start), os.path.realpath(home.user)
    if not os.path.isdir(start):
        raise FlexError(f"{start} is not a folder", hint="name the project's folder")
    if start == user:
        raise FlexError(
            "your home folder is not a project: the hosts' project files there are your user files",
            hint="run this inside the project, or leave out --scope project",
        )
    if not search:
        return start
    for folder in (Path(start), *Path(start).parents):
        if str(folder) == user:
            break
        if os.path.lexists(folder / ".git"):
            return str(folder)
    return start
