"""Takes out of a text where things lie on this machine."""

import json
import os
import re
from collections.abc import Iterable, Iterator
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
        names = {root: name for root, name in (linked | names | dict.fromkeys(homes, home)).items() if root != os.sep}
        above = {folder: ABOVE for root in names if not home_of(root) for folder in _above(root) if folder not in names}
        self._names: dict[str, str] = {}
        known = self._patterns(names)
        self._pattern = re.compile("|".join([*known, _ANY_HOME, _ANY_DASHED_HOME, *self._patterns(above)]))

    def strip(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._names.get(found[0], self._home), text)

    def _patterns(self, names: dict[str, str]) -> list[str]:
        """The longest first."""
        patterns = {}
        for root, name in names.items():
            nested = len(re.findall(r"[/\\]", root)) > 1
            # `/app` is also the end of many other paths.
            patterns[root], self._names[root] = ("" if nested else STARTS) + re.escape(root) + _ENDS, name
            dashed = re.sub(r"[\W_]", "-", root)
            # In JSON, in URLs, and in the names of folders of transcripts.
            for spelt in (json.dumps(root)[1:-1], quote(root), quote(root, safe=""), dashed) if nested else ():
                patterns.setdefault(spelt, re.escape(spelt) + r"(?![^\W_])")
                self._names.setdefault(spelt, name)
            if nested and dashed.startswith("-"):
                patterns.setdefault(dashed[1:], re.escape(dashed[1:]) + rf"(?<=projects/.{{{len(dashed) - 1}}})\b")
                self._names.setdefault(dashed[1:], name)
        return [patterns[spelt] for spelt in sorted(patterns, key=len, reverse=True)]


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
    """Without the topmost, such as `/srv`, which says nothing."""
    ends = [found.start() for found in re.finditer(r"[/\\]", root)]
    return (root[:end] for end in ends[2:] if not SYSTEM.match(root[:end]))
