"""The notes that the user shares: those that hold now. A session's notes never leave."""

import os
import zlib
from functools import partial

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import git
from flex.cell.exclusions import excluded_projects
from flex.cell.urls import normal_remote
from flex.notes import stored
from flex.notes.files.folder import scan
from flex.notes.places import Places
from flex.notes.stored import Stored
from flex.notes.visibility.visible import VisibleNotes
from flex.query.caller import Caller
from flex.team.node import FOLDER, Node, Share
from flex.team.outgoing import note_versions, offer, outbox
from flex.team.outgoing.note_versions import PREFIX
from flex.team.outgoing.offer import WITHDRAWN, Offer
from flex.team.protocol import Entry

NOBODY = {"session": "", "agent": ""}
SCOPES = ("user", "project")
TIERS = ("personal", "domain", "team")


def share_of(home: Home, what: str, cwd: str) -> Share:
    """Return the share that `--notes` means. A tier is taken from the user's own notes and this project's alone."""
    if what not in SCOPES + TIERS:
        raise UsageError(f"{what!r} is no scope or tier that can be shared", hint=f"give {', '.join(SCOPES + TIERS)}")
    places = Places(home, cwd)
    if what == "project" and not places.tree:
        raise FlexError(f"there are no project notes here: {places.why_none}", hint="run it inside the repository")
    if what == "project" and excluded_projects(home).may_hold(places.tree):
        raise FlexError(
            f"{home.shorten(cwd)} is excluded, so its notes are not shared",
            hint="take it out of history.exclude_projects in config.toml first",
        )
    return Share(0, "notes", what, "" if what == "user" else places.tree or "")


def offers(node: Node, shares: list[Share], before: dict[str, tuple[int, str]]) -> dict[str, Offer]:
    """Return what each shared note offers. A note that is not among them stays as the team has it."""
    found: dict[str, Offer] = {}
    withdrawn = note_versions.forgotten(node)
    ahead = _clock_ahead_of_disk(node.home)
    for share in shares:
        for scope in SCOPES if share.what in TIERS else [share.what]:
            shared = {
                source
                for source, (number, fingerprint) in before.items()
                if number == share.share and source.startswith(PREFIX) and fingerprint.startswith(scope)
            }
            if not (folder := _folder(node.home, share, scope)):
                continue
            try:
                files = scan(folder)
            except OSError:
                continue
            if (notes := _notes(node.home, share, folder)) is None:
                continue
            findings = note_versions.examine(node, folder, files, notes, shared)
            withdrawn |= findings.gone
            about = _labels(Places(node.home, share.folder)) if scope == "project" else {}
            times = {os.path.join(folder, name): state[1] for name, state in files.items()}
            for note in findings.latest:
                if note.text and note.status == "current" and share.what in (note.scope, note.level):
                    changed_ns = times.get(note.file, 0)
                    checksum = zlib.crc32(note.text.encode())
                    fingerprint = f"{note.scope} {changed_ns} {checksum} {about}"
                    written = changed_ns // 1_000_000 + ahead
                    entries = partial(_entries, note, about)
                    found.setdefault(PREFIX + note.id, Offer(share.share, fingerprint, entries, written))
                elif note.text or not note.problem:
                    withdrawn.add(PREFIX + note.id)
    return dict.fromkeys(withdrawn & before.keys(), WITHDRAWN) | found


def _folder(home: Home, share: Share, scope: str) -> str | None:
    """Return the share's notes folder, or None if it is out of reach: one that was moved has not deleted its notes."""
    places = Places(home, share.folder or None)
    if scope == "user":
        return places.user if os.path.isdir(places.user) else None
    # An excluded project's notes stop going out. Those that went stay, since the team may rely on them.
    if excluded_projects(home).may_hold(share.folder):
        return None
    return places.project if places.tree == share.folder else None


def _notes(home: Home, share: Share, folder: str) -> list[Stored] | None:
    """Return all of the folder's notes, unfiltered: who runs the command must not change what is shared."""
    with VisibleNotes(home, Caller(None, share.folder or None, NOBODY)) as visible:
        for f, (path, _) in visible.folders.items():
            if path == folder:
                return stored.select(visible, f"f = {f}")
    return None if os.path.isdir(folder) else []


def _labels(places: Places) -> dict[str, str | None]:
    if not (places.root and places.tree):
        return {}
    return {"project": os.path.basename(places.root), "repository": normal_remote(git.remote(places.tree))}


def _entries(note: Stored, about: dict[str, str | None]) -> dict[str, Entry]:
    when = note.updated or note.created
    entry = offer.entry("note", note.text, when, note.tags, type=note.kind, domain=note.domain, **about)
    return {offer.record_id(note.id): entry} if entry else {}


def _clock_ahead_of_disk(home: Home) -> int:
    """Return by how many milliseconds this clock is ahead. A network disk stamps files by a clock of its own."""
    os.utime(folder := home.path(FOLDER))
    return outbox.now() - os.stat(folder).st_mtime_ns // 1_000_000
