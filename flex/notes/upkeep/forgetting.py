"""Forgets notes at the user's or an agent's word, with their earlier wordings and what the wiki says of them."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.cell import registry
from flex.notes import indexes_notes, listing, stored
from flex.notes.compare import repeats
from flex.notes.files import writer
from flex.notes.stored import Stored
from flex.notes.upkeep import wiki
from flex.notes.visibility.visible import VisibleNotes


def find_named(visible: VisibleNotes, ids: list[str], *, only_notes: bool) -> list[Stored] | None:
    """Return the notes with these ids, or None if none is a note's and they may be those of messages."""
    found = [stored.lookup(visible, id) for id in ids]
    has_other_cells = any(not indexes_notes(cell) for cell in registry.list_cells(visible.home))
    if not any(found) and not only_notes and has_other_cells:
        return None
    if not all(found):
        raise FlexError(
            f"there is no note {ids[found.index(None)]!r} here; nothing was changed",
            hint="`flex notes list` shows the ids; forget messages in a command of their own",
        )
    return list({note.id: note for note in found if note}.values())


def holding(visible: VisibleNotes, text: str) -> list[Stored]:
    """Return the notes that hold the text in any case, those of the past too."""
    return [note for note in listing.notes(visible, past=True) if text.casefold() in note.text.casefold()]


def with_earlier_wordings(visible: VisibleNotes, notes: list[Stored]) -> list[Stored]:
    """Add the notes that these superseded, whose text is part of theirs, unless another note goes back to them too."""
    found = {note.id: note for note in notes}
    waiting = list(notes)
    while waiting:
        note = waiting.pop()
        here = f"f = {note.f} AND n NOT NULL"
        named = f"{stored.with_ids(note.replaces)} AND {here} AND {visible.where()}"
        for older in stored.select(visible, named):
            heirs = stored.select(visible, f"{stored.replacing([older.id])} AND {here}")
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
        heirs = stored.select(visible, f"{stored.replacing([note.id])} AND {visible.where()} AND n NOT NULL")
        for heir in heirs:
            if note.text and repeats.contains(heir.text, note.text):
                notices.append(f"the note {heir.id} holds the text of {note.id} too; forget it as well to erase that")
    return notices
