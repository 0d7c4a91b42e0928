"""Reads, redacts and parses one file: all the slow work, done before the write lock is taken."""

from __future__ import annotations

import hashlib
import os
from typing import NamedTuple

from flex.base.encoding import NotUtf8
from flex.folders.parse.document import read_document, read_text
from flex.folders.parse.file_text import read_bytes, text_of
from flex.folders.parse.records import Document
from flex.folders.walk.changes import UNREADABLE
from flex.folders.walk.names import BINARY
from flex.text.redact.text import redact_lines


class Job(NamedTuple):
    root: bytes
    on_disk: bytes
    path: str
    """The path as the cell spells it."""
    known_hash: str | None
    is_vault: bool


class Prepared(NamedTuple):
    """What reading a file gave. With neither a document nor a reason, the cell has that content already."""

    content_hash: str = ""
    document: Document | None = None
    reason: str | None = None


def prepare(job: Job) -> Prepared:
    root, on_disk, path, known_hash, is_vault = job
    try:
        data = read_bytes(os.fsdecode(root), os.fsdecode(on_disk))
    except OSError as error:
        return Prepared(reason=f"{UNREADABLE}{error.strerror}")
    content_hash = hashlib.sha256(data).hexdigest()
    if content_hash == known_hash:
        return Prepared(content_hash)
    try:
        text = text_of(data, path)
    except NotUtf8 as error:
        return Prepared(reason=f"{UNREADABLE}it {error}")
    if text is None:
        return Prepared(reason=BINARY)
    # The whole file at once, since a key or a <private> block may span several chunks.
    shown = redact_lines(text)
    try:
        return Prepared(content_hash, read_document(path, text, shown, is_vault=is_vault))
    except Exception as error:  # noqa: BLE001
        # One file that trips a parser must not hold back the rest; `@health` lists it.
        return Prepared(content_hash, read_text(path, shown, f"could not be parsed ({type(error).__name__})"))
