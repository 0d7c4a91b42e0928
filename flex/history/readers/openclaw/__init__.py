"""OpenClaw's events: rows of each agent's database, some compressed, or lines of the files that came before it."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator

from flex.base import limits
from flex.history.readers.finding import is_database
from flex.history.readers.messages import token_counts
from flex.history.readers.messages.conversation import Conversation, Pending
from flex.history.readers.messages.injected import without_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.openclaw.host_text import tidied
from flex.history.readers.ordering import databases_first
from flex.history.readers.pi import read_block
from flex.history.readers.records import Record, SessionFact
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.giant_lines import check_values
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.storage.live import LiveDatabase
from flex.history.readers.storage.tables import SessionParser, Table, read_tables, select
from flex.history.readers.values import Object, blocks, decoded, field, integer, moment, text, words
from flex.hosts.own_calls import is_own_tool
from flex.text.prompts import read_prompt
from flex.text.prompts.hosts import ROUTINES

_BOOKKEEPING = ("custom", "custom_message", "model_change", "thinking_level_change", "label", "leaf", "reset")
_NODES = Table("session_nodes", "session_key", ("current_session_id", "label"))
_PREAMBLE = re.compile(
    r"\s*(?:[^\n]{0,120}(?:⟦openclaw:ctx⟧|\(untrusted[^\n)]*\):)\n```json\n.*?\n```"
    r"|System(?: \(untrusted\))?: \[\d{4}-[^\n]*"
    r"|\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\]"
    r"|(?:Context:\n)?<active_memory_plugin>.*?</active_memory_plugin>)\s*",
    re.DOTALL,
)
_POSTSCRIPT = re.compile(r"(?<!\n)\n+(?:Context: ⟦openclaw:ctx⟧|Untrusted context \(metadata, do not|\[message_id: )")
_INTERNAL, _INTERNAL_END = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
_EXTERNAL = re.compile(r'<<<EXTERNAL_UNTRUSTED_CONTENT id="(\w+)">>>\n(?:[^\n]*\n){0,4}?---\n')


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    if is_database(path):
        return with_speakers("openclaw", tidied(read_tables(path, cursor, _Rows)))
    return with_speakers("openclaw", tidied(read_jsonl(path, cursor, _Lines)))


originals_first = databases_first


class _State(Pending):
    in_routine: bool = False
    """Whether the agent is in a turn that nobody asked for, such as a heartbeat."""


class _Rows(SessionParser):
    sessions = Table(
        "session_windows",
        "session_id",
        ("session_key", "created_at"),
        ("transcript_updated_at", "spawned_by", "display_name", "previous_session_id", "reason"),
    )
    messages = Table("transcript_events", "seq", ("session_id", "event_json"), binary=("event_zstd",))
    order = "seq"
    wording = "octet_length(event_json)"

    def __init__(self, db: LiveDatabase, session_id: str, session: Object) -> None:
        super().__init__(db, session_id, session)
        for first in select(db, self.messages, "WHERE session_id = ? ORDER BY seq LIMIT 1", session_id):
            self.out.cwd = text(_stored_event(first), "cwd") or None
        delegated = bool(session.get("spawned_by")) or ":subagent:" in text(session, "session_key")
        self._state = _State()
        self._events = _Events(self.out, self._state, self._first_session_of, delegated=delegated)

    @property
    def at_rest(self) -> bool:
        return super().at_rest and not self._state.in_routine

    def fact(self) -> SessionFact:
        session = self.session
        parent = "SELECT session_id FROM session_windows WHERE session_key = ? AND created_at <= ? ORDER BY created_at"
        parents = []
        if session.get("spawned_by"):
            parents = self.db.query(parent, session["spawned_by"], session["created_at"])
        original = None
        if session.get("reason") in ("fork", "rewind", "compaction"):
            original = text(session, "previous_session_id") or None
        label = self._label()
        return SessionFact(
            session_id=self.out.session_id,
            title=label or text(session, "display_name") or None,
            title_rank=2 if label else 1,
            cwd=self.out.cwd,
            parent_session_id=str(parents[-1][0]) if parents else None,
            forked_from=original,
            launch="subagent" if ":subagent:" in text(session, "session_key") else None,
        )

    def parse(self, row: Object, position: int) -> bool:
        self._events.parse(_stored_event(row), position)
        return True

    def _label(self) -> str:
        """Return the name that the user gave the session."""
        if not self.db.columns(_NODES.name).issuperset((_NODES.key, *_NODES.required)):
            return ""
        nodes = select(self.db, _NODES, "WHERE session_key = ?", self.session.get("session_key"))
        if nodes and nodes[0]["current_session_id"] == self.out.session_id:
            return text(nodes[0], "label")
        return ""

    def _first_session_of(self, key: str) -> str | None:
        found = self.db.query("SELECT session_id FROM session_windows WHERE session_key = ? ORDER BY created_at", key)
        return str(found[0][0]) if found else None


class _Lines(Parser[Object, _State]):
    decoder = LineDecoder(Object, lambda value: "type" in value and "timestamp" in value)
    state_type = _State

    def parse(self, entry: Object, place: Place) -> list[Record]:
        if entry.get("type") == "session":
            self.kept["header"] = (place, entry)
        header = self.kept["header"][1] if self.kept else {}
        session_id = text(header, "id") or os.path.basename(self.path).partition(".")[0]
        out = Conversation(session_id, text(header, "cwd"), self.state.pending)
        _Events(out, self.state, lambda _: None, delegated=False).parse(entry, place.line)
        return out.take()


class _Events:
    def __init__(
        self, out: Conversation, state: _State, session_of: Callable[[str], str | None], *, delegated: bool
    ) -> None:
        self._state = state
        self._out, self._session_of, self._delegated = out, session_of, delegated

    def parse(self, event: object, position: int) -> None:
        out, kind = self._out, text(event, "type")
        # A fork copies both. Alone, an id may be only eight digits.
        identity = f"{text(event, 'id') or f'{out.session_id}_{position}'}:{field(event, 'timestamp')}"
        outer, inner = moment(event, "timestamp"), moment(event, "message", "timestamp")
        out.begin(position, inner if outer is None else outer, identity, inner)
        if isinstance(event, limits.OverLimit):
            out.skip(f"it {event}")
        elif not isinstance(event, dict):
            out.skip("an event that is not valid JSON")
        elif kind == "message":
            self._message(event.get("message"))
        elif kind in ("compaction", "branch_summary"):
            out.say("summary", text(event, "summary"))
        elif kind == "session_info":
            out.add(SessionFact(session_id=out.session_id, title=text(event, "name") or None, title_rank=2))
        elif kind != "session" and kind not in _BOOKKEEPING:
            out.unknown(kind)

    def _message(self, message: object) -> None:
        out, role = self._out, text(message, "role")
        if role in ("user", "assistant") and not isinstance(field(message, "content"), str | list):
            out.skip()
        elif role == "user":
            self._input(message)
        elif role == "assistant":
            if not _is_hosts_own(message):
                self._reply(blocks(field(message, "content")))
                out.spend(token_counts.openclaw(message))
        elif role == "toolResult":
            self._result(message)
        elif role == "bashExecution":
            out.say("command", f"!{text(message, 'command')}")
        elif role == "custom":
            # A script's calls are recorded here, before the result that may repeat what flex told it.
            if is_own_tool(text(message, "details", "toolName")):
                out.pending.pop(text(message, "details", "parentToolCallId"), None)
        elif role != "system":
            out.unknown(role)

    def _input(self, message: object) -> None:
        origin, said = text(message, "provenance", "kind"), _typed(words(field(message, "content"), "\n\n"))
        is_hosts = origin == "internal_system" or read_prompt("openclaw", said).kind != "user_prompt"
        self._state.in_routine = is_hosts and said.startswith(ROUTINES)
        if origin != "internal_system" or said.startswith("[cron:"):
            by_agent = self._delegated or origin == "inter_session" or said.startswith(("[cron:", "[Subagent Context]"))
            self._out.say("agent_prompt" if by_agent else "user_prompt", said)

    def _reply(self, content: list[Object]) -> None:
        for block in content:
            if text(block, "type") == "text":
                said = text(block, "text").removeprefix("[[reply_to_current]]")
                if self._state.in_routine:
                    self._out.notice(said, "assistant")
                else:
                    self._out.say("assistant", said)
            else:
                read_block(self._out, block)
        if content and not any(block.get("type") == "toolCall" for block in content):
            self._state.in_routine = False

    def _result(self, message: object) -> None:
        details, output = field(message, "details"), words(field(message, "content"))
        start = _EXTERNAL.search(output, 0, 4096)
        if start:
            end = _external_end(start[1])
            if output.endswith(end):
                output = output[start.end() :].removesuffix(end)
        status = text(details, "status")
        failed = field(message, "isError") is True or status in ("error", "failed", "forbidden", "timeout")
        child = text(details, "childSessionKey")
        self._out.answer(
            text(message, "toolCallId"),
            output,
            None if status in ("running", "approval-pending") else not failed,
            integer(details, "exitCode"),
            child=self._session_of(child) if child else None,
        )


def _is_hosts_own(reply: object) -> bool:
    """Return whether this is one of OpenClaw's notices, or a reply that it recorded again as it delivered it."""
    if field(reply, "openclawDeliveryMirror"):
        return True
    # It also puts its own name on the replies of another agent that it drives.
    return text(reply, "provider") in ("openclaw", "clawdbot") and text(reply, "model") != "acp-runtime"


