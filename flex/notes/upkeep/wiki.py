"""Linked topic pages, made from the notes. They can always be made again, so only flex's own are overwritten."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from flex.base.errors import FlexError
from flex.cell import projects
from flex.notes import listing
from flex.notes.compare import pairs
from flex.notes.compare.similarity import topic_roots, topic_words
from flex.notes.compare.staleness import why_stale
from flex.notes.files import writer
from flex.notes.stored import Stored
from flex.notes.upkeep.summary import Summariser, extract
from flex.notes.visibility.visible import VisibleNotes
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
    """Write the pages of one scope, so that those which get committed hold none of the user's own notes."""
    folder = out or usual_folder(visible, scope)
    if not out and os.path.islink(folder):
        raise FlexError(f"{folder} is a link; nothing was written", hint="remove it, or give --to DIR")
    if projects.is_within(os.path.realpath(folder), visible.places.folders()) and out:
        raise FlexError(f"pages in {folder} would be read as notes", hint="give another folder")
    notes = [note for note in listing.notes(visible, scopes=[scope]) if note.expires is None]
    notices: list[str] = []
    summarise = Summariser(visible.home, notices) if ask_model else extract
    pages = _pages(visible, notes, folder, summarise) if notes else {}
    _replace_pages(visible, folder, pages, private=scope == "user")
    return {"folder": folder, "notes": len(notes), "pages": list(pages), "notices": notices}


def drop(visible: VisibleNotes, forgotten: list[Stored]) -> list[str]:
    """Write anew each wiki in its usual folder that has one of these notes, and return notices."""
    notices = []
    for scope in sorted({note.scope for note in forgotten} - {"session"}):
        folder = usual_folder(visible, scope)
        file_names = [os.path.basename(note.file) for note in forgotten]
        links = [f"/{quote(os.fsencode(name))})" for name in file_names]
        pages = [projects.start_of(os.path.join(folder, name), 1 << 24) for name in _own_pages(folder)]
        if any(link in page for page in pages for link in links):
            try:
                write(visible, scope, None, ask_model=False)
                notices.append(f"the wiki in {visible.home.shorten(folder)} was written anew without it")
            except FlexError as error:
                notices.append(f"the wiki still has it: {error.message}; {error.hint}")
    return notices


def _pages(
    visible: VisibleNotes, notes: list[Stored], folder: str, summarise: Callable[[list[str], int], str]
) -> dict[str, list[str]]:
    """Return each page's lines by its file name."""
    topics = _topics(notes)
    names = _file_names(topics)
    in_conflict = {id for pair in pairs.conflicting(visible, notes, pairs.candidates(notes)) for id in pair}
    index = ["# Notes", ""]
    words = {}
    for topic, held in topics.items():
        index.append(f"- {_link(topic, names[topic])} ({len(held)})")
        words[topic] = topic_roots(topic).union(*(topic_roots(note.text) for note in held))
    pages = {"index.md": index}
    for topic, held in topics.items():
        lines = [f"# {topic}", ""]
        agreed = [note.text for note in held if note.id not in in_conflict]
        agreed = [text for text in agreed if not fence.reads_like_instruction(text, "note")]
        if len(agreed) >= FEWEST_TO_SUMMARISE and topic != OTHER:
            lines += [summarise(agreed, 2), ""]
        lines += [_entry(visible, note, folder, conflict=note.id in in_conflict) for note in held]
        lines.append("")
        if related := [_link(other, names[other]) for other in _related(topic, topics, words)]:
            lines += [f"Related: {', '.join(related)}", ""]
        pages[names[topic]] = [*lines, "[All topics](index.md)"]
    return pages


def _topics(notes: list[Stored]) -> dict[str, list[Stored]]:
    """Group the notes by their tags. An untagged one joins a tag that it mentions, or its most shared word."""
    topics: dict[str, list[Stored]] = defaultdict(list)
    tag_by_root = {}
    for note in notes:
        for tag in note.tags:
            roots = topic_roots(tag)
            if len(roots) == 1:
                tag_by_root[roots.pop()] = tag
    counts = Counter(root for note in notes if not note.tags for root in topic_roots(note.text))

    def topic_of(untagged: Stored) -> str:
        words = topic_words(untagged.text)
        best = max(words, key=lambda word: (word.root in tag_by_root, counts[word.root]), default=None)
        if best and (best.root in tag_by_root or counts[best.root] > 1):
            return tag_by_root.setdefault(best.root, best.text.lower())
        return OTHER

    for note in notes:
        for topic in note.tags or [topic_of(note)]:
            topics[topic].append(note)
    other_last = sorted(topics, key=lambda topic: (topic == OTHER, topic))
    return {topic: topics[topic] for topic in other_last}


def _file_names(topics: dict[str, list[Stored]]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = Counter(["index"])
    for topic in topics:
        slug = re.sub(r"[\W_]+", "-", topic)[:50].strip("-") or "topic"
        taken[slug] += 1
        suffix = "" if taken[slug] == 1 else f"_{taken[slug]}"
        names[topic] = f"{slug}{suffix}.md"
    return names


def _related(topic: str, topics: dict[str, list[Stored]], words: dict[str, set[str]]) -> list[str]:
    """Return the topics that share a note with this one, then those that it mentions or that mention it."""
    ties: Counter[str] = Counter()
    for note in topics[topic]:
        for tag in note.tags:
            ties[tag] += 2
    own = topic_roots(topic)
    for other in topics:
        theirs = topic_roots(other)
        if theirs and theirs <= words[topic]:
            ties[other] += 1
        if own and own <= words[other]:
            ties[other] += 1
    return [other for other, _ in ties.most_common() if other not in (topic, OTHER)][:RELATED]


def _link(text: str, target: str) -> str:
    label = re.sub(r"([\[\]\\])", r"\\\1", text)
    return f"[{label}]({quote(os.fsencode(target))})"


def _entry(visible: VisibleNotes, note: Stored, folder: str, *, conflict: bool) -> str:
    doubts = why_stale(visible, note)
    if conflict:
        doubts.append("may conflict with another note")
    if fence.reads_like_instruction(note.text, "note"):
        doubts.append(fence.FLAG)
    path = os.path.relpath(note.file, folder).replace(os.sep, "/")
    first, _, rest = note.text.strip().partition("\n")
    day = fence.date(int(note.created or 0))
    entry = f"- {first} ({_link(day, path)})"
    for doubt in doubts:
        entry += f" **{doubt}**"
    if rest:
        entry += f"\n{rest}"
    return entry.replace("\n", "\n  ")


def _own_pages(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [name for name in names if projects.start_of(os.path.join(folder, name), len(MARK)) == MARK]


def _replace_pages(visible: VisibleNotes, folder: str, pages: dict[str, list[str]], *, private: bool) -> None:
    own = _own_pages(folder)
    foreign = [name for name in pages if name not in own and os.path.lexists(os.path.join(folder, name))]
    if foreign:
        raise FlexError(
            f"{os.path.join(folder, foreign[0])} was not made by flex; nothing was written",
            hint="move that file, or give another folder with --to",
        )
    if private and pages and folder == usual_folder(visible, "user"):
        visible.home.make("notes", ".wiki")
    mode = 0o600 if private else 0o666
    for name, lines in pages.items():
        text = "\n".join([MARK, "", *lines, ""])
        writer.replace_file(os.path.join(folder, name), text, mode)
    for name in set(own) - pages.keys():
        writer.delete(os.path.join(folder, name))
