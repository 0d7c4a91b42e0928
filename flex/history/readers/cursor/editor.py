"""The conversations in the editor's database. Each is a row that lists its messages, which Cursor calls bubbles."""

from __future__ import annotations

import heapq
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import closing

import msgspec

from flex.history.readers.cursor import calls
from flex.history.readers.cursor.database import EditorDatabase
from flex.history.readers.messages.conversation import Conversation, finished
from flex.history.readers.messages.usage import Ties, count
from flex.history.readers.records import (
    RETOLD,
    Checkpoint,
    Message,
    Record,
    Restart,
    SessionFact,
    Skipped,
    Unknown,
    Usage,
)
from flex.history.readers.storage import tables
from flex.history.readers.values import Object, decoded, field, first_moment, integer, moment, objects, strings, text
from flex.history.readers.workspaces import path_of

QUIET_SECONDS = 600
"""A conversation may be saved as aborted while it is being answered. After so long, that is taken at its word."""
CLOSELY_WATCHED = 8
"""So many of the latest conversations are compared by their text. A prompt that is sent again may change no size."""
WATCHED_IN_TURN = 4
"""So many of the others are compared in each read, those that have waited longest."""
_USER, _ASSISTANT = 1, 2
_TIMES = ("createdAt", "lastUpdatedAt", "conversationCheckpointLastUpdatedAt")


