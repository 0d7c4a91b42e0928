"""Grok's `updates.jsonl`, the stream that it shows a client, and the `summary.json` beside it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import msgspec

from flex.history.readers.messages import token_counts
from flex.history.readers.messages.calls import digest, remember
from flex.history.readers.messages.conversation import MAX_PENDING, Conversation, Pending
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.ordering import parents_first
from flex.history.readers.records import Record, SessionFact
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import head_of, json_beside
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.values import Object, field, first_moment, integer, moment, objects, text, words

_OWN_METHOD = "_x.ai/"
"""How the methods start of what Grok adds to the protocol, most of which only tells of its own state."""
_BOOKKEEPING = (
    *("plan", "available_commands_update", "current_mode_update", "config_option_update", "session_info_update"),
    "usage_update",
)
_SUMMARY = "This session is being continued from a previous conversation"
_NOTES = re.compile(r' user notes: (.*?)(?=, "[^"\n]*"="|\. You can now continue with the user|\Z)', re.DOTALL)


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("grok", read_jsonl(path, cursor, _Updates))


def originals_first(paths: Sequence[str]) -> list[str]:
    return parents_first(paths, _session_id, lambda path: text(_summary(path), "parent_session_id"))


class _State(Pending):
    commands: dict[str, str] = msgspec.field(default_factory=dict)
    """The digest of what each shell call asked for, until Grok says what it runs."""
    question: str | None = None
    """The id of the call that last asked the user something."""


class _Updates(Parser[Object, _State]):
    decoder = LineDecoder(Object, lambda value: "params" in value or "update" in value)
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        self._summary = _summary(path)
        self._is_delegated = text(self._summary, "session_kind").startswith("subagent")
        self._out = Conversation(_session_id(path), text(self._summary, "info", "cwd") or _folder(path), state.pending)

    def parse(self, entry: Object, place: Place) -> list[Record]:
        # Early versions wrote the notification without its envelope.
        out, notification = self._out, entry.get("params", entry)
        update, meta = field(notification, "update"), field(notification, "_meta")
        kind = text(update, "sessionUpdate")
        # A fork's copy has a new `timestamp`. An event's number starts over when a session is resumed.
        made, event = moment(meta, "agentTimestampMs"), text(meta, "eventId")
        identity = f"{event}:{made}" if event and made else f"{out.session_id}:{place.line}"
        out.begin(place.line, first_moment(made, moment(entry, "timestamp")), identity)
        if kind == "user_message_chunk":
            self._input(update)
        elif kind == "agent_message_chunk":
            out.say("assistant", text(update, "content", "text"))
        elif kind == "agent_thought_chunk":
            out.say("thinking", text(update, "content", "text"))
        elif kind == "tool_call":
            self._call(update)
            self._result(update)
        elif kind == "tool_call_update":
            self._rewrite(update)
            self._result(update)
        elif kind == "turn_completed":
            # What a sub-agent used is in its parent's turn too.
            if not self._is_delegated:
                out.spend(*token_counts.grok(field(update, "usage")))
        elif kind == "subagent_spawned":
            self._delegate(update)
        elif kind == "compaction_checkpoint":
            out.say("summary", self._compaction_summary(text(update, "checkpoint_id")))
        elif kind not in _BOOKKEEPING and not text(entry, "method").startswith(_OWN_METHOD):
            out.unknown(kind or text(entry, "type"))
        return out.take()

    def finish(self) -> list[Record]:
        summary, remotes = self._summary, field(self._summary, "git_remotes")
        fact = SessionFact(session_id=self._out.session_id, cwd=self._out.cwd)
        fact.title = text(summary, "generated_title") or text(summary, "session_summary") or None
        if field(summary, "title_is_manual") is True:
            fact.title_rank = 2
        if isinstance(remotes, list) and remotes:
            fact.git_remote = text(remotes[0]) or None
        if self._is_delegated:
            fact.launch = "subagent"
        else:
            fact.forked_from = text(summary, "parent_session_id") or None
        if text(summary, "session_kind") == "headless":
            fact.launch = "scripted"
        return [fact]

    def _input(self, update: object) -> None:
        content = field(update, "content")
        said = text(content, "_meta", "displayText") or text(content, "text")
        if command := text(content, "_meta", "bash_command"):
            self._out.say("command", f"!{command}")
        elif field(update, "_meta", "hideFromScrollback"):
            self._out.notice(said)
        elif self._is_delegated or field(content, "_meta", "displayAsCron"):
            self._out.say("agent_prompt", said)
        else:
            self._out.say("user_prompt", said)

    def _call(self, update: object) -> None:
        call_id = text(update, "toolCallId")
        if command := text(update, "rawInput", "command"):
            remember(self.state.commands, call_id, digest(command), MAX_PENDING)
        if _tool_name(update) == "ask_user_question":
            self.state.question = call_id
        self._out.call(call_id, _tool_name(update), field(update, "rawInput"))

    def _rewrite(self, update: object) -> None:
        call_id, command = text(update, "toolCallId"), text(update, "rawInput", "command")
        if command and self.state.commands.pop(call_id, None) not in (None, digest(command)):
            self._out.rewrite(call_id, _tool_name(update), field(update, "rawInput"))

    def _result(self, update: object) -> None:
        status, raw = text(update, "status"), field(update, "rawOutput")
        if status not in ("completed", "failed"):
            return
        output = _output(update)
        # A search that finds nothing has an exit code too.
        exit_status = integer(raw, "exit_code") if text(raw, "type") == "Bash" else None
        success = status == "completed" and not field(raw, "timed_out") and not field(raw, "signal")
        call_id = text(update, "toolCallId")
        typed = "\n\n".join(_NOTES.findall(output)) if call_id == self.state.question else ""
        self.state.commands.pop(call_id, None)
        self._out.answer(call_id, output, success, exit_status, child=text(raw, "subagent_id"), typed=typed)

    def _delegate(self, update: object) -> None:
        """Record a sub-agent's parent. A sub-agent's own files do not name its parent."""
        child, parent = text(update, "child_session_id"), text(update, "parent_session_id")
        if child and parent == self._out.session_id:
            self._out.add(SessionFact(session_id=child, parent_session_id=parent))

    def _compaction_summary(self, checkpoint: str) -> str:
        name = f"{os.path.basename(checkpoint)}.json"
        saved = json_beside(os.path.join(os.path.dirname(self.path), "compaction_checkpoints", name))
        for item in reversed(objects(saved, "compacted_history")):
            if (said := words(item.get("content"))).startswith(_SUMMARY):
                return said.partition("\n\n")[2].removeprefix("Summary:\n")
        return ""


def _tool_name(update: object) -> str:
    return text(update, "_meta", "x.ai/tool", "name") or text(update, "title")


def _output(update: object) -> str:
    """Return what a call gave. Some tools show the user less than they tell the model, or nothing."""
    raw = field(update, "rawOutput")
    printed = field(raw, "stdout")
    if isinstance(printed, list) and printed and all(type(byte) is int and 0 <= byte < 256 for byte in printed):
        return bytes(printed).decode(errors="replace")
    if shown := words([item.get("content") for item in objects(update, "content")]):
        return shown
    if not isinstance(raw, dict):
        return text(raw)
    # The result lies under the name of its variant.
    for name, value in raw.items():
        if name == "output" and isinstance(value, dict):
            return "\n".join(map(text, value.values()))
        if told := text(value, "tool_output_for_prompt") or text(value, "content"):
            return told
    return ""


def _session_id(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _summary(path: str) -> object:
    return json_beside(os.path.join(os.path.dirname(path), "summary.json"))


def _folder(path: str) -> str:
    """Return the working folder after which the sessions' folder is named, or which it notes if that is too long."""
    group = os.path.dirname(os.path.dirname(path))
    name = os.path.basename(group)
    return head_of(os.path.join(group, ".cwd")).strip() or (unquote(name) if "%" in name else "")
