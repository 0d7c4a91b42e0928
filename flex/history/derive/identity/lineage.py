"""Which paths are one file. A `file_uuid` follows from a file's codebase and first name, so all cells agree on it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping

from flex.base.system.paths import join, name_of
from flex.cell.codebases import FOR_EVER
from flex.history.derive.identity.grouping import Groups

Node = tuple[str, int]
"""A codebase, and the number of a name in it."""
Move = tuple[int, str, str]
"""When, from which path, and to which."""
Rename = tuple[int, Node, Node]
Places = Mapping[tuple[Node, Node], set[str]]
"""For an old name and a new one, the clones in which that rename was seen."""

_CLAUDE_WORKTREE = re.compile(r"^\.claude/worktrees/[^/]+/")


def name_number(name: str) -> int:
    """Return the digest under which a file's name in its repository is stored."""
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True)


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold `path`, nearest first."""
    while (cut := max(path.rfind("/"), path.rfind("\\"))) > 0:
        path = path[:cut]
        yield path


def tree_of(path: str, trees: dict[str, str]) -> str:
    return next((folder for folder in folders_above(path) if folder in trees), "")


def node(path: str, trees: dict[str, str]) -> Node:
    """Return the path's codebase and name. `trees` gives the codebase of each working tree."""
    if tree := tree_of(path, trees):
        name = path[len(tree) + 1 :].replace("\\", "/")
        return trees[tree], name_number(_CLAUDE_WORKTREE.sub("", name))
    return "", name_number(path)


def file_uuid(first_name: Node, since: int = 0) -> str:
    codebase, number = first_name
    digits = hashlib.blake2b(f"{codebase}\n{number}\n{since}".encode(), digest_size=16).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-8{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def file_moves(moves: Iterable[Move], paths: Iterable[str]) -> Iterator[Move]:
    """Yield the moves of single files. A folder's move is a move of each of `paths` in it."""
    inside: dict[str, set[str]] = {}

    def note(path: str) -> None:
        for folder in folders_above(path):
            inside.setdefault(folder, set()).add(path)

    for path in paths:
        note(path)
    for when, old, new in moves:
        if old in inside:
            pairs = [(path, new + path[len(old) :]) for path in sorted(inside[old])]
        elif new in inside:
            # The target is a folder, so the file keeps its name there.
            pairs = [(old, join(new, name_of(old)))]
        else:
            pairs = [(old, new)]
        for before, after in pairs:
            note(after)
            yield when, before, after


class Lineage:
    """The files behind names, over time.

    A name that was given up and is later used again belongs to another file from then on.
    """

    def __init__(self, renames: list[Rename], writes: Iterable[tuple[int, Node]], places: Places) -> None:
        self._starts: dict[Node, list[int]] = {}
        self._vacated: dict[Node, tuple[int, Node]] = {}
        self._files = Groups[tuple[Node, int]]()
        steps: list[tuple[int, Node, Node | None]] = [(when, name, None) for when, name in writes]
        steps += renames
        for when, old, new in sorted(steps, key=lambda step: step[0]):
            if new is None:
                self._file_named(old, when)
            elif old != new and self._vacated.get(old, (0, None))[1] != new:
                # A clone that never saw the name given up still has the same file under it.
                if old in self._vacated:
                    _, earlier_name = self._vacated[old]
                    if places[old, new].isdisjoint(places[old, earlier_name]):
                        del self._vacated[old]
                self._files.join([self._file_named(old, when), self._file_named(new, when)])
                self._vacated[old] = when, new

    def spans(self, name: Node) -> list[tuple[int, int, str]]:
        """Return from when and until when each file had this name, and its `file_uuid`."""
        starts = [0, *self._starts.get(name, ())]
        return [
            (since, until, file_uuid(*self._files.leader((name, since))))
            for since, until in zip(starts, [*starts[1:], FOR_EVER], strict=True)
        ]

    def _file_named(self, name: Node, when: int) -> tuple[Node, int]:
        """Return the file that has this name at that time, as the name and since when it has had it."""
        if name in self._vacated and self._vacated[name][0] < when:
            del self._vacated[name]
            self._starts.setdefault(name, []).append(when)
        return name, self._starts.get(name, [0])[-1]
