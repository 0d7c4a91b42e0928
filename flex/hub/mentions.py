"""Hides the folders in paths that a text only mentions: their names may be those of clients or of other work."""

import os
import re
from collections.abc import Iterable
from functools import cache

from flex.hub.paths import ABOVE, HOME, STARTS, SYSTEM, Paths

DISKS = ("srv", "mnt", "media", "Volumes", "net", "nfs")
"""Where people keep their own things, on any machine. Other topmost folders count if this machine has them."""
COMMON = ("tmp", "var", "opt", "private", "Applications")

_WAS_HOME = "\0"
"""Stands for a home folder between the two passes. No cell stores this character."""
_STEP = r"[^\s/\\\0\"'`<>|*?:;,()\[\]{}$=&]+(?<!\.)"
_PATH = re.compile(
    rf"(?P<top>\0|{STARTS}(?<![/\\])(?:~|\.\.\.|/{_STEP}|[A-Za-z]:(?=\\)|\\(?=\\\w)))"
    rf"(?P<rest>(?:(?:/|\\{{1,2}}){_STEP})+)"
)
# A host's folder of transcripts, named after a path below a home.
_DASHED = re.compile(r"\0-[\w-]+")
_FILE_NAME = re.compile(r"[/\\]+[^/\\]*\.\w{1,8}$")


class PathsAndMentions(Paths):
    """Also turns `/home/ann/clients/bank/rates.py` into `~/folder-1/rates.py`. A folder keeps its number throughout."""

    def __init__(self, user: str, roots: Iterable[str]) -> None:
        super().__init__(user, roots, home=_WAS_HOME)
        self._user = user
        self._numbers: dict[str, int] = {}
        self._is_folder = cache(os.path.isdir)

    def strip(self, text: str) -> str:
        stripped = super().strip(text.replace(_WAS_HOME, "\ufffd"))
        stripped = _DASHED.sub(lambda found: self._number(found[0]), stripped)
        return _PATH.sub(self._hide, stripped).replace(_WAS_HOME, HOME)

    def _hide(self, found: re.Match[str]) -> str:
        top, rest = found["top"], found["rest"]
        folder = _FILE_NAME.sub("", rest)
        if not folder or SYSTEM.match(found[0]) or not self._is_private(top, folder.lstrip("/\\")):
            return found[0]
        separator = rest[: len(rest) - len(rest.lstrip("/\\"))]
        return top + separator + self._number(top.replace(_WAS_HOME, HOME) + folder) + rest[len(folder) :]

    def _is_private(self, top: str, below: str) -> bool:
        if top in (_WAS_HOME, HOME):
            # Programs keep their settings in hidden folders. And in code, `~/` may only mean the project's top.
            is_path = top == _WAS_HOME or self._is_folder(os.path.join(self._user, below.partition("/")[0]))
            return is_path and not below.startswith(".")
        if top.startswith("/"):
            # Most others are routes, such as /api/users.
            return top[1:] in DISKS or (top[1:] not in COMMON and self._is_folder(top))
        # Two backslashes also begin an escape in a pattern or a string.
        return top == ABOVE or top.endswith(":") or bool(re.match(r"[\w.-]{3,}\\[\w$-]{2,}\\", below + "\\"))

    def _number(self, folder: str) -> str:
        return f"folder-{self._numbers.setdefault(folder, len(self._numbers) + 1)}"
