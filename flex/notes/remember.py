"""Keeps a note. Only a repeat is skipped, and only a text that holds a note whole takes that note's place."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from flex.base.errors import FlexError, UsageError
from flex.cell import projects
from flex.hosts import identity
from flex.notes import related_notes, stored, vectors
from flex.notes.compare import repeats, staleness
from flex.notes.compare.conflicts import guess_conflicts
from flex.notes.compare.pairs import oldest_first
from flex.notes.files import markdown, writer
from flex.notes.files.cleaning import TAG_LEFT_OUT, tags_without_secrets, without_markers, without_secrets
from flex.notes.files.note import KINDS, SCOPES, Note
from flex.notes.search import NoteMatch, search
from flex.notes.stored import Stored
from flex.notes.visibility import trust
from flex.notes.visibility.visible import VisibleNotes
from flex.search.scorer.terms import QueryTerms
from flex.text import fence
from flex.text.recalled import without_recalled

LONGEST = 100_000
VECTOR_SECONDS = 2.0
USUAL_KIND = "fact"
_SPAN = re.compile(r"(\d+(?:\.\d+)?)\s*(s|m|h|d|w|sec|min|hr|second|minute|hour|day|week)?s?\s*")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
NEVER = float("inf")
CENTURY = 36_500 * 86_400


@dataclass(frozen=True)
class Draft:
    text: str
    tags: Sequence[str] = ()
    paths: Sequence[str] = ()
    replaces: Sequence[str] = ()
    kind: str | None = None
    scope: str | None = None
    ttl: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """Further front matter, by the names of `Note`."""


def remember(visible: VisibleNotes, draft: Draft, *, download: bool = True) -> dict[str, Any]:
    """Keep the note. The reply's `action` is `added`, `replaced`, `updated`, `skipped`, or `conflict` (added too)."""
    notices: list[str] = []
    note = _new_note(draft, visible, notices)
    with writer.one_writer(visible):
        older = [stored.find(visible, id) for id in draft.replaces]
        scope = _scope(visible, draft, older)
        _inherit(note, older)
        _set_paths(visible, note, draft.paths, scope, notices)
        model_problems: list[str] = []
        note_vectors = vectors.load(visible, model_problems, download=download) if visible.folders else None
        notices += model_problems
        deadline = time.monotonic() + VECTOR_SECONDS
        near = search(visible, QueryTerms(note.text), visible.current(), note_vectors, deadline, as_note=True)
        held = _contained_notes(visible, note, scope, draft)
        if repeated := _repeated(note, held):
            done = _keep_old(visible, repeated, note, draft, notices)
        else:
            superseded = _superseded(note, held, older)
            note.kind = draft.kind or _kind_of([*superseded, *older])
            done = _write_new(visible, note, scope, older, superseded, near)
        visible.catch_up()
    if kept := stored.lookup(visible, done["id"]):
        if kept.n and visible.index.on_disk and not model_problems:
            # So that SQL finds it by meaning at once.
            note_vectors = note_vectors or vectors.load(visible, notices, download=download)
            if note_vectors:
                note_vectors.fill([kept.n])
        done |= related_notes.describe(visible, kept, near)
    if done["action"] == "added" and "conflicts_with" in done:
        done["action"] = "conflict"
    if scope == "session" and visible.session.startswith(identity.TERMINAL):
        notices.append("no host names a session here, so the note is seen from this terminal only")
    if fence.reads_like_instruction(note.text, "note"):
        done["warning"] = fence.FLAG
    done["scope"] = scope
    if notices:
        done["notices"] = notices
    return done


def cleaned_text(given: str, notices: list[str]) -> str:
    """Return the text as given, but for what must not be stored. Each change gets a notice."""
    valid = given.encode(errors="replace").decode()
    if valid != given:
        notices.append("bytes that are not UTF-8 were replaced by question marks")
    whole = without_recalled(valid)
    if whole != valid:
        notices.append("a block that flex had recalled was removed from the note")
    if len(whole) > LONGEST:
        raise UsageError(f"a note may have {LONGEST:,} characters; nothing was kept", hint="keep one fact to a note")
    if not whole.strip():
        raise UsageError("the note is empty; nothing was kept", hint='flex remember "one fact"')
    text = without_secrets(whole)
    if text != whole:
        if not without_markers(text).strip(" \t\r\n.,;:"):
            raise FlexError(
                "nothing is left once secrets and <private> text are removed; nothing was kept",
                hint='flex remember "one fact"',
            )
        notices.append("a secret or <private> text was removed from the note")
    return text


