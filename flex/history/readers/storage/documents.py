"""Files that are one JSON value, and the folders that a transcript mentions."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator

from flex.base import limits
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.giant_lines import check_values
from flex.history.readers.storage.streams import BUFFER, Stream, refusal
from flex.history.readers.values import Object, decoded, objects

HEAD_BYTES = 1 << 18
_PATH = re.compile(r'"((?:/|[A-Za-z]:\\\\)(?:[^"\\\n]|\\\\|\\u[0-9a-fA-F]{4}){1,500})"')
_SEPARATOR = re.compile(r"[/\\]|\Z")
_MESSAGES = LineDecoder(Object, lambda value: "role" in value and "content" in value)


def text_of(path: str) -> str:
    """Return the file's text. Raise OSError if it is past a limit, as for a file that cannot be read."""
    with Stream(path) as stream:
        try:
            return _whole(stream).decode("utf-8-sig", "replace")
        except limits.OverLimit as error:
            raise refusal(error) from None


def json_beside(path: str) -> object:
    """Return the value in a file that only adds to a transcript, or None if it is missing or broken."""
    try:
        return decoded(text_of(path))
    except OSError:
        return None


def messages_in(path: str) -> tuple[list[object], str | None]:
    """Return a document's messages and what is wrong with it. It may be a bare list of messages.

    From a document that is cut off or damaged, this still gives each whole message.
    """
    written = text_of(path)
    document = decoded(written)
    if isinstance(document, list):
        return document, None
    if isinstance(document, dict) and isinstance(document.get("messages"), list):
        return document["messages"], None
    found, problem = _MESSAGES.entries(written.encode())
    messages: list[object] = []
    for value in found:
        messages += objects(value, "messages") or [value]
    return messages, problem


def _whole(stream: Stream) -> bytes:
    gathered = io.BytesIO()
    while piece := stream.bytes.read(BUFFER):
        if max(stream.status.st_size, gathered.tell() + len(piece)) > limits.DOCUMENT_BYTES:
            raise limits.too_large(limits.DOCUMENT_BYTES)
        gathered.write(piece)
    if stream.over_limit:
        raise stream.over_limit
    check_values(gathered.getvalue())
    return gathered.getvalue()


def head_of(path: str) -> str:
    """Return the start of a file that may well be missing."""
    try:
        with Stream(path) as stream:
            return stream.bytes.read(HEAD_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def folders_in(head: str) -> Iterator[str]:
    """Yield each absolute path that is a JSON string in `head`, and the folders above it."""
    for quoted in dict.fromkeys(_PATH.findall(head)):
        path = decoded(f'"{quoted}"') or ""
        yield from (path[: end.start()] for end in _SEPARATOR.finditer(path, 1))
