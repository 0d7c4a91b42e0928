"""Gives a reader's messages their true speakers, and takes the wrappers off their text.

It leaves keys and ids alone, so a message stays the same one when flex learns of another wrapper.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import cast

import msgspec

from flex.history.readers.records import Kind, Message, Record, SessionFact
from flex.text import prompts


def with_speakers(host: str, records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        if type(record) is Message and record.kind != "tool_call":
            yield from attributed(host, record)
        else:
            if type(record) is SessionFact and record.title and prompts.is_useless_title(host, record.title):
                record.title = None
            yield record
        # It may be huge, and the reader is about to decode the next.
        del record


def attributed(host: str, message: Message) -> list[Message]:
    """Return what to store for a message: itself, with a launcher's instructions after it, or nothing."""
    if message.kind == "assistant" and prompts.is_acknowledgement(host, message.text):
        message.kind = "notice"
    if message.is_verbatim or message.kind not in ("user_prompt", "agent_prompt", "command"):
        return [message]
    if message.kind == "command" and not message.text.startswith("/"):
        return [message]
    prompt = prompts.read_prompt(host, message.text)
    if not prompt.kind:
        return []
    message.text = prompt.text
    if message.kind != "agent_prompt" or prompt.kind == "notice":
        message.kind = cast(Kind, prompt.kind)
    if message.kind == "notice":
        message.goes_with_previous = True
    if not prompt.instructions:
        return [message]
    instructions = msgspec.structs.replace(
        message,
        key=f"{message.key}:instructions",
        id=f"{message.id}.i",
        kind="notice",
        text=prompt.instructions,
        goes_with_previous=True,
    )
    return [message, instructions]
