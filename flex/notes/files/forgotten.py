"""What was forgotten, so that no import brings it back. Each trace is an empty file that is named by a digest.

An imported note leaves one beside the notes, which goes to every clone and tells nothing of its text. Every note leaves
some in the data folder, for an import that holds the same text under another id, or that goes to another scope.
"""

from __future__ import annotations

import contextlib
import os
from hashlib import blake2b

from flex.base.errors import FlexError
from flex.notes.compare import repeats
from flex.notes.files.note import Note
from flex.notes.stored import Stored
from flex.notes.visibility import trust
from flex.notes.visibility.visible import VisibleNotes

BESIDE_NOTES = ".forgotten"
IN_DATA = (trust.FOLDER, "notes-forgotten")
EVERYWHERE = ""


def record(visible: VisibleNotes, note: Stored) -> None:
    if note.scope == "session":
        return
    if note.source == "import":
        folder = os.path.join(visible.folders[note.f][0], BESIDE_NOTES)
        if os.path.islink(folder):
            raise FlexError(f"{folder} is a link; the note was not forgotten", hint="remove that link")
        try:
            _touch(folder, _digest(note.id), private=note.scope != "project")
        except OSError as error:
            raise FlexError(f"cannot write {folder}: {error.strerror}", hint="make that folder writable") from error
    # A sandbox cannot write the data folder, and must still be able to forget.
    with contextlib.suppress(FlexError, OSError):
        place = (visible.places.root or "") if note.scope == "project" else EVERYWHERE
        for name in _local_names(trust.key(visible.home, make=True), place, note):
            _touch(visible.home.make(*IN_DATA), name, private=True)


class Forgotten:
    """`note in Forgotten(visible)` tells whether that note was forgotten here or among the user's own."""

    def __init__(self, visible: VisibleNotes) -> None:
        self._secret = trust.key(visible.home)
        self._places = {EVERYWHERE, visible.places.root or EVERYWHERE}
        folders = [os.path.join(folder, BESIDE_NOTES) for folder in visible.places.folders()]
        self._names: set[str] = set()
        for folder in [*folders, visible.home.path(*IN_DATA)]:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                self._names.update(os.listdir(folder))

    def __contains__(self, note: Note) -> bool:
        names = [name for place in self._places for name in _local_names(self._secret, place, note)]
        return not self._names.isdisjoint([_digest(note.id), *names])


def _local_names(secret: bytes | None, place: str, note: Note) -> list[str]:
    if not secret:
        return []
    # Memplex has one store for all projects. Two projects' Memex folders may well have files of one name.
    place_of_id = EVERYWHERE if note.origin.startswith("memplex:") else place
    by_id = _digest((place_of_id, note.id), secret)
    by_text = _digest((place, "text", repeats.key(note.text)), secret)
    return [by_id, by_text]


def _digest(value: object, secret: bytes = b"") -> str:
    return blake2b(ascii(value).encode(), key=secret, digest_size=16).hexdigest()


def _touch(folder: str, name: str, *, private: bool) -> None:
    os.makedirs(folder, 0o700 if private else 0o777, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        mode = 0o600 if private else 0o666
        descriptor = os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        os.close(descriptor)
