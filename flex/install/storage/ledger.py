"""The record of what flex has put where. It, and no marker in a user's file, says what is ours."""

import copy
import json
import os
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from flex.base import limits, moves, user_hooks
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import Home
from flex.base.system.paths import is_within
from flex.install.formats.syntax import KeyPath

VERSION = 2
FOLDER = "installer"

Stored = TypeVar("Stored")


class Install(Struct, omit_defaults=True):
    """One bundle in one host, and how to repeat that. Files owned under a plain name have no host."""

    bundle: str
    host: str = ""
    scope: str = "user"
    root: str = ""
    """The host's folder, or the project."""
    source: str = ""
    without: list[str] = []
    command: str = ""
    variables: dict[str, str] = {}
    memory_slot: bool = False
    memory_tool: bool = False
    caller: str = ""
    """The digest of the flex command that its hook entries start, or "" if it has none."""
    apart: bool = False
    """Another bundle's entries start another flex command, so this one cannot share them."""
    hooks: dict[str, dict[str, Any]] = {}
    """The bundle's hooks. `flex hook run` reads them here, so they start and stop with the install."""

    def same_place(self, other: "Install") -> bool:
        ours, theirs = ((one.bundle, one.host, one.scope, one.root) for one in (self, other))
        return ours == theirs


class Claim(Struct, omit_defaults=True):
    """One thing of ours in a file. Values are kept as digests."""

    kind: Literal["key", "item", "setting", "block", "file"]
    at: KeyPath
    digest: str
    owners: list[str] = []
    parts: dict[str, str] = {}
    """Each field of an entry, or line of a block, so that the user's additions can be told from ours."""
    marks: list[str] = []
    """An entry with any of these is still ours, however it was edited."""
    replaced: str = ""
    """The backup that holds what `--force` overwrote."""
    borrowed: bool = False
    """The user already had exactly this, so it stays when we go."""
    role: str = ""
    """What tells an item from another of ours in the same list."""

    @property
    def identity(self) -> tuple[str, KeyPath, str]:
        return self.kind, self.at, self.digest if self.kind == "item" else ""


class Made(Struct, frozen=True):
    """A map or list that was absent, or null, until we needed it."""

    at: KeyPath
    was_null: bool = False


class Record(Struct, omit_defaults=True):
    """Our part in one file."""

    named: str
    """The path by which the host knows it, which may be a link."""
    syntax: str
    locked: bool = False
    created: bool = False
    claims: list[Claim] = []
    made: list[Made] = []
    written: str = ""
    versions: dict[str, str] = {}
    """Backups by the digest of their meaning ("" for no file). They hold only while the file is as `written`."""


class Ledger(Struct):
    version: int = VERSION
    serial: int = 0
    """Counts transactions. Writing the next number commits one."""
    home: str = ""
    installs: dict[str, Install] = {}
    files: dict[str, Record] = {}
    """By real path."""
    folders: list[str] = []

    def backups(self) -> set[str]:
        """Return the names of the backups that are still needed."""
        records = self.files.values()
        versions = {backup for record in records for backup in record.versions.values()}
        accepted = {hook.get("accepted", "") for install in self.installs.values() for hook in install.hooks.values()}
        return versions | accepted | {claim.replaced for record in records for claim in record.claims}


def path(home: Home) -> str:
    return home.path(FOLDER, "ledger.json")


def load(home: Home) -> Ledger:
    ledger = read(path(home), Ledger) or Ledger()
    for install in ledger.installs.values():
        if ledger.version == 1 and install.host in user_hooks.UNWIRED_IN_VERSION_1:
            install.caller = ""
    # Version 2 only added keys to hooks, and those of version 1 are completed as they run.
    ledger.version = VERSION
    user = _home_of(ledger, home)
    _map_paths(ledger, lambda name: user + name[1:] if name.startswith("~") else name)
    # Since the install, a file may have moved into a dotfiles checkout, or a link may lead elsewhere.
    files: dict[str, Record] = {}
    for name, record in ledger.files.items():
        # Deleting a file that the user has since linked would leave the link dangling.
        record.created &= not os.path.islink(name)
        if (known := files.setdefault(os.path.realpath(name), record)) is not record:
            held = {claim.identity: claim for claim in known.claims}
            for claim in record.claims:
                if twin := held.get(claim.identity):
                    twin.owners = list(dict.fromkeys(twin.owners + claim.owners))
                else:
                    known.claims.append(claim)
    for record in list(files.values()):
        if (target := os.path.realpath(record.named)) not in files:
            files[target] = copy.deepcopy(record)
    ledger.files = files
    return ledger


def copy_of(ledger: Ledger) -> Ledger:
    """Return a deep copy, in a small part of the time that `copy.deepcopy` takes."""
    return msgspec.convert(msgspec.to_builtins(ledger), Ledger)


def encode(ledger: Ledger, home: Home) -> bytes:
    """Return the file's bytes. Paths are relative to the home, so that a moved or copied home undoes its own files."""

    def shorten(name: str) -> str:
        for user in (home.user, os.path.realpath(home.user)):
            if name.startswith(user + os.sep):
                return "~" + name[len(user) :]
        return name

    stored = copy_of(ledger)
    stored.home = home.user
    if is_within(home.data, home.user):
        stored.home = os.path.relpath(home.user, home.data)
    _map_paths(stored, shorten)
    return dump(stored)


def dump(value: Struct) -> bytes:
    # The json module, unlike msgspec, can spell a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(value), indent=1).encode() + b"\n"


def read(file: str, kind: type[Stored]) -> Stored | None:
    try:
        stored = limits.load_json(limits.read_whole(file))
        if stored["version"] > VERSION:
            raise NewerFormatError(file, stored["version"])
        return msgspec.convert(stored, kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, KeyError, msgspec.ValidationError) as error:
        raise FlexError(
            f"{file} is damaged ({error}), so flex cannot tell which entries are its own; nothing was changed",
            hint="restore that file, or move it away and run `flex install --force`",
        ) from error


def _home_of(ledger: Ledger, home: Home) -> str:
    """Return the folder that `~` stands for. It is another home only if the files that flex wrote are there."""
    user = os.path.normpath(os.path.join(home.data, ledger.home))
    # A data folder that has moved to another home, or within one, serves the home that it is in now.
    history = moves.history(home)
    for move in history:
        former_user = os.path.normpath(os.path.join(move.old.data, ledger.home))
        if former_user in (move.old.user, move.old.real_user):
            user = history[-1].new.user
    written = [user + name[1:] for name in ledger.files if name.startswith("~")]
    if any(map(os.path.lexists, written)):
        return user
    return home.user


def _map_paths(ledger: Ledger, spell: Callable[[str], str]) -> None:
    ledger.files = {spell(name): record for name, record in ledger.files.items()}
    ledger.folders = [spell(name) for name in ledger.folders]
    for record in ledger.files.values():
        record.named = spell(record.named)
    for install in ledger.installs.values():
        install.root, install.source = spell(install.root), spell(install.source)
        if install.scope == "user":
            install.command = spell(install.command)
        install.variables = {name: spell(value) for name, value in install.variables.items()}
