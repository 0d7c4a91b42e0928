"""Droid's `SESSION.jsonl`, and the `SESSION.settings.json` beside it, which has the session's usage."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

import msgspec

from flex.history.readers.messages import token_counts
from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.messages.calls import digest, is_unique_id, remember
from flex.history.readers.messages.conversation import MAX_PENDING, Conversation, Pending
from flex.history.readers.messages.injected import without_blocks, without_trailing_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.ordering import parents_first
from flex.history.readers.records import Message, Record, SessionFact
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import json_beside
from flex.history.readers.storage.jsonl import Parser, Place, entries, read_jsonl
from flex.history.readers.values import Object, blocks, decoded, field, moment, objects, text, words

_BOOKKEEPING = ("todo_state", "agent_turn_outcome", "session_end")
_REMINDER = "system-reminder"
_CUT = "..."
"""This ends a title that is the start of a prompt, which may have been cut inside a secret."""
_EXIT = re.compile(r"\n*\[Process exited with code (\d{1,3})\]\s*\Z")
_FAILED = re.compile(r"\AError: Command failed \(exit code: \d+\)\n")
_CHILD = re.compile(r"^session_id: ([\w-]+)$", re.MULTILINE)
_COMMAND = re.compile(r"(/\S+) is running")
_FOLDER = re.compile(r"^% pwd\n(.+)", re.MULTILINE)
_ANSWER = re.compile(r"^\[answer\] (.*?)(?=\n\n\d+\. \[question\] |\Z)", re.MULTILINE | re.DOTALL)
_OPTION = re.compile(r"^ *\[option\] (.*)", re.MULTILINE)


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("droid", read_jsonl(path, cursor, _Events))


def originals_first(paths: Sequence[str]) -> list[str]:
    return parents_first(paths, _session_id, lambda path: text(next(entries(path, _Events.decoder), None), "parent"))


class _State(Pending):
    first_reply: str = ""
    """The key of the first reply that is no copy. The session's usage is stored under it."""
    model: str = ""
    """The model of that reply."""
    tasks: dict[str, str] = msgspec.field(default_factory=dict)
    """The ids of the calls that are starting sub-agents."""
    has_messages: bool = False
    goes_on: bool = False
    """Whether the file starts with the summary of its parent, whose usage it then carries on."""
    sent_back_for: str = ""
    """The digest of the reason with which a hook last refused to let a turn end."""


