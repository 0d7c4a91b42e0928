"""pi's sessions: one file each, whose entries form a tree.

Every branch is read, in the order in which it was written, since what was done on an abandoned one still happened.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from flex.history.readers.messages import token_counts
from flex.history.readers.messages.conversation import Conversation, Pending
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.messages.usage import count
from flex.history.readers.ordering import parents_first
from flex.history.readers.records import Record, SessionFact
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.jsonl import Parser, Place, first_entry, read_jsonl
from flex.history.readers.values import Object, blocks, field, moment, objects, text, words
from flex.hosts.tools import is_shell

LONGEST_MODEL = 200
_BOOKKEEPING = ("custom", "custom_message", "model_change", "thinking_level_change", "label", "context_edit", "usage")
_NOT_SAID = ("system", "custom", "hookMessage")
"""The roles of the system prompt, and of what extensions add, flex's among them."""
_EXIT = re.compile(r"Command exited with code (\d{1,10})\Z")
_ENTRIES = LineDecoder(Object, lambda value: "type" in value and "timestamp" in value)


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("pi", read_jsonl(path, cursor, _Session))


def originals_first(paths: Sequence[str]) -> list[str]:
    def source_of(path: str) -> str:
        return _id_in_name(text(first_entry(path, _ENTRIES), "parentSession"))

    return parents_first(paths, _id_in_name, source_of)


class _State(Pending):
    model: str = ""
    """That of the last reply. A summary's request and a tool's own name none."""


class _Session(Parser[Object, _State]):
    decoder = _ENTRIES
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        self._out = Conversation(_id_in_name(path), None, state.pending)
        for _, header in kept.values():
            self._settle(header)

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out, kind, message = self._out, text(entry, "type"), entry.get("message")
        written, made = moment(entry, "timestamp"), moment(message, "timestamp")
        # A fork copies both times, which are in milliseconds. Ids would not do: pi gives an old file new ones.
        identity = f"{written}:{made}" if written and written > 0 else f"{out.session_id}:{place.line}"
        out.begin(place.line, written, identity, made)
        if kind == "session":
            self.kept["header"] = (place, entry)
            self._settle(entry)
            source = _id_in_name(text(entry, "parentSession")) or None
            out.add(SessionFact(session_id=out.session_id, cwd=out.cwd, forked_from=source))
        elif kind == "message":
            self._message(message)
        elif kind in ("compaction", "branch_summary"):
            out.say("summary", text(entry, "summary"))
        elif kind == "session_info":
            out.add(SessionFact(session_id=out.session_id, title=text(entry, "name") or None, title_rank=2))
        elif kind not in _BOOKKEEPING:
            out.unknown(kind)
        self._spend(message or entry)
        return out.take()

    def _settle(self, header: Object) -> None:
        self._out.session_id = text(header, "id") or self._out.session_id
        self._out.cwd = text(header, "cwd") or None

    def _spend(self, holder: object) -> None:
        model = text(holder, "responseModel") or text(holder, "model")
        if text(holder, "role") == "assistant":
            self.state.model = model[:LONGEST_MODEL]
        if field(holder, "usage"):
            usage = token_counts.openclaw(holder)
            usage.cache_write_1h = count(holder, "usage", "cacheWrite1h")
            usage.model = model or self.state.model
            self._out.spend(usage)

    def _message(self, message: object) -> None:
        out, role, content = self._out, text(message, "role"), field(message, "content")
        if role in ("user", "assistant") and not isinstance(content, str | list):
            out.skip()
        elif role == "user":
            out.say("user_prompt", words(content, "\n\n"))
        elif role == "assistant":
            for block in blocks(content):
                read_block(out, block)
        elif role == "toolResult":
            self._result(message)
        elif role == "bashExecution":
            out.say("command", f"!{text(message, 'command')}")
        elif role not in _NOT_SAID:
            out.unknown(role)

    def _result(self, message: object) -> None:
        out, call_id = self._out, text(message, "toolCallId")
        # What a script called is listed only here, and without output.
        for call in objects(message, "nestedCalls", "calls"):
            if out.call(text(call, "id"), text(call, "name"), call.get("arguments")).own:
                out.pending.pop(call_id, None)
            outcome = {"ok": True, "error": False}.get(text(call, "status"))
            out.answer(text(call, "id"), text(call, "error"), outcome)
        output, failed = words(field(message, "content")), field(message, "isError") is True
        status = None
        if failed and is_shell(text(message, "toolName")) and (exited := _EXIT.search(output[-40:])):
            output, status = output.removesuffix(exited[0]).rstrip("\n"), int(exited[1])
        out.answer(call_id, output, not failed, status)


def read_block(out: Conversation, block: Object) -> None:
    """Add one block of a reply. OpenClaw, which is built on pi, has the same."""
    kind = text(block, "type")
    if kind == "text":
        out.say("assistant", text(block, "text"))
    elif kind == "thinking":
        out.say("thinking", text(block, "thinking"))
    elif kind == "toolCall":
        out.call(text(block, "id"), text(block, "name"), block.get("arguments"))
    elif kind != "image":
        out.unknown(kind)


def _id_in_name(path: str) -> str:
    """Return the id of a file's session.

    A file is named `TIME_ID.jsonl`. A fork names its source by a path of the system that it was made on.
    """
    name = os.path.basename(path.replace("\\", "/")).removesuffix(".jsonl")
    return name.partition("Z_")[2] or name
