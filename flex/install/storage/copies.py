"""The copies of fetched bundles in flex's data folder.

A copy is `NAME@ID/files`, with `NAME@ID/pin.json` beside it. Its ID follows from its pin, so an update makes a new
copy, and the ledger's switch to that copy commits the update. A copy that the ledger does not name is deleted.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system.files import remove_tree, replace
from flex.install.storage import disk, ledger

FOLDER = "bundle-copies"
FILES = "files"

_PIN = "pin.json"
_WORKSPACE = "flex-bundle-"


class Pin(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Where a bundle came from, and exactly what it was."""

    source: str
    """A git URL without credentials, or a folder."""
    ref: str = ""
    commit: str = ""
    plugin: str = ""
    """Its name in the marketplace, if the source is one."""
    plugin_source: str = ""
    plugin_commit: str = ""
    """These two are set if the marketplace points to another repository."""
    digest: str


class Copy(Struct, kw_only=True):
    version: int = ledger.VERSION
    name: str
    pin: Pin
    default_name: str
    """What the bundle is called if its files give no name."""
    entry: dict[str, Any] | None
    """What its marketplace declares of it."""
    files: dict[str, str]
    """The SHA-256 of each file, by its path."""

    @property
    def handle(self) -> str:
        """What a project's files call it. It is the same on every machine."""
        return f"{self.name}@{self.pin.digest.partition(':')[2][:12]}"

    def folder_in(self, parent: str) -> str:
        identity = hashlib.sha256(json.dumps(msgspec.to_builtins(self.pin)).encode()).hexdigest()
        return os.path.join(parent, f"{self.name}@{identity[:12]}", FILES)


def is_copy(home: Home, folder: str | os.PathLike[str] | None) -> bool:
    """Return whether the folder is a copy's files: in the data folder, or still in a workspace."""
    if not folder or Path(folder).name != FILES:
        return False
    parent = Path(folder).parent.parent
    if parent.name.startswith(_WORKSPACE):
        return parent.parent == Path(tempfile.gettempdir())
    return os.path.realpath(parent) == os.path.realpath(home.path(FOLDER))


def read(home: Home, folder: str | os.PathLike[str] | None) -> Copy | None:
    """Return the record of the copy in `folder`. None if it is no copy, or has gone."""
    if not folder or not is_copy(home, folder):
        return None
    with suppress(FlexError):  # A copy whose record is damaged is as good as gone, and can be fetched again.
        return ledger.read(str(Path(folder).with_name(_PIN)), Copy)
    return None


def portable_folder(home: Home, folder: str | os.PathLike[str] | None, *, data: bool = False) -> str:
    """Return shell text that gives a copy's folder, or its data folder, on any machine. "" if it is no copy."""
    copy = read(home, folder)
    if copy is None:
        return ""
    return f"$(flexcell bundles path {copy.handle}{' --data' if data else ''})"


def changed_files(copy: Copy, folder: str) -> list[str]:
    """Return the files that are no longer as they were fetched. What the bundle has added as it ran does not count."""
    changed = []
    for name, digest in copy.files.items():
        path = Path(folder, name)
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            changed.append(name)
    return changed


def is_whole(home: Home, copy: Copy, folder: str) -> bool:
    return read(home, folder) == copy and not changed_files(copy, folder)


def make(copy: Copy, files: str, workspace_folder: str) -> str:
    """Move `files` into a new copy in the workspace, and return where they are then."""
    folder = copy.folder_in(workspace_folder)
    os.mkdir(os.path.dirname(folder))
    replace(files, folder)
    Path(folder).with_name(_PIN).write_bytes(ledger.dump(copy))
    return folder


def place(home: Home, copy: Copy, staged: str) -> str:
    """Put a workspace's copy into the data folder, and return its files' folder. Call it under the installer's lock."""
    folder = copy.folder_in(home.make(FOLDER))
    final = os.path.dirname(folder)
    try:
        for leftover in (final + ".new", final + ".old"):
            remove_tree(leftover, ignore_errors=True)
        shutil.copytree(os.path.dirname(staged), final + ".new")
        if os.path.lexists(final):
            replace(final, final + ".old")
        replace(final + ".new", final)
    except OSError as error:
        # copytree gathers its failures in a list.
        reason = error.args[0][0][2] if isinstance(error, shutil.Error) else error.strerror
        raise FlexError(
            f"cannot write {final}: {reason}; nothing was changed",
            hint="check the free space and the permissions there, then run the command again",
        ) from error
    return folder


def sweep(home: Home) -> None:
    """Delete the copies that no install uses. Call it under the installer's lock, with no transaction unfinished."""
    _sweep_workspaces()
    parent = home.path(FOLDER)
    if not os.path.isdir(parent):
        return
    used = {Path(install.source).parent.name for install in ledger.load(home).installs.values()}
    for name in set(os.listdir(parent)) - used:
        # Without its record, a copy that is half deleted is never taken for a whole one.
        with suppress(OSError):
            os.unlink(os.path.join(parent, name, _PIN))
        remove_tree(os.path.join(parent, name), ignore_errors=True)
    with suppress(OSError):
        os.rmdir(parent)


@contextmanager
def workspace() -> Iterator[str]:
    """Yield a private folder in which to fetch and read. It is not in the data folder, which a dry run leaves alone."""
    _sweep_workspaces()
    folder = tempfile.mkdtemp(prefix=_WORKSPACE)
    with ExitStack() as at_end:
        if (descriptor := disk.try_locking(folder)) is not None:
            at_end.callback(os.close, descriptor)
        at_end.callback(remove_tree, folder, ignore_errors=True)
        yield folder


def _sweep_workspaces() -> None:
    """Delete those of runs that were killed. An empty one may be about to be locked."""
    for folder in Path(tempfile.gettempdir()).glob(_WORKSPACE + "*"):
        with suppress(OSError):
            if any(folder.iterdir()) and (descriptor := disk.try_locking(str(folder))) is not None:
                remove_tree(folder, ignore_errors=True)
                os.close(descriptor)
