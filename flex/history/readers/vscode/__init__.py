"""VS Code's chats: one JSON document each, or a log of the changes to such a document."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.records import Record, SessionFact
from flex.history.readers.storage.documents import head_of
from flex.history.readers.storage.snapshots import read_snapshot
from flex.history.readers.values import text
from flex.history.readers.vscode.files import load
from flex.history.readers.vscode.requests import Requests
from flex.history.readers.workspaces import folder_of_storage

_FORK = re.compile(r'"customTitle":\s*"Forked: ')


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("vscode", read_snapshot(path, cursor, _entries(path)))


def originals_first(paths: Sequence[str]) -> list[str]:
    return sorted(paths, key=lambda path: bool(_FORK.search(head_of(path))))


def _entries(path: str) -> Iterator[list[Record]]:
    chat = load(path)
    folder, file_name = os.path.split(path)
    name = text(chat.header, "sessionId") or os.path.splitext(file_name)[0]
    requests = Requests(Conversation(name, folder_of_storage(os.path.dirname(folder))), chat.header)
    for number, request in enumerate(chat.requests, 1):
        yield from requests.entries(request, is_last=number == len(chat.requests))
    if chat.problems:
        yield chat.problems
    if chat.requests and (title := text(chat.header, "customTitle")):
        yield [SessionFact(session_id=name, title=title)]
