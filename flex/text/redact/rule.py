"""What a redaction rule is."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

REDACTED = "[redacted]"
PRIVATE = "[private]"

WORD_START = r"(?:\b|(?<=\\[nrt]))"
"""Inside a JSON string, a word that starts a line touches the `n` of its `\\n`."""

Span = tuple[int, int]
Cut = tuple[int, int, str]
"""A span, and the marker that takes its place."""


class Rule(NamedTuple):
    anchor: bytes
    """A pattern over lower-cased text. It starts with a literal, which `re` finds far faster than a choice."""
    find: Callable[[str, int], Span | list[Span] | None]
    """Given the text and an anchor's place, what to remove. It may read far only to remove what it read: that is what
    keeps redaction linear."""
    marker: str = REDACTED


class Search(NamedTuple):
    """The rules whose anchors start alike. They share one search, since each search costs a pass over all text."""

    any_anchor: re.Pattern[bytes]
    rules: list[tuple[re.Pattern[bytes], Rule]]
    """Each with its own anchor."""


def searches(rules: Iterable[Rule]) -> list[Search]:
    by_first_byte: dict[bytes, list[Rule]] = {}
    for rule in rules:
        by_first_byte.setdefault(rule.anchor[:1], []).append(rule)
    found = []
    for first, group in by_first_byte.items():
        endings = b"|".join(rule.anchor[1:] for rule in group)
        any_anchor = re.compile(b"%b(?:%b)" % (re.escape(first), endings))
        if len(group) == 1:
            found.append(Search(any_anchor, [(any_anchor, group[0])]))
        else:
            found.append(Search(any_anchor, [(re.compile(rule.anchor), rule) for rule in group]))
    return found


def as_list(spans: Span | list[Span]) -> list[Span]:
    return spans if isinstance(spans, list) else [spans]


def pattern(source: str) -> re.Pattern[str]:
    """Return a verbose pattern.

    ASCII classes let a secret touch Chinese or Japanese text. Patterns bound each repeated group, since `re` keeps
    state for every turn of one, and repeat only single characters possessively: more is faulty before Python 3.11.5.
    """
    return on_first_use(source, re.ASCII | re.VERBOSE)


def on_first_use(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that compiles when it is first used. Compiling them all would slow every hook that redacts."""
    return cast("re.Pattern[str]", _Uncompiled(source, flags))


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        method = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, method)
        return method


def before(text: str, at: int, length: int) -> str:
    return text[max(0, at - length) : at]


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
