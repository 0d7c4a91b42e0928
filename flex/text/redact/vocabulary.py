"""The words of `languages` in all their spellings, laid out for looking up."""

import re
import unicodedata
from typing import NamedTuple

from flex.text.redact.languages import LANGUAGES
from flex.text.redact.names import Secrecy


class Word(NamedTuple):
    level: Secrecy
    compounds: bool
    needs_link: bool


def folded(word: str) -> str:
    """Return a word in lower case. Turkish has an I with a dot and an i without."""
    return unicodedata.normalize("NFC", word).replace("İ", "i").lower().replace("ı", "i")


def is_latin(word: str) -> bool:
    return word[0] < "\u0250"


def _listed(words: str) -> list[str]:
    return [word.strip() for word in words.split(",") if word.strip()]


def _spellings(word: str) -> set[str]:
    """Return a word as it is typed, as macOS stores it, and as a keyboard without accents gives it."""
    apart = unicodedata.normalize("NFD", word)
    if not is_latin(word):
        return {word, apart}
    return {word, apart, apart.replace("ł", "l").replace("ı", "i").encode("ascii", "ignore").decode()}


def _words() -> dict[str, Word]:
    found: dict[str, Word] = {}
    for language in LANGUAGES.values():
        levels = {Secrecy.CERTAIN: language.passwords, Secrecy.LIKELY: language.vague, Secrecy.POSSIBLE: language.keys}
        for level, words in levels.items():
            for word in _listed(words):
                found |= dict.fromkeys(_spellings(word), Word(level, language.compounds, language.needs_link))
    return found


SPELLINGS = _words()
WORDS = {folded(spelling): word for spelling, word in SPELLINGS.items()}
LINKS = frozenset(
    folded(spelling) for each in LANGUAGES.values() for link in _listed(each.links) for spelling in _spellings(link)
)
OWNERS = frozenset(owner for each in LANGUAGES.values() for owner in _listed(each.owners))
STATES = frozenset(state for each in LANGUAGES.values() for state in _listed(each.states))
FOREIGN_STATES = STATES.difference(_listed(LANGUAGES["English"].states))
"""After a label the English ones may be weak passwords: `password: secret`."""
_PASSWORDS = [spelling for spelling, word in WORDS.items() if word.level > Secrecy.POSSIBLE]


def speaks_of_a_password(text: str) -> bool:
    """Return whether a text has a word for a password in a language other than English."""
    text = folded(text)
    return any(word in text for word in _PASSWORDS)


def choice(words: set[str]) -> str:
    """Return a pattern for any of the words, the longest first."""
    return "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word))))
