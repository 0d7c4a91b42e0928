"""Keeps the data folder for its owner's eyes, also after a zip file, a cloud drive or a `chmod -R` has opened it."""

from __future__ import annotations

import os
import stat

from flex.base.home import DATA_NAMES, MARKER, Home
from flex.base.system import WINDOWS

OTHERS = 0o077
USUAL_NAMES = (".flex", ".flexcell")


def is_open(home: Home) -> bool:
    """Tell whether other users can look into the data folder."""
    if WINDOWS:
        return False
    try:
        return bool(os.stat(home.data).st_mode & OTHERS) and os.path.exists(home.path(MARKER))
    except OSError:
        return False


def restore_if_open(home: Home) -> None:
    """Close the data folder to others if it is open.

    That is one `stat` when all is well, so every start can afford it.
    """
    if is_open(home):
        restore(home)


def restore(home: Home) -> None:
    """Close every file of flex's to other users. What cannot be changed is left for `flex health` to report."""
    if WINDOWS or not os.path.exists(home.path(MARKER)):
        return
    if is_open(home) and _may_be_a_strangers(home):
        return
    try:
        _close(home.data, os.stat(home.data))
        # Some disks keep no modes, and walking one at each start would change nothing.
        if not is_open(home):
            for name in _own_names(home):
                _close_all(home.path(name))
    except OSError:
        return


def _own_names(home: Home) -> list[str]:
    """Return flex's entries in the data folder. A FLEX_HOME of another name may hold others, which keep their modes."""
    if os.path.basename(home.data) in USUAL_NAMES:
        return os.listdir(home.data)
    import glob

    patterns = (MARKER, "notes", "presets", *DATA_NAMES)
    return [name for pattern in patterns for name in glob.glob(pattern, root_dir=home.data)]


def _may_be_a_strangers(home: Home) -> bool:
    """Tell whether the data folder may have come with a cloned repository.

    A clone's .env can point FLEX_HOME into the clone, and only its open mode keeps its hooks from running.
    """
    if not home.env.get("FLEX_HOME"):
        return False
    folder = os.path.realpath(home.data)
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    return True


def _close_all(path: str) -> None:
    """Close a file, or a folder and all in it. Follow no link: what one leads to is the user's own."""
    try:
        status = os.lstat(path)
        if not stat.S_ISLNK(status.st_mode):
            _close(path, status)
        if stat.S_ISDIR(status.st_mode):
            for name in os.listdir(path):
                _close_all(os.path.join(path, name))
    except OSError:
        return


def _close(path: str, status: os.stat_result) -> None:
    if status.st_mode & OTHERS and status.st_uid == os.geteuid():
        # The owner's own bits stay: any file of a plugin, or of the user's, may be a program.
        os.chmod(path, status.st_mode & 0o700)
