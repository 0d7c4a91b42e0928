"""Takes over the notes of Memex and Memplex. Their files are only read. A second import adds only what is new there."""

from __future__ import annotations

import os
import uuid
from collections import defaultdict
from typing import Any, NamedTuple

from flex.base.errors import FlexError
from flex.cell import projects
from flex.notes import listing
from flex.notes.compare import repeats, staleness
from flex.notes.files import folder, markdown, writer
from flex.notes.files.cleaning import tags_without_secrets, without_markers, without_secrets
from flex.notes.files.forgotten import Forgotten
from flex.notes.files.note import Note
from flex.notes.remember import USUAL_KIND, united
from flex.notes.stored import Stored
from flex.notes.upkeep import memplex
from flex.notes.visibility.visible import VisibleNotes
from flex.text import fence

MEMEX = os.path.join(".memex", "notes")
MEMPLEX = "memory.json"
SAME_MOMENT = 0.002
"""A note's file keeps times to the millisecond."""


def usual_sources(visible: VisibleNotes) -> list[str]:
    places = [
        os.path.join(visible.places.tree or visible.caller.cwd or "", MEMEX),
        visible.home.expand(f"~/.memplex/{MEMPLEX}"),
    ]
    if found := [place for place in places if os.path.exists(place)]:
        return found
    raise FlexError(f"there is no {MEMEX} here and no ~/.memplex/{MEMPLEX}", hint="name a folder or file to import")


class Source(NamedTuple):
    tool: str
    path: str
    scope: str
    notes: list[Note]


def read_source(visible: VisibleNotes, given: str, scope: str | None) -> Source:
    """Read a source whole, so that a bad one stops an import before it has written anything.

    Memex's notes were the repository's and stay so. Memplex's were private, so they become the user's.
    """
    tool, path = _recognise(given)
    notes = memplex.read(path) if tool == "memplex" else _read_memex(path)
    scope = scope or ("project" if tool == "memex" and visible.places.project else "user")
    writer.check_allowed(visible, scope)
    return Source(tool, path, scope, notes)


def import_notes(visible: VisibleNotes, source: Source, *, dry_run: bool) -> dict[str, Any]:
    """Write the source's notes that are new here, and return the counts and the warnings."""
    tool, path, scope, notes = source
    warnings: list[str] = []
    with writer.one_writer(visible):
        forgotten = Forgotten(visible)
        known = _Known(listing.notes(visible, past=True), scope)
        replaced = {id for note in notes for id in note.replaces}
        taken: dict[str, Note] = {}
        for note in notes:
            warnings += [f"{note.origin} {problem}" for problem in _clean(note)]
            if not without_markers(note.text).strip() or known.has_taken(note):
                continue
            has_history = bool(note.replaces or note.archived or note.id in replaced)
            is_from_elsewhere = note.project and not projects.is_within(note.project, [visible.places.root or ""])
            if scope == "project" and is_from_elsewhere:
                warnings.append(f"{note.origin} belongs to another project, and is left out")
            elif note in forgotten:
                warnings.append(f"{note.origin} was forgotten, and is left out")
            elif not has_history and (twin := known.twin_of(note)):
                _add_labels(visible, twin, note, dry_run=dry_run)
            elif note.id in known.by_id and not known.is_newer(note):
                warnings.append(f"{note.origin} differs from the note {note.id} that was made of it, which stays")
            else:
                if note.id in known.by_id:
                    note.id = _as_uuid(f"{note.id}:{note.text}")
                if note.id not in known.by_id and note not in forgotten:
                    taken[note.id] = note
                    known.add(note, can_be_repeated=not has_history)
        _archive_what_lost_its_replacement(notes, taken, known)
        if not dry_run:
            for note in taken.values():
                note.problem = note.project = note.session = note.seal = ""
                note.source = "import"
                writer.create(visible, note, scope, own=False)
        visible.catch_up()
    counts = {"imported": len(taken), "skipped": len(notes) - len(taken)}
    return {"source": path, "format": tool, "scope": scope, **counts, "warnings": warnings}


