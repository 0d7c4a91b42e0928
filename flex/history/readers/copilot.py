"""Copilot CLI's `events.jsonl`, and the `workspace.yaml` beside it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

import msgspec

from flex.base import limits
from flex.history.readers.messages import token_counts
from flex.history.readers.messages.calls import digest, is_unique_id, remember
from flex.history.readers.messages.conversation import MAX_PENDING, Conversation, Pending
from flex.history.readers.messages.injected import without_blocks, without_trailing_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.records import Record, SessionFact
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import head_of
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.values import Object, field, integer, moment, objects, text

_BOOKKEEPING = re.compile(
    r"(?:session|hook|permission|system|subagent|skill|model|mcp|external_tool|user_input|elicitation|command"
    r"|exit_plan_mode|pending_messages|sampling|capabilities)\..*|abort|assistant\.(?:turn_\w+|intent|usage|idle|\w+_delta)"
    r"|tool\.execution_(?:progress|partial_result)"
)
_INJECTED = ("system_reminder", "system_notification", "current_datetime", "reminder", "skill-context")
_EXIT = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code (\d{1,3})>\s*\Z")
_ANSWERED = "User responded: "
_FORKED = re.compile(r"^fork_count: [1-9]", re.MULTILINE)


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("copilot", read_jsonl(path, cursor, _Events))


def originals_first(paths: Sequence[str]) -> list[str]:
    return sorted(paths, key=lambda path: not _FORKED.search(_workspace_text(path)))


class _State(Pending):
    agents: dict[str, str] = msgspec.field(default_factory=dict)
    """The sub-agent that each call started."""
    blocking_hook: str = ""
    """The id of the event in which a hook last refused to let a turn end."""
    blocked_for: str = ""
    """The digest of its reason."""
    question: str | None = None
    """The id of the call that last asked the user something."""
    has_usage_records: bool = False
    """Before versions that record each request, there are only the sums at each shutdown."""


class _Events(Parser[Object, _State]):
    decoder = LineDecoder(Object, lambda value: "type" in value and "data" in value)
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        folder, name = os.path.split(path)
        session_id = os.path.basename(folder) if name == "events.jsonl" else name.removesuffix(".jsonl")
        self._workspace = _workspace(path)
        self._out = Conversation(session_id, text(self._workspace, "cwd"), state.pending)
        for _, event in kept.values():
            self._settle(event.get("data"))

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out, kind, data = self._out, text(entry, "type"), entry.get("data")
        name = text(entry, "id")
        identity = name if is_unique_id(name) else f"{out.session_id}:{name or place.line}"
        out.begin(place.line, moment(entry, "timestamp"), identity)
        out.agent_id = text(entry, "agentId") or text(data, "parentToolCallId") or None
        call_id = text(data, "toolCallId")
        if kind in ("user.message", "assistant.message") and not isinstance(field(data, "content"), str):
            out.skip()
        if kind == "user.message":
            self._input(data, text(entry, "parentId"))
        elif kind == "assistant.message":
            out.say("thinking", text(data, "reasoningText"))
            out.say("assistant", text(data, "content"))
            for call in objects(data, "toolRequests"):
                out.call(text(call, "toolCallId"), text(call, "name"), call.get("arguments"))
        elif kind == "assistant.reasoning":
            out.say("thinking", text(data, "content"))
        elif kind == "tool.user_requested":
            out.say("command", f"!{text(data, 'arguments', 'command')}")
            remember(out.pending, call_id, "", MAX_PENDING)
        elif kind == "tool.execution_start":
            if text(data, "toolName") == "ask_user":
                self.state.question = call_id
            if call_id not in out.pending:
                out.call(call_id, text(data, "toolName"), field(data, "arguments"))
        elif kind == "tool.execution_complete":
            self._result(call_id, data)
        elif kind == "session.usage_record":
            self.state.has_usage_records = True
            out.spend(token_counts.copilot_request(field(data, "usage")))
        elif kind == "session.shutdown" and not self.state.has_usage_records:
            out.spend(*token_counts.copilot_totals(data, out.session_id))
        elif kind == "subagent.started":
            remember(self.state.agents, call_id, out.agent_id or call_id, MAX_PENDING)
        elif kind == "hook.end" and text(data, "output", "decision") == "block":
            if text(data, "hookType") in ("agentStop", "subagentStop"):
                self.state.blocking_hook, self.state.blocked_for = name, digest(text(data, "output", "reason").strip())
        elif kind == "session.compaction_complete":
            out.say("summary", text(data, "summaryContent"))
        elif kind in ("session.start", "session.resume", "session.context_changed"):
            if self._settle(data):
                self.kept["context"] = (place, entry)
        elif not _BOOKKEEPING.fullmatch(kind):
            out.unknown(kind)
        return out.take()

    def finish(self) -> list[Record]:
        title = text(self._workspace, "name") or text(self._workspace, "summary")
        if not title:
            return []
        rank = 2 if text(self._workspace, "user_named") == "true" else 1
        return [SessionFact(session_id=self._out.session_id, title=title, title_rank=rank)]

    def _settle(self, data: object) -> bool:
        """Take on the folder and branch that an event names, and return whether it names a folder."""
        context = field(data, "context") or data
        if cwd := text(context, "cwd"):
            self._out.cwd, self._out.git_branch = cwd, text(context, "branch") or None
        return bool(cwd)

    def _input(self, data: object, parent_event: str) -> None:
        source, said = text(data, "source"), without_blocks(text(data, "content"), *_INJECTED)
        if self._out.agent_id or source.startswith(("agent", "schedule")):
            self._out.say("agent_prompt", said)
        elif source in ("", "user") and not field(data, "isAutopilotContinuation"):
            follows_hook = parent_event and parent_event == self.state.blocking_hook
            if follows_hook or digest(said.strip()) == self.state.blocked_for:
                self.state.blocked_for = ""
                self._out.notice(said, "user_prompt")
            else:
                self._out.say("user_prompt", said)

    def _result(self, call_id: str, data: object) -> None:
        output = without_trailing_blocks(text(data, "result", "content") or text(data, "error", "message"), *_INJECTED)
        status, success = integer(data, "shellExecution", "exitCode"), field(data, "success")
        if status is None and (said := _EXIT.search(output[-120:])):
            status = int(said[1])
        child = self.state.agents.pop(call_id, None)
        typed = (
            output.removeprefix(_ANSWERED) if self.state.question == call_id and output.startswith(_ANSWERED) else ""
        )
        ended = success if isinstance(success, bool) else None
        self._out.answer(call_id, output, ended, status, child=child, typed=typed)


def _workspace_text(events: str) -> str:
    return head_of(os.path.join(os.path.dirname(events), "workspace.yaml"))


def _workspace(events: str) -> object:
    try:
        # Every value as text: a session may be named `2026` or `no`.
        return limits.load_yaml(_workspace_text(events))
    except ValueError:
        return None