def check_domain(visible: VisibleNotes, domain: str) -> None:
    if domain and visible.domains is not None and domain not in visible.domains:
        raise FlexError(f"this agent is not bound to the domain {domain}", hint="only the user can change that")


def seconds_of(span: str) -> float:
    """Parse a length of time, such as `1h 30m`. A bare number is in seconds."""
    lowered = span.lower()
    total = 0.0
    for number, unit in _SPAN.findall(lowered):
        total += float(number) * _SECONDS[unit[:1] or "s"]
    # The pattern would take "ms" for minutes.
    is_unclear = _SPAN.sub("", lowered).strip() or re.search(r"\dms", lowered)
    if is_unclear or not 0 < total < CENTURY:
        raise UsageError(f"{span!r} is not a length of time", hint="write 90s, 30m, 12h, 7d or 2w")
    return total


def _new_note(draft: Draft, visible: VisibleNotes, notices: list[str]) -> Note:
    for what, value, allowed in (("kind", draft.kind, KINDS), ("scope", draft.scope, SCOPES)):
        if value is not None and value not in allowed:
            raise UsageError(f"{value!r} is not a {what}", hint=f"use one of: {', '.join(allowed)}")
    note = writer.new_note(cleaned_text(draft.text, notices))
    note.kind, note.agent = draft.kind or USUAL_KIND, visible.agent
    # A secret is known by its case, which tags lose.
    tags = tags_without_secrets(list(draft.tags))
    if len(tags) < len(draft.tags):
        notices.append(TAG_LEFT_OUT)
    note.tags = markdown.clean_tags(tags)
    note.expires = None if draft.ttl is None else writer.now() + seconds_of(draft.ttl)
    vars(note).update(draft.fields)
    check_domain(visible, note.domain)
    return note


def _scope(visible: VisibleNotes, draft: Draft, older: list[Stored]) -> str:
    """Return the new note's scope, and refuse replacements that would change who sees a fact or for how long."""
    scope = draft.scope or (older[0].scope if older else visible.default_scope)
    for each in older:
        if each.scope != scope:
            raise FlexError(
                f"{each.id} is a {each.scope} note, which a {scope} note cannot replace; nothing was changed",
                hint="leave --scope out, or forget the old note and remember the new one",
            )
        session = visible.session if scope == "session" else older[0].session
        if each.f != older[0].f or each.session != session:
            raise FlexError(
                f"{each.id} belongs to another session or folder; nothing was changed",
                hint="forget the old note and remember the new one",
            )
        if draft.ttl and each.expires is None:
            raise FlexError(
                f"once the new note expired, nothing would be left of {each.id}; nothing was changed",
                hint="leave out --replaces: working memory is recalled first anyway",
            )
    writer.check_allowed(visible, scope)
    return scope


def _inherit(note: Note, older: list[Stored]) -> None:
    """Fill in what the caller left out from the notes that it replaces."""
    note.replaces = list(dict.fromkeys(each.id for each in older))
    for name in ("tags", "paths", "shared_with"):
        setattr(note, name, getattr(note, name) or united(name, older))
    for each in older:
        note.tier, note.domain = note.tier or each.tier, note.domain or each.domain


def united(name: str, notes: Sequence[Note]) -> list[str]:
    """Return all that the notes have in one of their lists, each item once."""
    return list(dict.fromkeys(item for note in notes for item in getattr(note, name)))


def _kind_of(notes: Sequence[Note]) -> str:
    return next((note.kind for note in notes if note.kind != USUAL_KIND), USUAL_KIND)


def _set_paths(visible: VisibleNotes, note: Note, given: Sequence[str], scope: str, notices: list[str]) -> None:
    """Record the files that the note is about, and what each holds now."""
    if given:
        note.paths = list(dict.fromkeys(_stored_path(visible, path, scope) for path in given))
    note.digests = [staleness.digest(staleness.whole_path(visible, path)) for path in note.paths]
    for path, digest in zip(note.paths, note.digests, strict=True):
        if digest == staleness.ABSENT:
            notices.append(f"{path} does not exist")


def _stored_path(visible: VisibleNotes, given: str, scope: str) -> str:
    """Return the path as a note keeps it: a project's from the top of the repository, any other from `~`."""
    tree = visible.places.tree
    cwd = visible.caller.cwd or ""
    whole = visible.home.expand(given) if given.startswith("~") else os.path.join(cwd, given)
    if tree and not os.path.lexists(whole) and os.path.lexists(os.path.join(tree, given)):
        whole = os.path.join(tree, given)
    folder, name = os.path.split(os.path.normpath(whole))
    whole = os.path.join(os.path.realpath(folder), name)
    if scope != "project":
        return visible.home.shorten(whole)
    if not (tree and projects.is_within(whole, [tree])):
        raise UsageError(f"{given} is outside the repository; nothing was kept", hint="give paths that every clone has")
    return os.path.relpath(whole, tree).replace(os.sep, "/")


