"""Tells whether the files that a note is about have changed since it was written."""

from __future__ import annotations

import os
import zlib

from flex.cell import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from flex.notes.files.note import Note
    from flex.notes.stored import Stored
    from flex.notes.visibility.visible import VisibleNotes

ABSENT, PRESENT = "none", "there"
"""In the place of a digest: the path did not exist, or is a folder or a pattern."""
GONE = " is gone"
READ_BYTES = 4 << 20


def digest(path: str) -> str:
    """Return a digest of the file that is equal on every clone, whatever line ends it checks out."""
    try:
        if not os.path.isfile(path):
            if not os.path.lexists(path) and any(mark in path for mark in "*?"):
                import glob

                return PRESENT if next(glob.iglob(path, recursive=True), None) else ABSENT
            return PRESENT if os.path.lexists(path) else ABSENT
        with open(path, "rb") as file:
            start = file.read(READ_BYTES).replace(b"\r\n", b"\n")
            unread = os.fstat(file.fileno()).st_size - file.tell()
            return f"c{zlib.crc32(start, unread):08x}"
    except OSError:
        return PRESENT


def digests_of(note: Note) -> dict[str, str]:
    """Return the note's digests by path. Paths that were added by hand count as present."""
    fitting = note.digests if len(note.digests) <= len(note.paths) else []
    return dict(zip(note.paths, fitting + [PRESENT] * len(note.paths), strict=False))


def united_digests(notes: Sequence[Note]) -> dict[str, list[str]]:
    """Return `paths` and `digests` for a note that stands for all of these. Of two digests the later note's counts."""
    digests: dict[str, str] = {}
    for note in notes:
        digests |= digests_of(note)
    return {"paths": list(digests), "digests": list(digests.values())}


def whole_path(visible: VisibleNotes, path: str) -> str:
    """Return where one of a note's `paths` lies on this machine."""
    if path.startswith("~"):
        path = visible.home.expand(path)
    return os.path.join(visible.places.tree or "", path)


def why_stale(visible: VisibleNotes, note: Stored) -> list[str]:
    """Return a phrase for each of the note's paths that has changed or is gone."""
    if visible.caller.is_remote:
        return []
    found = []
    for path, then in digests_of(note).items():
        whole = whole_path(visible, path)
        if then == ABSENT or not os.path.isabs(whole) or "\0" in whole:
            continue
        if note.scope == "project" and not projects.is_within(os.path.realpath(whole), [visible.places.tree or ""]):
            continue
        if (now := digest(whole)) == ABSENT:
            found.append(path + GONE)
        elif PRESENT not in (then, now) and now != then:
            found.append(f"{path} has changed")
    return found
