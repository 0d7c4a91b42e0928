"""Finds a folder's note files. Every recall does this, so it reads none of them."""

from __future__ import annotations

import os
from functools import partial
from operator import attrgetter

SUFFIXES = (".md", ".MD", ".markdown")
DEEPEST = 4

State = tuple[int, int, int]
"""Size, and the times of the last write and the last change. The last shows an edit that put the time back."""
UNKNOWN = (0, 0, 0)
_STATE = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")


def scan(folder: str, depth: int = DEEPEST) -> dict[str, State]:
    """Return each note file's state by its relative path. A link is never followed: a clone could aim it at a key."""
    try:
        names = [name for name in os.listdir(folder) if name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    notes = [name for name in names if name.endswith(SUFFIXES)]
    found = _states(folder, notes)
    if not depth or len(notes) == len(names):
        return found
    for name in sorted(set(names).difference(notes)):
        below = os.path.join(folder, name)
        if os.path.isdir(below) and not os.path.islink(below):
            try:
                for inner, state in scan(below, depth - 1).items():
                    found[f"{name}/{inner}"] = state
            except OSError:
                found[name] = UNKNOWN
    return found


def _states(folder: str, names: list[str]) -> dict[str, State]:
    if os.stat in os.supports_dir_fd:
        # For ten thousand files, an open folder and a loop that stays out of Python save much of the time.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            stats = map(partial(os.lstat, dir_fd=descriptor), names)
            return dict(zip(names, map(_STATE, stats), strict=True))
        except OSError:
            pass
        finally:
            os.close(descriptor)
    found = {}
    for name in names:
        try:
            found[name] = _STATE(os.lstat(os.path.join(folder, name)))
        except FileNotFoundError:
            # git is checking another branch out.
            continue
        except OSError:
            found[name] = UNKNOWN
    return found


def id_of(name: str) -> str:
    return os.fsencode(name.removesuffix(".md")).decode(errors="replace")
