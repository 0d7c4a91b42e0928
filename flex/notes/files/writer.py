"""The one place that writes and deletes note files. Whatever it adds to one has lost its secrets first."""

from __future__ import annotations

import contextlib
import os
import stat
import time
import uuid
from collections.abc import Iterator

import apsw

from flex.base.atomic import replacing
from flex.base.errors import FlexError
from flex.base.locks import Lock
from flex.cell import chunks, store
from flex.cell.scrubbing import drop_copies
from flex.notes import stored
from flex.notes.files import forgotten, markdown
from flex.notes.files.cleaning import cleaned
from flex.notes.files.note import Note
from flex.notes.places import SESSIONS
from flex.notes.stored import Stored
from flex.notes.visibility import trust
from flex.notes.visibility.visible import VisibleNotes

LOCK_SECONDS = 30


def now() -> float:
    """Return the time in whole milliseconds, as files keep it. Rounded up, a new note would lie in the future."""
    return int(time.time() * 1000) / 1000


def new_note(text: str) -> Note:
    return Note(str(uuid.uuid4()), text, created=now())


@contextlib.contextmanager
def one_writer(visible: VisibleNotes) -> Iterator[None]:
    """Hold the notes' lock, so that two agents cannot both add one fact. A sandbox goes without it."""
    lock = Lock(visible.home, "notes", wait=LOCK_SECONDS)
    with contextlib.suppress(FlexError, OSError):
        lock.acquire()
    try:
        visible.catch_up()
        yield
    finally:
        lock.release()


def create(visible: VisibleNotes, note: Note, scope: str, *, own: bool = True) -> str:
    """Write a new note and return its path. `own` is false for text that may have come with a clone."""
    project = visible.places.project
    name = f"{note.id}.md"
    if scope == "project":
        return _write(visible, os.path.join(project_folder(visible), name), note, own=own)
    if scope == "session":
        note.session, note.project = visible.session, visible.places.root or ""
    try:
        folder = visible.home.make("notes", SESSIONS) if scope == "session" else visible.home.make("notes")
        return _write(visible, os.path.join(folder, name), note, own=own)
    except FlexError as error:
        if scope == "user" or project is None:
            hint = "in a sandbox, use --scope project; else make that folder writable"
            raise FlexError(f"{error.message}; the note was not kept", hint=hint) from error
    # In a sandbox only the repository can be written, so a session's note goes there, hidden from git.
    folder = os.path.join(project, SESSIONS)
    if os.path.islink(folder):
        raise FlexError(f"{folder} is a link; the note was not kept", hint="remove that link")
    replace_file(os.path.join(folder, ".gitignore"), "*\n", 0o666)
    return _write(visible, os.path.join(folder, name), note, own=own)


def create_beside(visible: VisibleNotes, note: Note, older: Stored) -> str:
    """Write a replacement, which counts only in the older note's folder. A session's notes can lie in two."""
    note.session, note.project = older.session, older.project
    return _write(visible, _path_beside(visible, older, note.id), note, own=True)


def project_folder(visible: VisibleNotes) -> str:
    if visible.places.project is None:
        raise FlexError(
            f"there are no project notes here: {visible.places.why_none}",
            hint="run it in a project's repository; your own notes take --scope user",
        )
    return visible.places.project


def check_allowed(visible: VisibleNotes, scope: str) -> None:
    if scope == "project":
        project_folder(visible)
    if scope in visible.hidden:
        raise FlexError(f"config.toml keeps {scope} notes from this agent", hint="only the user can change that")


def read_whole(note: Stored) -> Note:
    """Read the note from its file, which may hold front matter of the user's own."""
    current = markdown.read(note.file, note.id)
    if current.problem:
        raise FlexError(f"{note.file} {current.problem}; it was left alone", hint="mend that file by hand first")
    return current


