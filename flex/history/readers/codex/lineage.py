"""Which thread and turn a record is in, and whether it is only a copy from another.

A turn's id is all that stays the same in every copy of its messages.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flex.base.paths import absolute
from flex.history.readers.codex.rows import Rows
from flex.history.readers.codex.shapes import ENTRIES, Entry, Item
from flex.history.readers.codex.threads import (
    imported_from,
    is_approval_review,
    launch_of,
    parent_of,
)
from flex.history.readers.records import Message, Record, SessionFact
from flex.history.readers.storage.decoding import seconds
from flex.history.readers.storage.jsonl import Place, entries

if TYPE_CHECKING:
    from flex.history.readers.codex.parser import State

STARTS = ("task_started", "turn_started")
UUID_DIGITS = 32
# A fork writes its copy of the past in one burst.
REPLAY_GAP_SECONDS = 1.0
_IMPORTED_TURN = "external-import-turn"
_IMPORTED_TOOL_USE = ("[external_agent_tool_call", "[external_agent_tool_result")


class Lineage:
    """Follows one rollout through its threads and turns, and keeps the parser's `state` and `rows` in step."""

    def __init__(self, path: str, state: State, rows: Rows, kept: dict[str, tuple[Place, Entry]]) -> None:
        self.path = path
        self.state = state
        self.rows = rows
        self.kept = kept
        self.meta = Item()
        self.is_review = False
        self.born = 0.0
        if "meta" in kept:
            self._adopt(kept["meta"][1])

    def note_import(self, item: Item) -> list[Record]:
        """Note where the turns that an import wrote begin and end. Until a person goes on, it is a program's work."""
        if item.type != "task_started" or not item.turn_id:
            return []
        was_import, self.state.in_import = self.state.in_import, item.turn_id.startswith(_IMPORTED_TURN)
        if was_import == self.state.in_import:
            return []
        launch = "scripted" if self.state.in_import else launch_of(self.meta)
        return [SessionFact(session_id=self.state.position.thread_id, launch=launch)]

    def mark_copies(self, records: list[Record]) -> None:
        """Mark what only retells another session: an imported turn, or the review of a request for approval."""
        for message in records:
            if not isinstance(message, Message) or message.kind in ("tool_call", "thinking"):
                continue
            if self.is_review or message.text.startswith(_IMPORTED_TOOL_USE):
                message.kind = "notice"
            if self.state.in_import:
                message.copy_of = imported_from(message.session_id, self.path)

    def is_inherited(self, entry: Entry, item: Item) -> bool:
        """Return whether the entry is a copy from the parent's history.

        A sub-agent starts with a copy of its parent's history, too abridged to be matched with it.

        A migration declares the whole of an older sub-agent's rollout inherited, so its first own turn ends the copy
        too. Ids of turns and threads begin with the time at which they were made.
        """
        is_own_turn = False
        if item.type == "task_started" and item.turn_id:
            turn_began = item.turn_id[:13]
            thread_began = self.state.position.thread_id[:13]
            is_own_turn = not _is_real_turn(item.turn_id) or turn_began >= thread_began
        boundary = self.meta.subagent_history_start_ordinal or 0
        self.state.inheriting = not is_own_turn and entry.ordinal is not None and entry.ordinal < boundary
        return self.state.inheriting

    def follow(self, entry: Entry, item: Item, now: float | None) -> None:
        """Note the time and the turn."""
        state, position = self.state, self.state.position
        if now:
            if state.replaying and now - max(position.timestamp or now, self.born) > REPLAY_GAP_SECONDS:
                state.replaying = False
                if not state.has_turn_ids:
                    self.rows.enter(position.thread_id)
            position.timestamp = now
        turn_id = item.turn_id or (item.metadata and item.metadata.turn_id)
        if turn_id and turn_id != position.scope and _names_current_turn(entry, item) and _is_real_turn(turn_id):
            state.has_turn_ids = True
            self.rows.enter(turn_id)

    def enter_thread(self, entry: Entry, meta: Item, place: Place) -> list[Record]:
        """Read the record that opens a thread: the rollout's own, or an ancestor's that a fork repeats."""
        position = self.state.position
        is_first = "meta" not in self.kept and (not position.counts and place.line == 1)
        if meta.id and meta.id != position.thread_id and not is_first:
            if not position.counts and not self.state.has_turn_ids:
                self.state.replaying = True
                self.rows.enter(meta.id)
            return []
        if "meta" in self.kept:
            return []
        position.thread_id = position.scope = meta.id or position.thread_id
        self.kept["meta"] = (place, entry)
        self._adopt(entry)
        if meta.forked_from_id:
            self.state.replaying = self.state.inheriting = True
            self.rows.enter(meta.forked_from_id)
        parent = parent_of(meta)
        fact = SessionFact(session_id=position.thread_id, cwd=self.rows.cwd, parent_session_id=parent)
        fact.launch = launch_of(meta)
        fact.forked_from = None if parent else meta.forked_from_id
        fact.git_remote = meta.git.repository_url if meta.git else None
        return [fact]

    def _adopt(self, entry: Entry) -> None:
        self.meta = meta = entry.payload or entry
        self.is_review = is_approval_review(meta)
        self.born = seconds(entry.timestamp) or 0.0
        self.rows.cwd = absolute(meta.cwd, None) if meta.cwd else None
        self.rows.git_branch = meta.git.branch if meta.git else None


def _is_real_turn(turn_id: str) -> bool:
    """Return whether the id is unique.

    Early versions numbered turns from each start, and a migration numbers those that had no id.
    """
    return len(turn_id) >= UUID_DIGITS


def _names_current_turn(entry: Entry, item: Item) -> bool:
    """Return whether the entry's turn id is that of the turn in progress.

    A command does not: its process can end, and be recorded, after its turn has.
    """
    if entry.type == "event_msg":
        return item.type in STARTS or bool(item.item and item.item.type in ("UserMessage", "AgentMessage"))
    return entry.type == "turn_context" or item.type in ("message", "reasoning")


def cut_turn(path: str) -> str | None:
    """Return the turn in the middle of which a rollout that has lost its top begins."""
    for entry in entries(path, ENTRIES):
        if entry.type == "event_msg" and (event := entry.payload):
            if event.type in STARTS or event.type == "user_message":
                break
            if event.turn_id and _is_real_turn(event.turn_id):
                return event.turn_id
    return None
