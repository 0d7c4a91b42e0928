"""Gemini CLI's chats: a log in which a message is written again whenever it changes, or one JSON document.

Rewinds and removals are passed over, since what was said and done before them still happened.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence

import msgspec

from flex.history.readers.gemini.prompt_log import was_typed
from flex.history.readers.messages import token_counts
from flex.history.readers.messages.answers import answers_in, typed_answers
from flex.history.readers.messages.calls import digest, is_unique_id, remember
from flex.history.readers.messages.conversation import Conversation, Pending, finished, slot_of
from flex.history.readers.messages.injected import unwrapped, without_blocks, without_trailing_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.messages.usage import Ties
from flex.history.readers.records import (
    Checkpoint,
    Kind,
    Message,
    Record,
    Restart,
    SessionFact,
    SessionKind,
    Skipped,
    Usage,
)
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import folders_in, head_of, text_of
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.values import Object, blocks, decoded, field, moment, objects, text
from flex.hosts.tools import is_shell
from flex.text.prompts import read_prompt, request_in

MAX_RECENT = 128
COPYING_SECONDS = 1
HOOK_SECONDS = 0.9
_STEERING = ("User steering update:\n", "User hints:\n")
_BLOCKED = "Agent execution blocked: "
_LAST_CALL = "You have one final chance to complete the task"
_INJECTED = ("hook_context", "session_context", "loaded_context")
_ACKNOWLEDGEMENTS = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")
ATTACHED = "--- Content from referenced files ---"
_SHELL_LINE = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```", re.DOTALL)
_EXIT = re.compile(r"^Exit Code: (\d{1,3})(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\s*\Z", re.MULTILINE)
_HEADER_FIELD = re.compile(r'"(sessionId|projectHash)":\s*"([^"\\]+)"')
_WORKSPACE = re.compile(
    r'(?:Workspace Directories:\*\*\\n\s*- |working in the directory: )((?:[^"\\]|\\[^n]){1,1000})\\n'
)


def _is_entry(value: Object) -> bool:
    is_message = "id" in value and "type" in value
    return is_message or "$set" in value or "sessionId" in value


_ENTRIES = LineDecoder(Object, _is_entry)


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    if path.endswith(".json"):
        return with_speakers("gemini", _last_wins(_read_document(path)))
    return with_speakers("gemini", _last_wins(read_jsonl(path, cursor, _Chat)))


def originals_first(paths: Sequence[str]) -> list[str]:
    """Put documents before logs. A document that is resumed is copied to a log beside it."""
    copied = {path[:-1] for path in paths if path.endswith(".jsonl")}
    return sorted(paths, key=lambda path: path not in copied)


class _State(Pending):
    recent: dict[str, None] = msgspec.field(default_factory=dict)
    """Digests of the latest prompts and replies."""
    replies: dict[str, None] = msgspec.field(default_factory=dict)
    """The ids of the latest replies."""
    compressed_at: float = 0
    timestamp: float | None = None
    launch: SessionKind | None = None
    replied_at: float = 0
    """When a reply without calls ended the turn, if that is the last message."""
    blocked_for: str = ""
    """The digest of the reason that a hook last gave for going on."""


class _Chat(Parser[Object, _State]):
    decoder = _ENTRIES
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]], session_id: str = "") -> None:
        super().__init__(path, state, kept)
        head = head_of(path)
        header = dict(reversed(_HEADER_FIELD.findall(head, 0, 4096)))
        project, _, inside = path.rpartition(f"{os.sep}chats{os.sep}")
        session_id = session_id or header.get("sessionId") or os.path.splitext(os.path.basename(path))[0]
        self._project = project
        self._parent = os.path.basename(os.path.dirname(inside)) or None
        self._delegated = bool(self._parent or re.search(r'"kind":\s*"subagent"', head[:400]))
        self._out = Conversation(session_id, _project_root(project, header.get("projectHash"), head), state.pending)

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out = self._out
        if "$patch" in entry:
            for change in [*objects([entry["$patch"]]), *objects(entry, "$patch", "updates")]:
                self._patch(change, place.line)
        elif "id" in entry:
            self._message(entry, place.line)
        elif "$set" in entry or "sessionId" in entry:
            facts = entry.get("$set", entry)
            if "sessionId" in entry or text(facts, "summary"):
                title = text(facts, "summary") or None
                out.add(
                    SessionFact(session_id=out.session_id, title=title, cwd=out.cwd, parent_session_id=self._parent)
                )
            for message in objects(facts, "messages"):
                self._message(message, place.line)
        elif "$rewindTo" not in entry:
            self._begin(entry, place.line)
            operators = (name for name in entry if name.startswith("$"))
            out.unknown(text(entry, "type") or next(operators, ""))
        return out.take()

    def _begin(self, message: Object, line: int, variant: str = "") -> None:
        name = text(message, "id")
        identity = name if is_unique_id(name) else f"{self._out.session_id}:{name or line}"
        self._out.begin(line, moment(message, "timestamp"), identity + variant, self.state.timestamp)
        self.state.timestamp = self._out.timestamp

    def _message(self, message: Object, line: int) -> None:
        self._begin(message, line)
        out, kind = self._out, text(message, "type")
        if kind == "user":
            self._input(message)
            self.state.replied_at = 0
        elif kind == "gemini":
            remember(self.state.replies, text(message, "id"), None, MAX_RECENT)
            thoughts = []
            for thought in objects(message, "thoughts"):
                subject, description = text(thought, "subject"), text(thought, "description")
                thoughts.append(f"{subject}\n{description}".strip())
            out.say("thinking", "\n\n".join(thoughts))
            self._say("assistant", _reply(message))
            ends_turn = _reply(message) and not message.get("toolCalls")
            self.state.replied_at = (out.timestamp or 0) if ends_turn else 0
            for call in objects(message, "toolCalls"):
                out.call(text(call, "id"), text(call, "name"), call.get("args"))
                if call.get("status") in ("success", "error", "cancelled"):
                    self._result(call)
            out.spend(token_counts.gemini(message))
        elif text(message, "content").startswith(_BLOCKED):
            self.state.blocked_for = digest(text(message, "content").removeprefix(_BLOCKED).strip())
        elif kind not in ("info", "error", "warning"):
            out.unknown(kind)

    def _patch(self, change: Object, line: int) -> None:
        """Read a change to an earlier message.

        Most patches shorten what the model is shown again, so one may add to a message but takes nothing away.
        """
        self._begin(change, line, variant=":patched")
        said = _reply(change)
        if text(change, "id") in self.state.replies and digest(said) not in self.state.recent:
            self._say("assistant", said)
        for call in objects(change, "toolCalls"):
            if call.get("result"):
                self._result(call)

    def _input(self, message: Object) -> None:
        if not isinstance(message.get("content"), str | list | dict):
            return self._out.skip()
        shown = message.get("displayContent")
        if shown and _is_nudge(message["content"]):
            return None
        parts = blocks(shown or message["content"])
        if any("functionResponse" in part for part in parts):
            return self._beside_responses(message)
        said = _words(parts).partition(ATTACHED)[0].strip()
        if said.startswith(("<state_snapshot>", "<scratchpad>")) and "</state_snapshot>" in said:
            self.state.compressed_at = self.state.timestamp or 0
            self._out.say("summary", said)
        elif shell := _SHELL_LINE.match(said):
            self._out.say("command", f"!{shell[1]}")
        elif reason := self._hooks_reason(message, said):
            self._out.notice(reason, "agent_prompt" if self._delegated else "user_prompt", said)
        elif not (self._delegated and _LAST_CALL in said[:120]):
            self._say("agent_prompt" if self._delegated else "user_prompt", said)
            self._note_launch(said)
        return None

    def _note_launch(self, said: str) -> None:
        """Note how the session was started, until a prompt shows that a person typed in it."""
        if self.state.launch in ("interactive", "subagent") or not said or not request_in("gemini", said):
            return
        launch: SessionKind = "interactive"
        if self._delegated:
            launch = "subagent"
        elif was_typed(self._project, self._out.session_id, said) is False:
            launch = "scripted"
        self.state.launch = launch
        self._out.add(SessionFact(session_id=self._out.session_id, launch=launch))

    def _beside_responses(self, message: Object) -> None:
        """Read a message that shows tools' responses. Steering that was typed in mid-turn is sent along with them."""
        for part in blocks(message["content"]):
            if text(part, "text").startswith(_STEERING):
                steering = read_prompt("gemini", text(part, "text")).text
                calls = (text(each, "functionResponse", "id") for each in blocks(message["content"]))
                # A compression writes the message again under a new id.
                self._out.aside(steering, f"{self._out.session_id}:{''.join(calls)}:{digest(steering)}")

    def _hooks_reason(self, message: Object, said: str) -> str:
        """Return why a hook would not let the turn end, if that is what this message tells the model."""
        sent = _words(blocks(message["content"]))
        if not message.get("displayContent"):
            if digest(sent) == self.state.blocked_for or self._comes_at_once(said):
                return sent
            return ""
        # The turn's prompt is shown again, and something else is sent.
        is_expanded = said.startswith("/") or said in sent or ATTACHED in sent
        return sent if digest(said) in self.state.recent and not is_expanded else ""

    def _comes_at_once(self, said: str) -> bool:
        """Return whether new words follow a turn's last reply sooner than anyone types.

        A headless run leaves no other sign of a hook. A prompt that waited in the queue is as quick, but it is logged.
        """
        state, now = self.state, self.state.timestamp or 0
        if not 0 < now - state.replied_at < HOOK_SECONDS or now - state.compressed_at < COPYING_SECONDS:
            return False
        if digest(said) in state.recent or not request_in("gemini", said):
            return False
        return not was_typed(self._project, self._out.session_id, said)

    def _say(self, kind: Kind, said: str) -> None:
        """Add a message, unless it is a copy. A compression writes the turns that it keeps again, under new ids."""
        state, content_digest = self.state, digest(said)
        just_compressed = 0 <= (state.timestamp or -1) - state.compressed_at < COPYING_SECONDS
        is_copy = just_compressed and content_digest in state.recent
        if said and not is_copy:
            remember(state.recent, content_digest, None, MAX_RECENT)
            self._out.say(kind, said)

    def _result(self, call: Object) -> None:
        """Add a call's result. A result may hold the responses to other calls of the same turn, flex's among them."""
        call_id, parts = text(call, "id"), blocks(call.get("result"))
        responses = objects([part.get("functionResponse") for part in parts])
        ours = [one for one in responses if text(one, "id") == call_id or len(responses) == 1]
        response = ours[0].get("response") if ours else None
        error = text(response, "error") or text(response, "error", "message")
        pieces = [text(response, "output"), error]
        if len(responses) < 2:
            pieces += [text(part, "text") for part in parts]
        output = "\n".join(without_trailing_blocks(piece, "hook_context") for piece in pieces if piece)
        output = unwrapped(output, "untrusted_context") or text(call, "resultDisplay")
        status = None
        if is_shell(text(call, "name") or text(ours[0] if ours else None, "name")):
            said = _EXIT.search(output[-400:])
            status = int(said[1]) if said else None
        success = call.get("status", "success") == "success" and not error
        typed = typed_answers(call.get("args"), answers_in(output)) if call.get("name") == "ask_user" else ""
        self._out.answer(call_id, output, success, status, child=text(call, "agentId"), typed=typed)