def edit(visible: VisibleNotes, note: Stored, **changes: object) -> None:
    """Change fields of the front matter. The text and the seal stay, as does all that the user wrote in the file."""
    current = read_whole(note)
    clean = cleaned(Note(note.id, "", **changes))
    vars(current).update({name: getattr(clean, name) for name in changes})
    _save(visible, note.file, current)


def holds_more(note: Stored) -> bool:
    """Tell whether the file has text that the index has not, such as a secret. Deleting that file would lose it."""
    return read_whole(note).text != note.text


def forget(visible: VisibleNotes, notes: list[Stored], *, for_good: bool = True) -> None:
    """Delete the notes' files. With `for_good`, no import brings them back."""
    gone = {note.id for note in notes}
    for note in notes:
        if for_good and note.text:
            forgotten.record(visible, note)
        _keep_replaced(visible, note, gone)
        markers = stored.select(visible, f"{stored.replacing([note.id])} AND f = {note.f} AND n IS NULL")
        spent = [each for each in markers if each.forgotten and gone.issuperset(each.replaces)]
        for each in (note, *spent):
            delete(each.file)
    visible.catch_up()
    if gone:
        _scrub(visible, gone)


def _keep_replaced(visible: VisibleNotes, note: Stored, gone: set[str]) -> None:
    """Leave a file without text in the note's place, or the notes that it replaced would be current again."""
    older = stored.select(visible, f"{stored.with_ids(note.replaces)} AND f = {note.f}")
    replaced = [each.id for each in older if each.id not in gone]
    if not replaced:
        return
    # Two branches that both forget it write the same file, which git merges.
    id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"flex:forgotten:{note.id}"))
    marker = Note(id, kind="", replaces=replaced, created=note.created, forgotten=note.created, session=note.session)
    _write(visible, _path_beside(visible, note, id), marker, own=False)


def delete(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return
    except OSError as error:
        raise FlexError(f"cannot delete {path}: {error.strerror}", hint="make its folder writable") from error


def replace_file(path: str, text: str, mode: int) -> None:
    # Hidden, so that it is never read as a note; and its own, since a sandbox writes without the lock.
    draft = os.path.join(os.path.dirname(path), f".{uuid.uuid4().hex}.tmp")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with replacing(path, draft, mode) as file:
            file.write(text.encode(errors="replace"))
            if os.path.isfile(path):
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
    except OSError as error:
        raise FlexError(
            f"cannot write {path}: {error.strerror}", hint="make that folder writable, and free some space"
        ) from error


def _path_beside(visible: VisibleNotes, other: Stored, id: str) -> str:
    folder, _ = visible.folders[other.f]
    return os.path.join(folder, f"{id}.md")


def _write(visible: VisibleNotes, path: str, note: Note, *, own: bool) -> str:
    cleaned(note)
    note.other = [chunks.clean(line) for line in note.other]
    if own and _is_in_project(visible, path):
        note.seal = trust.seal(trust.key(visible.home, make=True), visible.places.root, note)
    elif own:
        note.seal = ""
    _save(visible, path, note)
    return path


def _save(visible: VisibleNotes, path: str, note: Note) -> None:
    is_shared = _is_in_project(visible, path) and not note.session
    replace_file(path, markdown.render(note), 0o666 if is_shared else 0o600)


def _is_in_project(visible: VisibleNotes, path: str) -> bool:
    return bool(visible.places.project and path.startswith(visible.places.project + os.sep))


def _scrub(visible: VisibleNotes, ids: set[str]) -> None:
    """Erase deleted words, which stay in the full-text index until it is merged, and in the log and any backups."""

    def merge(db: apsw.Connection) -> None:
        db.pragma("secure_delete", True)
        db.executemany("DELETE FROM _enrich_use WHERE id = ?", [(id,) for id in ids])
        db.execute("INSERT INTO chunks_fts (chunks_fts) VALUES ('optimize')")

    if visible.index.try_write(merge):
        with store.writing(visible.home, visible.index.cell) as db:
            drop_copies(visible.home, visible.index.cell)
            store.shrink_log(db)
