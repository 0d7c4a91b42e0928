"""Finds the things that a prompt names: files, symbols, errors, branches and pull requests."""

from __future__ import annotations

from flex.search.scorer.terms import BEFORE_NUMBER, PUNCTUATION, Term, numbers_named, words_of
from flex.text.stop_words import FUNCTION_WORDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.search.scorer.terms import QueryTerms

FILE, SYMBOL, ERROR, BRANCH, PULL_REQUEST = "a file", "a symbol", "an error", "a branch", "a pull request or issue"
MOST_ERRORS, MOST_FLAGS = 2, 3
FURTHER_NAMES = 12
MOST_INFLECTED = 6
"""Each has a hundred forms or more to look up."""
FEWEST_ERROR_WORDS, MOST_ERROR_WORDS = 3, 7

_ERROR_MARKS = ("error", "fatal", "panic", "exception", "fail")
"""What programs print, whatever language their user speaks."""
_REMOTES = ("origin/", "upstream/")
"""A branch is compared with these. They are not what the prompt is about."""


class Numbered(Term):
    """A pull request or an issue, however it is spelled: `#66`, `PR 66` or an address."""

    def __init__(self, number: str) -> None:
        super().__init__(f"#{number}", 1, is_name=True)
        self.number = number
        self.thing = PULL_REQUEST
        self.phrase = " OR ".join([f'"{word} {number}"' for word in BEFORE_NUMBER])

    def positions(self, text: str, lowered: str) -> Iterator[int]:
        at = -1
        while (at := lowered.find(self.number, at + 1)) >= 0:
            if self.number in numbers_named(lowered[max(0, at - 12) : at + len(self.number) + 1]):
                yield at


class File(Term):
    """A file, by its last name. Folders and line numbers differ from one mention to the next."""

    def __init__(self, path: str) -> None:
        steps = [step for step in path.split("/") if step.strip(".")]
        super().__init__(steps[-1], 1, is_name=True)
        self.thing = FILE
        self._ending = "/".join(["", *steps[-2:]])

    def may_be(self, path: str) -> bool:
        """Return whether a path has this name, in the folder that the prompt gives, if it gives one."""
        return ("/" + path.replace("\\", "/")).endswith(self._ending)


class Symbol(Term):
    """A name of several words in any spelling: `--max-bytes`, `max_bytes`, `MaxBytes` or `MAX_BYTES`."""

    def __init__(self, text: str, words: list[str]) -> None:
        super().__init__(text, 1, is_name=True)
        self.thing = SYMBOL
        self._spellings = [joint.join(words).lower() for joint in ("", "_", "-")]
        self.root = self._spellings[0]
        self.phrase = f'"{self.root}" OR "{" ".join(words)}"'

    def positions(self, text: str, lowered: str) -> Iterator[int]:
        for spelling in self._spellings:
            at = -1
            while (at := lowered.find(spelling, at + 1)) >= 0:
                if _is_edge(text, at) and _is_edge(text, at + len(spelling)):
                    yield at


class FlagOrDotFile(Term):
    """A flag or a dot file of one word. Without its mark it is an ordinary word, which any project may use."""

    def __init__(self, mark: str, word: str) -> None:
        super().__init__(mark + word, 1, is_name=True)
        self.thing = SYMBOL


class Inflected(Term):
    """A word of a language whose endings the full-text index keeps apart."""

    def __init__(self, term: Term, forms: list[str]) -> None:
        super().__init__(term.text, term.weight)
        self._forms = {term.text.lower(), *forms}
        self._starts = sorted({form[:3] for form in self._forms})
        self.phrase = " OR ".join([f'"{form}"' for form in sorted(self._forms)])

    def positions(self, text: str, lowered: str) -> Iterator[int]:
        for start in self._starts:
            at = -1
            while (at := lowered.find(start, at + 1)) >= 0:
                end = at
                while lowered[end : end + 1].isalpha():
                    end += 1
                if lowered[at:end] in self._forms and not lowered[at - 1 : at].isalpha():
                    yield at


def terms_with_things(query: QueryTerms) -> list[Term]:
    """Return the query's terms, each name in the form that an earlier session would also have, and with its `thing`."""
    lowered = query.text.lower()
    pieces = _pieces(lowered)
    # The middle of a long prompt has no say in what it is like, but its names may have a past.
    further = [term for term in query.names if term not in query.terms][:FURTHER_NAMES]
    terms = [_as_thing(term, lowered, pieces) for term in query.terms + further]
    terms = _with_forms(terms, query.text)
    # An address says whose number it is, which the number alone does not.
    addresses = " ".join([piece for piece in lowered.split() if "://" in piece])
    numbers = sorted(query.numbers - numbers_named(addresses))
    terms = [term for term in terms if term.root not in numbers]
    terms += _long_flags(pieces)[:MOST_FLAGS]
    terms += [Numbered(number) for number in numbers[:4]]
    terms += [_thing(message, ERROR) for message in _messages_in(query.text)[:MOST_ERRORS]]
    return list({term.root: term for term in terms}.values())


