"""Qwen Code's chats, and its sub-agents' files beside them.

Of Gemini CLI's format only the parts of a message are left. Rewinds are passed over, as they are there.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from flex.history.readers.gemini import ATTACHED
from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.messages.calls import is_unique_id
from flex.history.readers.messages.conversation import Conversation, Pending
from flex.history.readers.messages.injected import without_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.messages.usage import count, uncached
from flex.history.readers.ordering import parents_first
from flex.history.readers.records import Record, SessionFact, Usage
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.jsonl import Parser, Place, first_entry, read_jsonl
from flex.history.readers.values import Object, field, moment, objects, text
from flex.hosts.tools import action_of, is_shell
from flex.text.prompts.commands import split_command

EXPANSION_SECONDS = 3
_ENTRIES = LineDecoder(Object, lambda value: "uuid" in value and "type" in value)
_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"
_STEERING = "[User message received during tool execution]: "
_AFTER_SUMMARY = "\n\nResume the prior task using the summary above."
_ASKS = "ask_user_question"
_BEFORE_OUTPUT = re.compile(r"^Directory: .*\nOutput: ", re.MULTILINE)
_STATUS = re.compile(r"\nExit Code: (\d{1,10}|\(none\))\nSignal: .*\nProcess Group PGID: ")
_TYPED = ("", "mid_turn_user_message", "realtime_message")
_FROM_AGENTS = ("cron", "agent_mention", "agent_message")


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("qwen", read_jsonl(path, cursor, _Chat))


def originals_first(paths: Sequence[str]) -> list[str]:
    def source_of(path: str) -> str:
        return text(first_entry(path, _ENTRIES), "forkedFrom", "sessionId") + ".jsonl"

    return parents_first(paths, os.path.basename, source_of)


class _State(Pending):
    is_fork: bool = False
    command_at: float = 0
    """When a slash command was typed whose expansion is still to come. The command is stored in its place."""


class _Chat(Parser[Object, _State]):
    decoder = _ENTRIES
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        folder, name = os.path.split(path.removesuffix(".jsonl"))
        is_sub_agent = name.startswith("agent-")
        self._session_of_file = os.path.basename(folder) if is_sub_agent else name
        self._out = Conversation(self._session_of_file, None, state.pending)
        if is_sub_agent:
            self._out.write_as_agent(name.removeprefix("agent-"))

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out, kind, name = self._out, text(entry, "type"), text(entry, "uuid")
        out.session_id = text(entry, "sessionId") or self._session_of_file
        out.cwd, out.git_branch = text(entry, "cwd") or None, text(entry, "gitBranch") or None
        identity = name if is_unique_id(name) else f"{out.session_id}:{out.agent_id}:{name or place.line}"
        out.timestamp = None
        out.begin(place.line, moment(entry, "timestamp"), identity)
        if not self.state.is_fork and (source := text(entry, "forkedFrom", "sessionId")):
            self.state.is_fork = True
            out.add(SessionFact(session_id=out.session_id, cwd=out.cwd, forked_from=source))
        parts = objects(entry, "message", "parts")
        if kind in ("user", "assistant") and not isinstance(field(entry, "message", "parts"), list):
            out.skip()
        elif kind == "user":
            self._input(entry, parts)
        elif kind == "assistant":
            self._reply(entry, parts, place)
        elif kind == "tool_result":
            for response in objects([part.get("functionResponse") for part in parts]):
                self._result(response, entry.get("toolCallResult"))
        elif kind == "system":
            self._note(text(entry, "subtype"), entry.get("systemPayload"))
        else:
            out.unknown(kind)
        return out.take()

    def _input(self, entry: Object, parts: list[Object]) -> None:
        out, subtype, said = self._out, text(entry, "subtype"), _words(parts)
        if subtype in _FROM_AGENTS or out.agent_id or entry.get("provenance") == "mod_prompt":
            out.say("agent_prompt", said)
        elif subtype not in _TYPED:
            out.notice(said)
        elif not subtype and self._is_expansion():
            self.state.command_at = 0
        else:
            # Only a command is taken from there: a long paste is shown as a placeholder.
            shown = text(entry, "systemPayload", "displayText")
            out.say("user_prompt", shown if split_command(shown) else said.removeprefix(_STEERING))

    def _is_expansion(self) -> bool:
        """Return whether this prompt is the text of the command just before it.

        A command that a hook blocked has none, and what is typed next comes later than one would.
        """
        since = (self._out.timestamp or 0) - self.state.command_at
        return bool(self.state.command_at) and 0 <= since < EXPANSION_SECONDS

    def _reply(self, entry: Object, parts: list[Object], place: Place) -> None:
        out = self._out
        self.state.command_at = 0
        out.say("thinking", "".join(text(part, "text") for part in parts if part.get("thought")))
        out.say("assistant", "".join(text(part, "text") for part in parts if not part.get("thought")))
        for call in _calls(entry):
            message = out.call(text(call, "id"), text(call, "name"), call.get("args"))
            if action_of(message.tool_name) == "agent":
                message.agent_type = text(call, "args", "subagent_type") or None
            elif message.tool_name == _ASKS:
                self.kept["question"] = (place, entry)

    def _result(self, response: Object, outcome: object) -> None:
        call_id, shown = text(response, "id"), field(outcome, "resultDisplay")
        error = text(response, "response", "error")
        output, status = error or text(response, "response", "output"), None
        if is_shell(text(response, "name")):
            output, status = _shell_output(output)
        typed = ""
        if text(response, "name") == _ASKS and "question" in self.kept:
            calls = _calls(self.kept["question"][1])
            asked = [question for call in calls for question in objects(call, "args", "questions")]
            answers = [text(answer, "answer") for answer in objects(shown, "answers")]
            typed = typed_answers({"questions": asked}, answers)
        child = None
        if text(shown, "type") == "task_execution":
            child = f"{text(shown, 'subagentName')}-{call_id}"
        success = not error and text(outcome, "status") in ("", "success")
        self._out.answer(call_id, output, success, status, child=child, typed=typed)

    def _note(self, subtype: str, payload: object) -> None:
        """Read a record that the model never sees. Most of them are bookkeeping."""
        out = self._out
        if subtype == "ui_telemetry" and text(payload, "uiEvent", "event.name") == "qwen-code.api_response":
            # Unlike a reply's own counts, these are there for every request and always name the model.
            out.spend(_usage(field(payload, "uiEvent")))
        elif subtype == "slash_command" and text(payload, "phase") == "invocation":
            if field(payload, "sentToModel") is True:
                self.state.command_at = out.timestamp or 0
            out.say("user_prompt", text(payload, "rawCommand"))
        elif subtype == "agent_launch_prompt":
            out.say("agent_prompt", text(payload, "displayText"))
        elif subtype == "chat_compression":
            for message in objects(payload, "compressedHistory")[:3]:
                for part in objects(message, "parts"):
                    summary, found, _ = text(part, "text").partition(_AFTER_SUMMARY)
                    out.say("summary", summary if found else "")
        elif subtype == "custom_title":
            rank = 1 if text(payload, "titleSource") == "auto" else 2
            out.add(SessionFact(session_id=out.session_id, title=text(payload, "customTitle") or None, title_rank=rank))
        elif subtype == "parent_session":
            out.add(SessionFact(session_id=out.session_id, parent_session_id=text(payload, "parentSessionId") or None))


def _usage(event: object) -> Usage:
    """Return a request's tokens. Only Google's count of the output leaves the thoughts out, which its total shows."""
    sent, output = count(event, "input_token_count"), count(event, "output_token_count")
    if count(event, "total_token_count") > sent + output:
        output += count(event, "thoughts_token_count")
    cached = count(event, "cached_content_token_count")
    return uncached(Usage(model=text(event, "model"), input=sent, output=output, cache_read=cached))


def _calls(entry: Object) -> list[Object]:
    return objects([part.get("functionCall") for part in objects(entry, "message", "parts")])


def _words(parts: list[Object]) -> str:
    """Return a prompt without the host's reminders, the hooks' context and the files that it refers to."""
    pieces = []
    for part in parts:
        if "inlineData" in part:
            pieces.append("[image]")
        elif not text(part, "text").startswith(_HOOK_CONTEXT):
            pieces.append(without_blocks(text(part, "text"), "system-reminder"))
    return "\n\n".join(filter(None, pieces)).partition(ATTACHED)[0].strip()


def _shell_output(report: str) -> tuple[str, int | None]:
    """Return what a command printed and its exit code, out of the form in which the model gets them."""
    start = _BEFORE_OUTPUT.search(report)
    end = _STATUS.match(report, max(report.rfind("\nExit Code: "), 0))
    if not (start and end):
        return report, None
    output = report[start.end() : end.start()].removesuffix("\nError: (none)")
    if output == "(empty)":
        output = ""
    code = int(end[1]) if end[1].isdecimal() else None
    return output, code
