"""Git's ignore rules, applied to one entry at a time on the way down a tree.

Every query on a folder cell walks the folder. Trying each pattern on each path, as the libraries do, costs many times
the walk itself, so plain names and endings are looked up and the remaining patterns share one expression.
"""

from __future__ import annotations

import errno
import os
import re
from itertools import groupby

from flex.base.encoding import NotUtf8, decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

LARGEST_FILE = 1 << 20

_TOKEN = re.compile(r"\*+|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\]|(?!))*+\]|\\.|.", re.DOTALL)
_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "blank": r" \t", "digit": "0-9", "lower": "a-z", "space": r"\s",
    "upper": "A-Z", "xdigit": "0-9A-Fa-f",
}  # fmt: skip
_WILD = frozenset("*?[\\")


class _Patterns:
    """Patterns whose order does not matter, since they all give the same verdict."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.names: set[str] = set()
        endings, on_name, on_path = [], [], []
        for pattern in patterns:
            if "/" in pattern:
                on_path.append(_expression(pattern.removeprefix("/")))
            elif _WILD.isdisjoint(pattern):
                self.names.add(pattern)
            elif pattern[0] == "*" and _WILD.isdisjoint(pattern[1:]):
                endings.append(pattern[1:])
            else:
                on_name.append(_expression(pattern))
        self.endings = tuple(endings)
        self.on_name = re.compile("|".join(on_name), re.DOTALL).fullmatch if on_name else None
        self.on_path = re.compile("|".join(on_path), re.DOTALL).fullmatch if on_path else None


class Rules:
    """The lines of one ignore file. It lies `below` the root, or the root lies at `within` from it; both end in `/`."""

    def __init__(self, lines: Iterable[str], *, below: str = "", within: str = "") -> None:
        self._cut, self._within = len(below), within
        self._runs: list[tuple[bool, _Patterns, _Patterns]] = []
        for kept, run in groupby(filter(None, map(_trimmed, lines)), lambda line: line[0] == "!"):
            patterns = [line[kept:] for line in run if line[kept:].strip("/")]
            files = _Patterns(pattern for pattern in patterns if pattern[-1] != "/")
            self._runs.insert(0, (not kept, files, _Patterns(pattern.removesuffix("/") for pattern in patterns)))

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """True if the entry is ignored, False if a `!` line keeps it, None if no line speaks of it."""
        for ignored, files, folders in self._runs:
            each = folders if is_folder else files
            if (
                name in each.names
                or name.endswith(each.endings)
                or (each.on_name and each.on_name(name))
                or (each.on_path and each.on_path(self._within + path[self._cut :]))
            ):
                return ignored
        return None


def is_ignored(rules: Iterable[Rules], path: str, name: str, is_folder: bool) -> bool:
    """`rules` come nearest first."""
    for each in rules:
        if (verdict := each.verdict(path, name, is_folder)) is not None:
            return verdict
    return False


def read_rules(path: str, *, below: str = "", within: str = "") -> list[Rules]:
    """Raises OSError if the file is there but unreadable: going on would take in what it hides."""
    lines = _lines(path)
    return [Rules(lines, below=below, within=within)] if lines else []


def repository_rules(top: str, *, below: str) -> list[Rules]:
    """What a repository inside the root ignores apart from its `.gitignore` files."""
    is_repository = os.path.lexists(os.path.join(top, ".git"))
    return [Rules(lines, below=below) for lines in _private_lines(top) if lines] if is_repository else []


def inherited(root: str) -> list[Rules]:
    """What the repository around `root` ignores. A root that it ignores whole was asked for all the same."""
    top = root
    while not os.path.lexists(os.path.join(top, ".git")):
        if top == (top := os.path.dirname(top)):
            return []
    steps = [] if top == root else os.path.relpath(root, top).split(os.sep)
    files = [(lines, 0) for lines in _private_lines(top)]
    for depth, step in enumerate(steps):
        files.insert(0, (_lines(os.path.join(top, *steps[:depth], ".gitignore")), depth))
        here = [Rules(lines, within="".join(f"{each}/" for each in steps[at:depth])) for lines, at in files]
        if is_ignored(here, step, step, True):
            return []
    return [Rules(lines, within="".join(f"{each}/" for each in steps[at:])) for lines, at in files if lines]


def _private_lines(top: str) -> list[list[str]]:
    git = _git_folder(top)
    return [_lines(os.path.join(git, "info", "exclude")), _users_lines(top, os.path.join(git, "config"))]


def _git_folder(top: str) -> str:
    """A worktree's `.git` is a file that leads to the repository's."""
    folder = os.path.join(top, ".git")
    for line in _lines(folder)[:1]:
        folder = os.path.join(top, line.removeprefix("gitdir:").strip())
    return os.path.join(folder, *_lines(os.path.join(folder, "commondir"))[:1])


def _users_lines(top: str, own_config: str) -> list[str]:
    """Like git, this goes on without them where a sandbox closes the home folder."""
    folder = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    path = os.path.join(folder, "ignore")
    try:
        configs = (os.path.join(folder, "config"), os.path.expanduser("~/.gitconfig"), own_config)
        for line in (line for config in configs for line in _lines(config)):
            key, _, value = line.partition("=")
            if key.strip().lower() == "excludesfile":
                path = os.path.join(top, os.path.expanduser(re.split(r"\s[#;]", value)[0].strip().strip('"')))
        return _lines(path)
    except OSError:
        return []


def _lines(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        data = file.read(LARGEST_FILE)
    try:
        # A pattern's bytes match a name's bytes, whatever their encoding.
        text = decode(data, errors="surrogateescape")
    except NotUtf8 as error:
        raise OSError(errno.EILSEQ, f"{os.path.basename(path)} {error}") from error
    return re.split("\r\n?|\n", text) if text else []


def _trimmed(line: str) -> str:
    if line.startswith("#"):
        return ""
    trimmed = line.rstrip(" ")
    return trimmed + " " if trimmed.endswith("\\") and trimmed != line else trimmed


def _expression(pattern: str) -> str:
    runs: list[list[str]] = [[]]
    steps = pattern.split("/")
    for step in [*steps, "*"] if _is_any_depth(steps[-1]) else steps:
        if _is_any_depth(step):
            runs.append([])
        else:
            runs[-1].append(_step(step) + r"(?:/|\Z)")
    return _joined(["".join(run) for run in runs], "(?:[^/]+/)*")


def _is_any_depth(step: str) -> bool:
    return len(step) > 1 and not step.strip("*")


def _step(pattern: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(pattern):
        if token[0] == "*":
            runs.append("")
        elif token in ("[", "\\"):
            return "(?!)"
        else:
            runs[-1] += "[^/]" if token == "?" else _bracket(token) if token[0] == "[" else re.escape(token[-1])
    return "(?=[^/])" + _joined(runs, "[^/]*")


def _joined(runs: list[str], gap: str) -> str:
    """What lies between two gaps is best matched at its first chance. Never going back keeps `*a*a*a*b` quick."""
    if len(runs) == 1:
        return runs[0]
    return runs[0] + "".join(f"(?>{gap}?{run})" for run in runs[1:-1]) + gap + runs[-1]


def _bracket(token: str) -> str:
    negated = token[1] in "!^"
    members = ""
    for named, first, last in re.findall(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", token[1 + negated : -1], re.DOTALL):
        if named:
            members += _CLASSES.get(named, "")
        else:
            members += re.escape(first) + (f"-{re.escape(last)}" if last > first else "")
    return f"(?!/)[{'^' * negated}{members}]" if members else "(?!)"
