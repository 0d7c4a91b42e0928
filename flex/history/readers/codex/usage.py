"""What each of Codex's requests used.

A `token_count` event gives the thread's running total and its last request. It is sent again whenever anything else in
it changes, and a fork starts from its parent's total. Newer versions also write one `token_usage_record` a request.
"""

from __future__ import annotations

import msgspec

from flex.history.readers.codex.rows import Position
from flex.history.readers.codex.shapes import Item, Tokens
from flex.history.readers.messages.usage import plausible, uncached
from flex.history.readers.records import Record, Usage


class Meter(msgspec.Struct, array_like=True):
    model: str | None = None
    tier: str = ""
    total: str = ""
    """The running total, as last seen."""
    has_answered: bool = False
    """Whether this file holds anything that the model said or did."""
    recorded_scope: str = ""
    """The latest turn that has a `token_usage_record`."""

    def read(self, kind: str | None, item: Item, position: Position) -> list[Record]:
        """Note any entry, and return the usage that it is the first to report."""
        if kind == "response_item":
            if not self.has_answered:
                self.has_answered = item.role == "assistant" or (item.type or "").endswith(("reasoning", "_call"))
        elif kind == "turn_context":
            self.model = item.model or self.model
        elif item.thread_settings:
            self.model = item.thread_settings.model or self.model
            tier = item.thread_settings.service_tier or ""
            self.tier = "" if tier == "default" else tier
        elif kind == "token_usage_record" and item.usage:
            self.recorded_scope = position.scope
            total = _named(item.thread_token_usage) if item.thread_token_usage else item.response_id
            return [self._usage(item.usage, total or str(position.timestamp), item.model, position)]
        elif item.info and item.info.total_token_usage and item.info.last_token_usage:
            return self._counted(item.info.total_token_usage, item.info.last_token_usage, position)
        return []

    def _counted(self, total: Tokens, last: Tokens, position: Position) -> list[Record]:
        before, self.total = self.total, _named(total)
        is_inherited = not self.has_answered and total != last
        if self.total == before or is_inherited or self.recorded_scope == position.scope:
            return []
        return [self._usage(last, self.total, None, position)]

    def _usage(self, tokens: Tokens, total: str, model: str | None, position: Position) -> Usage:
        """Know a request by its turn and the total that it led to, which both kinds of record and every replay keep."""
        usage = Usage(
            key=f"{position.scope}:{total}",
            model=model or self.model,
            tier=self.tier,
            timestamp=position.timestamp,
            input=plausible(tokens.input_tokens),
            output=plausible(tokens.output_tokens),
            cache_read=plausible(tokens.cached_input_tokens),
            cache_write=plausible(tokens.cache_write_input_tokens),
        )
        return uncached(usage)


def _named(total: Tokens) -> str:
    return f"{total.input_tokens}:{total.cached_input_tokens}:{total.output_tokens}"
