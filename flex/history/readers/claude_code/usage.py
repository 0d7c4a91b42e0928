"""What each of Claude Code's replies used. Every block of a reply is a record, and repeats the counts so far."""

from __future__ import annotations

import msgspec

from flex.history.readers.claude_code.shapes import Body, Tokens
from flex.history.readers.messages.calls import is_unique_id
from flex.history.readers.messages.usage import plausible
from flex.history.readers.records import Record, Usage

BILLED_APART = ("compaction", "advisor_message")
"""The steps within a request that the reply's own counts leave out."""


class Replies(msgspec.Struct, array_like=True):
    """The latest reply."""

    id: str | None = None
    prompt_tokens: int = 0
    output_tokens: int = 0
    key: str = ""

    def usage(self, reply: Body, record_id: str, timestamp: float | None) -> list[Record]:
        tokens = reply.usage
        if tokens is None:
            return []
        cached = (tokens.cache_read_input_tokens or 0) + (tokens.cache_creation_input_tokens or 0)
        prompt_tokens = plausible((tokens.input_tokens or 0) + cached)
        output_tokens = plausible(tokens.output_tokens)
        if not reply.id or reply.id != self.id or self.prompt_tokens not in (0, prompt_tokens):
            # Proxies and local models use an id again, or give none. A fork copies the reply's first record too.
            self.key = reply.id if reply.id and is_unique_id(reply.id) else record_id
        elif (prompt_tokens, output_tokens) == (self.prompt_tokens, self.output_tokens):
            return []
        self.id, self.prompt_tokens, self.output_tokens = reply.id, prompt_tokens, output_tokens
        whole = _usage(tokens, self.key, reply.model, timestamp)
        if tokens.speed == "fast":
            whole.tier = tokens.speed
        records: list[Record] = [whole]
        for number, step in enumerate(tokens.iterations or ()):
            if step.type in BILLED_APART:
                records.append(_usage(step, f"{whole.key}:{number}", step.model or reply.model, timestamp))
        return records


def _usage(tokens: Tokens, key: str, model: str | None, timestamp: float | None) -> Usage:
    for_an_hour = tokens.cache_creation.ephemeral_1h_input_tokens if tokens.cache_creation else 0
    return Usage(
        key=key,
        model=model,
        timestamp=timestamp,
        input=plausible(tokens.input_tokens),
        output=plausible(tokens.output_tokens),
        cache_read=plausible(tokens.cache_read_input_tokens),
        cache_write=plausible(tokens.cache_creation_input_tokens),
        cache_write_1h=plausible(for_an_hour),
    )
