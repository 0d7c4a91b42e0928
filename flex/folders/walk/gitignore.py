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
        meaningful = filter(None, map(_trimmed, lines))
        for is_negated, run in groupby(meaningful, lambda line: line.startswith("!")):
            written = [line.removeprefix("!") for line in run]
            patterns = [pattern for pattern in written if pattern.strip("/")]
            files = _Patterns(pattern for pattern in patterns if not pattern.endswith("/"))
            folders = _Patterns(pattern.removesuffix("/") for pattern in patterns)
            # The last line that matches wins, so later runs are tried first.
            self._runs.insert(0, (not is_negated, files, folders))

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
    """Apply the first of `rules` that speaks of an entry. They come nearest first."""
    for each in rules:
        if (verdict := each.verdict(path, name, is_folder)) is not None:
            return verdict
    return False


def read_rules(path: str, *, below: str = "", within: str = "") -> list[Rules]:
    """Read an ignore file. Raises OSError if it is there but unreadable: going on would take in what it hides."""
    lines = _lines(path)
    return [Rules(lines, below=below, within=within)] if lines else []


def repository_rules(top: str, *, below: str) -> list[Rules]:
    """Return what a repository inside the root ignores apart from its `.gitignore` files."""
    if not os.path.lexists(os.path.join(top, ".git")):
        return []
    return [Rules(lines, below=below) for lines in _private_lines(top) if lines]


def inherited(root: str) -> list[Rules]:
    """Return what the repository around `root` ignores. A root that it ignores whole was asked for all the same."""
    top = root
    while not os.path.lexists(os.path.join(top, ".git")):
        parent = os.path.dirname(top)
        if parent == top:
            return []
        top = parent
    steps = [] if top == root else os.path.relpath(root, top).split(os.sep)
    files = [(lines, 0) for lines in _private_lines(top)]
    for depth, step in enumerate(steps):
        ignore_file = os.path.join(top, *steps[:depth], ".gitignore")
        files.insert(0, (_lines(ignore_file), depth))
        if is_ignored(_rules_from_above(files, steps[:depth]), step, step, True):
            return []
    return _rules_from_above(files, steps)


def _rules_from_above(files: list[tuple[list[str], int]], steps: list[str]) -> list[Rules]:
    """Return the rules for the folder at `steps` from a repository's top, given each file's lines and depth."""
    rules = []
    for lines, depth in files:
        if lines:
            within = "".join(f"{step}/" for step in steps[depth:])
            rules.append(Rules(lines, within=within))
    return rules


def _private_lines(top: str) -> list[list[str]]:
    """Return the lines of the two ignore files that are never committed: the repository's and the user's."""
    git = _git_folder(top)
    repositorys = _lines(os.path.join(git, "info", "exclude"))
    users = _users_lines(top, os.path.join(git, "config"))
    return [repositorys, users]


def _git_folder(top: str) -> str:
    """Find a repository's own folder. A worktree's `.git` is a file that leads there."""
    folder = os.path.join(top, ".git")
    for line in _lines(folder)[:1]:
        folder = os.path.join(top, line.removeprefix("gitdir:").strip())
    return os.path.join(folder, *_lines(os.path.join(folder, "commondir"))[:1])


def _users_lines(top: str, own_config: str) -> list[str]:
    """Read the user's global ignore file. Like git, go on without it where a sandbox closes the home folder."""
    folder = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    path = os.path.join(folder, "ignore")
    try:
        configs = (os.path.join(folder, "config"), os.path.expanduser("~/.gitconfig"), own_config)
        for line in (line for config in configs for line in _lines(config)):
            key, _, value = line.partition("=")
            if key.strip().lower() == "excludesfile":
                uncommented = re.split(r"\s[#;]", value)[0]
                path = os.path.join(top, os.path.expanduser(uncommented.strip().strip('"')))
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
    """Translate a pattern into a regular expression."""
    runs: list[list[str]] = [[]]
    steps = pattern.split("/")
    if _is_any_depth(steps[-1]):
        steps.append("*")
    for step in steps:
        if _is_any_depth(step):
            runs.append([])
        else:
            runs[-1].append(_step(step) + r"(?:/|\Z)")
    return _joined(["".join(run) for run in runs], "(?:[^/]+/)*")


def _is_any_depth(step: str) -> bool:
    return len(step) > 1 and not step.strip("*")


def _step(pattern: str) -> str:
    """Translate the part of a pattern between two slashes."""
    runs = [""]
    for token in _TOKEN.findall(pattern):
        if token[0] == "*":
            runs.append("")
        elif token in ("[", "\\"):
            return "(?!)"
        else:
            runs[-1] += _one_character(token)
    return "(?=[^/])" + _joined(runs, "[^/]*")


def _one_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if token.startswith("["):
        return _bracket(token)
    return re.escape(token[-1])


def _joined(runs: list[str], gap: str) -> str:
    """Join runs with gaps. A middle run matches at its first chance and never goes back, so `*a*a*a*b` is quick."""
    if len(runs) == 1:
        return runs[0]
    first, *middle, last = runs
    return first + "".join(f"(?>{gap}?{run})" for run in middle) + gap + last


def _bracket(token: str) -> str:
    if token[1] in "!^":
        negation, inside = "^", token[2:-1]
    else:
        negation, inside = "", token[1:-1]
    members = ""
    for named, first, last in re.findall(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", inside, re.DOTALL):
        if named:
            members += _CLASSES.get(named, "")
        elif last > first:
            members += f"{re.escape(first)}-{re.escape(last)}"
        else:
            members += re.escape(first)
    if not members:
        return "(?!)"
    return f"(?!/)[{negation}{members}]"
