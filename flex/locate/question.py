"""What a question asks for: one concept to each telling word, with the other ways in which code may say it."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from flex.locate import fields
from flex.text.fulltext import spaced
from flex.text.stop_words import CODE_QUESTION_WORDS, VAGUE_WORDS
from flex.text.words import stem

MOST_WORDS = 32
# What a form counts for, against 1 for the word itself:
SYNONYM = 0.5
ABBREVIATION = 0.5
COMPOUND = 0.45
JOINED = 1.0
VAGUE = 0.4

_IRREGULAR_FORMS = """built:build sent:send written:write wrote:write chosen:choose thrown:throw threw:throw
    caught:catch found:find kept:keep held:hold hidden:hide shown:show drawn:draw broken:break bound:bind frozen:freeze
    ran:run shrunk:shrink lost:lose spent:spend begun:begin grown:grow known:know taken:take made:make left:leave
    stuck:stick indices:index children:child"""
_IRREGULAR = dict(pair.split(":") for pair in _IRREGULAR_FORMS.split())
_BRITISH = ((r"(?<=\w{3})our", "or"), (r"(?<=\w{3}[iy])s(?=e|ing|ation)", "z"), (r"(?<=\w{2}t)re(?=s?$|d$)", "er"))
_WANTED_ROLES = {
    fields.TEST: {"test", "tests", "tested", "spec", "specs", "fixture", "fixtures", "benchmark", "benchmarks"},
    fields.DOCUMENT: {"docs", "documentation", "documented", "readme", "guide", "changelog", "example", "examples"},
    fields.DATA: {"config", "configured", "configuration", "ci", "workflow", "dependency", "dependencies"},
}


@dataclass(slots=True)
class Concept:
    weight: float
    forms: dict[str, float]
    """Stems, and how surely each one means it. A closing `*` stands for any ending."""


class Question:
    def __init__(self, text: str) -> None:
        self.text = text
        typed = fields.WORD.findall(spaced(text))
        telling = telling_words(typed) or typed
        parts = [part for word in telling for part in fields.parts(word)]
        self.words = list(dict.fromkeys(parts))[:MOST_WORDS]
        self.roles = {role for role, cues in _WANTED_ROLES.items() if not cues.isdisjoint(self.words)}
        """The kinds of file, besides source, that it speaks of."""
        concepts = {stem(word): Concept(weight_of(word), _forms(word)) for word in self.words}
        for word in telling[:MOST_WORDS]:
            if len(split := fields.parts(word)) > 1:
                whole = stem("".join(split))
                concepts[whole] = Concept(1, {whole: 1})
        # "file name" may be `filename`, and "first value" `firstValue`.
        for one, other in pairwise(typed[: 2 * MOST_WORDS]):
            for word in (one, other):
                if concept := concepts.get(stem(word)):
                    concept.forms.setdefault(stem(one + other), JOINED)
        self.pairs = list(pairwise(self.words))
        """Telling words that stand side by side."""
        self.concepts = list(concepts.values())


def weight_of(word: str) -> float:
    return VAGUE if word in VAGUE_WORDS else 1


def telling_words(words: Iterable[str]) -> list[str]:
    return [word for word in words if word and word.lower() not in CODE_QUESTION_WORDS]


def _forms(word: str) -> dict[str, float]:
    """Return the stems that code may use for a word, and how surely each one means it."""
    spellings = {word, _IRREGULAR.get(word, word)}
    spellings.update(re.sub(british, american, word) for british, american in _BRITISH)
    stems = sorted(set(map(stem, spellings)))
    forms = {other: SYNONYM for each in stems for other in _synonyms().get(each, ())}
    if word.isalpha():
        # Code shortens its words, and the stemmer parts some that belong together: `parser` and `parse`.
        for length in range(max(4, len(word) // 2), len(word)):
            forms[stem(word[:length])] = ABBREVIATION
        forms |= {stem(each + ending): ABBREVIATION for each in stems for ending in ("er", "or")}
        # `rootdir` and `importhook` have nothing to split them at.
        forms |= {f"{each}*": COMPOUND for each in stems if len(each) > 3}
    return forms | dict.fromkeys(stems, 1)


@functools.cache
def _synonyms() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    with open(os.path.join(os.path.dirname(__file__), "synonyms.txt"), encoding="utf-8") as file:
        for line in file:
            if line.startswith("#"):
                continue
            group = [stem(word) for word in line.split()]
            for each in group:
                found.setdefault(each, []).extend(group)
    return found