def _is_nudge(content: object) -> bool:
    """Return whether the message only repeats the prompt.

    When Gemini prods the model within a turn, it shows the turn's prompt again as that message's text.
    """
    sent = "".join(text(part, "text") for part in blocks(content))
    return not read_prompt("gemini", sent).kind or sent == "Please continue."


def _words(parts: list[Object]) -> str:
    pieces = (without_blocks(text(part, "text"), *_INJECTED) for part in parts)
    return "\n\n".join(filter(None, pieces)).strip()


def _reply(message: Object) -> str:
    parts = blocks(message.get("content"))
    said = "".join(text(part, "text") for part in parts if not part.get("thought")).strip()
    return "" if said in _ACKNOWLEDGEMENTS else said


def _read_document(path: str) -> Iterator[Record]:
    yield Restart()
    # From a document that is cut off, this still gives each whole message.
    entries, problem = _ENTRIES.entries(text_of(path).encode())
    if problem:
        yield Skipped(1, problem)
    session_id = text(entries[0], "sessionId") if entries else ""
    chat = _Chat(path, _State(), {}, session_id)
    position, ties = 0, Ties()
    for entry in entries:
        if "id" in entry:
            messages = [entry]
        else:
            messages = objects(entry.pop("messages", None))
            yield from chat.parse(entry, Place(0, 0, 1))
        for message in messages:
            position += 1
            yield from ties.tie(finished(chat.parse(message, Place(0, 0, position))))
    yield Checkpoint(b"", os.path.getsize(path))


