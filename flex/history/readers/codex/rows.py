"""Names Codex's messages. They have no id of their own that survives a fork's replay and a migration."""

from __future__ import annotations

import msgspec

from flex.history.readers.messages.calls import digest, is_unique_id, remember
from flex.history.readers.records import Kind, Message

# Within a turn, or in a whole thread from before turns had ids. Bounds the cursor.
MAX_COUNTED = 8192


class Position(msgspec.Struct, array_like=True):
    thread_id: str = ""
    scope: str = ""
    """The turn's id, or else the id of the thread in which this part of the history was first written."""
    counts: dict[str, int] = {}
    """How often each message has occurred in the scope."""
    timestamp: float | None = None


class Rows:
    def __init__(self, position: Position) -> None:
        self.position = position
        self.cwd: str | None = None
        self.git_branch: str | None = None

    def enter(self, scope: str) -> None:
        if scope != self.position.scope:
            self.position.scope = scope
            self.position.counts = {}

    def key(self, role: str, text: str) -> str:
        """Return a message's key. The same words again in one scope are a new message, so they are counted."""
        position = self.position
        name = role[0] + digest(text)
        count = position.counts.get(name, 0) + 1
        remember(position.counts, name, count, MAX_COUNTED)
        return f"{position.scope}:{name}:{count}"

    def call_key(self, call_id: str | None, label: str) -> str:
        if call_id and is_unique_id(call_id):
            return call_id
        return self.key("call", call_id or label)

    def message(self, key: str, line: int, kind: Kind, text: str) -> Message:
        return Message(
            key=key,
            id=f"{self.position.thread_id}_{line}",
            session_id=self.position.thread_id,
            position=line,
            kind=kind,
            text=text,
            timestamp=self.position.timestamp,
            cwd=self.cwd,
            git_branch=self.git_branch,
        )
