"""`sessions/ID/NAME.messages.json`, which holds a session or one of its sub-agents, and the manifest `ID.json`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.messages.calls import digest
from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.messages.injected import without_blocks
from flex.history.readers.messages.usage import count, uncached
from flex.history.readers.records import FileEvent, Kind, Message, Record, SessionFact, SessionKind, Skipped, Usage
from flex.history.readers.storage.documents import head_of, json_beside, messages_in
from flex.history.readers.values import Object, blocks, decoded, field, moment, objects, strings, text, words

ENDING = ".messages.json"
_CONVERTED = "Warning: this is a legacy conversation, which means tool names may have changed."
"""Cline says this after the messages that it copied from a task folder."""
_TYPED = re.compile(r"<(user_input|user_command)\b([^>]{0,200})>")
_HEADER_FIELD = re.compile(r'"(sessionId|parentThreadId)":\s*"([^"\\]+)"')
_SLASH = re.compile(r'slash="([^"]+)"')
_EXIT = re.compile(r"Command exited with code (\d{1,3})\b")


def entries(path: str) -> Iterator[list[Record]]:
    messages, problem = messages_in(path)
    # Cline writes the file in place, so only its start is sure to be whole.
    header = dict(_HEADER_FIELD.findall(head_of(path).partition('"messages"')[0]))
    manifest = _manifest(path)
    name = text(header, "sessionId") or os.path.basename(path).removesuffix(ENDING)
    parent = text(header, "parentThreadId") or None
    out = Conversation(name, text(manifest, "cwd"))
    session = _Session(out, "agent_prompt" if parent else "user_prompt")
    copied = _copied_from_task(messages)
    title = "" if parent else text(manifest, "metadata", "title")
    for position, message in enumerate(messages[copied:], copied + 1):
        out.begin(position, moment(message, "ts"), text(message, "id") or f"{name}:{position}", out.timestamp)
        out.timestamp = out.timestamp or moment(manifest, "started_at")
        session.parse(message)
        records = out.take()
        # Until someone names a session, its title is the start of a prompt, which may end in half a secret.
        if any(isinstance(record, Message) and record.text.startswith(title) for record in records):
            title = ""
        yield records
    if problem:
        yield [Skipped(1, problem)]
    if messages:
        original = None if parent else _forked_from(manifest)
        launch = "subagent" if parent else _launch(manifest)
        fact = SessionFact(session_id=name, parent_session_id=parent, forked_from=original, launch=launch)
        fact.title = title or None
        yield [fact]


def original_of(path: str) -> str:
    """Return the file of the session that this one is a fork of, or ""."""
    original = _forked_from(_manifest(path))
    sessions = os.path.dirname(os.path.dirname(path))
    return os.path.join(sessions, original, original + ENDING) if original else ""


def _manifest(path: str) -> object:
    folder = os.path.dirname(path)
    return json_beside(os.path.join(folder, os.path.basename(folder) + ".json"))


def _forked_from(manifest: object) -> str | None:
    return text(manifest, "metadata", "fork", "forkedFromSessionId") or None


def _launch(manifest: object) -> SessionKind | None:
    is_headless = text(manifest, "source") == "cli" and field(manifest, "interactive") is False
    return "scripted" if is_headless else None


def _copied_from_task(messages: list[object]) -> int:
    """Return how many of the first messages repeat a task folder, which stays and is read by itself."""
    for position, message in enumerate(messages, 1):
        if text(message, "role") == "user" and words(field(message, "content")).startswith(_CONVERTED):
            return position
    return 0


class _Session:
    def __init__(self, out: Conversation, prompt_kind: Kind) -> None:
        self._out = out
        self._prompt_kind = prompt_kind
        self._steps: dict[str, int] = {}
        """For each call, how many rows it became."""
        self._questions: dict[str, object] = {}

    def parse(self, message: object) -> None:
        role, content = text(message, "role"), field(message, "content")
        if role not in ("user", "assistant"):
            self._out.unknown(role)
        elif not isinstance(content, str | list):
            self._out.skip()
        elif role == "user":
            self._input(blocks(content), field(message, "metadata"))
        else:
            self._reply(blocks(content))
            self._out.spend(_usage(message))

    def _input(self, content: list[Object], metadata: object) -> None:
        out = self._out
        for block in content:
            if block.get("type") == "tool_result":
                self._result(block)
        said = words([block for block in content if block.get("type") in ("text", "image")], "\n\n")
        said = without_blocks(said, "mode_notice", "hook_context")
        if text(metadata, "kind") == "compaction_summary":
            out.say("summary", said)
        elif _TYPED.match(said):
            out.say(self._prompt_kind, _typed(said))
        elif text(metadata, "displayRole") or said.startswith("[SYSTEM]"):
            # A hook's context, or one of Cline's fixed reminders.
            return
        elif text(metadata, "kind") or field(metadata, "userRunSpan") == 0:
            out.notice(said)
        else:
            out.say(self._prompt_kind, said)

    def _reply(self, content: list[Object]) -> None:
        for block in content:
            kind = text(block, "type")
            if kind == "text":
                self._out.say("assistant", text(block, "text"))
            elif kind == "thinking":
                self._out.say("thinking", text(block, "thinking"))
            elif kind == "tool_use":
                self._call(text(block, "id"), text(block, "name"), block.get("input"))
            elif kind not in ("redacted_thinking", "image", "media"):
                self._out.unknown(kind)

    def _call(self, call_id: str, name: str, arguments: object) -> None:
        if name == "submit_and_exit":
            self._out.say("assistant", text(arguments, "summary"))
            return
        if name == "ask_question":
            self._questions[call_id] = {"choices": strings(arguments, "options")}
        steps = _steps(name, arguments) or [arguments]
        self._steps[call_id] = len(steps)
        for number, step in enumerate(steps):
            call = self._out.call(f"{digest(call_id)}:{number}", name, step)
            creates = name == "editor" and not text(step, "old_text") and field(step, "insert_line") is None
            if creates and call.target_file:
                call.files = [FileEvent(call.target_file, "write")]

    def _result(self, block: Object) -> None:
        call_id, content = text(block, "tool_use_id"), block.get("content")
        steps = self._steps.pop(call_id, 0)
        reports = _reports(content)
        question = self._questions.pop(call_id, None)
        for number in range(steps):
            own = [reports[number]] if len(reports) == steps else reports
            output = "\n".join(map(_output, own)) if own else words(content)
            failed = block.get("is_error") is True or any(report.get("success") is False for report in own)
            status = _EXIT.match(text(own[0], "error")) if own else None
            typed = typed_answers(question, output) if question and not failed else ""
            exit_status = int(status[1]) if status else None
            self._out.answer(f"{digest(call_id)}:{number}", output, not failed, exit_status, typed=typed)


def _typed(said: str) -> str:
    """Return what was typed, without the elements that Cline puts around it."""
    for _ in ("user_input", "user_command"):
        if not (opening := _TYPED.match(said)):
            break
        inside, closed, after = said[opening.end() :].rpartition(f"</{opening[1]}>")
        if not closed:
            break
        said = without_blocks(inside, "mode_notice").strip() + after.rstrip()
        if slash := _SLASH.search(opening[2]):
            return f"/{slash[1]} {said}".strip()
    return said


def _steps(name: str, arguments: object) -> list[object]:
    """Return the input of each command or read in a call that takes several. Each has a result of its own."""
    if name == "run_commands":
        return [{"command": _command_line(each)} for each in _listed(arguments, "commands")]
    if name == "read_files":
        files = _listed(arguments, "files", "file_paths", "paths")
        return [{"path": each} if isinstance(each, str) else each for each in files]
    return []


def _listed(arguments: object, *names: str) -> list[object]:
    """Return a call's items. Cline takes a list or a single one, under several names or under none."""
    given = next(filter(None, (field(arguments, name) for name in names)), arguments)
    return given if isinstance(given, list) else [given]


def _command_line(command: object) -> str:
    if isinstance(command, str):
        return command
    program = text(command, "command") or text(command, "cmd")
    return f"{program} {shlex.join(strings(command, 'args'))}".strip()


def _reports(content: object) -> list[Object]:
    """Return what a built-in tool reported of each item: one object as JSON text, or a list of them."""
    if isinstance(content, str):
        content = decoded(content) if content.startswith(('{"query"', '[{"query"')) else None
    found = objects(content if isinstance(content, list) else [content])
    return [report for report in found if "success" in report]


def _output(report: Object) -> str:
    return words(report.get("result")) or text(report, "error")


def _usage(message: object) -> Usage:
    metrics = field(message, "metrics")
    usage = Usage(
        model=text(message, "modelInfo", "id"),
        input=count(metrics, "inputTokens"),
        output=count(metrics, "outputTokens"),
        cache_read=count(metrics, "cacheReadTokens"),
        cache_write=count(metrics, "cacheWriteTokens"),
    )
    return uncached(usage)
