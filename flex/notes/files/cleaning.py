"""Takes secrets and <private> text out of a note, before it is written to a file or to the index."""

from __future__ import annotations

from flex.cell import chunks
from flex.notes.files.note import Note
from flex.text.redact.rule import PRIVATE, REDACTED

TAG_LEFT_OUT = "a tag that held a secret or <private> text was left out"


def without_secrets(text: str) -> str:
    """Return a note's text as it may be stored. One without secrets is unchanged, even if it holds a NUL."""
    clean = chunks.clean(text)
    return text if clean == text.replace("\0", "\ufffd") else clean


def cleaned(note: Note) -> Note:
    """Take the secrets out of every field of the note, and return it."""
    note.text = without_secrets(note.text)
    for name in ("domain", "source", "origin", "agent"):
        if value := getattr(note, name):
            setattr(note, name, chunks.clean(value))
    for name in ("tags", "paths", "shared_with"):
        setattr(note, name, [chunks.clean(item) for item in getattr(note, name)])
    return note


def without_markers(text: str) -> str:
    """Return what is left of a cleaned text beside the markers that stand for what was removed."""
    return text.replace(PRIVATE, "").replace(REDACTED, "")


def tags_without_secrets(tags: list[str]) -> list[str]:
    return [tag for tag in tags if chunks.clean(tag) == tag]


def split_tags(text: str, notices: list[str]) -> list[str]:
    """Return the tags between commas that hold no secret. Cleaning comes first: <private> text may hold commas."""
    tags = [tag.strip() for tag in chunks.clean(text).split(",") if tag.strip()]
    kept = [tag for tag in tags if without_markers(tag) == tag]
    if kept != tags:
        notices.append(TAG_LEFT_OUT)
    return kept
