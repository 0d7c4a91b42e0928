"""Which folders are one project, and what it is called."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from flex.base.system import paths
from flex.cell import projects
from flex.cell.belonging import spelling
from flex.cell.urls import normal_remote

Item = TypeVar("Item", bound=Hashable)


class Groups(Generic[Item]):
    """Disjoint sets. A set keeps the leader of the first of two that are joined."""

    def __init__(self) -> None:
        self._above: dict[Item, Item] = {}

    def leader(self, item: Item) -> Item:
        leader = item
        while leader in self._above:
            leader = self._above[leader]
        while item != leader:
            self._above[item], item = leader, self._above[item]
        return leader

    def join(self, items: Iterable[Item]) -> None:
        leaders = list(dict.fromkeys(map(self.leader, items)))
        for other in leaders[1:]:
            self._above[other] = leaders[0]


class Folder:
    """A `project_root`, and what its latest sessions knew of it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.trees: set[str] = set()
        self.root_commit: str | None = None
        self.url: str | None = None
        self.urls: set[str] = set()
        """Every remote that was recorded there."""

    def learn_from(self, part: Folder) -> None:
        self.root_commit = self.root_commit or part.root_commit
        self.url = self.url or part.url

    @property
    def remote(self) -> str | None:
        return normal_remote(self.url)

    @property
    def lasting_url(self) -> str | None:
        """The remote that speaks for the folder: its only one, or else one after which it is named."""
        by_address = {normal_remote(url) or url: url for url in sorted(self.urls)}
        if len(by_address) == 1:
            return self.url
        name = spelling.name_of(self.root)
        named = [url for address, url in by_address.items() if address.endswith(f"/{name}")]
        return self.url if self.url in named else next(iter(named), None)

    @property
    def is_repository(self) -> bool:
        return bool(self.trees or self.root_commit or self.remote)

    @property
    def remote_name(self) -> str | None:
        return self.remote and self.remote.rpartition("/")[2]


class Naming(NamedTuple):
    """The columns of `_enrich_projects`."""

    project: str
    own_name: str
    codebase: str
    part_of: str | None = None


def name_folders(folders: list[Folder], moves: list[tuple[str, str]], chosen: Mapping[str, str]) -> dict[str, Naming]:
    """Return the naming of each of `folders`, which come oldest first.

    `chosen` gives the project of each folder that config.toml names.
    """
    placed = {each.root: name for each in folders if (name := _nearest(each.root, chosen))}
    groups = _groups([each for each in folders if each.root not in placed], moves)
    leaders = [min(group, key=_naming_rank) for group in groups]
    # A name that the user chose is taken: a folder of that name is told apart by its parents.
    taken = {f"/{name}" for name in placed.values()}
    names = projects.short_names({*taken, *(leader.root for leader in leaders)})
    alone = projects.short_names(each.root for each in folders)
    in_use = {*placed.values(), *(names[leader.root] for leader in leaders)}
    named: dict[str, Naming] = {}
    for group, leader in zip(groups, leaders, strict=True):
        name, codebase = names[leader.root], _codebase(group)
        for each in group:
            has_same_name = each.root.replace("\\", "/").endswith(f"/{name}")
            is_twin = has_same_name and each.remote == leader.remote
            if each is leader or is_twin:
                own = name
            elif alone[each.root] in in_use:
                own = each.root
            else:
                own = alone[each.root]
            named[each.root] = Naming(name, own, _digest(codebase))
    for name in set(placed.values()):
        members = [each for each in folders if placed.get(each.root) == name]
        for group in _merge_plain_copies(_groups(members, moves), chosen):
            naming = Naming(name, name, _digest(f"{name}:{_codebase(group)}"))
            for each in group:
                named[each.root] = naming
    return named


def _groups(folders: list[Folder], moves: list[tuple[str, str]]) -> list[list[Folder]]:
    """Group the folders that share a remote or a first commit, or of which one was moved to the other."""
    by_root = {each.root: each for each in folders}
    same: dict[tuple[str | None, ...], list[str]] = {}
    remote_names: dict[str | None, set[str | None]] = {}
    for each in folders:
        names = remote_names.setdefault(each.root_commit, set())
        if each.remote:
            names.add(each.remote_name)
    for each in folders:
        if each.remote:
            same.setdefault((each.remote,), []).append(each.root)
        if each.root_commit:
            # Projects that began as copies of one template share its first commit, but not their remotes' names.
            line = each.remote_name if len(remote_names[each.root_commit]) > 1 else None
            same.setdefault((each.root_commit, line), []).append(each.root)
    groups = Groups[str]()
    for roots in same.values():
        groups.join(roots)
    for old, new in moves:
        for pair in _moved(by_root, old, new):
            groups.join(pair)
    members: dict[str, list[Folder]] = {}
    for each in folders:
        members.setdefault(groups.leader(each.root), []).append(each)
    return list(members.values())


def _moved(by_root: dict[str, Folder], old: str, new: str) -> list[tuple[str, str]]:
    pairs = []
    for root in [root for root in by_root if root.startswith(old) and projects.is_within(root, [old])]:
        # `mv a b` puts a inside b, if that is a folder already.
        below = root.removeprefix(old)
        places = (paths.join(new, paths.name_of(old)) + below, new + below)
        target = next((place for place in places if place in by_root), None)
        if target and len({by_root[root].root_commit, by_root[target].root_commit} - {None}) < 2:
            pairs.append((root, target))
    return pairs


def _merge_plain_copies(groups: list[list[Folder]], chosen: Mapping[str, str]) -> list[list[Folder]]:
    """Merge the plain folders that the user lists into the others, unless those are different repositories."""
    listed = [group for group in groups if group[0].root in chosen]
    plain = [group for group in listed if not any(each.is_repository for each in group)]
    others = [group for group in groups if group not in plain]
    merged = [each for group in plain for each in group]
    if len(others) == 1 and others[0][0].root in chosen:
        return [others[0] + merged]
    return [*others, merged] if merged else others


def _naming_rank(folder: Folder) -> tuple[bool, bool]:
    """Rank a folder for giving its project a name: best if it exists, and then if it is named as its remote is."""
    name = paths.name_of(folder.root).lower()
    return not os.path.isdir(folder.root), name != folder.remote_name


def _codebase(group: list[Folder]) -> str:
    """Return a name for the group's code that is the same on any machine, where git is used."""
    commit = next((each.root_commit for each in group if each.root_commit), None)
    remote = next((each for each in group if each.remote), None)
    if commit:
        return f"{commit} {remote.remote_name}" if remote else commit
    return (remote and remote.remote) or group[0].root


def _digest(text: str) -> str:
    """Hide a codebase's name. It is stored with every clone, and must not give away one that is forgotten."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _nearest(path: str, folders: Mapping[str, str]) -> str | None:
    """Return the value of the nearest of `folders` that holds `path`."""
    while path not in folders and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return folders.get(path)
