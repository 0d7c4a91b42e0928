"""What a search text asks for: its telling words, and any period and files that it names."""

from __future__ import annotations

import re

from flex.search.hybrid import dates
from flex.search.keyword import terms
from flex.search.keyword.terms import Term

READ_CHARACTERS = 20_000
MOST_PARTS = 16
PART_WEIGHT = 0.5
"""For the words inside a path, an identifier or a quoted phrase, which also counts as a whole."""

_COMMON_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can cannot could did do
does doing each for from had has have having he her here hers him his how i if in into is it its just me might more
most much my no nor not of on once only or other our ours she should so some such than that the their theirs them then
there these they this those to too us very was we were what when where which while who whom why will with would you
your yours
"""
COMMON = frozenset(_COMMON_WORDS.split())

_EDGES = "\"'`‘’“”()[]{}<>,;:.!?"
_CONTRACTION = re.compile(r"(?:\w+n['’]t|['’](?:s|d|m|ll|re|ve))$", re.IGNORECASE)
_ASKER = re.compile(r"(?<![\w./-])(?:I|[Mm]y|me|mine|i(?= [a-z]|['’]))(?![\w/-])")
_WORD = re.compile(r"[^\W_]+")
_FILE = re.compile(r"[^\s:]*[^\s:./\\]\.[A-Za-z]\w{0,9}(?=(?::\d+)*$)")


class Question:
    def __init__(self, text: str, now: float) -> None:
        text = text[:READ_CHARACTERS]
        self.period = dates.period(text, now)
        self.text = text
        self.personal = bool(_ASKER.search(text))
        """Whether it speaks of the one who asks."""
        self.terms: list[Term] = []
        self.weights: list[float] = []
        self.files: dict[int, str] = {}
        """The paths among the terms, by the term's position."""
        self._seen: dict[str, int] = {}
        typed = [term for term in terms.terms(text) if term.searchable]
        for term in typed:
            if len(self.terms) < terms.MOST_TERMS:
                self._read(term)
        # "to be or not to be" has nothing else to go by.
        for term in () if self.terms else typed:
            self._add(term, 1)

    def _read(self, term: Term) -> None:
        text = _CONTRACTION.sub("", term.text.strip(_EDGES)) if len(term.text) < 200 else term.text
        if not _WORD.search(text) or (text.lower() in COMMON and not term.prefix):
            return
        # "cart.py:12" names the file, whichever line was at fault before.
        path = _FILE.match(text) if len(text) < 1000 and "." in text else None
        whole = Term(path[0] if path else text, prefix=term.prefix)
        at = self._add(whole, 1)
        if path:
            self.files[at] = path[0]
        if not text.isascii() and len(loose := terms.loosened([whole])) > 1:
            for part in loose:
                self._add(part, PART_WEIGHT if len(part.text) <= 2 else 1)
            return
        parts = _WORD.findall(whole.spellings[-1])[-MOST_PARTS:]
        for part in parts if len(parts) > 1 else ():
            if part.lower() not in COMMON and len(part) > 1:
                self._add(Term(part), PART_WEIGHT)

    def _add(self, term: Term, weight: float) -> int:
        at = self._seen.setdefault(term.phrases[0].lower(), len(self.terms))
        if at == len(self.terms):
            self.terms.append(term)
            self.weights.append(weight)
        self.weights[at] = max(self.weights[at], weight)
        return at
