"""Linked topic pages, made from the notes. They can always be made again, so only flex's own are overwritten."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from typing import Any
from urllib.parse import quote

from flex.base.errors import FlexError
from flex.cell import projects
from flex.notes import listing
from flex.notes.compare import marks, pairs
from flex.notes.compare.topics import roots_of, telling_words
from flex.notes.files import writer
from flex.notes.stored import Stored
from flex.notes.upkeep import improve
from flex.notes.upkeep.summary import Summariser, extract
from flex.notes.visible import VisibleNotes
from flex.text import fence

MARK = "<!-- Made by `flex notes wiki`. Edit the notes, not this page. -->"
OTHER = "other"
RELATED = 6
FEWEST_TO_SUMMARISE = 2


def usual_folder(visible: VisibleNotes, scope: str) -> str:
    if scope == "user":
        return os.path.join(visible.places.user, ".wiki")
    return os.path.join(os.path.dirname(writer.project_folder(visible)), "wiki")


def write(visible: VisibleNotes, scope: str, out: str | None, *, ask_model: bool = True) -> dict[str, Any]:
    """Of one scope, so that pages which get committed hold none of the user's own notes."""
    folder = out or usual_folder(visible, scope)
    if not out and os.path.islink(folder):
        raise FlexError(f"{folder} is a link; nothing was written", hint="remove it, or give --to DIR")
    if projects.is_within(os.path.realpath(folder), visible.places.folders()) and out:
        raise FlexError(f"pages in {folder} would be read as notes", hint="give another folder")
    notes = [note for note in listing.notes(visible, scopes=[scope]) if note.expires is None]
    notices: list[str] = []
    topics = _topics(notes)
    names = _file_names(topics)
    rivals = {id for pair in improve.conflicting(visible, notes, pairs.candidates(notes)) for id in pair}
    summarise = Summariser(visible.home, notices) if ask_model else extract
    words = {
        topic: {key for note in held for key in roots_of(note.text)} | roots_of(topic) for topic, held in topics.items()
    }
    pages = {"index.md": ["# Notes", "", *(f"- {_link(t, names[t])} ({len(held)})" for t, held in topics.items())]}
    for topic, held in topics.items():
        agreed = [
            note.text for note in held if note.id not in rivals and not fence.reads_like_instruction(note.text, "note")
        ]
        summary = [summarise(agreed, 2), ""] if len(agreed) >= FEWEST_TO_SUMMARISE and topic != OTHER else []
        related = [_link(other, names[other]) for other in _related(topic, topics, words)]
        entries = [_entry(visible, note, folder, conflict=note.id in rivals) for note in held]
        footer = [f"Related: {', '.join(related)}", ""] if related else []
        pages[names[topic]] = [f"# {topic}", "", *summary, *entries, "", *footer, "[All topics](index.md)"]
    _replace_pages(visible, folder, pages if notes else {}, private=scope == "user")
    return {"folder": folder, "notes": len(notes), "pages": list(pages) if notes else [], "notices": notices}


def drop(visible: VisibleNotes, forgotten: list[Stored]) -> list[str]:
    """Write anew each wiki in its usual folder that has one of these notes, and return notices."""
    notices = []
    for scope in sorted({note.scope for note in forgotten} - {"session"}):
        folder = usual_folder(visible, scope)
        links = [f"/{quote(os.fsencode(os.path.basename(note.file)))})" for note in forgotten]
        pages = [projects.start_of(os.path.join(folder, name), 1 << 24) for name in _own_pages(folder)]
        if any(link in page for page in pages for link in links):
            try:
                write(visible, scope, None, ask_model=False)
                notices.append(f"the wiki in {visible.home.shorten(folder)} was written anew without it")
            except FlexError as error:
                notices.append(f"the wiki still has it: {error.message}; {error.hint}")
    return notices


def _topics(notes: list[Stored]) -> dict[str, list[Stored]]:
    """By their tags. A note without one joins a tag that it mentions, or the word that it shares most."""
    topics: dict[str, list[Stored]] = defaultdict(list)
    tags = {key: tag for note in notes for tag in note.tags if len(keys := roots_of(tag)) == 1 for key in keys}
    counts = Counter(key for note in notes if not note.tags for key in roots_of(note.text))
    for note in notes:
        chosen = note.tags
        if not chosen:
            best = max(telling_words(note.text), key=lambda cue: (cue.root in tags, counts[cue.root]), default=None)
            shared = best and (best.root in tags or counts[best.root] > 1)
            chosen = [tags.setdefault(best.root, best.text.lower()) if best and shared else OTHER]
        for topic in chosen:
            topics[topic].append(note)
    return dict(sorted(topics.items(), key=lambda item: (item[0] == OTHER, item[0])))


def _file_names(topics: dict[str, list[Stored]]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = Counter(["index"])
    for topic in topics:
        slug = re.sub(r"[\W_]+", "-", topic)[:50].strip("-") or "topic"
        taken[slug] += 1
        names[topic] = f"{slug}.md" if taken[slug] == 1 else f"{slug}_{taken[slug]}.md"
    return names


def _related(topic: str, topics: dict[str, list[Stored]], words: dict[str, set[str]]) -> list[str]:
    """Those that share a note with it, then those that its notes mention or that mention it."""
    ties = Counter(tag for note in topics[topic] for tag in note.tags * 2)
    own = roots_of(topic)
    for other in topics:
        theirs = roots_of(other)
        ties[other] += bool(theirs and theirs <= words[topic]) + bool(own and own <= words[other])
    return [other for other, count in ties.most_common() if count and other not in (topic, OTHER)][:RELATED]


def _link(text: str, target: str) -> str:
    label = re.sub(r"([\[\]\\])", r"\\\1", text)
    return f"[{label}]({quote(os.fsencode(target))})"


def _entry(visible: VisibleNotes, note: Stored, folder: str, *, conflict: bool) -> str:
    doubts = marks.stale(visible, note) + ["may conflict with another note"] * conflict
    doubts += [fence.FLAG] if fence.reads_like_instruction(note.text, "note") else []
    source = _link(fence.date(int(note.created or 0)), os.path.relpath(note.file, folder).replace(os.sep, "/"))
    first, _, rest = note.text.strip().partition("\n")
    lines = [f"- {first} ({source})" + "".join(f" **{doubt}**" for doubt in doubts), *filter(None, [rest])]
    return "\n".join(lines).replace("\n", "\n  ")


def _own_pages(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [name for name in names if projects.start_of(os.path.join(folder, name), len(MARK)) == MARK]


def _replace_pages(visible: VisibleNotes, folder: str, pages: dict[str, list[str]], *, private: bool) -> None:
    own = _own_pages(folder)
    if foreign := [name for name in pages if name not in own and os.path.lexists(os.path.join(folder, name))]:
        raise FlexError(
            f"{os.path.join(folder, foreign[0])} was not made by flex; nothing was written",
            hint="move that file, or give another folder with --to",
        )
    if private and pages and folder == usual_folder(visible, "user"):
        visible.home.make("notes", ".wiki")
    for name, lines in pages.items():
        writer.replace_file(os.path.join(folder, name), "\n".join([MARK, "", *lines, ""]), 0o600 if private else 0o666)
    for name in set(own) - pages.keys():
        writer.delete(os.path.join(folder, name))
