"""A second reading of text in which something hides a secret from the rules: colours, UTF-16, escapes."""

import bisect
from collections.abc import Callable, Iterator

from flex.text.redact.rule import Cut, pattern

_PLAIN = {"colour": "", "wide": "", "space": " ", "equals": "=", "less": "<", "more": ">"}
_DISGUISE = pattern(r"""
    (?=[^\ -\[\]-~])                                                            # quickly past plain characters
    (?: (?P<colour> (?:\x1b | \\{1,4}(?:u001[bB]|x1[bB]|033)) \[ [\d;]{0,40}+ [mK] )
      | (?P<wide> \0(?=[^\0]\0) | (?<=\0[^\0])\0 )                              # UTF-16 that was read as bytes
      | (?P<space>[\xa0\u202f\u3000]) | (?P<equals>\uff1d) | (?P<less>\uff1c) | (?P<more>\uff1e)
      | (?P<escaped> \\{1,4}u (?!00[0-7]|[dD][89a-fA-F]) [0-9a-fA-F]{4} )       # a letter, as JSON may write it
    )
""")
# Looking for one character is far quicker than running the pattern.
_RARE_SIGNS = "\xa0\u202f\u3000\uff1d\uff1c\uff1e"
_ESCAPES = pattern(r"\\(?: u(?:00[c-fC-F]|0[1-9bBeE]|1[1eE]|[3-9a-cA-C]) | (?:u001[bB]|x1[bB]|033)\[ )")


def may_hold_one(text: str) -> bool:
    if "\x1b" in text or "\0" in text or ("\\" in text and _ESCAPES.search(text)):
        return True
    return not text.isascii() and any(sign in text for sign in _RARE_SIGNS)


def cuts_behind(text: str, find: Callable[[str], list[Cut]]) -> Iterator[Cut]:
    """Yield what `find` removes from the plain reading, as places in `text`."""
    pieces, kept, length = [], 0, 0
    # From each of these places in the plain reading on, the text is that much further.
    places, shifts = [0], [0]
    for found in _DISGUISE.finditer(text):
        if found["escaped"]:
            code = found[0][-4:]
            plain = chr(int(code, 16))
        else:
            plain = _PLAIN[found.lastgroup or ""]
        pieces += [text[kept : found.start()], plain]
        length += len(pieces[-2]) + len(pieces[-1])
        kept = found.end()
        places.append(length)
        shifts.append(kept - length)
    if not pieces:
        return

    def in_text(at: int) -> int:
        return at + shifts[bisect.bisect_right(places, at) - 1]

    for start, end, marker in find("".join(pieces) + text[kept:]):
        first, last = in_text(start), in_text(end - 1)
        if first <= last:
            yield first, min(last + 1, len(text)), marker
