"""Copies a part of a repository or of a folder as plain files, within limits. No link is ever written."""

import hashlib
import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from flex.base import limits
from flex.base.errors import FlexError
from flex.base.system import WINDOWS

MAX_FILES = 20_000
MAX_BYTES = 200_000_000
MAX_DEPTH = 40
MAX_LINK_BYTES = 4_096
MAX_MANIFEST_BYTES = 16_000_000

Parts = tuple[str, ...]

_LITTER = (".git", "__pycache__", ".DS_Store")
# Some file systems ignore case and invisible characters, and Windows has short names.
_GIT_FOLDER = re.compile(r"\.git[. ]*|git~1", re.IGNORECASE)
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


@dataclass(frozen=True)
class Node:
    kind: Literal["file", "link", "folder", "submodule", "special"]
    size: int = 0
    is_executable: bool = False
    key: str = ""
    """What its tree reads it by."""


class Tree(ABC):
    @abstractmethod
    def children(self, folder: Parts) -> dict[str, Node]: ...

    @abstractmethod
    def read(self, node: Node) -> bytes:
        """Return a file's content, or a link's target."""


class FolderTree(Tree):
    def __init__(self, root: str) -> None:
        self._root = root

    def children(self, folder: Parts) -> dict[str, Node]:
        with os.scandir(os.path.join(self._root, *folder)) as entries:
            return {entry.name: _node_of(entry) for entry in entries if entry.name not in _LITTER}

    def read(self, node: Node) -> bytes:
        if node.kind == "link":
            return os.fsencode(os.readlink(node.key))
        try:
            return limits.read_whole(node.key, node.size)
        except limits.OverLimit:
            raise FlexError(f"{node.key} changed while it was copied", hint="try again") from None


@dataclass
class Selection:
    """The files below one folder of a tree, with each link replaced by what it leads to."""

    tree: Tree
    files: dict[Parts, Node] = field(default_factory=dict)
    submodules: list[str] = field(default_factory=list)
    size: int = 0
    visited: int = 0

    def write(self, target: str) -> dict[str, str]:
        """Make the folder `target`, and return the SHA-256 of each file by its path."""
        os.mkdir(target)
        digests = {}
        for parts, node in sorted(self.files.items()):
            path, content = os.path.join(target, *parts), self.tree.read(node)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.write(content)
            os.chmod(path, 0o755 if node.is_executable else 0o644)
            digests["/".join(parts)] = hashlib.sha256(content).hexdigest()
        return digests

    def executables(self) -> list[str]:
        return sorted("/".join(parts) for parts, node in self.files.items() if node.is_executable)


class _LeadsOut(Exception):
    pass


def select(tree: Tree, folder: str = "") -> Selection:
    """Choose the files below `folder`. Raise, before any file is read, if they are over a limit."""
    found = _find(tree, folder)
    if found is None or found[1].kind != "folder":
        raise FlexError(f"there is no folder {folder!r} in the source", hint="tell the marketplace's owner")
    selection = Selection(tree)
    _add_folder(selection, (), [found[0]])
    return selection


def file_at(tree: Tree, path: str) -> bytes | None:
    """Return a manifest's content, or None if the tree has no such file."""
    found = _find(tree, path)
    if found is None or found[1].kind != "file":
        return None
    if found[1].size > MAX_MANIFEST_BYTES:
        raise FlexError(f"{path} {limits.too_large(MAX_MANIFEST_BYTES)}; nothing was changed", hint="tell its author")
    return tree.read(found[1])


def _find(tree: Tree, path: str) -> tuple[Parts, Node] | None:
    try:
        return _resolve(tree, (), path)
    except _LeadsOut:
        raise _refusal(f"the path {path!r} leads outside the source") from None


def _add_folder(selection: Selection, at: Parts, walked: list[Parts]) -> None:
    """`at` is the folder's place in the copy. `walked` ends with its place in the tree, after those above it."""
    if len(at) > MAX_DEPTH:
        raise _over_limit(f"folders more than {MAX_DEPTH} deep")
    for name, real, node in _followed_children(selection, at, walked[-1]):
        if node.kind == "file":
            selection.files[*at, name] = node
            selection.size += node.size
            if selection.size > MAX_BYTES:
                raise _over_limit(f"more than {MAX_BYTES // 10**6} MB")
        elif node.kind == "submodule":
            selection.submodules.append("/".join((*at, name)))
        elif node.kind == "special":
            raise _refusal(f"{'/'.join((*at, name))!r} is not an ordinary file")
        elif not any(above[: len(real)] == real for above in walked):
            # A link back to a folder above it adds no file of the bundle's.
            _add_folder(selection, (*at, name), [*walked, real])


def _followed_children(selection: Selection, at: Parts, folder: Parts) -> Iterator[tuple[str, Parts, Node]]:
    for name, node in selection.tree.children(folder).items():
        selection.visited += 1
        if selection.visited > MAX_FILES:
            raise too_many_files()
        shown = repr("/".join((*at, name)))
        if not _is_plain_name(name):
            raise _refusal(f"{shown} has a name that no file may have")
        if node.kind != "link":
            yield name, (*folder, name), node
        else:
            try:
                if found := _resolve(selection.tree, folder, name):
                    yield name, *found
            except _LeadsOut:
                raise _refusal(f"the link {shown} leads outside the source") from None


def _resolve(tree: Tree, start: Parts, path: str) -> tuple[Parts, Node] | None:
    """Follow a path within the tree alone. Return None if it leads to nothing."""
    at, node, links = start, Node("folder"), 0
    waiting = _steps(path)
    while waiting:
        name = waiting.pop(0)
        if node.kind != "folder":
            return None
        if name == "..":
            if not at:
                raise _LeadsOut
            at = at[:-1]
            continue
        child = tree.children(at).get(name)
        if child is None:
            return None
        if child.kind != "link":
            at, node = (*at, name), child
            continue
        links += 1
        if links > MAX_DEPTH or child.size > MAX_LINK_BYTES:
            return None
        waiting = _steps(os.fsdecode(tree.read(child))) + waiting
    return at, node


def _steps(path: str) -> list[str]:
    if path.startswith("/") or os.path.isabs(path):
        raise _LeadsOut
    return [name for name in path.split("/") if name not in ("", ".")]


def _is_plain_name(name: str) -> bool:
    if name in ("", ".", "..") or _GIT_FOLDER.fullmatch(_INVISIBLE.sub("", name)):
        return False
    return not any(mark in name for mark in ("/\\:" if WINDOWS else "/"))


def _node_of(entry: os.DirEntry[str]) -> Node:
    status = entry.stat(follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        return Node("link", status.st_size, key=entry.path)
    if stat.S_ISREG(status.st_mode):
        return Node("file", status.st_size, bool(status.st_mode & stat.S_IXUSR), entry.path)
    return Node("folder" if stat.S_ISDIR(status.st_mode) else "special")


def _refusal(fault: str) -> FlexError:
    return FlexError(f"{fault}; nothing was changed", hint="tell the plugin's author")


def too_many_files() -> FlexError:
    return _over_limit(f"more than {MAX_FILES:,} files and folders")


def _over_limit(what: str) -> FlexError:
    return FlexError(
        f"the source has {what}, which is over the limit; nothing was changed",
        hint="clone it, and give --bundle the plugin's own folder",
    )
