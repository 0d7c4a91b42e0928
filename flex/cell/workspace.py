"""Where an export or import keeps its plain working copy: in flex's own folder, never the system's temporary one."""

from collections.abc import Iterator
from contextlib import contextmanager

from flex.base.home import Home
from flex.base.locks import Lock
from flex.base.system import files

NAME = "flex-transfer"
"""It is emptied without a look, so it must be no name that a user would give a folder in a shared FLEX_HOME."""


@contextmanager
def workspace(home: Home) -> Iterator[str]:
    """Yield an empty folder, for one process at a time. Enter it before taking any lock of a cell."""
    with Lock(home, NAME):
        files.remove_tree(home.path(NAME), ignore_errors=True)
        try:
            yield home.make(NAME)
        finally:
            files.remove_tree(home.path(NAME), ignore_errors=True)
