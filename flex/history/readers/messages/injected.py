"""Take off what a host or a hook put around a text. The same tag in the middle of it is the author's."""

from __future__ import annotations

import re

_OPENING = re.compile(r"\s*<([\w-]+)(?: [^<>\n]*)?>")
_CLOSING = re.compile(r"</([\w-]+)>\s*\Z")
_LOOK_BACK = 80


def without_blocks(text: str, *tags: str) -> str:
    """Return `text` without the elements named `tags` that come before and after it."""
    start = 0
    while (opening := _OPENING.match(text, start)) and opening[1] in tags:
        closing = text.find(f"</{opening[1]}>", opening.end())
        if closing < 0:
            break
        start = closing + len(f"</{opening[1]}>")
    rest = without_trailing_blocks(text[start:], *tags)
    return rest.lstrip() if start else rest


def without_trailing_blocks(text: str, *tags: str) -> str:
    end = len(text)
    while closing := _CLOSING.search(text, max(0, end - _LOOK_BACK), end):
        tag = closing[1]
        if tag not in tags:
            break
        opening = text.rfind(f"<{tag}>", 0, closing.start())
        if opening < 0 or (opening and text[opening - 1] not in "\n>"):
            break
        end = opening
    return text if end == len(text) else text[:end].rstrip("\n")


def unwrapped(text: str, tag: str) -> str:
    """Return the inside of a text that is one element named `tag`; any other text as it is."""
    opening = _OPENING.match(text)
    if not opening or opening[1] != tag:
        return text
    closing = f"</{tag}>"
    if not text.rstrip().endswith(closing):
        return text
    inside = text[opening.end() : text.rindex(closing)]
    return inside.removeprefix("\n").removesuffix("\n")
