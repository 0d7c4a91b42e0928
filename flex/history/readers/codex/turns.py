"""Which turn a record is in. A turn's id is all that stays the same in every copy of its messages."""

from __future__ import annotations

from flex.history.readers.codex.shapes import ENTRIES, Entry, Item
from flex.history.readers.storage.jsonl import entries

STARTS = ("task_started", "turn_started")
UUID_DIGITS = 32


def is_real_turn(turn_id: str) -> bool:
    """Return whether the id is unique.

    Early versions numbered turns from each start, and a migration numbers those that had no id.
    """
    return len(turn_id) >= UUID_DIGITS


def names_current_turn(entry: Entry, item: Item) -> bool:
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
            if event.turn_id and is_real_turn(event.turn_id):
                return event.turn_id
    return None
