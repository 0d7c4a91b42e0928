"""Make the records of one session, entry by entry, whatever the host keeps them in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import msgspec

from flex.base.times import IMPOSSIBLE
from flex.history.readers.messages import tools
from flex.history.readers.messages.answers import refusal_reason
from flex.history.readers.messages.blobs import without_blobs
from flex.history.readers.messages.calls import digest, remember
from flex.history.readers.records import FileEvent, Kind, Message, Misdated, Record, Result, Skipped, Unknown, Usage

MAX_PENDING = 256


class Pending(msgspec.Struct, array_like=True):
    """A JSONL parser's state, as far as its `Conversation` needs one."""

    pending: dict[str, str] = {}


class Conversation:
    def __init__(self, session_id: str, cwd: str | None = None, pending: dict[str, str] | None = None) -> None:
        self.session_id = session_id
        self.cwd = cwd or None
        self.git_branch: str | None = None
        self.agent_id: str | None = None
        self.pending = {} if pending is None else pending
        """The key of each unanswered call by the host's id for it, which a local model may use again later."""
        self.timestamp: float | None = None
        self._position = 0
        self._identity = ""
        self._made: Counter[Kind] = Counter()
        self._records: list[Record] = []
        self._id_suffix = ""

    def write_as_agent(self, agent_id: str) -> None:
        """Make these the records of a sub-agent that has its parent's session id, but a file of its own."""
        self.agent_id, self._id_suffix = agent_id, f"_{agent_id}"

    def begin(self, position: int, timestamp: float | None, identity: str, otherwise: float | None = None) -> None:
        """Start on an entry. `identity` is the same in every copy of it, and `otherwise` its time if it has none."""
        if timestamp == IMPOSSIBLE:
            self.add(Misdated())
            otherwise = otherwise or self.timestamp
        self._position, self.timestamp, self._identity = position, timestamp or otherwise, identity
        self._made.clear()

    def take(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def add(self, record: Record) -> None:
        self._records.append(record)

    def skip(self, reason: str = "a message without readable content") -> None:
        self.add(Skipped(self._position, reason))

    def unknown(self, kind: str) -> None:
        self.add(Unknown(kind) if kind else Skipped(self._position, "a record without a type"))

    def say(self, kind: Kind, text: str) -> None:
        if text and not text.isspace():
            self.add(self._message(kind, text, text))

    def spend(self, *requests: Usage) -> None:
        """Add what the entry used. A request that has no key of its own is known by the entry."""
        for number, usage in enumerate(requests):
            usage.key = usage.key or f"{self._identity}:{number}"
            usage.timestamp = self.timestamp
            self.add(usage)

    def notice(self, text: str, key_kind: Kind = "notice", key_text: str = "") -> None:
        """Add what a machine said in another's name. Its key is that of the message for which it could be taken."""
        if text and not text.isspace():
            message = self._message(key_kind, text, key_text or text)
            message.kind, message.goes_with_previous = "notice", True
            self.add(message)

    def aside(self, typed: str, name: str) -> None:
        """Add what a person typed into a record of another sort, such as a result. `name` is unique to that record."""
        if typed and not typed.isspace():
            message = self._message("notice", typed, typed)
            message.kind, message.key = "user_prompt", f"{name}:aside|"
            message.is_verbatim = message.goes_with_previous = True
            self.add(message)

    def call(self, call_id: str, name: str, arguments: object) -> Message:
        message = self._message("tool_call", "", f"{call_id} {name}")
        tools.describe(message, name, arguments)
        message.call = message.key
        remember(self.pending, call_id, "" if message.own else message.key, MAX_PENDING)
        self.add(message)
        return message

    def rewrite(self, call_id: str, name: str, arguments: object) -> None:
        """Add the call that runs in place of one that a hook rewrote. The result that follows is its own."""
        if asked := self.pending.get(call_id):
            self.add(Result(asked, "", False, replaced_by=self.call(call_id, name, arguments).key))

    def answer(
        self,
        call_id: str,
        output: str,
        success: bool | None,
        exit_status: int | None = None,
        *,
        files: Sequence[FileEvent] | None = None,
        child: str | None = None,
        typed: str = "",
    ) -> None:
        """Add a call's result, and what the user `typed` in answer to it or as the reason for refusing it.

        Most hosts call a command a success once it has run, so its exit status has the last word.
        """
        if call := self.pending.pop(call_id, None):
            self.add(Result(call, output, False if exit_status else success, exit_status, files, child or None))
            if success is False or output.startswith(("Plan rejected.", "User rejected the plan.")):
                typed = refusal_reason(output)
            self.aside(typed, call)

    def _message(self, kind: Kind, text: str, content: str) -> Message:
        self._made[kind] += 1
        return Message(
            key=f"{self._identity}:{kind}:{self._made[kind]}|{digest(content)}",
            id=f"{self.session_id}_{self._position}{self._id_suffix}",
            session_id=self.session_id,
            position=self._position,
            kind=kind,
            text=text,
            timestamp=self.timestamp,
            cwd=self.cwd,
            git_branch=self.git_branch,
            agent_id=self.agent_id,
        )


def slot_of(key: str) -> str:
    """Return a message's key without its wording: equal for a draft and for the text that replaces it."""
    return key.rpartition("|")[0]


def finished(records: list[Record]) -> list[Record]:
    """Return one entry's records, ready to store. `jsonl` does the same for a line's."""
    messages = [record for record in records if isinstance(record, Message)]
    for number, message in enumerate(messages[1:], 1):
        message.id += f".{number}"
    return [without_blobs(record) for record in records]
