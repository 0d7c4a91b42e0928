"""Forgets notes at the user's or an agent's word, with their earlier wordings and what the wiki says of them."""

from __future__ import annotations

from flex.notes import stored
from flex.notes.compare import repeats
from flex.notes.files import writer
from flex.notes.stored import Stored
from flex.notes.upkeep import wiki
from flex.notes.visible import VisibleNotes, quoted


def with_earlier_wordings(visible: VisibleNotes, notes: list[Stored]) -> list[Stored]:
    """Add the notes that these superseded, whose text is part of theirs, unless another note goes back to them too."""
    found = {note.id: note for note in notes}
    waiting = list(notes)
    while waiting:
        note = waiting.pop()
        here = f"f = {note.f} AND n NOT NULL"
        named = f"id IN ({', '.join(map(quoted, note.replaces))}) AND {here} AND {visible.where()}"
        for older in stored.select(visible, named):
            heirs = stored.select(visible, f"{stored.linking('replaces', [older.id])} AND {here}")
            is_needed = any(heir.id not in found for heir in heirs)
            if older.id not in found and not is_needed and repeats.contains(note.text, older.text):
                found[older.id] = older
                waiting.append(older)
    return list(found.values())


def forget(visible: VisibleNotes, notes: list[Stored]) -> list[str]:
    """Delete exactly these notes, and return what the caller should know."""
    with writer.one_writer(visible):
        writer.forget(visible, notes)
    notices = wiki.drop(visible, notes)
    for note in notes:
        heirs = stored.select(visible, f"{stored.linking('replaces', [note.id])} AND {visible.where()} AND n NOT NULL")
        for heir in heirs:
            if note.text and repeats.contains(heir.text, note.text):
                notices.append(f"the note {heir.id} holds the text of {note.id} too; forget it as well to erase that")
    return notices
