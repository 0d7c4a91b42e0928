"""Takes out of a text where things lie on this machine."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import quote

HOME, ABOVE = "~", "..."
SYSTEM = re.compile(r"/(bin|sbin|usr|lib\w*|etc|dev|proc|sys|run|nix|System|Library)(/|$)|[A-Za-z]:\\Windows\b")
"""Folders that are the same on everyone's machine."""

STARTS = r"(?:(?<![\w.~-])|(?<=\\[nt]))"
_ENDS = r"(?![\w-]|\.\w)"
# Anyone's home: a history may have been imported, or may speak of a server.
_HOMES = r"(?:/mnt/[a-z]|/[a-z]|/var|/usr|/export|/System/Volumes/Data)?/(?:home|Users)/|[A-Za-z]:\\{1,2}Users\\{1,2}"
_ANY_HOME = rf"{STARTS}(?:(?:{_HOMES})[\w.-]*\w|/root(?=/))"
# Hosts name a project's folder of transcripts after its path, with dashes. Cursor leaves out the first one.
_ANY_DASHED_HOME = rf"(?:{STARTS}(?:[A-Za-z]-)?-|(?<=\.cursor/projects/))(?:Users-[^\W_]+|home-[^\W_]+(?=-))"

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


class Paths:
    """Turns `/home/ann/code/shop/app.py` into `shop/app.py` if shop is a root, and else into `~/code/shop/app.py`.

    Outside any home, what lies beside a root loses the folders that they share: `/srv/clients/x` becomes `.../x`.
    Of roots with one last name, the first keeps it.
    """

    def __init__(self, user: str, roots: Iterable[str], *, home: str = HOME) -> None:
        self._home = home
        roots = list(dict.fromkeys(root.rstrip("/\\") for root in roots))
        homes = {user, os.path.realpath(user), *filter(None, map(home_of, roots))}
        names = _last_names([root for root in roots if root not in homes])
        linked = {os.path.realpath(root): name for root, name in names.items() if os.path.isabs(root)}
        names = linked | names | dict.fromkeys(homes, home)
        names.pop(os.sep, None)
        outside_homes = [root for root in names if not home_of(root)]
        above = {folder: ABOVE for root in outside_homes for folder in _above(root) if folder not in names}
        self._names: dict[str, str] = {}
        known = self._patterns(names)
        self._pattern = re.compile("|".join([*known, _ANY_HOME, _ANY_DASHED_HOME, *self._patterns(above)]))

    def strip(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._names.get(found[0], self._home), text)

    def _patterns(self, names: dict[str, str]) -> list[str]:
        """Return a pattern for each spelling of each root, the longest first."""
        patterns = {}
        for root, name in names.items():
            nested = len(re.findall(r"[/\\]", root)) > 1
            # `/app` is also the end of many other paths.
            patterns[root] = ("" if nested else STARTS) + re.escape(root) + _ENDS
            self._names[root] = name
            if not nested:
                continue
            dashed = re.sub(r"[\W_]", "-", root)
            # In JSON, in URLs, and in the names of folders of transcripts.
            in_json = json.dumps(root)[1:-1]
            for spelt in (in_json, quote(root), quote(root, safe=""), dashed):
                patterns.setdefault(spelt, re.escape(spelt) + r"(?![^\W_])")
                self._names.setdefault(spelt, name)
            if dashed.startswith("-"):
                undashed = dashed[1:]
                below_projects = rf"(?<=projects/.{{{len(undashed)}}})\b"
                patterns.setdefault(undashed, re.escape(undashed) + below_projects)
                self._names.setdefault(undashed, name)
        return [patterns[spelt] for spelt in sorted(patterns, key=len, reverse=True)]


class PathsAndMentions(Paths):
    """Also turns `/home/ann/clients/bank/rates.py` into `~/folder-1/rates.py`.

    The folders that a text only mentions may be named after clients or other work. Each keeps its number throughout.
    """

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
        numbered = self._number(top.replace(_WAS_HOME, HOME) + folder)
        file_name = rest[len(folder) :]
        return top + separator + numbered + file_name

    def _is_private(self, top: str, below: str) -> bool:
        if top in (_WAS_HOME, HOME):
            # Programs keep their settings in hidden folders. And in code, `~/` may only mean the project's top.
            first_folder = below.partition("/")[0]
            is_path = top == _WAS_HOME or self._is_folder(os.path.join(self._user, first_folder))
            return is_path and not below.startswith(".")
        if top.startswith("/"):
            # Most others are routes, such as /api/users.
            return top[1:] in DISKS or (top[1:] not in COMMON and self._is_folder(top))
        # Two backslashes also begin an escape in a pattern or a string.
        return top == ABOVE or top.endswith(":") or bool(re.match(r"[\w.-]{3,}\\[\w$-]{2,}\\", below + "\\"))

    def _number(self, folder: str) -> str:
        return f"folder-{self._numbers.setdefault(folder, len(self._numbers) + 1)}"


def home_of(path: str) -> str | None:
    found = re.match(_ANY_HOME, f"{path}/")
    return found[0] if found else None


def _last_names(roots: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = set()
    for root in roots:
        name = last = re.split(r"[/\\]", root)[-1]
        number = 1
        while name in taken:
            number += 1
            name = f"{last}-{number}"
        if last != root:
            names[root] = name
            taken.add(name)
    return names


def _above(root: str) -> Iterator[str]:
    """Yield the folders above a root, without the topmost, such as `/srv`, which says nothing."""
    ends = [found.start() for found in re.finditer(r"[/\\]", root)]
    return (root[:end] for end in ends[2:] if not SYSTEM.match(root[:end]))
