"""Codex's records as messages.

Nearly everything is written twice: as a response item (what the model saw) and as an event (what happened). Prompts
are taken from events, since the model is also shown much that nobody typed. All else is taken from response items.
"""

from __future__ import annotations

import re

import msgspec

from flex.base.paths import absolute
from flex.base.times import IMPOSSIBLE
from flex.history.readers.codex.lineage import Lineage, cut_turn
from flex.history.readers.codex.outputs import read_output
from flex.history.readers.codex.rows import Position, Rows
from flex.history.readers.codex.shapes import BOOKKEEPING, ENTRIES, QUIET_EVENTS, Entry, Item, Part, texts
from flex.history.readers.codex.threads import (
    id_in_name,
    is_sub_agent,
    name_of,
)
from flex.history.readers.codex.tools import ITEM_TOOLS, Ledger, Tools
from flex.history.readers.codex.usage import Meter
from flex.history.readers.messages.answers import answers_in, typed_answers
from flex.history.readers.messages.calls import digest
from flex.history.readers.records import Kind, Message, Misdated, Record, SessionFact, Skipped, Unknown
from flex.history.readers.storage.decoding import embedded_json, seconds
from flex.history.readers.storage.jsonl import Parser, Place

_INJECTED = re.compile(r"\s*(?:<[a-z]+(?:_[a-z]+)+[ >]|<skill>|</?image\b|# AGENTS\.md instructions|Warning: )")
_CONTEXT_TAGS = ("<user_instructions>", "<environment_context>")
_CWD = re.compile(r"<cwd>([^<\n]+)</cwd>|Current working directory: ([^\n]+)")
_USER_COMMAND = re.compile(r"<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)
_CIPHERTEXT = re.compile(r"[\w+/=-]{40,}", re.ASCII)
_IDE_REQUEST = "## My request for Codex:"
_UNREADABLE = "a message without readable content"


class State(msgspec.Struct, array_like=True):
    position: Position = msgspec.field(default_factory=Position)
    ledger: Ledger = msgspec.field(default_factory=Ledger)
    replaying: bool = False
    """Whether the parser is inside a fork's copy of its parent's records."""
    inheriting: bool = False
    has_turn_ids: bool = False
    has_spoken: bool = False
    has_prompt_events: bool = False
    announced: int | None = None
    """How many replies items have announced that are yet to come. None until one has."""
    replied: bool = False
    """Whether the model has replied since the last prompt."""
    last_reply: tuple[int, str] | None = None
    """The length and digest of a reply that a compaction may repeat as its summary."""
    in_import: bool = False
    """Whether the turn is a copy from another host's session."""
    meter: Meter = msgspec.field(default_factory=Meter)


class RolloutParser(Parser[Entry, State]):
    decoder = ENTRIES
    state_type = State

    def __init__(self, path: str, state: State, kept: dict[str, tuple[Place, Entry]]) -> None:
        super().__init__(path, state, kept)
        if not state.position.thread_id:
            state.position.thread_id = state.position.scope = id_in_name(path)
        self.rows = Rows(state.position)
        self.tools = Tools(state.ledger, self.rows, kept)
        self.lineage = Lineage(path, state, self.rows, kept)
        if "context" in kept:
            self.rows.cwd = _cwd(kept["context"][1])

    def parse(self, entry: Entry, place: Place) -> list[Record]:
        kind, item = entry.type, entry.payload
        if kind in BOOKKEEPING or entry.record_type:
            return []
        if self.state.inheriting and self.lineage.is_inherited(entry, item or entry):
            return []
        now = seconds(entry.timestamp)
        self.lineage.follow(entry, item or entry, now)
        records = self.lineage.note_import(item or entry) + self._records(entry, place)
        if self.state.in_import or self.lineage.is_review:
            self.lineage.mark_copies(records)
        if item is not None:
            records += self.state.meter.read(kind, item, self.state.position)
        return [Misdated(), *records] if now == IMPOSSIBLE else records

    def _records(self, entry: Entry, place: Place) -> list[Record]:
        kind, item = entry.type, entry.payload
        if item is None:
            if kind in ("response_item", "event_msg", "session_meta", "turn_context", "compacted"):
                return [Skipped(place.line, "a record without a readable payload")]
            if kind:
                return self._response_item(entry, entry, place)
            if entry.id:
                return self.lineage.enter_thread(entry, entry, place)
            return [Skipped(place.line, "a record without a type")]
        if kind == "event_msg":
            return self._event(item, place.line)
        if kind == "response_item":
            return self._response_item(entry, item, place)
        if kind == "turn_context":
            self._move(entry, place)
            return []
        if kind == "token_usage_record":
            return []
        if kind == "session_meta":
            return self.lineage.enter_thread(entry, item, place)
        if kind == "compacted":
            return self._compacted(item, place.line)
        return [Unknown(kind)] if kind else [Skipped(place.line, "a record without a type")]

    def finish(self) -> list[Record]:
        thread_id = self.state.position.thread_id
        name = name_of(thread_id, self.path)
        return [SessionFact(session_id=thread_id, title=name, title_rank=2)] if name else []

    def _move(self, entry: Entry, place: Place) -> None:
        cwd = _cwd(entry)
        if cwd and cwd != self.rows.cwd:
            self.rows.cwd = cwd
            self.kept["context"] = (place, entry)

    def _event(self, event: Item, line: int) -> list[Record]:
        item = event.item if event.type == "item_completed" and event.item else event
        kind = item.type
        if kind in QUIET_EVENTS:
            return []
        if kind in ITEM_TOOLS:
            if item.source == "user_shell":
                return []
            return self.tools.completed(item, line, is_event=item is event)
        if kind in ("user_message", "UserMessage"):
            if item.message is None and item.content is None:
                return [Skipped(line, _UNREADABLE)]
            self.state.has_prompt_events = True
            self.kept.pop("prompt", None)
            text = item.message or "".join(texts(item.content))
            # The first versions with events announced their own context too.
            return [] if text.startswith(_CONTEXT_TAGS) else self._prompt(text, line)
        if kind == "AgentMessage":
            self.state.announced = (self.state.announced or 0) + 1
        elif kind in ("SubAgentActivity", "sub_agent_activity", "collab_agent_spawn_end"):
            self.tools.spawned(item.call_id or item.id, item.agent_thread_id or item.new_thread_id)
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            return self._end_turn(item, line)
        elif kind == "thread_name_updated":
            name = None if self.state.replaying else item.thread_name
            return [SessionFact(session_id=self.state.position.thread_id, title=name, title_rank=2)]
        else:
            return [Unknown(f"event_msg/{kind}")]
        return []

    def _end_turn(self, event: Item, line: int) -> list[Record]:
        records = self.tools.end_turn()
        if not self.state.replied and (reply := texts(event.last_agent_message)):
            # The reply's own line is damaged or gone.
            records.append(self._text("assistant", reply[0], line))
            self.state.replied = True
        return records

    def _response_item(self, entry: Entry, item: Item, place: Place) -> list[Record]:
        kind = item.type or ""
        if kind == "message" and item.role != "assistant":
            return self._input(entry, item, place) if item.role == "user" else []
        if kind in BOOKKEEPING:
            return []
        records = self._unannounced_prompt() if "prompt" in self.kept else []
        if kind.endswith("_output"):
            return records + self.tools.end(entry, item, place) + self._typed_answer(item, place.line)
        if kind.endswith("_call"):
            if item.name == "request_user_input":
                self.kept["question"] = (place, entry)
            return records + self.tools.begin(entry, item, place, paginated=entry.ordinal is not None)
        if kind == "message":
            return records + self._reply(item, place.line)
        if kind == "reasoning":
            text = "\n\n".join(texts(item.summary) + texts(item.content))
            return [*records, self._text("thinking", text, place.line)] if text else records
        if kind == "agent_message":
            return records + self._task(item, place.line)
        return [*records, Unknown(kind if item is entry else f"response_item/{kind}")]

    def _input(self, entry: Entry, item: Item, place: Place) -> list[Record]:
        pieces = texts(item.content)
        if pieces and (command := _USER_COMMAND.match(pieces[0])):
            return [self._text("command", f"!{command[1].strip()}", place.line)]
        if item is entry:
            self._move(entry, place)
            if item.content is None:
                return [Skipped(place.line, _UNREADABLE)]
            typed = [text for text in pieces if not text.startswith(_CONTEXT_TAGS)]
            return self._prompt("".join(typed), place.line) if typed else []
        if not self.state.has_prompt_events and not all(map(_INJECTED.match, pieces)):
            self.kept["prompt"] = (place, entry)
        return []

    def _typed_answer(self, output: Item, line: int) -> list[Record]:
        """Return what a person typed in answer to the agent's question, if this is that call's output."""
        if "question" not in self.kept:
            return []
        question = self.kept["question"][1].payload or self.kept["question"][1]
        if question.call_id != output.call_id:
            return []
        del self.kept["question"]
        typed = typed_answers(embedded_json(str(question.arguments)), answers_in(read_output(output.output).text))
        if not typed:
            return []
        message = self.rows.message(self.rows.key("input", f"{output.call_id} {typed}"), line, "user_prompt", typed)
        message.is_verbatim = message.goes_with_previous = True
        return [message]

    def _unannounced_prompt(self) -> list[Record]:
        """Return the prompt that was held back.

        The model answered input that no event announced, in a rollout that has had no such events.
        """
        place, entry = self.kept.pop("prompt")
        pieces = texts((entry.payload or entry).content)
        records = self._prompt("".join(text for text in pieces if not _INJECTED.match(text)), place.line)
        for record in records:
            if isinstance(record, Message):
                record.timestamp = seconds(entry.timestamp) or record.timestamp
        return records

    def _prompt(self, text: str, line: int) -> list[Record]:
        # Stored keys were made from the request alone under this one wrapper, and from the whole text under others.
        keyed = text
        if text.startswith(("# Context from my IDE", "\n# Context from my IDE")):
            keyed = text.partition(_IDE_REQUEST)[2].strip() or text
        self.state.last_reply, self.state.replied = None, False
        kind: Kind = "agent_prompt" if is_sub_agent(self.lineage.meta) else "user_prompt"
        # A prompt can be a picture alone.
        message = self._text(kind, keyed or "[image]", line)
        message.text = text or message.text
        return [message]

    def _task(self, item: Item, line: int) -> list[Record]:
        """Return the task that an agent was sent.

        Agents' other mail repeats a reply or a call that is stored with its sender.
        """
        header, _, task = "".join(texts(item.content)).partition("Payload:\n")
        if "NEW_TASK" not in header:
            return []
        sealed = [part.encrypted_content or "" for part in item.content or () if isinstance(part, Part)]
        task += "".join(text for text in sealed if not _CIPHERTEXT.fullmatch(text))
        return [self._text("agent_prompt", task, line)] if task else []

    def _reply(self, item: Item, line: int) -> list[Record]:
        if item.content is None:
            return [Skipped(line, _UNREADABLE)]
        state = self.state
        # The answer to a request for compaction is the one reply that the user is not shown.
        is_summary = state.announced == 0 and not item.phase
        if state.announced:
            state.announced -= 1
        state.replied = True
        messages = [self._text("assistant", text, line) for text in texts(item.content)]
        for message in messages:
            message.kind = "summary" if is_summary else "assistant"
            state.last_reply = (len(message.text), digest(message.text))
        return [*messages]

    def _compacted(self, item: Item, line: int) -> list[Record]:
        summary = item.message
        if not summary or summary.isspace():
            return []
        if self.state.last_reply:
            length, reply = self.state.last_reply
            # Codex adds a fixed paragraph to what the model wrote.
            if reply in (digest(summary[-length:]), digest(summary[:length])):
                return []
        return [self._text("summary", summary, line)]

    def _text(self, kind: Kind, text: str, line: int) -> Message:
        # A sub-agent's copy of a prompt is the same message.
        role = "user_prompt" if kind == "agent_prompt" else kind
        state = self.state
        if role != "user_prompt" and not (state.has_turn_ids or state.has_spoken) and (turn := cut_turn(self.path)):
            self.rows.enter(turn)
        state.has_spoken = True
        return self.rows.message(self.rows.key(role, text), line, kind, text)


def _cwd(entry: Entry) -> str | None:
    """Return the folder that an entry names.

    The first generation says where it ran only in the context that it shows the model.
    """
    if entry.payload:
        return absolute(entry.payload.cwd, None) if entry.payload.cwd else None
    for text in texts(entry.content):
        if text.startswith("<environment_context>") and (found := _CWD.search(text)):
            return found[1] or found[2]
    return None
