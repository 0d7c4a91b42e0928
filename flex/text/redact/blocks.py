"""Stretches between an opening and a closing mark: `<private>` text and private keys."""

import re

from flex.text.redact.rule import PRIVATE, Rule, Span, before, pattern

_LESS = r"(?:<|&(?:amp;)?(?:lt|\#60|\#x3c);|\\{1,4}(?:u00|x)3c|%3c)"
_MORE = r"(?:\\{0,4}>|&(?:amp;)?(?:gt|\#62|\#x3e);|\\{1,4}(?:u00|x)3e|%3e)"
_TAG = pattern(rf"""(?i)
    {_LESS} \s{{0,64}}+ (?P<closing>(?:\\{{0,4}}/|%2f)\s{{0,64}}+)? private
    (?!\s(?:key|ip|repo|url|token)\b[^=<>]{{0,20}}>)       # `ssh -i <private key>` is a placeholder
    (?:\s[^<>]{{0,500}}?)?? (?P<empty>/)? {_MORE}
""")
_TAG_OPENS = pattern(rf"(?i){_LESS}\s{{0,64}}+\Z")
_QUOTES = ("`", '"', "'", "“", "‘")
_SPOKEN_OF = pattern(r"(?i) [,;)?] | \.(?:\s|\Z) | \ (?:tags?|blocks?|markers?|elements?|syntax|feature)\b")
_QUOTE_CLOSES = pattern(r"""\\{0,7}[`"'”’]""")


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    """Return whether the tag stands alone in quotes, ends a clause, or is called a tag."""
    is_quoted = before(text, tag.start(), 1) in _QUOTES and _QUOTE_CLOSES.match(text, tag.end())
    return bool(is_quoted or _SPOKEN_OF.match(text, tag.end()))


def _is_closed(text: str, tag: re.Match[str]) -> bool:
    """Return whether the next tag closes this one. Reading no further keeps the time for many tags linear."""
    following = _TAG.search(text, tag.end())
    if not following or not following["closing"]:
        return False
    return not (before(text, following.start(), 1) == "`" and text.startswith("`", following.end()))


def _private(text: str, at: int) -> Span | None:
    lead = before(text, at, 80)
    # The last character of `<`, `&lt;` or `%3c`, which is quicker to test than the pattern.
    if not lead.rstrip().endswith(("<", ";", "c", "C")):
        return None
    if not (opens := _TAG_OPENS.search(lead)):
        return None
    start, depth = at - len(opens[0]), 0
    if not (first := _TAG.match(text, start)) or first["empty"]:
        return None
    if not first["closing"] and _is_mentioned(text, first) and not _is_closed(text, first):
        return None
    for tag in _TAG.finditer(text, start):
        if tag["closing"]:
            depth -= 1
        elif not tag["empty"]:
            depth += 1
        if depth == 0:
            return start, tag.end()
    return start, len(text)


_KEY_MARK = pattern(r"(?i)-{4,5} | -lines:\ \d{1,3}")
_KEY_OPENS = pattern(r"""(?i)
    -{4}\ ?(?:(?P<begin>begin)|end)\ [a-z0-9 ]{0,30}(?:private\ key(?:\ block)?|static\ key\ v1)\ ?\Z
""")
# Anything may stand between two lines of a key: headers, line numbers, grep's file names, quotes, escaped line ends.
_KEY_LINE = pattern(r"(?s)(?:(?!----).){0,200}?(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{32,}+=*+")
_LAST_KEY_LINE = pattern(r"""
    (?:\r?\n | \\{1,8}+n | \ ) (?:[^\s\\]{0,120}?[:-]\d{1,7}[:-] | \ {0,40}+(?:\d{1,7}+(?:[\t→]|\\{1,8}+t))?) [+-]?
    (?!\+?[A-Z]?[a-z]*+\b) (?=[A-Za-z0-9+/]{8}) [A-Za-z0-9+/=]++
""")
_KEY_END = pattern(r"(?i)-{4,6}\ ?end\ ")
_ONLY_BASE64 = pattern(r"(?:\s|\\n)[\s\\]*+[A-Za-z0-9+/]{3}[\sA-Za-z0-9+/=\\]*+")
_LONGEST_KEY = 16_384


def _key_block(text: str, at: int) -> Span | None:
    if not (mark := _KEY_MARK.match(text, at)):
        return None
    if mark[0].endswith("-"):
        if not (opens := _KEY_OPENS.search(before(text, at, 64))):
            return None
        if not opens["begin"]:
            return _key_without_its_start(text, at - len(opens[0]))
    start = mark.end()
    end = _past_key_lines(text, start)
    if last := _LAST_KEY_LINE.match(text, end):
        end = last.end()
    closing = text.find("----", end, end + _LONGEST_KEY)
    is_closed = closing >= 0 and _KEY_END.match(text, closing)
    if is_closed and (end > start or _ONLY_BASE64.fullmatch(text, start, closing)):
        end = closing
    return (start, end) if end > start else None


def _key_without_its_start(text: str, end: int) -> Span | None:
    if before(text, end, 1) == "-":
        end -= 1
    floor = max(0, end - _LONGEST_KEY)
    floor = max(floor, text.rfind("----", floor, end))
    start = end - _past_key_lines(text[floor:end][::-1], 0)
    if start >= end:
        return None
    if before(text, start, 1) == "\\":
        # The first letter belongs to an escaped line end.
        start += 1
    return start, end


def _past_key_lines(text: str, at: int) -> int:
    while line := _KEY_LINE.match(text, at):
        at = line.end()
    return at


RULES = (
    Rule(rb"private(?:[\s/>&%\\])", _private, PRIVATE),
    Rule(rb"-(?:(?<=key-|ock-| v1-|ey -)---|(?<=private-)lines: )", _key_block),
)
