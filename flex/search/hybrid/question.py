"""What a search text asks for: the terms to look up, their weights, and any period that it names."""

from __future__ import annotations

import re

from flex.base.system.paths import name_of
from flex.search.hybrid import dates
from flex.search.keyword import terms
from flex.search.keyword.terms import Term
from flex.text import word_forms
from flex.text.stop_words import FUNCTION_WORDS
from flex.text.words import split_words

READ_CHARACTERS = 20_000
MOST_PARTS = 16
PART_WEIGHT = 0.5
"""For the words inside a path, an identifier or a quoted phrase, which also counts as a whole."""
SMALL_WORD_WEIGHT = 0.25
"""For `warum` or `por`, which look rare in a history that is mostly English. They stay, since `de` may be a name."""

_EDGES = "\"'`‘’“”()[]{}<>,;:.!?"
_CONTRACTION = re.compile(r"(?:\w+n['’]t|['’](?:s|d|m|ll|re|ve))$", re.IGNORECASE)
_ASKER = re.compile(r"(?<![\w./-])(?:I|[Mm]y|me|mine|i(?= [a-z]|['’]))(?![\w/-])")
_ASKS = re.compile(r"\A\s*(?:why|what|how|which|when|where|who)\b|[?？]\s*\Z|\A.{,200}\w\? ", re.IGNORECASE)
_FILE = re.compile(r"[^\s:]*[^\s:./\\]\.[A-Za-z]\w{0,9}(?=(?::\d+)*$)")
_NAME = re.compile(r"\w[_./\\:#]+\w|^[_./~]+\w|^--\w|\w\(\)|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Z]{5}|[A-Za-z]\d|\d[A-Za-z]")
"""What marks one word as a name in code: `a_b`, `src/a.py`, `.env`, `--force`, `run()`, `getUser`, `ENOENT`, a hash."""


class Question:
    def __init__(self, text: str, now: float) -> None:
        text = text[:READ_CHARACTERS]
        self.period = dates.period(text, now)
        self.text = text
        self.is_about_asker = bool(_ASKER.search(text))
        self.asks = bool(_ASKS.search(text))
        """Whether it is worded as a question, and not as a description of some work."""
        self.is_whole_name = False
        """Whether it is one identifier or path that is looked for only as a whole."""
        self.terms: list[Term] = []
        self.weights: list[float] = []
        self._positions: dict[str, int] = {}
        self._languages = word_forms.languages_of_query(text)
        typed = [term for term in terms.terms(text) if term.searchable]
        for term in typed:
            if len(self.terms) < terms.MOST_TERMS:
                self._add_with_parts(term)
        if not self.terms:
            # "to be or not to be" has nothing else to go by.
            for term in typed:
                self._add(term, 1)

    @property
    def lone_name(self) -> Term | None:
        """Its first term, if it is one identifier or path and nothing else."""
        words = self.text.split()
        if self.terms and len(words) == 1 and words[0].isascii() and _NAME.search(words[0]):
            return self.terms[0]
        return None

    def keep_name_whole(self) -> None:
        """Look for a lone name without its words. A path keeps its file's name, which is how people speak of it."""
        name = self.terms[0]
        self.terms, self.weights, self._positions = [], [], {}
        self._add(name, 1)
        file_name = name_of(name.text)
        if _FILE.match(file_name):
            self._add(Term(file_name, is_exact=True), PART_WEIGHT)
        self.is_whole_name = True

    def _add_with_parts(self, term: Term) -> None:
        text = term.text
        if len(text) < 200:
            text = _CONTRACTION.sub("", text.strip(_EDGES))
        if not split_words(text) or (text.lower() in FUNCTION_WORDS and not term.prefix):
            return
        whole = Term(_without_line_number(text), prefix=term.prefix, is_exact=term.is_exact)
        is_small = not (term.is_exact or term.prefix) and word_forms.is_small_word(text, self._languages)
        self._add(whole, SMALL_WORD_WEIGHT if is_small else 1)
        if not text.isascii() and len(loose := terms.loosened([whole])) > 1:
            for part in loose:
                self._add(part, PART_WEIGHT if len(part.text) <= 2 else 1)
            return
        parts = split_words(whole.spellings[-1])[-MOST_PARTS:]
        if len(parts) > 1:
            for word in parts:
                if word.lower() not in FUNCTION_WORDS and len(word) > 1:
                    self._add(Term(word, is_exact=True), PART_WEIGHT)

    def _add(self, term: Term, weight: float) -> None:
        """Add a term. One that is given twice keeps the larger weight, and is exact only if it was so both times."""
        at = self._positions.setdefault(term.phrases[0].lower(), len(self.terms))
        if at == len(self.terms):
            self.terms.append(term)
            self.weights.append(weight)
        self.weights[at] = max(self.weights[at], weight)
        self.terms[at].is_exact &= term.is_exact


def _without_line_number(text: str) -> str:
    """Return `cart.py` for `cart.py:12`, which names the file whichever line was at fault before."""
    if len(text) < 1000 and "." in text and (path := _FILE.match(text)):
        return path[0]
    return text
