"""The words that say what a text is about, for grouping notes by topic."""

from __future__ import annotations

from flex.search.scorer.terms import QueryTerms, Term

READ_CHARACTERS = 1000


def telling_words(text: str) -> list[Term]:
    terms = QueryTerms(text[:READ_CHARACTERS]).terms
    return [term for term in terms if term.is_specific and not term.text.isdigit()]


def roots_of(text: str) -> set[str]:
    return {term.root for term in telling_words(text)}
