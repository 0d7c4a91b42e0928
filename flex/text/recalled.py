"""Takes what flex injected out of a text. Stored, it would be recalled in turn, and outlive a `flex forget`."""

from __future__ import annotations

from flex.text.fence import TAG, WARNING

# As injected, and as hosts escape it inside XML or JSON of their own.
_BRACKETS = (("<", ">"), ("&lt;", "&gt;"), ("\\u003c", "\\u003e"))
_LOOK_BACK = 40
_LONGEST = 50_000
"""Of a block, with every character escaped."""


def without_recalled(text: str) -> str:
    if WARNING not in text:
        return text
    kept, start, at = [], 0, 0
    while (at := text.find(WARNING, at)) >= 0:
        near = max(start, at - _LOOK_BACK)
        for left, right in _BRACKETS:
            if (opening := text.rfind(f"{left}{TAG}{right}", near, at)) >= 0:
                kept.append(text[start:opening])
                start = at = _end(text, at, f"{left}/{TAG}{right}")
                break
        else:
            at += len(WARNING)
    return "".join([*kept, text[start:]]).strip() if kept else text


def _end(text: str, at: int, closing: str) -> int:
    """Return where the block ends. One that a host cut short ends with its last item, and what follows is kept."""
    found = text.find(closing, at, at + _LONGEST)
    if found >= 0 and closing.replace("/", "") not in text[at:found]:
        return found + len(closing)
    stop = text.find("\n", at)
    while stop >= 0 and text.startswith("- ", stop + 1):
        stop = text.find("\n", stop + 1)
    return len(text) if stop < 0 else stop