def _contained_notes(visible: VisibleNotes, note: Note, scope: str, draft: Draft) -> list[Stored]:
    """Return the notes in force that the text holds whole, and that have the same readers and no other kind."""
    in_force = f"{visible.in_scopes(scope)} AND problem IS NULL AND {visible.current()}"
    texts = visible.index.db.execute(
        f"""SELECT n, content FROM _raw_chunks
        WHERE n IN (SELECT n FROM _raw_notes WHERE {in_force})"""
    ).fetchall()
    numbers = [int(str(n)) for n, text in texts if repeats.contains(note.text, str(text))]
    found = []
    for old in oldest_first(stored.by_number(visible, numbers)):
        has_same_readers = old.domain == note.domain and (scope != "session" or old.session == visible.session)
        is_other_kind = draft.kind not in (None, old.kind) and old.kind != USUAL_KIND
        if has_same_readers and not (is_other_kind and repeats.is_repeat(old.text, note.text)):
            found.append(old)
    return found


def _repeated(note: Note, held: list[Stored]) -> Stored | None:
    for old in held:
        if repeats.is_repeat(old.text, note.text) and set(note.replaces) <= set(old.replaces):
            return old
    return None


def _superseded(note: Note, held: list[Stored], older: list[Stored]) -> list[Stored]:
    """Return those of the contained notes that the new one takes the place of."""
    # A message from history may quote a note without anybody meaning it to stand for that note.
    if note.source == "history":
        return []
    outlived = [old for old in held if (old.expires or NEVER) <= (note.expires or NEVER)]
    return [old for old in outlived if old.f == (older or outlived)[0].f]


def _keep_old(visible: VisibleNotes, old: Stored, new: Note, draft: Draft, notices: list[str]) -> dict[str, Any]:
    """Give the old note whatever the repeat has beyond its text."""
    wanted: dict[str, object] = {
        "tags": united("tags", [old, new]),
        "shared_with": united("shared_with", [old, new]),
        "kind": draft.kind or old.kind,
        "tier": new.tier or old.tier,
        "origin": old.origin or new.origin,
        "expires": old.expires and new.expires and max(old.expires, new.expires),
    }
    if new.paths:
        wanted |= staleness.united_digests([old, new])
    changes = {name: value for name, value in wanted.items() if value != getattr(old, name)}
    done: dict[str, Any] = {"id": old.id, "action": "skipped", "text": old.text, "file": old.file}
    if changes:
        writer.edit(visible, old, **changes)
        done["changed"] = sorted(changes.keys() - {"digests"} or ["paths"])
    if (new.expires or NEVER) < (old.expires or NEVER):
        notices.append("the note that says it already lasts longer than that, and was not shortened")
    root = visible.places.root
    if old.scope == "project" and not (
        trust.is_enabled(visible.home, root) or trust.is_sealed(visible.home, root, old)
    ):
        notices.append("that note was not written here, so the hook gives it only after `flex notes enable`")
    return done


def _write_new(
    visible: VisibleNotes, note: Note, scope: str, older: list[Stored], superseded: list[Stored], near: list[NoteMatch]
) -> dict[str, Any]:
    _take_over(note, [old for old in superseded if old.id not in note.replaces])
    # A committed file must not name the user's private notes; recall finds those conflicts by itself.
    others = [match.note for match in near if scope != "project" or match.note.scope == scope]
    others = [other for other in others if other.id not in note.replaces]
    note.conflicts = [other.id for other in guess_conflicts(note, others, related_notes.cosines_of(near))]
    if not note.replaces:
        return {"id": note.id, "action": "added", "text": note.text, "file": writer.create(visible, note, scope)}
    path = writer.create_beside(visible, note, (older or superseded)[0])
    action = "replaced" if older else "updated"
    return {"id": note.id, "action": action, "text": note.text, "file": path, "replaces": note.replaces}


def _take_over(note: Note, superseded: list[Stored]) -> None:
    """Make the note stand for those whose text it holds, with all that they had."""
    note.replaces += [old.id for old in superseded]
    for name in ("tags", "shared_with"):
        setattr(note, name, united(name, [*superseded, note]))
    vars(note).update(staleness.united_digests([*superseded, note]))
    note.other = next((writer.read_whole(old).other for old in superseded), [])
    for old in superseded:
        note.tier = note.tier or old.tier
        note.origin = note.origin or old.origin