def _last_wins(records: Iterator[Record]) -> Iterator[Record]:
    """Yield each message between two checkpoints once, and leave out a text that another replaces."""
    held: list[Record] = []
    for record in records:
        held.append(record)
        if isinstance(record, Checkpoint):
            messages = (one for one in held if isinstance(one, Message))
            last_in_slot = {one.key if one.call else slot_of(one.key): one.key for one in messages}
            wanted = set(last_in_slot.values())
            for one in held:
                if isinstance(one, Usage):
                    one.message = last_in_slot.get(slot_of(one.message), one.message)
                if not isinstance(one, Message):
                    yield one
                elif one.key in wanted:
                    wanted.remove(one.key)
                    yield one
            held = []


def _project_root(project: str, project_hash: str | None, head: str) -> str | None:
    """Return the project's folder. Older versions recorded only a hash of it."""
    if marked := head_of(os.path.join(project, ".project_root")).strip():
        return marked
    registry = os.path.join(os.path.dirname(os.path.dirname(project)), "projects.json")
    known = field(decoded(head_of(registry)), "projects")
    if not isinstance(known, dict):
        known = {}
    for folder in (*known, *folders_in(head)):
        hashed = hashlib.sha256(folder.encode(errors="replace")).hexdigest()
        if known.get(folder) == os.path.basename(project) or hashed == project_hash:
            return str(folder)
    told = _WORKSPACE.search(head)
    if not told:
        return None
    return text(decoded(f'"{told[1]}"')) or None
