"""Kimi Code's sessions: a folder each, with `state.json` and a `wire.jsonl` for each agent.

A log has each message several times. Only the records that make up the model's context are read, and what was undone or
cleared stays, since it still happened.
"""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from flex.history.readers.messages.answers import answers_in, typed_answers
from flex.history.readers.messages.calls import digest, remember
from flex.history.readers.messages.conversation import MAX_PENDING, Conversation, Pending
from flex.history.readers.messages.injected import unwrapped
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.messages.usage import count
from flex.history.readers.ordering import parents_first
from flex.history.readers.records import Record, SessionFact, Usage
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import text_of
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.values import Object, blocks, decoded, field, moment, objects, text, words
from flex.hosts.tools import action_of

_BOOKKEEPING = re.compile(
    r"metadata|forked|context\.(?:clear|undo|undone)|turn\.(?:prompt|steer|cancel|ended|step\.\w+)"
    r"|(?:agent|config|cron|file_history|full_compaction|goal|interaction|interruptionReminder|llm|mcp|micro_compaction"
    r"|permission|plan|plugin|profile|prompt|runtime|subagent|task|token_counting|tools|\w+_mode)\..*"
)
_EXIT = re.compile(r"\n?Command failed with exit code: (\d{1,10})\.\Z")
_ASKS = "AskUserQuestion"


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("kimi", read_jsonl(path, cursor, _Wire))


def originals_first(paths: Sequence[str]) -> list[str]:
    """Put sessions before their forks. A fork has a copy of each agent's log."""
    sources = {folder: text(_state_in(folder), "forkedFrom") for folder in set(map(_session_folder, paths))}
    return parents_first(
        paths,
        lambda path: f"{os.path.basename(_session_folder(path))}/{_agent_of(path)}",
        lambda path: f"{sources[_session_folder(path)]}/{_agent_of(path)}",
    )


