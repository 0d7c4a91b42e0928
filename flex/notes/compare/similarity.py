"""Measures how alike two notes are, and finds the words that say what one is about.

The measure knows no language: texts are compared by runs of three letters, which also match the forms of one word.
"""

from __future__ import annotations

from functools import lru_cache

from flex.search.scorer.terms import QueryTerms, Term

READ_CHARACTERS = 2000
TOPIC_CHARACTERS = 1000
NEAR = 0.6
"""The share of their letters from which two notes are neighbours."""
NEAR_BY_MEANING = 0.7
SHARED_WITH_MEANING = 0.3
"""The model finds any two texts in a script that it does not know alike, so its word alone is not enough."""
LONGER_COUNTS = 0.2
"""How much the rest of the longer text counts against a pair. A note that gives its reason is still a neighbour."""


@lru_cache(maxsize=1024)
def pieces(text: str) -> frozenset[str]:
    """Return the runs of three letters in each word, with its edges; and each Chinese character by itself."""
    text = text[:READ_CHARACTERS].casefold()
    found = set()
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text)
        found = {char for char in text if "\u3400" <= char <= "\u9fff"}
        text = "".join([" " if char in found or unicodedata.category(char)[0] == "P" else char for char in text])
    for word in text.split():
        edged = " " + word.strip(".,;:!?\"'`()") + " "
        found.update([edged[at : at + 3] for at in range(len(edged) - 2)])
    return frozenset(found)


def share(first: str, second: str) -> float:
    """Return how much of their wording two texts have in common, from 0 to 1."""
    fewer, more = sorted((pieces(first), pieces(second)), key=len)
    if not fewer:
        return 0.0
    shared = len(fewer & more)
    surplus = len(more) - len(fewer)
    return shared / (len(fewer) + LONGER_COUNTS * surplus)


def may_conflict(first: str, second: str, cosine: float | None = None) -> bool:
    """Tell whether the texts are neighbours and yet differ. `cosine` is on the default model's scale."""
    needed = SHARED_WITH_MEANING if (cosine or 0) >= NEAR_BY_MEANING else NEAR
    if share(first, second) < needed:
        return False
    # It imports re, which a hook should pay for only when there is a neighbour.
    from flex.notes.compare.repeats import is_repeat

    return not is_repeat(first, second)


def topic_words(text: str) -> list[Term]:
    """Return the words that say what a text is about."""
    terms = QueryTerms(text[:TOPIC_CHARACTERS]).terms
    return [term for term in terms if term.is_specific and not term.text.isdigit()]


def topic_roots(text: str) -> set[str]:
    return {term.root for term in topic_words(text)}
