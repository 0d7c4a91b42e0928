"""Cursor's agent transcripts, and its editor's database. `store.twins` sees to a conversation that is in both."""

from __future__ import annotations

from collections.abc import Iterator

from flex.history.readers.cursor import editor, transcripts
from flex.history.readers.finding import is_database
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.ordering import databases_first
from flex.history.readers.records import Record


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    records = editor.read(path, cursor) if is_database(path) else transcripts.read(path, cursor)
    return with_speakers("cursor", records)


# The database has times and results, which the transcripts lack.
originals_first = databases_first
