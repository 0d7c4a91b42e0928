"""Turns a source into a copy in a workspace, by way of a marketplace if it is one. Nothing in it is run."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from flex.base import phrases
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.install.bundles.manifest import MANIFEST
from flex.install.bundles.plugins import marketplace, read_folder
from flex.install.bundles.plugins.draft import plain_name
from flex.install.bundles.plugins.marketplace import Marketplace
from flex.install.fetched import git, sources, trees
from flex.install.fetched.sources import Source
from flex.install.storage import copies
from flex.install.storage.copies import Copy, Pin


@dataclass
class Fetched:
    """A copy: new in a workspace, or installed."""

    copy: Copy
    folder: str
    notices: list[str] = field(default_factory=list)


@contextmanager
def fetching(home: Home, project: str | None) -> Iterator["Fetcher"]:
    """Yield a fetcher. What it has fetched is deleted at the end."""
    with ExitStack() as stack:
        yield Fetcher(home, project, stack)


class Fetcher:
    def __init__(self, home: Home, project: str | None, stack: ExitStack) -> None:
        self._home, self._project, self._stack = home, project, stack
        self._trees: dict[tuple[Source, str], trees.Tree] = {}

    @cached_property
    def _workspace(self) -> str:
        return self._stack.enter_context(copies.workspace())

    def fetch(self, source: Source, ref: str = "", plugin: str = "") -> Fetched | Marketplace:
        """Return the source's bundle, or its marketplace if that has several and `plugin` chooses none."""
        address = sources.for_lock(self._home, source, self._project) if self._project else source.address
        with self._explaining(source):
            return self._fetch(source, Pin(source=address, ref=ref, plugin=plugin, digest=""))

    def newest(self, pin: Pin) -> Fetched:
        """Fetch what the pin's branch or tag holds now."""
        return self._again(Pin(source=pin.source, ref=pin.ref, plugin=pin.plugin, digest=""))

    def exactly(self, name: str, pin: Pin) -> Fetched:
        """Fetch the pin's commits, and refuse anything but its digest."""
        found = self._again(pin)
        if (found.copy.name, found.copy.pin.digest) != (name, pin.digest):
            raise FlexError(
                f"the bundle {name!r} is locked with the digest {pin.digest}, but its source now gives "
                f"'{found.copy.name}' with {found.copy.pin.digest}; nothing was changed",
                hint="find out who changed the source or the lock file; to accept it, install it again with --bundle",
            )
        return found

    def _again(self, pin: Pin) -> Fetched:
        if self._project:
            source = sources.named_by_lock(self._home, pin.source, self._project)
            if not source.url and (pin.ref or pin.commit):
                raise FlexError(
                    f"the lock file names the folder {pin.source!r}, which has no ref or commit; nothing was changed",
                    hint="correct flex.lock, or restore it from git",
                )
        else:
            source = sources.named_by_user(self._home, pin.source)
        with self._explaining(source):
            found = self._fetch(source, pin)
        if isinstance(found, Marketplace):
            raise FlexError(f"{source.address} has become a marketplace", hint="install it again with --plugin NAME")
        return found

    def _fetch(self, source: Source, wanted: Pin) -> Fetched | Marketplace:
        tree = self._tree(source, wanted.commit or wanted.ref)
        pin = msgspec.structs.replace(wanted, commit=_commit_of(tree))
        listing = marketplace.read(lambda path: trees.file_at(tree, path))
        if listing is None or (not pin.plugin and MANIFEST in tree.children(())):
            found = self._copy(tree, "", msgspec.structs.replace(pin, plugin=""), source.name, None)
            if pin.plugin and plain_name(pin.plugin) != found.copy.name:
                raise FlexError(
                    f"{source.address} is no marketplace, and holds only '{found.copy.name}'", hint="leave out --plugin"
                )
            return found
        if not (pin.plugin or listing.lists_only_itself):
            return listing
        entry = listing.entry(pin.plugin or listing.entries[0].name)
        plugin_source = plugin_commit = ""
        if entry.url:
            elsewhere = sources.named_by_marketplace(self._home, entry.url, source)
            tree = self._tree(elsewhere, pin.plugin_commit or entry.commit or entry.ref)
            plugin_source, plugin_commit = elsewhere.address, _commit_of(tree)
        pin = msgspec.structs.replace(pin, plugin=entry.name, plugin_source=plugin_source, plugin_commit=plugin_commit)
        return self._copy(tree, entry.path, pin, entry.name, entry.declared)

    def _tree(self, source: Source, ref: str) -> trees.Tree:
        if not source.url:
            if ref:
                raise UsageError("--ref is for a git source", hint=f"name the repository as file://{source.address}")
            return trees.FolderTree(source.address)
        if (source, ref) not in self._trees:
            self._trees[source, ref] = self._stack.enter_context(git.fetched(self._home, source, ref, self._workspace))
        return self._trees[source, ref]

    def _copy(self, tree: trees.Tree, below: str, pin: Pin, default_name: str, entry: dict[str, Any] | None) -> Fetched:
        selection = trees.select(tree, below)
        folder = os.path.join(tempfile.mkdtemp(dir=self._workspace), copies.FILES)
        digests = selection.write(folder)
        name = read_folder(folder, default_name, entry).name
        held = json.dumps([name, digests, selection.executables(), entry], sort_keys=True)
        pin = msgspec.structs.replace(pin, digest="sha256:" + hashlib.sha256(held.encode()).hexdigest())
        copy = Copy(name=name, pin=pin, default_name=default_name, entry=entry, files=digests)
        found = Fetched(copy, copy.folder_in(self._workspace))
        if not os.path.exists(found.folder):
            copies.make(copy, folder, self._workspace)
        if selection.submodules:
            listed = phrases.listed([repr(one) for one in selection.submodules[:5]])
            found.notices.append(f"{name} comes without its git submodules, which flex never fetches: {listed}")
        return found

    @contextmanager
    def _explaining(self, source: Source) -> Iterator[None]:
        """Have errors name the source, and not the workspace."""
        try:
            yield
        except FlexError as error:
            written = re.compile(re.escape(self._workspace) + r"[/\\][^/\\]+[/\\]" + copies.FILES)
            error.message = written.sub(lambda _: source.address, error.message)
            raise
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise FlexError(
                f"cannot copy {source.address}: {error.strerror}{where}; nothing was changed",
                hint=f"check that it can be read, and the free space in {tempfile.gettempdir()}",
            ) from error


def _commit_of(tree: trees.Tree) -> str:
    return tree.id if isinstance(tree, git.Commit) else ""
