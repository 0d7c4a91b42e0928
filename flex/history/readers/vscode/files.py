"""Load a chat from either kind of file."""

from __future__ import annotations

from typing import Any

import msgspec

from flex.history.readers.records import Record, Skipped, Unknown
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import text_of
from flex.history.readers.storage.giant_lines import next_line
from flex.history.readers.storage.streams import Stream, refusal
from flex.history.readers.values import Object, integer, objects, text

_WHOLE, _SET, _PUSH, _DELETE = range(4)
_CHANGES = LineDecoder(Object, lambda value: type(value.get("kind")) is int and ("k" in value or "v" in value))
_DOCUMENT = LineDecoder(Object, lambda value: "requestId" in value and "message" in value)


class Chat(msgspec.Struct):
    header: Object = {}
    requests: list[Object] = []
    problems: list[Record] = []


def load(path: str) -> Chat:
    return _replay(path) if path.endswith(".jsonl") else _document(path)


def _document(path: str) -> Chat:
    # From a document that is cut off, this still gives each whole request.
    values, problem = _DOCUMENT.entries(text_of(path).encode())
    chat = Chat(problems=[Skipped(1, problem)] if problem else [])
    for value in values:
        if "requestId" in value:
            chat.requests.append(value)
        elif isinstance(value.get("requests"), list):
            chat.header = value
            chat.requests += objects(value, "requests")
        else:
            chat.problems.append(Unknown("a chat without requests"))
    return chat


def _replay(path: str) -> Chat:
    """Apply a log's changes. Requests that it takes back are kept, since they were still made."""
    chat = Chat()
    every_request: dict[str | int, Object] = {}
    number = 0
    with Stream(path) as stream:
        is_finished = True
        while is_finished:
            line, size, is_finished, refused = next_line(stream.bytes)
            if not size:
                break
            number += 1
            changes, problem = ([], refused) if refused else _CHANGES.entries(line)
            # The host may be in the middle of the last line.
            if problem and is_finished:
                chat.problems.append(Skipped(number, problem))
            for change in changes:
                for request in _take_in(chat, change, number):
                    every_request[text(request, "requestId") or len(every_request)] = request
        if stream.over_limit:
            raise refusal(stream.over_limit)
    chat.requests = list(every_request.values())
    return chat


def _take_in(chat: Chat, change: Object, line: int) -> list[Object]:
    """Apply one change, and return the requests that it brings."""
    kind, place, value = integer(change, "kind"), change.get("k"), change.get("v")
    if kind == _WHOLE and isinstance(value, dict):
        chat.header = value
        return objects(value, "requests")
    if kind not in (_WHOLE, _SET, _PUSH, _DELETE):
        chat.problems.append(Unknown(text(change, "type") or f"change of kind {kind}"))
        return []
    try:
        _apply(chat.header, place, change)
    except (LookupError, TypeError):
        chat.problems.append(Skipped(line, "a change to something that the chat does not have"))
        return []
    if place == ["requests"]:
        return objects(value)
    is_one_request = isinstance(place, list) and len(place) == 2 and place[0] == "requests"
    return objects([value]) if is_one_request else []


def _apply(holder: Any, place: Any, change: Object) -> None:
    for step in place[:-1]:
        holder = holder[step]
    last = place[-1]
    if change["kind"] != _PUSH:
        holder[last] = change.get("v")
        return
    if isinstance(holder, dict) and not isinstance(holder.get(last), list):
        holder[last] = []
    items = holder[last]
    if (keep := integer(change, "i")) is not None:
        del items[keep:]
    items += list(change.get("v") or ())