def _agent_of(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _session_folder(path: str) -> str:
    return os.path.dirname(os.path.dirname(os.path.dirname(path)))


def _state_in(folder: str) -> object:
    with suppress(OSError):
        return decoded(text_of(os.path.join(folder, "state.json")))
    return None


class _State(Pending):
    agents: dict[str, str] = msgspec.field(default_factory=dict)
    """The sub-agent that each call started."""
    time: float = 0
    at_that_time: int = 0
    """How many records have had that time. An imported session has one time for all."""
    is_prompted: bool = False
    """Until then, a sub-agent's messages are those that it inherits."""


class _Wire(Parser[Object, _State]):
    decoder = LineDecoder(Object, lambda value: "type" in value and "time" in value)
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        folder = _session_folder(path)
        self._about = _state_in(folder)
        self._created = moment(self._about, "createdAt")
        cwd = text(self._about, "cwd") or text(self._about, "workDir")
        self._out = Conversation(os.path.basename(folder), cwd, state.pending)
        if _agent_of(path) != "main":
            self._out.write_as_agent(_agent_of(path))
        if "profile" in kept:
            self._out.cwd = self._out.cwd or _folder_in(kept["profile"][1])

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out, kind = self._out, text(entry, "type")
        if kind == "context.append_message":
            self._begin(entry, place)
            if self.state.is_prompted or not out.agent_id:
                self._message(entry.get("message"))
        elif kind == "context.append_loop_event":
            self._begin(entry, place)
            self._event(entry, place)
        elif kind == "context.apply_compaction":
            self._begin(entry, place)
            summary = entry.get("summary") or entry.get("contextSummary")
            out.say("summary", words(field(summary, "content") or summary))
        elif kind == "usage.record":
            self._begin(entry, place)
            out.spend(_usage(entry))
        elif kind == "metadata":
            source = text(self._about, "forkedFrom") or None
            out.add(SessionFact(session_id=out.session_id, cwd=out.cwd, forked_from=source))
        elif kind == "turn.prompt":
            self.state.is_prompted = True
        elif kind == "subagent.spawned":
            remember(self.state.agents, text(entry, "parentToolCallId"), text(entry, "subagentId"), MAX_PENDING)
        elif kind in ("profile.bind", "config.update") and not out.cwd and _folder_in(entry):
            self.kept["profile"], out.cwd = (place, entry), _folder_in(entry)
        elif not _BOOKKEEPING.fullmatch(kind):
            self._begin(entry, place)
            out.unknown(kind)
        return out.take()

    def finish(self) -> list[Record]:
        is_users = field(self._about, "isCustomTitle") is True
        # Any other title is the start of a prompt.
        if not (is_users or text(self._about, "titleKind") == "generated"):
            return []
        title = text(self._about, "title") or None
        return [SessionFact(session_id=self._out.session_id, title=title, title_rank=2 if is_users else 1)]

    def _begin(self, entry: Object, place: Place) -> None:
        """Give the record a name that its copies share.

        A fork copies each record with its time, which is in milliseconds. Few records have an id as well.
        """
        state, time = self.state, moment(entry, "time")
        state.at_that_time = state.at_that_time + 1 if (time or 0) == state.time else 0
        state.time = time or 0
        name = text(entry, "event", "uuid") or text(entry, "message", "id") or text(entry, "model")
        identity = f"{time or self._created}:{self._out.agent_id}:{state.at_that_time}:{digest(name)}"
        self._out.begin(place.line, time, identity, self._created)

    def _message(self, message: object) -> None:
        """Read a prompt. Replies and results come as events, except in a session that was imported."""
        out, role, content = self._out, text(message, "role"), field(message, "content")
        if not isinstance(content, str | list):
            out.skip()
        elif text(message, "origin", "kind") in ("hook_result", "injection", "retry"):
            return
        elif role == "user":
            self._input(field(message, "origin"), blocks(content))
        elif role == "assistant":
            for part in blocks(content):
                self._part(part)
            for call in objects(message, "toolCalls"):
                named = call.get("function") or call
                out.call(text(call, "id"), text(named, "name"), decoded(field(named, "arguments")))
        elif role == "tool":
            out.answer(text(message, "toolCallId"), words(content), field(message, "isError") is not True)
        elif role != "system":
            out.unknown(role)

    def _input(self, origin: object, content: list[Object]) -> None:
        out, kind = self._out, text(origin, "kind") or "user"
        # Each skill that a prompt names has a block before it.
        said = words(content[len(objects(origin, "skillActivations")) :], "\n\n")
        if kind == "user":
            out.say("agent_prompt" if out.agent_id else "user_prompt", said)
        elif kind in ("skill_activation", "plugin_command"):
            if text(origin, "trigger") == "user-slash":
                out.say("user_prompt", _slash_command(origin))
        elif kind == "shell_command":
            if text(origin, "phase") == "input":
                out.say("command", "!" + html.unescape(unwrapped(said, "bash-input")))
        elif kind == "compaction_summary":
            out.say("summary", said)
        elif kind == "cron_job" or text(origin, "name") == "subagent":
            out.say("agent_prompt", said)
        else:
            out.notice(said)

    def _event(self, entry: Object, place: Place) -> None:
        event = entry.get("event")
        kind = text(event, "type")
        if kind == "content.part":
            self._part(field(event, "part"))
        elif kind == "tool.call":
            call = self._out.call(text(event, "toolCallId"), text(event, "name"), field(event, "args"))
            if action_of(call.tool_name) == "agent":
                call.agent_type = text(event, "args", "subagent_type") or None
            elif call.tool_name == _ASKS:
                self.kept["question"] = (place, entry)
        elif kind == "tool.result":
            self._result(text(event, "toolCallId"), field(event, "result"))
        elif not kind.startswith("step."):
            self._out.unknown(kind)

    def _part(self, part: object) -> None:
        self._out.say("thinking", text(part, "think"))
        self._out.say("assistant", text(part, "text"))

    def _result(self, call_id: str, result: object) -> None:
        output, failed = words(field(result, "output")), field(result, "isError") is True
        status, typed = None, ""
        if failed and (exited := _EXIT.search(output[-60:])):
            output, status = output.removesuffix(exited[0]), int(exited[1])
        if "question" in self.kept and text(self.kept["question"][1], "event", "toolCallId") == call_id:
            typed = typed_answers(field(self.kept.pop("question")[1], "event", "args"), answers_in(output))
        self._out.answer(call_id, output, not failed, status, child=self.state.agents.pop(call_id, None), typed=typed)


def _usage(record: Object) -> Usage:
    """Return a request's tokens. The model goes by its name in the user's config, such as `kimi-code/k3`."""
    tokens = record.get("usage")
    return Usage(
        model=text(record, "model"),
        input=count(tokens, "inputOther"),
        output=count(tokens, "output"),
        cache_read=count(tokens, "inputCacheRead"),
        cache_write=count(tokens, "inputCacheCreation"),
    )


def _folder_in(entry: Object) -> str | None:
    return text(entry, "environmentDisclosure", "cwd") or text(entry, "cwd") or None


def _slash_command(origin: object) -> str:
    """Return the command as it was typed. The message holds the whole text that it stands for."""
    if text(origin, "kind") == "skill_activation":
        return f"/skill:{text(origin, 'skillName')} {text(origin, 'skillArgs')}".rstrip()
    return f"/{text(origin, 'pluginId')}:{text(origin, 'commandName')} {text(origin, 'commandArgs')}".rstrip()
