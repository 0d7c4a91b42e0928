"""`tasks/ID/api_conversation_history.json`: what the extension sent to the model, and what came back.

Calls and results may be plain text there. `ui_messages.json` beside it has each request's time and tokens.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from flex.history.readers.cline.markup import Call, pieces_of, typed_in
from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.messages.calls import digest
from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.messages.injected import without_trailing_blocks
from flex.history.readers.messages.usage import count
from flex.history.readers.records import Record, Skipped, Usage
from flex.history.readers.storage.decoding import seconds
from flex.history.readers.storage.documents import json_beside, messages_in
from flex.history.readers.values import (
    Object,
    blocks,
    decoded,
    field,
    first_moment,
    integer,
    moment,
    objects,
    strings,
    text,
    words,
)

_SPOKEN = {"attempt_completion": "result", "plan_mode_respond": "response", "act_mode_respond": "response"}
"""The tools through which the model speaks to the user, each with the argument that holds its words."""
_SUMMARIES = ("summarize_task", "condense")
_QUESTION = "ask_followup_question"
_FOLDER = re.compile(r"^# Current Working Directory \((?!Primary: )(.+)\) Files$", re.MULTILINE)
_RESULT = re.compile(r"\[(\w+)(?:[ :].{0,20000}?)?\] Result:\n?", re.DOTALL)
_EXIT = re.compile(r"Command (?:failed with|executed successfully \()\s?exit code (\d{1,3})")
_FAILURES = (
    *("The tool execution failed", "The user denied this operation", "Command execution blocked", "Error:"),
    *("Skipping tool ", "Tool was interrupted", "Task was interrupted", "Missing value for required parameter"),
)
_NO_REPLY = "Failure: I did not provide a response."


def entries(path: str) -> Iterator[list[Record]]:
    messages, problem = messages_in(path)
    folder = os.path.dirname(path)
    name = os.path.basename(folder)
    out = Conversation(name, _folder_in(messages[0]) if messages else None)
    out.cwd = out.cwd or _listed_folder(folder)
    # A task is named after the millisecond in which it began.
    out.timestamp = seconds(integer(name))
    task, requests = _Task(out), _requests(folder)
    for index, message in enumerate(messages):
        is_reply = text(message, "role") == "assistant"
        request = requests.get(index - 1 if is_reply else index)
        out.cwd = _folder_in(message) or out.cwd
        when = first_moment(moment(message, "ts"), moment(request, "ts"))
        out.begin(index + 1, when, f"{name}:{index}", out.timestamp)
        task.parse(message)
        if is_reply:
            # After a checkpoint is restored, other messages take the same places.
            usage = _usage(message, request)
            usage.key = f"{name}:{index}:{out.timestamp}"
            out.spend(usage)
        yield out.take()
    if problem:
        yield [Skipped(1, problem)]


def _folder_in(message: object) -> str | None:
    if text(message, "role") != "user":
        return None
    for block in blocks(field(message, "content")):
        said = text(block, "text")
        if said.startswith("<environment_details>") and (found := _FOLDER.search(said)):
            return found[1]
    return None


def _listed_folder(task: str) -> str | None:
    tasks, name = os.path.split(task)
    for listed in objects(json_beside(os.path.join(os.path.dirname(tasks), "state", "taskHistory.json"))):
        if listed.get("id") == name:
            return text(listed, "cwdOnTaskInitialization") or None
    return None


def _requests(task: str) -> dict[int, Object]:
    """Return the editor's note of each request, by the index of the message that the request sent."""
    shown = objects(json_beside(os.path.join(task, "ui_messages.json")))
    requests = {}
    for number, note in enumerate(note for note in shown if note.get("say") == "api_req_started"):
        before = integer(note, "conversationHistoryIndex")
        requests[2 * number if before is None else before + 1] = note
    return requests


def _usage(message: object, request: Object | None) -> Usage:
    model = text(message, "modelInfo", "modelId") or text(request, "modelInfo", "modelId")
    noted = decoded(text(request, "text"))
    if count(noted, "tokensOut"):
        usage = Usage(model=model, input=count(noted, "tokensIn"), output=count(noted, "tokensOut"))
        usage.cache_read, usage.cache_write = count(noted, "cacheReads"), count(noted, "cacheWrites")
        return usage
    # These do not tell what was written to the cache from what was read.
    tokens = field(message, "metrics", "tokens")
    usage = Usage(model=model, input=count(tokens, "prompt"), output=count(tokens, "completion"))
    usage.cache_read = count(tokens, "cached")
    return usage


