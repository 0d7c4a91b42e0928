"""Passwords that a word of another language gives away. The rules for English judge the text, with that word put in."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from flex.text.redact import sentences, tables, values, vocabulary
from flex.text.redact.assignments import named_value
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import Rule, Span, as_list, before, pattern

_LATIN = {word for word in vocabulary.SPELLINGS if vocabulary.is_latin(word)}
_LONGEST = max(map(len, _LATIN))
_PAIRS = ("pa", "ko", "ka", "kh", "ke", "cl", "ch", "co", "fr", "se", "sa", "sl", "sz", "s?", "av")
"""A word is looked for by the first of these that it holds. Each first letter costs a pass over all text."""
_READ = 600
"""How much of the text after a word is looked at."""
_LABELS = pattern(r"""[\w-]{0,60}+ [\\"'`\]*]{0,9}+ [ \t]{0,40}+ [:=：>(|]""")


def _anchors() -> list[bytes]:
    # A Turkish capital I has a dot, which puts it beyond ASCII.
    spellings = _LATIN | {word.replace("i", "İ") for word in _LATIN if "ş" in unicodedata.normalize("NFC", word)}
    by_start: defaultdict[str, list[str]] = defaultdict(list)
    # As the text is searched: with a question mark for each character beyond ASCII.
    for word in sorted({word.encode("ascii", "replace").decode() for word in spellings}):
        pair = next(pair for pair in (*_PAIRS, word.strip("?")[:2]) if pair in word)
        at = word.find(pair)
        start, rest = word[at : at + 2], word[at + 2 :]
        by_start[start].append(f"{re.escape(rest)}(?<={re.escape(word)})")
    anchors = []
    for start, endings in by_start.items():
        anchors.append(f"{re.escape(start)}(?:{'|'.join(endings)})".encode())
    return anchors


@functools.cache
def _latin_word() -> re.Pattern[str]:
    return re.compile(vocabulary.choice(_LATIN), re.IGNORECASE)


@functools.cache
def _other_word() -> re.Pattern[str]:
    """Return a pattern for the words of other scripts. With each case spelt out, `re` skips quickly to them."""
    words = vocabulary.SPELLINGS.keys() - _LATIN
    return re.compile(vocabulary.choice({form for word in words for form in (word, word.capitalize(), word.upper())}))


def _around(text: str, at: int) -> Span | list[Span] | None:
    for found in _latin_word().finditer(text, max(0, at - _LONGEST), at + _LONGEST):
        if found.start() <= at < found.end():
            return _given_away(text, found)
    return None


def in_other_scripts(text: str, start: int, stop: int, reached: int) -> Iterator[Span]:
    """Yield what the words between `start` and `stop` give away. Anchors cannot find these, as they see only ASCII."""
    for found in _other_word().finditer(text, start, stop):
        if found.start() >= reached and (spans := _given_away(text, found)):
            for span in as_list(spans):
                yield span
                reached = span[1]


def in_english(name: str) -> str:
    """Return a key or a label, with `password` for each word that means it."""

    def translated(found: re.Match[str]) -> str:
        word = _meaning(found.string, found)
        return "_password_" if word and word.level == Secrecy.CERTAIN else found[0]

    name = _latin_word().sub(translated, name)
    return name if name.isascii() else _other_word().sub(translated, name)


def _meaning(text: str, found: re.Match[str]) -> vocabulary.Word | None:
    """Return the word that was found, or None if it is only a part of another word, as in `resenha` or `密码学`."""
    word = vocabulary.WORDS.get(vocabulary.folded(found[0]))
    first, last = found[0][0], found[0][-1]
    lead = before(text, found.start(), 2)
    following = text[found.end() : found.end() + 1]
    if word is None or not (first.islower() or first.isupper()):
        return word
    if following.islower() or (following.isupper() and last.isupper()):
        return None
    previous, is_escape = lead[-1:], lead.startswith("\\")
    is_joined = previous.isupper() or (previous.islower() and first.islower() and not is_escape)
    return None if is_joined and not word.compounds else word


def _given_away(text: str, found: re.Match[str]) -> Span | list[Span] | None:
    if not (word := _meaning(text, found)):
        return None
    start, end = found.span()
    if word.level == Secrecy.CERTAIN:
        if column := tables.column_under(text, start, end):
            return column
        is_label = before(text, start, 2) == "--" or _LABELS.match(text, end)
        if is_label and (span := _labelled(text, start, end)):
            return span
    return sentences.secret_in_sentence(text, start, end, word.level, needs_link=word.needs_link)


def _labelled(text: str, start: int, end: int) -> Span | None:
    word, lead = text[start:end], before(text, start, 160)
    if word.isupper():
        english = "PASSWORD"
    elif word[0].isupper():
        english = "Password"
    else:
        english = "password"
    reading = lead + english + text[end : end + _READ]
    if not (span := named_value(reading, len(lead))):
        return None
    first, last = (at + end - len(lead) - len(english) for at in span)
    value = text[first:last]
    if not values.quoted(text, first - 1) and not sentences.looks_like_password(value.partition(" ")[0]):
        # Unlike English, these words are seldom a program's, and much prose follows them: `Пароль: не менее 8 знаков`.
        is_prose = " " in value or (not value.isascii() and "=" not in text[end:first])
        if is_prose or vocabulary.speaks_of_a_password(value):
            return None
    if last == end + _READ:
        last = values.bare_end(text, last, len(text))
    return first, last


RULES = tuple(Rule(anchor, _around) for anchor in _anchors())