class _Mark(msgspec.Struct, array_like=True, gc=False):
    """How far a conversation was read, in bubbles."""

    version: tuple[int, int] | None = None
    """The place and size of its row, when nothing in it was still to come."""
    last_turn: int = 0
    """Where its last turn starts. That one is read again, since its results may come late."""
    checksum: int = 0
    """The checksum of the ids before that."""
    seen: int = 0
    text: int = 0
    """The checksum of its row."""
    updated: float = 0
    compared: int = 0
    """The number of the read that last looked at its text."""


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    only = tables.session_named(cursor)
    try:
        marks = msgspec.msgpack.decode(cursor, type=dict[str, _Mark]) if cursor and not only else {}
    except msgspec.DecodeError:
        marks = {}
        yield Restart()
    size, unsaved = os.path.getsize(path), 0
    with closing(EditorDatabase(path)) as db:
        conversations = db.conversations()
        watched = _watched({name: marks[name] for name, _, _ in conversations if name in marks})
        this_read = max((mark.compared for mark in marks.values()), default=0) + 1
        for done, (name, rowid, length) in enumerate(conversations):
            if only not in (None, name):
                continue
            mark = marks.setdefault(name, _Mark())
            looks_the_same = mark.version == (rowid, length)
            if looks_the_same and name not in watched:
                continue
            row, mark.compared = db.conversation(name), this_read
            checksum = zlib.crc32(row.encode())
            if looks_the_same and checksum == mark.text:
                continue
            conversation = decoded(row)
            mark.text, mark.updated = checksum, _updated(conversation)
            for records, weight in _read_conversation(db, name, conversation, mark, (rowid, length)):
                yield from records
                unsaved += weight
                if unsaved >= tables.CHECKPOINT_BYTES:
                    unsaved = 0
                    # The writer may keep us waiting, and the editor must not wait for us.
                    db.close()
                    yield Checkpoint(msgspec.msgpack.encode(marks), size * done // len(conversations))
    yield Checkpoint(msgspec.msgpack.encode(marks), size)


def _watched(marks: dict[str, _Mark]) -> set[str]:
    """Return the conversations whose text is compared, even if their row looks the same."""
    latest = set(heapq.nlargest(CLOSELY_WATCHED, marks, key=lambda name: marks[name].updated))
    others = [name for name in marks if name not in latest]
    return latest.union(heapq.nsmallest(WATCHED_IN_TURN, others, key=lambda name: marks[name].compared))


def _read_conversation(
    db: EditorDatabase, name: str, conversation: object, mark: _Mark, version: tuple[int, int]
) -> Iterator[tuple[list[Record], int]]:
    """Yield records with their weight, and move `mark` past them. Only a whole turn weighs anything."""
    # The first versions kept the bubbles themselves in the list.
    headers = objects(conversation, "fullConversationHeadersOnly") or objects(conversation, "conversation")
    if not headers:
        mark.version = version
        yield ([] if isinstance(conversation, dict) else [Skipped(1, "a conversation that is not valid JSON")]), 0
        return
    checksums = [0]
    for header in headers:
        checksums.append(zlib.crc32(text(header, "bubbleId").encode(errors="replace"), checksums[-1]))
    if mark.last_turn >= len(headers) or checksums[mark.last_turn] != mark.checksum:
        # The user went back to an earlier message. Those that stay are known by their keys.
        mark.last_turn = mark.seen = 0
    mark.version, mark.checksum = None, checksums[mark.last_turn]
    bubbles = _Bubbles(db, name, conversation)
    last_turn = max((at for at, header in enumerate(headers) if header.get("type") == _USER), default=0)
    weight = tables.ROW_BYTES
    yield [bubbles.fact()], 0
    for at in range(mark.last_turn, len(headers)):
        if headers[at].get("type") == _USER and at > mark.last_turn:
            mark.last_turn, mark.checksum = at, checksums[at]
            yield [], weight
            weight = 0
        stored = db.value(f"bubbleId:{name}:{text(headers[at], 'bubbleId')}")
        bubble = headers[at] if stored is None else decoded(stored)
        is_missing = stored is None and "text" not in headers[at]
        if at >= last_turn and bubbles.may_change(bubble, is_missing=is_missing, is_last=at == len(headers) - 1):
            yield [], weight
            return
        try:
            records = [] if is_missing else bubbles.parse(bubble, at + 1)
        except (RecursionError, *tables.PARSER_FAULTS) as error:
            records = [tables.unparsed(at + 1, error)]
        if at < mark.seen:
            records = [record for record in records if not isinstance(record, Skipped | Unknown)]
        mark.seen = max(mark.seen, at + 1)
        weight += tables.ROW_BYTES + len(stored or "")
        yield records, 0
    if not bubbles.is_under_way:
        mark.version = version
    yield [], weight


def _updated(conversation: object) -> float:
    return max(moment(conversation, key) or 0 for key in _TIMES)


class _Bubbles:
    def __init__(self, db: EditorDatabase, name: str, conversation: object) -> None:
        self._db, self._conversation = db, conversation
        self._out = Conversation(name, db.folder_of(name, conversation))
        self._began = moment(conversation, "createdAt")
        self._parent = text(conversation, "subagentInfo", "parentComposerId") or None
        self._model = ""
        self._turn = ""
        self._ties = Ties()
        status = text(conversation, "status")
        self._is_recent = time.time() - _updated(conversation) < QUIET_SECONDS
        self.is_under_way = status == "generating" or (self._is_recent and status != "completed")

    def fact(self) -> SessionFact:
        fact = SessionFact(session_id=self._out.session_id, cwd=self._out.cwd, parent_session_id=self._parent)
        fact.title = text(self._conversation, "name") or None
        return fact

    def may_change(self, bubble: object, *, is_missing: bool, is_last: bool) -> bool:
        """Return whether a bubble of the last turn may still be in the writing."""
        if is_missing:
            return self.is_under_way or self._is_recent
        if not self.is_under_way or field(bubble, "type") == _USER:
            return False
        if status := text(bubble, "toolFormerData", "status"):
            return status not in calls.ENDED
        return is_last

    def parse(self, bubble: object, position: int) -> list[Record]:
        out, kind = self._out, integer(bubble, "type")
        if kind == _USER:
            # A read may start at any prompt, so nothing of one turn carries over to the next.
            out.timestamp, self._model = None, ""
        self._model = text(bubble, "modelInfo", "modelName") or self._model
        when = first_moment(moment(bubble, "createdAt"), moment(bubble, "timingInfo", "clientRpcSendTime"))
        identity = f"{out.session_id}:{text(bubble, 'bubbleId') or position}"
        out.begin(position, when, identity, out.timestamp or self._began)
        if not out.cwd:
            out.cwd = next(map(path_of, strings(bubble, "workspaceUris")), None)
        if not isinstance(bubble, dict):
            out.skip("a message that is not valid JSON")
        elif kind == _USER:
            self._input(bubble)
        elif kind == _ASSISTANT:
            self._reply(bubble)
        else:
            out.unknown(f"bubble of type {kind}")
        records = self._ties.tie(finished(out.take()))
        for record in records:
            if isinstance(record, Message):
                if kind == _USER and record.kind != "notice":
                    self._turn = record.key
                record.id, record.turn = record.id + RETOLD, self._turn
        return records

    def _input(self, bubble: Object) -> None:
        said = text(bubble, "text").strip()
        by_machine = self._parent or bubble.get("isSimulatedMsg")
        self._out.say("agent_prompt" if by_machine else "user_prompt", said)

    def _reply(self, bubble: Object) -> None:
        out = self._out
        out.say("thinking", text(bubble, "thinking", "text").strip())
        out.say("assistant", text(bubble, "text").strip())
        if text(bubble, "toolFormerData", "name"):
            calls.add(out, self._db, bubble["toolFormerData"])
        tokens = bubble.get("tokenCount")
        model = self._model or text(self._conversation, "modelConfig", "modelName")
        out.spend(Usage(model=model, input=count(tokens, "inputTokens"), output=count(tokens, "outputTokens")))
