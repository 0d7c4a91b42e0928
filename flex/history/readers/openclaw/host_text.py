"""Takes OpenClaw's own words out of messages whose keys are made, so that a message stays the same one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from flex.history.readers.records import Message, Record

_MARK = "⟦openclaw:ctx⟧"
_DELIVERY_HINTS = (
    "Delivery: to send a message, use the `message` tool.",
    "Delivery: Final assistant text is not automatically delivered in this run.",
    "Delivery: No visible reply is delivered automatically in this run",
)
_ROUTED = re.compile(r"\[Inter-session message\][^\n]*\n(?:This content was routed by OpenClaw [^\n]*\n)?")
_TIME = re.compile(r"\A\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] *")
_FROM_OUTSIDE = re.compile(r'^<<<EXTERNAL_UNTRUSTED_CONTENT id="\w+">>>\nSource: (?:Email|Webhook)\n', re.MULTILINE)
_DIRECTIVE = re.compile(r"\[\[ ?(?:reply_to_current|audio_as_voice|reply_to ?:[^\]\n]{1,200}) ?\]\] ?")


def tidied(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        if type(record) is Message and record.kind == "assistant":
            record.text = _without_directives(record.text) or record.text
        elif type(record) is Message and record.kind in ("user_prompt", "agent_prompt"):
            if _FROM_OUTSIDE.search(record.text, 0, 4096):
                record.kind = "agent_prompt"
            record.text = _without_context(record.text) or record.text
        yield record


def _without_directives(reply: str) -> str:
    """Take off the tags by which a reply says how it is to be delivered."""
    start = 0
    while directive := _DIRECTIVE.match(reply, start):
        start = directive.end()
    return reply[start:].lstrip() if start else reply


def _without_context(prompt: str) -> str:
    """Take out each block under a marked heading. It is a fence of JSON, or else runs to an empty line."""
    if routed := _ROUTED.match(prompt):
        prompt = prompt[routed.end() :]
    if _MARK not in prompt and not any(hint in prompt for hint in _DELIVERY_HINTS):
        return prompt
    kept = []
    lines = iter(prompt.split("\n"))
    for line in lines:
        if line.rstrip().endswith(_MARK):
            following = next(lines, "").strip()
            last = "```" if following == "```json" else ""
            while following != last:
                following = next(lines, last).strip()
        elif not line.startswith(_DELIVERY_HINTS):
            kept.append(line)
    return _TIME.sub("", "\n".join(kept).strip())