def _external_end(name: str) -> str:
    return f'\n<<<END_EXTERNAL_UNTRUSTED_CONTENT id="{name}">>>'


def _typed(said: str) -> str:
    """Return what the user typed, without the channel's metadata, the time, and what plugins recalled."""
    before, begun, rest = said.partition(_INTERNAL)
    if begun and _INTERNAL_END in rest:
        said = (before + rest.rpartition(_INTERNAL_END)[2]).strip()
    said, start = without_blocks(said, "relevant-memories"), 0
    while preamble := _PREAMBLE.match(said, start):
        start = preamble.end()
    return _POSTSCRIPT.split(said[start:], 1)[0]


def _stored_event(row: Object) -> object:
    """Return the event, or the limit that it is past."""
    packed = row.get("event_zstd")
    if row["event_json"] is not None or not isinstance(packed, bytes):
        return decoded(row["event_json"])
    import zstandard

    event = bytearray()
    try:
        with zstandard.ZstdDecompressor().stream_reader(io.BytesIO(packed)) as stream:
            while more := stream.read(1 << 16):
                event += more
                limits.check_expansion(len(event), len(packed))
                if len(event) > limits.RECORD_BYTES:
                    raise limits.too_large(limits.RECORD_BYTES)
        check_values(event)
    except limits.OverLimit as error:
        return error.with_traceback(None)
    except zstandard.ZstdError:
        return None
    return decoded(event.decode(errors="replace"))