def _with_forms(terms: list[Term], text: str) -> list[Term]:
    """Return the terms, of which the first plain words also stand for their other forms."""
    english = [word for word in FUNCTION_WORDS.intersection(text.lower().split()) if len(word) > 2]
    if text.isascii() and len(english) > 1:
        return terms
    # Most prompts need not wait for the tables of endings.
    from flex.text.word_forms import forms_of, languages_of, plain_word

    languages = languages_of(text, fewest_signs=2)
    plain = [term for term in terms if term.weight == 1 and not term.thing and plain_word(term.text)]
    inflected: dict[Term, Term] = {}
    for term in plain[:MOST_INFLECTED]:
        if forms := forms_of(plain_word(term.text) or "", languages):
            inflected[term] = Inflected(term, forms)
    return [inflected.get(term, term) for term in terms]


def _as_thing(term: Term, lowered: str, pieces: list[str]) -> Term:
    if not term.is_name:
        word = term.text.lower()
        if not term.is_specific:
            return term
        for mark in ("--", "."):
            if mark + word in pieces:
                return FlagOrDotFile(mark, word)
        return _thing(term.text, SYMBOL, is_name=False) if f"`{word}`" in lowered else term
    if "://" in term.text:
        address = term.text.partition("://")[2].partition("?")[0].partition("#")[0].rstrip("/")
        for word in ("/pull/", "/issues/", "/merge_requests/"):
            site, found, rest = address.partition(word)
            if found:
                return _thing(site + word + rest.partition("/")[0], PULL_REQUEST)
        return _thing(address or term.text, PULL_REQUEST if address.rpartition("/")[2].isdigit() else SYMBOL)
    if term.root.startswith(_REMOTES):
        return term
    name = term.text.lstrip("@").partition(":")[0].rstrip("/")
    last = name.rpartition("/")[2]
    stem, _, extension = last.rpartition(".")
    if stem and extension.isalpha() and extension.islower() and len(extension) <= 4:
        return File(name)
    if name.isascii() and name.isidentifier() and len(words := words_of(name)) > 1:
        return Symbol(name, words)
    return _thing(term.text, BRANCH if "/" in name and "branch" in lowered else SYMBOL)


def _is_edge(text: str, at: int) -> bool:
    """Return whether a word, or a part of a camelCase one, starts or ends here."""
    return not (text[at - 1 : at].isalpha() and text[at : at + 1].islower())


def _pieces(lowered: str) -> list[str]:
    """Return what stands between spaces, without quotation marks, a flag's value and a sentence's end."""
    return [piece.lstrip("\"'`([").partition("=")[0].rstrip(PUNCTUATION + "/") for piece in lowered.split()]


def _long_flags(pieces: list[str]) -> list[Term]:
    flags = [piece for piece in dict.fromkeys(pieces) if piece.startswith("--") and piece.isascii()]
    return [Symbol(flag, words) for flag in flags if len(words := words_of(flag)) > 1]


def _thing(text: str, thing: str, *, is_name: bool = True) -> Term:
    term = Term(text, 1, is_name=is_name)
    term.thing = thing
    return term


def _messages_in(text: str) -> list[str]:
    """Return what stands in quotation marks, and the last clause of each line that reports an error."""
    parts = text.split('"')
    clauses = []
    for before, quoted in zip(parts[::2], parts[1::2], strict=False):
        # A log's other fields are printed by every run.
        if not before.endswith("=") or before.lower().endswith(("err=", "error=")):
            clauses.append(quoted)
    for line in text.splitlines():
        start, colon, rest = line.rpartition(": ")
        if colon and any(mark in start.lower() for mark in _ERROR_MARKS):
            clauses.append(rest)
    messages = []
    for clause in clauses:
        words = []
        for word in clause.split()[:MOST_ERROR_WORDS]:
            # Numbers and paths change from one run to the next.
            if "/" in word or any(map(str.isdigit, word)):
                break
            words.append(word)
        if len(words) >= FEWEST_ERROR_WORDS:
            messages.append(" ".join(words).strip(PUNCTUATION))
    return list(filter(None, dict.fromkeys(messages)))
