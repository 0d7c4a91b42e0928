"""Finds the later message that takes back what a recalled one says, though it may share no word with the prompt."""

from __future__ import annotations

from itertools import pairwise

from flex.search.scorer.excerpt import opening
from flex.search.scorer.scores import look_up
from flex.search.scorer.terms import PUNCTUATION, Term
from flex.text import fence
from flex.text.stop_words import EVERYDAY_WORDS, FUNCTION_WORDS
from flex.text.words import split_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from flex.search.scorer.scores import Candidates, Match

MOST_CHOICES = 4
MOST_HOLDERS = 60
"""A name that more messages hold is a part of the project, and no one decision's."""
READ = 6
"""This many of the latest messages that hold a name are read."""
NEAR = 40
CHARACTERS = 160

_BEFORE = (
    *("replace", "replaced", "drop", "dropped", "remove", "removed", "revert", "reverted", "undo", "undid"),
    *("abandon", "abandoned", "ditch", "ditched", "instead of", "away from", "no longer use", "stop using", "rid of"),
    *("switch from", "switched from", "moved from", "migrated from", "rename", "renamed", "rolled back", "roll back"),
)
_ENDINGS = tuple(f" {words}" for words in _BEFORE)
_AFTER = tuple(
    f"{verb} {done}"
    for verb in ("is", "was", "has been", "is now")
    for done in ("replaced", "dropped", "removed", "reverted", "renamed", "gone", "no longer")
)


def later_word(cells: Sequence[Candidates], said: str, time: int | None) -> str:
    """Return the words to put after `said`, an excerpt from that `time`, or "" if nothing later takes it back."""
    found: list[tuple[int, bool, str, str]] = []
    for choice in _choices(said):
        for cell in cells:
            holders, _ = look_up(choice, cell, MOST_HOLDERS + 1)
            if not 0 < len(holders) <= MOST_HOLDERS:
                continue
            later = cell.said_after(sorted(holders), time or 0, READ)
            for message in later:
                if sentence := _taking_back(message, choice, later):
                    found.append((message.time or 0, message.kind != "user_prompt", message.id, sentence))
    if not found:
        return ""
    when, _, id, sentence = max(found)
    return worded(when, id, sentence)


def undoes_the_last(prompt: str) -> bool:
    """Return whether a prompt is a "revert that"."""
    return len(prompt) <= CHARACTERS and not {"revert", "undo", "rollback"}.isdisjoint(split_words(prompt.lower()))


def worded(time: int | None, id: str, text: str) -> str:
    return f" | Later, {fence.date(time)} ({id}): {opening(text, CHARACTERS)}"


def _choices(said: str) -> list[Term]:
    """Return what the text may have settled on: names, and words that are capitalised or set as code."""
    names = []
    for before, piece in pairwise(["", *said.split()]):
        name = piece.strip(PUNCTUATION)
        is_proper = name[:1].isupper() and before[-1:].isalnum()
        is_code = piece.startswith("`") or "_" in name or (name[:1].islower() and not name.islower())
        is_common = name.lower() in EVERYDAY_WORDS or name.lower() in FUNCTION_WORDS
        if len(name) > 2 and (is_proper or is_code) and not is_common:
            names.append(name)
    return [Term(name, 1, is_name=True) for name in list(dict.fromkeys(names))[:MOST_CHOICES]]


def _taking_back(message: Match, choice: Term, others: list[Match]) -> str:
    """Return the sentence in which the message takes the choice back, or ""."""
    for sentence in message.text.replace(". ", ".\n").splitlines():
        lowered = sentence.lower()
        at = lowered.find(choice.root)
        if at < 0:
            continue
        before = [word for word in split_words(lowered[max(0, at - NEAR) : at]) if word not in ("the", "a", "our")]
        after = " ".join(split_words(lowered[at + len(choice.text) : at + len(choice.text) + NEAR]))
        if f" {' '.join(before)}".endswith(_ENDINGS) or after.startswith(_AFTER):
            return sentence
        english = [word for word in FUNCTION_WORDS.intersection(split_words(lowered)) if len(word) > 2]
        if len(english) > 1:
            continue
        # In other languages: the user brought it up again in a few words, and the reply sets another name beside it.
        is_answer = any(other.n == message.prompt and len(other.text) <= CHARACTERS for other in others)
        if is_answer and len(message.text) <= 2 * CHARACTERS and len(_choices(sentence)) > 1:
            return sentence
    return ""
