"""Deletes the environments that an upgrade has replaced, once no process runs from them."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from flex.base.home import Home
from flex.base.system import files, processes
from flex.install.program import launchers
from flex.install.program.layout import Layout


def remove_unless_installing(home: Home) -> None:
    """Remove the idle ones, unless the install script is running: the one that it is making may look idle."""
    layout = Layout(home)
    if len(layout.environments()) < 2:
        return
    with suppress(OSError):
        lock = files.open_shared(str(layout.root / "lock"), os.O_RDWR)
        try:
            # A flex from elsewhere, or one that has been replaced itself, leaves them to the current one.
            if files.try_lock(lock) and Path(sys.prefix).samefile(layout.current_environment()):
                remove_idle(layout)
        finally:
            files.close_locked(lock)


def remove_idle(layout: Layout) -> None:
    """Remove all idle environments but the running one. The caller holds the install script's lock."""
    for folder in layout.root.glob(f"{launchers.ASIDE}*"):
        files.remove_tree(folder, ignore_errors=True)
    others = [each for each in layout.environments() if each.name != Path(sys.prefix).resolve().name]
    if not others:
        return
    in_use = {step for line in processes.command_lines() for word in line for step in Path(word).parts}
    for environment in others:
        if environment.name not in in_use and not any(map(_is_locked, environment.glob("start/*"))):
            files.remove_tree(environment, ignore_errors=True)


def _is_locked(script: Path) -> bool:
    """Return whether a process still runs from this script.

    Each process locks the script that started it, since a container or another machine may share this home.
    """
    try:
        with script.open("r+b") as file:
            return not files.try_lock(file.fileno())
    except OSError:
        # This file system has no locks.
        return False