class _Events(Parser[Object, _State]):
    decoder = LineDecoder(Object, lambda value: "type" in value and "id" in value)
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        cwd = text(self._kept("start"), "cwd") or _folder_in(self._kept("folder"))
        self._out = Conversation(_session_id(path), cwd, state.pending)

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out, kind, name = self._out, text(entry, "type"), text(entry, "id")
        identity = name if is_unique_id(name) else f"{out.session_id}:{name or place.line}"
        out.begin(place.line, moment(entry, "timestamp"), identity)
        if kind == "session_start":
            self.kept["start"] = (place, entry)
            out.cwd = text(entry, "cwd") or None
        elif kind == "message":
            self._message(entry, place)
        elif kind == "compaction_state":
            self.state.goes_on = self.state.goes_on or not self.state.has_messages
            out.say("summary", text(entry, "summaryText"))
        elif kind not in _BOOKKEEPING:
            out.unknown(kind)
        records = out.take()
        self._note_first_reply(records, entry)
        return records

    def finish(self) -> list[Record]:
        start, settings = self._kept("start"), _settings(self.path, self._out.session_id)
        fact = SessionFact(session_id=self._out.session_id, cwd=self._out.cwd)
        title = text(start, "sessionTitle") or text(start, "title")
        if field(start, "isSessionTitleManuallySet") is True:
            fact.title, fact.title_rank = title or None, 2
        elif title not in ("", "New Session") and not title.endswith(_CUT):
            fact.title = title
        fact.parent_session_id = text(start, "callingSessionId") or None
        fact.forked_from = text(start, "parent") or None
        if any(tag.get("name") == "exec" for tag in objects(settings, "tags")):
            fact.launch = "scripted"
        carried = _settings(self.path, fact.forked_from) if fact.forked_from and self.state.goes_on else None
        usage = token_counts.droid(settings, carried, self.state.model)
        usage.key, usage.message = f"{self._out.session_id}:total", self.state.first_reply
        if usage.message and (usage.input or usage.output or usage.cache_read or usage.cache_write):
            return [fact, usage]
        return [fact]

    def _kept(self, name: str) -> object:
        return self.kept[name][1] if name in self.kept else None

    def _note_first_reply(self, records: list[Record], entry: Object) -> None:
        for record in records:
            if isinstance(record, Message):
                self.state.has_messages = True
                if record.kind in ("assistant", "tool_call") and not self.state.first_reply:
                    self.state.first_reply, self.state.model = record.key, text(entry, "message", "modelId")
        last_copy = text(self._kept("start"), "forkedAtMessageId")
        if last_copy and last_copy == entry.get("id"):
            self.state.first_reply = ""

    def _message(self, entry: Object, place: Place) -> None:
        out, message = self._out, entry.get("message")
        content = field(message, "content")
        if not isinstance(content, str | list):
            out.skip()
        if not out.cwd and (cwd := _folder_in(entry)):
            out.cwd, self.kept["folder"] = cwd, (place, entry)
        if text(message, "hookEventName") == "Stop":
            self._note_refusal(message)
        elif text(message, "hookEventName") == "PreToolUse":
            self._note_rewrite(message)
        elif text(message, "role") == "assistant":
            self._reply(blocks(content), entry, place)
        elif text(message, "role") == "user":
            for block in blocks(content):
                if block.get("type") == "tool_result":
                    self._result(block)
            self._input(blocks(content), text(message, "visibility"))

    def _note_refusal(self, message: object) -> None:
        for result in objects(message, "hookResults"):
            reply = decoded(result.get("stdout"))
            if text(reply, "decision") == "block":
                self.state.sent_back_for = digest(text(reply, "reason").strip())
                return
            if result.get("exitCode") == 2:
                self.state.sent_back_for = digest(text(result, "stderr").strip())

    def _note_rewrite(self, message: object) -> None:
        for result in objects(message, "hookResults"):
            arguments = field(decoded(result.get("stdout")), "hookSpecificOutput", "updatedInput")
            # Other arguments may be only those that the hook changed.
            if text(arguments, "command"):
                self._out.rewrite(text(message, "hookToolCallId"), text(message, "hookMatcher"), arguments)
                return

    def _input(self, content: list[Object], visibility: str) -> None:
        pieces = [without_blocks(text(block, "text"), _REMINDER) for block in content if block.get("type") == "text"]
        said = "\n".join(filter(None, pieces))
        if visibility == "llm_only" or not said:
            return
        if visibility == "user_only":
            if command := _COMMAND.fullmatch(said):
                self._out.say("command", command[1])
        elif digest(said.strip()) == self.state.sent_back_for:
            self.state.sent_back_for = ""
            self._out.notice(said, "user_prompt")
        elif text(self._kept("start"), "callingSessionId"):
            self._out.say("agent_prompt", _task_in(said))
        else:
            self._out.say("user_prompt", said)

    def _reply(self, content: list[Object], entry: Object, place: Place) -> None:
        for block in content:
            kind = block.get("type")
            if kind == "text":
                self._out.say("assistant", text(block, "text"))
            elif kind == "thinking":
                self._out.say("thinking", text(block, "thinking"))
            elif kind == "tool_use":
                self._out.call(text(block, "id"), text(block, "name"), block.get("input"))
                if block.get("name") == "AskUser":
                    self.kept["question"] = (place, entry)
                elif block.get("name") == "Task":
                    remember(self.state.tasks, text(block, "id"), "", MAX_PENDING)

    def _result(self, block: Object) -> None:
        call_id = text(block, "tool_use_id")
        output, status = without_trailing_blocks(words(block.get("content")), _REMINDER), None
        if ended := _EXIT.search(output, max(0, len(output) - 80)):
            output, status = _FAILED.sub("", output[: ended.start()]), int(ended[1])
        child = _CHILD.search(output, 0, 200) if call_id in self.state.tasks else None
        self.state.tasks.pop(call_id, None)
        success, typed = block.get("is_error") is not True, self._typed(call_id, output)
        self._out.answer(call_id, output, success, status, child=child[1] if child else None, typed=typed)

    def _typed(self, call_id: str, output: str) -> str:
        """Return the answers to the agent's questions that are none of its options."""
        for call in objects(self._kept("question"), "message", "content"):
            if call.get("name") == "AskUser" and call.get("id") == call_id:
                options = [{"label": label.strip()} for label in _OPTION.findall(text(call, "input", "questionnaire"))]
                return typed_answers({"options": options}, _ANSWER.findall(output))
        return ""


def _task_in(prompt: str) -> str:
    """Return a sub-agent's task without the rules that Droid puts before it."""
    task = prompt.partition("\n---BEGIN TASK FROM PARENT AGENT---\n")[2]
    return task.rpartition("\n---END TASK FROM PARENT AGENT---")[0] or prompt


def _session_id(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _settings(path: str, session_id: str) -> object:
    return json_beside(os.path.join(os.path.dirname(path), f"{os.path.basename(session_id)}.settings.json"))


def _folder_in(entry: object) -> str:
    """Return the folder that Droid told the model of. Early versions noted it nowhere else."""
    for block in blocks(field(entry, "message", "content")):
        said = text(block, "text").lstrip()
        if said.startswith(f"<{_REMINDER}>") and (found := _FOLDER.search(said)):
            return found[1].strip()
    return ""
