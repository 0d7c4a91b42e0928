"""What casts doubt on a note: another that may say otherwise, or a change to the files that it is about."""

from __future__ import annotations

import os
import zlib

from flex.cell import projects
from flex.notes import stored
from flex.notes.compare import similarity
from flex.notes.visible import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from flex.notes.files.note import Note
    from flex.notes.stored import Stored
    from flex.notes.visible import VisibleNotes

ABSENT, PRESENT = "none", "there"
"""In the place of a digest: the path did not exist, or is a folder or a pattern."""
GONE = " is gone"
READ_BYTES = 4 << 20
MOST_GUESSED = 5


def digest(path: str) -> str:
    """Equal on every clone, whatever line ends it checks out."""
    try:
        if not os.path.isfile(path):
            if not os.path.lexists(path) and any(mark in path for mark in "*?"):
                import glob

                return PRESENT if next(glob.iglob(path, recursive=True), None) else ABSENT
            return PRESENT if os.path.lexists(path) else ABSENT
        with open(path, "rb") as file:
            start = file.read(READ_BYTES).replace(b"\r\n", b"\n")
            return f"c{zlib.crc32(start, os.fstat(file.fileno()).st_size - file.tell()):08x}"
    except OSError:
        return PRESENT


def digests_of(note: Note) -> dict[str, str]:
    """By path. Paths that were added by hand have none."""
    fitting = note.digests if len(note.digests) <= len(note.paths) else []
    return dict(zip(note.paths, fitting + [PRESENT] * len(note.paths), strict=False))


def whole_path(visible: VisibleNotes, path: str) -> str:
    """Of one of a note's `paths`."""
    return os.path.join(visible.places.tree or "", visible.home.expand(path) if path[:1] == "~" else path)


def stale(visible: VisibleNotes, note: Stored) -> list[str]:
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


def conflicts(
    visible: VisibleNotes,
    note: Stored,
    near: Sequence[Stored] = (),
    at: float | None = None,
    cosines: Mapping[str, float] | None = None,
) -> set[str]:
    """Return the notes in force that may contradict it: those on record, other replacements, and its neighbours.

    Notes from another branch were never compared with it, so `near` are now. `cosines` are theirs to it, by id.
    """
    if at is None and note.status != "current":
        return set()
    line = _line(visible, note)
    named = f"id IN ({', '.join(map(quoted, note.conflicts))})"
    others = stored.select(visible, f"({stored.linking('conflicts', [note.id])} OR {named}) AND {visible.current(at)}")
    if line:
        others += [other for other in _heirs(visible, note, line, at) if other.text != note.text]
    others += neighbours(note, near, cosines or {})
    return {other.id for other in others if not are_distinct(note, other) and other.id != note.id}


def neighbours(note: Note, near: Sequence[Stored], cosines: Mapping[str, float]) -> list[Stored]:
    """Return the few that are most like the note and yet differ from it."""
    others = [other for other in near if other.id != note.id and not are_distinct(note, other)]
    others.sort(key=lambda other: -similarity.share(note.text, other.text))
    found: list[Stored] = []
    for other in others:
        if len(found) < MOST_GUESSED and similarity.may_conflict(note.text, other.text, cosines.get(other.id)):
            found.append(other)
    return found


def are_distinct(first: Note, second: Note) -> bool:
    """Tell whether somebody has said that both hold."""
    return first.id in second.distinct_from or second.id in first.distinct_from


def _line(visible: VisibleNotes, note: Stored) -> set[str]:
    """All that it replaces, directly or not."""
    line: set[str] = set()
    step = set(note.replaces)
    while step:
        line |= step
        older = stored.select(visible, f"id IN ({', '.join(map(quoted, step))}) AND f = {note.f}")
        step = {id for each in older for id in each.replaces} - line
    return line


def _heirs(visible: VisibleNotes, note: Stored, line: set[str], at: float | None) -> list[Stored]:
    """The notes in force that go back to any of those."""
    family, step = set(line), line
    while step:
        step = {
            each.id for each in stored.select(visible, f"{stored.linking('replaces', step)} AND f = {note.f}")
        } - family
        family |= step
    return stored.select(
        visible, f"id IN ({', '.join(map(quoted, family))}) AND f = {note.f} AND {visible.current(at)}"
    )