class _Known:
    """The notes that are there already, those of the past too, and those that the import has taken so far."""

    def __init__(self, notes: list[Stored], scope: str) -> None:
        self.by_id: dict[str, Note] = {}
        self._by_text: dict[str, list[Note]] = defaultdict(list)
        for note in sorted(notes, key=lambda note: note.status != "current"):
            # A replaced note counts, since its text was found wrong. Working memory does not, since it goes.
            self.add(note, can_be_repeated=note.scope == scope and note.expires is None)

    def add(self, note: Note, *, can_be_repeated: bool) -> None:
        self.by_id[note.id] = note
        if can_be_repeated:
            self._by_text[repeats.key(note.text)].append(note)

    def has_taken(self, note: Note) -> bool:
        return note.id in self.by_id and repeats.is_repeat(self.by_id[note.id].text, note.text)

    def twin_of(self, note: Note) -> Note | None:
        for other in self._by_text[repeats.key(note.text)]:
            fits = other.domain == note.domain and note.kind in (USUAL_KIND, other.kind)
            if fits and repeats.is_repeat(other.text, note.text):
                return other
        return None

    def is_newer(self, note: Note) -> bool:
        """Tell whether it is a later version of the note with its id, or another note. Else ours was edited."""
        ours = self.by_id[note.id]
        is_another = abs((note.created or 0) - (ours.created or 0)) > SAME_MOMENT
        return is_another or (note.updated or 0) > (ours.updated or 0) + SAME_MOMENT


def _clean(note: Note) -> list[str]:
    """Take the secrets out, and return what there is to say about the note."""
    problems = [note.problem] if note.problem else []
    text, tags = without_secrets(note.text), tags_without_secrets(note.tags)
    if (text, tags) != (note.text, note.tags):
        problems.append("held a secret or <private> text, which is left out")
    note.text, note.tags = text, tags
    if fence.reads_like_instruction(note.text, "note"):
        problems.append(fence.FLAG)
    return problems


def _add_labels(visible: VisibleNotes, twin: Note, repeat: Note, *, dry_run: bool) -> None:
    """Give the note that says the same the tags and paths of its repeat."""
    changes: dict[str, object] = {}
    if set(repeat.tags) - set(twin.tags):
        changes["tags"] = united("tags", [twin, repeat])
    if set(repeat.paths) - set(twin.paths):
        changes |= staleness.united_digests([repeat, twin])
    vars(twin).update(changes)
    if changes and isinstance(twin, Stored) and not (dry_run or twin.problem):
        writer.edit(visible, twin, **changes)


def _archive_what_lost_its_replacement(notes: list[Note], taken: dict[str, Note], known: _Known) -> None:
    """Archive each note whose replacement was left out, or it would be in force again."""
    for note in notes:
        if note.id not in known.by_id:
            for id in taken.keys() & note.replaces:
                taken[id].archived = taken[id].archived or note.created


def _recognise(given: str) -> tuple[str, str]:
    """Return the tool that wrote it, and the path of its notes."""
    if os.path.isfile(given):
        return "memex" if given.endswith(folder.SUFFIXES) else "memplex", given
    layouts = (("memex", MEMEX), ("memplex", MEMPLEX), ("memplex", f".memplex/{MEMPLEX}"), ("memex", "notes"))
    for tool, inner in layouts:
        path = os.path.join(given, inner)
        if os.path.exists(path):
            return tool, path
    if os.path.isdir(given) and (os.path.basename(given) == "notes" or folder.scan(given, 0)):
        return "memex", given
    problem = "holds no notes of Memex or Memplex" if os.path.exists(given) else "does not exist"
    raise FlexError(f"{given} {problem}", hint=f"give a {MEMEX} folder or a {MEMPLEX}")


def _read_memex(path: str) -> list[Note]:
    """Read a folder of Memex's, or one file. They have the same shape as flex's."""
    files = [path]
    if os.path.isdir(path):
        files = [os.path.join(path, name) for name in sorted(folder.scan(path, 0))]
    notes = []
    for file in files:
        stem = folder.id_of(os.path.basename(file))
        note = markdown.read(file, _as_uuid(stem))
        note.origin = f"memex:{stem}"
        if note.updated == note.created:
            note.updated = None
        notes.append(note)
    return notes


def _as_uuid(name: str) -> str:
    try:
        return str(uuid.UUID(name))
    except ValueError:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"memex:{name}"))
