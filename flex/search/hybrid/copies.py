"""Moves chunks that only repeat a better one down the list: agents and people say the same things over and over."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.words import Words

COPY = 0.25
"""The share of its score that a copy keeps. It stays in the list, since it may be the one that a join asks for."""
OVERLAP = 0.8
"""The share of their words that two texts have in common from which they are copies."""
ORIGINALS = 30
MOST_READ = 300
READ_CHARACTERS = 2000

_WORD = re.compile(r"\w+")


def sink_copies(ranked: list[Candidate], worded: Words) -> None:
    """Reads down the list until it has ORIGINALS, then sorts it again."""
    originals: list[tuple[set[int], set[str]]] = []
    for each in ranked[:MOST_READ]:
        terms, words = set(worded.of(each.member, each.n)), _words(each)
        if any(_repeats(terms, words, *original) for original in originals):
            each.score *= COPY
            continue
        originals.append((terms, words))
        if len(originals) == ORIGINALS:
            break
    ranked.sort(key=lambda each: -each.score)


def _repeats(terms: set[int], words: set[str], its_terms: set[int], its_words: set[str]) -> bool:
    # One that has a word of the question which the other lacks differs just where it matters.
    if not terms <= its_terms or min(len(words), len(its_words)) < OVERLAP * max(len(words), len(its_words)):
        return False
    shared = len(words & its_words)
    return shared >= OVERLAP * (len(words) + len(its_words) - shared)


def _words(each: Candidate) -> set[str]:
    db = each.member.db
    text = db.execute(f"SELECT substr(content, 1, {READ_CHARACTERS}) FROM _raw_chunks WHERE n = ?", (each.n,)).get
    if each.kind == "tool_call":
        # Its ends: a test run says how it went last.
        sql = f"""SELECT substr(input, 1, {READ_CHARACTERS // 2}), substr(output, 1, {READ_CHARACTERS // 2}),
            substr(output, -{READ_CHARACTERS // 2}) FROM _raw_tool_io WHERE n = ?"""
        text = " ".join([text, *filter(None, db.execute(sql, (each.n,)).get or ())])
    return set(_WORD.findall(text.lower()))
