"""Keeps the latest version of each shared note, so that a checkout of an older one changes nothing for the team."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass, field, replace

from flex.cell.git import GitError
from flex.notes.files.folder import State, scan
from flex.notes.stored import Stored
from flex.team.node import Node
from flex.team.outgoing.checkout import Checkout, blobs_of, tree_of

PREFIX = "note:"
DELETED, FORGOTTEN = "deleted", "forgotten"


@dataclass(frozen=True)
class Version:
    """A row of `note_versions`."""

    folder: str
    name: str
    state: str = ""
    blobs: set[str] = field(default_factory=set)
    replaces: list[str] = field(default_factory=list)
    seen: int = 0
    gone: str = ""


@dataclass
class Findings:
    """Which of a folder's notes are the latest, and which are gone. One in neither stays as the team has it."""

    latest: list[Stored] = field(default_factory=list)
    gone: set[str] = field(default_factory=set)


def examine(node: Node, folder: str, files: dict[str, State], notes: list[Stored], shared: set[str]) -> Findings:
    """Compare a folder's notes with their last known versions, and save the new ones.

    `files` is the folder as it was before `notes` were read, and `shared` the sources that the team has from it.
    """
    known = _load(node)
    present = {PREFIX + note.id: note for note in notes}
    seen_here = {source for source, version in known.items() if version.folder == folder and not version.gone}
    expected = shared | seen_here
    tree = tree_of(node.home, folder)
    checkout = Checkout(tree, folder) if tree else None
    found, changed = Findings(), {}
    held: list[Version] = []
    try:
        for source, note in present.items():
            last = known.get(source)
            version = _version_of(folder, files, note, last)
            if version == last or _is_latest(checkout, version, last):
                found.latest.append(note)
                changed[source] = version
            elif last:
                held.append(last)
                if last.gone:
                    found.gone.add(source)
        for source in expected - present.keys():
            last = known.get(source) or Version(folder, source.removeprefix(PREFIX) + ".md")
            if last.gone or _was_deleted(checkout, last):
                found.gone.add(source)
                changed[source] = replace(last, gone=last.gone or DELETED)
            else:
                held.append(last)
    finally:
        if checkout:
            checkout.close()
    if checkout and scan(folder) != files:
        # git was at work meanwhile, so what it said may be about other files than were read.
        return Findings()
    _save(node, {source: version for source, version in changed.items() if version != known.get(source)})
    # A note looks current on a branch that lacks the one that replaced it.
    replaced = {id for version in held if not version.gone for id in version.replaces}
    found.latest = [note for note in found.latest if note.id not in replaced or note.status != "current"]
    return found


def note_forgotten(node: Node, ids: tuple[str, ...], folders: list[str]) -> None:
    """`flex forget` has deleted these notes from those folders, so no checkout shall bring them back to the team."""
    starts = tuple(PREFIX + id for id in ids)
    forgotten = {
        source: replace(version, gone=FORGOTTEN)
        for source, version in _load(node).items()
        if source in starts or (source.startswith(starts) and version.folder in folders)
        if not os.path.lexists(os.path.join(version.folder, version.name))
    }
    _save(node, forgotten)


def forgotten(node: Node) -> set[str]:
    return {source for (source,) in node.db.execute("SELECT source FROM note_versions WHERE gone = ?", (FORGOTTEN,))}


def _version_of(folder: str, files: dict[str, State], note: Stored, last: Version | None) -> Version:
    name = os.path.relpath(note.file, folder).replace(os.sep, "/")
    state = str(files.get(name))
    if last and (last.folder, last.name, last.state, last.gone) == (folder, name, state, ""):
        return last
    blobs = blobs_of(note.file)
    seen = last.seen if last and last.blobs == blobs else int(time.time())
    return Version(folder, name, state, blobs, list(note.replaces), seen)


def _is_latest(checkout: Checkout | None, version: Version, last: Version | None) -> bool:
    if checkout is None:
        return True
    try:
        if last is None:
            return not checkout.was_deleted_on_trunk(version.name, version.blobs)
        if version.blobs & last.blobs and last.gone != DELETED:
            return last.gone != FORGOTTEN
        # Another clone does not know what was committed in the one that the latest version came from.
        is_another = last.folder != version.folder or checkout.was_cloned_after(last.seen)
        since = last.seen if last.gone == FORGOTTEN or is_another else None
        return not checkout.is_outdated(version.name, version.blobs, last.blobs, deleted=bool(last.gone), since=since)
    except GitError:
        # A new note takes nothing from the team. Any other change waits until git can say.
        return last is None


def _was_deleted(checkout: Checkout | None, last: Version) -> bool:
    try:
        return checkout is None or checkout.was_deleted(last.name, last.blobs, last.seen)
    except GitError:
        return False


def _load(node: Node) -> dict[str, Version]:
    rows = node.db.execute("SELECT source, folder, name, state, blobs, replaces, seen, gone FROM note_versions")
    versions = {}
    for source, folder, name, state, blobs, replaces, seen, gone in rows:
        place = (os.fsdecode(folder), os.fsdecode(name))
        versions[source] = Version(*place, state, set(blobs.split()), json.loads(replaces), seen, gone)
    return versions


def _save(node: Node, versions: dict[str, Version]) -> None:
    if not versions:
        return
    with node.writing():
        for source, version in versions.items():
            place = (os.fsencode(version.folder), os.fsencode(version.name), version.state)
            facts = (" ".join(sorted(version.blobs)), json.dumps(version.replaces), version.seen, version.gone)
            node.db.execute("REPLACE INTO note_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (source, *place, *facts))
