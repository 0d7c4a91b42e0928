"""`flex hub publish`: puts one cell, signed, into a hub's folder."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from flex.base import times
from flex.base.atomic import replacing, write_whole
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import leftovers, projects, store
from flex.cell.cell import Cell
from flex.cell.leftovers import workspace
from flex.cell.transfer import archive
from flex.hub import location, manifest, outgoing, signing
from flex.hub.manifest import Entry, Manifest

DIGEST_CHARACTERS = 12


@dataclass(frozen=True)
class Published:
    path: str
    entry: Entry
    fingerprint: str
    copy: outgoing.Outgoing


def check(home: Home, cell: Cell, to: str | None, *, allow_private: bool) -> str:
    """Return the hub's folder. Whatever can be refused is refused here, before a passphrase is asked for."""
    with closing(store.open_reader(cell.path, any_version=True)) as db:
        outgoing.check_provenance(cell, db, allow_private=allow_private)
    if not to or "://" in to:
        raise UsageError("a cell is published to a folder", hint="name it with --to DIR, then serve or upload that")
    folder = home.expand(to)
    if projects.is_within(os.path.realpath(folder), [os.path.realpath(home.data)]):
        raise FlexError(f"{folder} is inside flex's own folder; nothing was written", hint="name another with --to")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise FlexError(f"{folder} is not a folder; nothing was written", hint="name the hub's folder with --to")
    return folder


def publish(home: Home, cell: Cell, folder: str, passphrase: str | None, *, allow_private: bool) -> Published:
    with workspace(home) as work:
        signer = signing.Signer(home)
        _own_manifest(folder, signer)
        plain, packed = os.path.join(work, "cell.db"), os.path.join(work, "packed")
        try:
            copy = outgoing.prepare(home, cell, plain, allow_private=allow_private)
        except store.STORAGE_ERRORS as error:
            raise store.explain(error, cell.path) from error
        pieces = archive.pack(plain, passphrase)
        write_whole(packed, pieces)
        with open(packed, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        is_encrypted = passphrase is not None
        # Each version has a name of its own, so no cache or resumed download can mix two.
        name = f"{cell.name}-{digest[:DIGEST_CHARACTERS]}.{'enc' if is_encrypted else 'zst'}"
        entry = Entry(
            url=name,
            checksum=f"sha256:{digest}",
            size=os.path.getsize(packed),
            updated_at=times.in_utc_precisely(time.time(), "microseconds"),
            cell_type=cell.kind,
            description="",
            encrypted=is_encrypted,
        )
        # Whoever can read the manifest learns nothing of what an encrypted cell holds.
        if not is_encrypted:
            entry = replace(entry, description=copy.description, chunk_count=copy.chunks, source_count=copy.sources)
        os.makedirs(folder, exist_ok=True)
        target = os.path.join(folder, name)
        mode = 0o666 if copy.public or is_encrypted else 0o600
        with leftovers.draft_beside(home, target) as draft, replacing(target, draft, mode) as written:
            written.writelines(_blocks(packed))
        # Read again: the work above may have taken minutes.
        hub = _own_manifest(folder, signer)
        hub.put(cell.name, entry, signer)
        write_whole(os.path.join(folder, manifest.FILE), [hub.encode()], 0o666)
        _remove_other_versions(folder, cell.name, name)
    return Published(target, entry, signing.fingerprint(signer.public_key), copy)


def _own_manifest(folder: str, signer: signing.Signer) -> Manifest:
    path = os.path.join(folder, manifest.FILE)
    if not os.path.lexists(path):
        return Manifest(signer.public_key)
    try:
        found = location.read_manifest(folder)
    except FlexError as error:
        raise FlexError(f"{error.message}; it was left as it is", hint="publish to another folder") from error
    if found.public_key != signer.public_key:
        raise FlexError(
            f"{path} is not signed with your key; it was left as it is",
            hint=f"publish to another folder, or put that hub's {signing.KEY_FILE} into flex's data folder",
        )
    return found


def _blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(archive.BLOCK_BYTES), b"")


def _remove_other_versions(folder: str, cell: str, kept: str) -> None:
    """Delete the cell's earlier archives, which may hold forgotten text or be the plain form of an encrypted one."""
    version = re.compile(rf"{re.escape(cell)}-[0-9a-f]{{{DIGEST_CHARACTERS}}}\.(zst|enc)(\..*part)?")
    for name in os.listdir(folder):
        if name != kept and version.fullmatch(name):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))
