"""goose's `sessions.db`, and the JSONL files that came before it and that it imports."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator

from flex.history.readers.finding import is_database
from flex.history.readers.messages import token_counts
from flex.history.readers.messages.calls import is_unique_id
from flex.history.readers.messages.conversation import Conversation, Pending
from flex.history.readers.messages.injected import without_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.ordering import databases_first
from flex.history.readers.records import Kind, Record, SessionFact, SessionKind, Usage
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.storage.live import LiveDatabase
from flex.history.readers.storage.tables import SessionParser, Table, read_tables
from flex.history.readers.values import Object, decoded, field, integer, moment, objects, text, words

_BOOKKEEPING = (
    *("image", "redactedThinking", "toolConfirmationRequest", "actionRequired", "systemNotification", "error"),
    *("contextLengthExceeded", "summarizationRequested", "conversationCompacted"),
)
_LAUNCHES: dict[str, SessionKind] = {"sub_agent": "subagent", "scheduled": "scripted", "hidden": "scripted"}
_UNNAMED = re.compile(r"(?:CLI|ACP) Session|New (?:Chat|[Ss]ession)(?: \d+)?")
_EXIT = re.compile(r"^Command exited with code (\d{1,3})\s*\Z", re.MULTILINE)


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    if is_database(path):
        return with_speakers("goose", read_tables(path, cursor, _Rows))
    return with_speakers("goose", read_jsonl(path, cursor, _Lines))


originals_first = databases_first


class _Rows(SessionParser):
    sessions = Table(
        "sessions",
        "id",
        optional=(
            *("name", "description", "user_set_name", "session_type", "working_dir", "parent_session_id"),
            *("created_at", "updated_at", "model_config_json", *token_counts.GOOSE_TOTALS),
        ),
    )
    messages = Table(
        "messages", "id", ("session_id", "role", "content_json"), ("message_id", "created_timestamp", "metadata_json")
    )
    order = "id"
    wording = "octet_length(content_json)"

    def __init__(self, db: LiveDatabase, session_id: str, session: Object) -> None:
        super().__init__(db, session_id, session)
        self.out.cwd = text(session, "working_dir") or None

    def fact(self) -> SessionFact:
        return _fact(self.out.session_id, self.session)

    def ledger(self) -> list[Usage]:
        return token_counts.goose(self.db, self.out.session_id, self.session)

    def parse(self, row: Object, position: int) -> bool:
        message = {
            "id": row.get("message_id"),
            "role": row["role"],
            "created": row.get("created_timestamp"),
            "content": decoded(row["content_json"]),
            "metadata": decoded(row.get("metadata_json")),
        }
        by_agent = self.session.get("session_type") in ("sub_agent", "scheduled")
        _message(self.out, message, position, "agent_prompt" if by_agent else "user_prompt")
        return True


class _Lines(Parser[Object, Pending]):
    decoder = LineDecoder(Object, lambda value: "role" in value or "working_dir" in value)
    state_type = Pending

    def parse(self, entry: Object, place: Place) -> list[Record]:
        session_id = os.path.basename(self.path).removesuffix(".jsonl")
        if "role" not in entry and ("working_dir" in entry or "description" in entry):
            self.kept["header"] = (place, entry)
            return [_fact(session_id, entry), token_counts.goose_total(session_id, entry)]
        cwd = text(self.kept["header"][1], "working_dir") if self.kept else None
        out = Conversation(session_id, cwd, self.state.pending)
        _message(out, entry, place.line, "user_prompt")
        return out.take()


def _fact(session_id: str, session: Object) -> SessionFact:
    title = text(session, "name") or text(session, "description")
    if _UNNAMED.fullmatch(title):
        title = ""
    parent = text(session, "parent_session_id") or None
    return SessionFact(
        session_id=session_id,
        title=title or None,
        title_rank=2 if session.get("user_set_name") else 1,
        cwd=text(session, "working_dir") or None,
        parent_session_id=parent,
        launch=_LAUNCHES.get(text(session, "session_type")),
    )


def _message(out: Conversation, message: Object, position: int, prompt: Kind) -> None:
    # A fork copies random ids. goose makes up ids that name the session for messages that had none.
    name = "" if out.session_id in text(message, "id") else text(message, "id")
    created = moment(message, "created")
    out.begin(position, created, f"{name if is_unique_id(name) else out.session_id + name}:{created or position}")
    role, content = text(message, "role"), objects(message, "content")
    if role not in ("user", "assistant"):
        return out.unknown(role)
    if not content and message.get("content") != []:
        return out.skip()
    # What the user cannot see is goose's own: summaries, nudges and hooks' context.
    visible = field(message, "metadata", "userVisible") is not False
    if role == "user" and visible:
        typed = (
            without_blocks(text(block, "text"), "info-msg", "turn-context") for block in _meant_for("user", content)
        )
        out.say(prompt, "\n\n".join(filter(None, typed)))
    for kind, run in itertools.groupby(content, lambda block: text(block, "type")):
        if kind in ("thinking", "reasoning"):
            # Each streamed token may be a block of its own.
            tokens = (text(block, "thinking") or text(block, "text") for block in run)
            out.say("thinking", "".join(tokens))
            continue
        for block in run:
            if kind == "text":
                out.say("assistant", text(block, "text") if role == "assistant" and visible else "")
            elif kind in ("toolRequest", "frontendToolRequest"):
                call = field(block, "toolCall", "value")
                out.call(text(block, "id"), text(call, "name"), field(call, "arguments"))
            elif kind == "toolResponse":
                _response(out, text(block, "id"), block.get("toolResult"))
            elif kind not in _BOOKKEEPING:
                out.unknown(kind)
    return None


def _response(out: Conversation, call_id: str, result: object) -> None:
    if text(result, "status") == "error":
        return out.answer(call_id, text(result, "error") or text(result, "error", "message"), False)
    value = field(result, "value")
    output = words(_meant_for("assistant", objects(value) or objects(value, "content")))
    failed = field(value, "isError") is True
    status = integer(value, "structuredContent", "exit_code")
    if status is None and failed:
        said = _EXIT.search(output[-80:])
        if said:
            status = int(said[1])
    return out.answer(call_id, output, not failed, status, child=text(value, "_meta", "subagent_session_id"))


def _meant_for(reader: str, content: list[Object]) -> list[Object]:
    """Return the blocks that are meant for `reader`. A tool may give its output twice, once for each audience."""
    meant = []
    for block in content:
        audience = field(block, "annotations", "audience")
        if not isinstance(audience, list) or reader in audience:
            meant.append(block)
    return meant
