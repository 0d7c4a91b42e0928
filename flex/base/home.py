"""Where the user's home and flex's own data are.

Paths here are plain strings: every query and hook passes through this module, and pathlib is slow to import.
"""

from __future__ import annotations

import os
import sys

from flex.base.errors import FlexError
from flex.base.system import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

MARKER = ".flexcell"
"""Tells our data folder from getflex's, which has the same default place and file names."""

APPLICATION_ID = 0x666C6578
"""The bytes "flex", kept in the header of the registry and of every cell."""

DATA_NAMES = (
    "allowed.json*",
    "backups",
    "bundle-copies",
    "cache",
    "cells",
    "config.toml",
    "declined",
    "flex-transfer",
    "forgotten",
    "hooks.json*",
    "hub-key.pem*",
    "hubs.json*",
    "installer",
    "known-projects",
    "locks",
    "logs",
    "memory",
    "places*",
    "plugin-data",
    "registry.db*",
    "run",
    "team",
    "team-server",
)
"""What is flex's own in the data folder, as glob patterns. A purge deletes these, and never notes or presets."""


class Home:
    """A user's environment, as a value. Making one writes nothing."""

    def __init__(
        self, env: Mapping[str, str] | None = None, platform: str = sys.platform, *, must_exist: bool = False
    ) -> None:
        self.must_exist = must_exist
        """A background process must not bring back a data folder that the user has deleted."""
        self.env = dict(os.environ if env is None else env)
        self.platform = platform
        named = self.env.get("USERPROFILE" if platform == "win32" else "HOME")
        self.user = os.path.abspath(named or os.path.expanduser("~"))
        self.data = self._choose_data_folder()
        self.busy_ms: int | None = None
        """How long a refresh waits for a cell that another program has locked. None: the usual time."""

    def impatient(self, busy_ms: int) -> Home:
        """Return a copy through which a refresh waits only this long for a locked cell."""
        home = Home(self.env, self.platform, must_exist=self.must_exist)
        home.busy_ms = busy_ms
        return home

    @property
    def offline(self) -> bool:
        """Whether the user has ruled out model downloads."""
        return self.env.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")

    def expand(self, path: str) -> str:
        """Return an absolute path, with a leading `~` read as this home."""
        if path == "~" or path.startswith(("~/", "~" + os.sep)):
            path = self.user + path[1:]
        return os.path.abspath(path)

    def shorten(self, path: str | os.PathLike[str]) -> str:
        """Return a path as people write it, with `~` for this home. On Windows too it has `/`, as every shell takes."""
        text = os.fspath(path)
        if text.startswith(self.user + os.sep):
            return "~" + text.removeprefix(self.user).replace(os.sep, "/")
        return text

    def shorten_in(self, text: str) -> str:
        """Shorten each path in a sentence."""
        first, *rests = text.split(self.user + os.sep)
        for rest in rests:
            path, space, after = rest.partition(" ")
            first += "~/" + path.replace(os.sep, "/") + space + after
        return first

    def path(self, *parts: str) -> str:
        """Return a path inside the data folder."""
        return os.path.join(self.data, *parts)

    def make(self, *parts: str) -> str:
        """Create the data folder, and a folder inside it, for the user's eyes only."""
        try:
            if not os.path.exists(self.path(MARKER)):
                if self.must_exist:
                    raise FlexError(f"flex's data folder {self.data} is gone")
                os.makedirs(self.data, mode=0o700, exist_ok=True)
                os.chmod(self.data, 0o700)
                os.close(os.open(self.path(MARKER), os.O_CREAT | os.O_WRONLY, 0o600))
            for depth in range(1, len(parts) + 1):
                os.makedirs(self.path(*parts[:depth]), mode=0o700, exist_ok=True)
        except OSError as error:
            raise FlexError(
                f"cannot write to flex's data folder {self.data}: {error.strerror}",
                hint="make that folder writable and free some space, or set FLEX_HOME to another one",
            ) from error
        return self.path(*parts)

    def refuse_path_that_is_not_utf_8(self) -> None:
        """Raise if the data folder's path is not text. SQLite and hosts' configs take no other."""
        try:
            self.data.encode()
        except UnicodeEncodeError as error:
            raise FlexError(
                f"the path of flex's data folder, {self.data!a}, is not UTF-8; nothing was changed",
                hint="rename that folder, or set FLEX_HOME to another one",
            ) from error

    def refuse_data_from_a_clone(self) -> None:
        """Raise if a repository may have supplied the data folder, and with it the commands of hooks.

        Some hosts load a project's .env, which can set FLEX_HOME. flex makes its folder private; git makes none so.
        Windows has no such mark, so there any folder in a repository is refused, unless that is the home's own.
        """
        if not self.env.get("FLEX_HOME") or not os.path.isdir(self.data):
            return
        if not WINDOWS and not os.stat(self.data).st_mode & 0o077:
            return
        folder = os.path.realpath(self.data)
        while not os.path.lexists(os.path.join(folder, ".git")):
            if folder == os.path.dirname(folder):
                return
            folder = os.path.dirname(folder)
        if WINDOWS and folder == os.path.realpath(self.user):
            return
        remedy = "move it out of that repository" if WINDOWS else f"chmod 700 {self.data}"
        raise FlexError(
            f"FLEX_HOME is {self.data}, which may have come with a git repository, so no hook runs",
            hint=f"if that folder is yours: {remedy}",
        )

    def _choose_data_folder(self) -> str:
        beside_getflex = os.path.join(self.user, ".flexcell")
        if named := self.env.get("FLEX_HOME"):
            wanted = self.expand(named)
        elif os.path.exists(os.path.join(beside_getflex, MARKER)):
            # Removing getflex later must not move us away from our cells.
            return beside_getflex
        else:
            wanted = os.path.join(self.user, ".flex")
        return beside_getflex if _holds_getflex(wanted) else wanted


def current_folder() -> str | None:
    """Return the working folder, or None once it has been deleted, as a worktree may be under a running agent."""
    try:
        return os.getcwd()
    except OSError:
        return None


def _holds_getflex(folder: str) -> bool:
    if os.path.exists(os.path.join(folder, MARKER)):
        return False
    try:
        with open(os.path.join(folder, "registry.db"), "rb") as registry:
            return registry.read(72)[68:] != APPLICATION_ID.to_bytes(4)
    except OSError:
        return any(os.path.isdir(os.path.join(folder, name)) for name in ("venv", "cells", "models"))