class _Task:
    def __init__(self, out: Conversation) -> None:
        self._out = out
        self._open: list[Call] = []
        """The last reply's calls that have no result yet."""

    def parse(self, message: object) -> None:
        role, content = text(message, "role"), field(message, "content")
        if role not in ("user", "assistant"):
            self._out.unknown(role)
        elif not isinstance(content, str | list):
            self._out.skip()
        elif role == "user":
            self._input(blocks(content))
        else:
            self._reply(blocks(content))

    def _reply(self, content: list[Object]) -> None:
        self._open = []
        for block in content:
            kind = text(block, "type")
            if kind == "text" and text(block, "text") != _NO_REPLY:
                for piece in pieces_of(text(block, "text")):
                    if isinstance(piece, Call):
                        self._call(piece)
                    else:
                        self._out.say(*piece)
            elif kind == "thinking":
                self._out.say("thinking", text(block, "thinking"))
            elif kind == "tool_use":
                self._call(Call(text(block, "name"), block.get("input"), text(block, "id")))
            elif kind not in ("text", "redacted_thinking"):
                self._out.unknown(kind)

    def _call(self, call: Call) -> None:
        call.id = call.id or f"{len(self._open)}:{digest(repr(call.arguments))}"
        self._open.append(call)
        if call.name in _SPOKEN:
            self._out.say("assistant", text(call.arguments, _SPOKEN[call.name]))
        elif call.name in _SUMMARIES:
            self._out.say("summary", text(call.arguments, "context"))
        else:
            self._out.call(call.id, *_real_tool(call))

    def _input(self, content: list[Object]) -> None:
        announced = None
        for block in content:
            said = text(block, "text")
            if block.get("type") == "tool_result":
                call = self._take_call(call_id=text(block, "tool_use_id"))
                said = words(block.get("content"))
                heading = _RESULT.match(said)
                self._result(call, said[heading.end() :] if heading else said)
            elif announced:
                self._result(announced, said)
                announced = None
            elif heading := _RESULT.match(said):
                call = self._take_call(name=heading[1])
                if heading.end() < len(said):
                    self._result(call, said[heading.end() :])
                else:
                    # Older versions put the result in the next block.
                    announced = call
            else:
                self._out.say("user_prompt", typed_in(said))

    def _take_call(self, *, call_id: str = "", name: str = "") -> Call:
        for index, call in enumerate(self._open):
            if call.id == call_id or (name and call.name.endswith(name)):
                return self._open.pop(index)
        return Call(name, None)

    def _result(self, call: Call, output: str) -> None:
        output = without_trailing_blocks(output, "hook_context")
        if call.name in _SPOKEN:
            self._out.say("user_prompt", typed_in(output))
            return
        typed = typed_in(output, in_result=call.name != _QUESTION)
        if call.name == _QUESTION:
            options = field(call.arguments, "options")
            typed = typed_answers({"choices": strings(decoded(options) or options)}, typed)
        status = _EXIT.match(output)
        success: bool | None = not output.startswith(_FAILURES)
        if call.name == "execute_command" and success and not status:
            # Older versions said only that a command had run.
            success = None
        # After an edit, Cline shows the model the whole file again.
        output = output.partition("\n\n<final_file_content path=")[0]
        key = self._out.pending.get(call.id)
        self._out.answer(call.id, output, success, int(status[1]) if status else None)
        if key:
            self._out.aside(typed, key)
        else:
            self._out.say("user_prompt", typed)


def _real_tool(call: Call) -> tuple[str, object]:
    """Return a call's tool and arguments, as any other host would give those of an MCP server."""
    arguments = call.arguments
    if call.name == "use_mcp_tool":
        inner = field(arguments, "arguments")
        return f"{text(arguments, 'server_name')}__{text(arguments, 'tool_name')}", decoded(inner) or inner
    if isinstance(arguments, dict) and "absolutePath" in arguments:
        arguments = {"path": arguments["absolutePath"], **arguments}
    # A server's own tool is offered as a short code for the server, this mark, and the tool's name.
    return call.name.rpartition("0mcp0")[2], arguments
