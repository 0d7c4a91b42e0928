"""What a session is about, as counted words and files."""

from __future__ import annotations

import re
from collections import Counter

from flex.history.derive.turns import Turn
from flex.text.stop_words import NO_TOPIC_WORDS

KEPT_WORDS = 80
KEPT_FILES = 30
PROMPT_CHARACTERS = 600
OUTCOME_CHARACTERS = 300
FILE = "/"
"""The term for a file starts with this, as no word does."""

# Scripts that are written without spaces are taken two characters at a time.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\b[^\W\d_{_UNSPACED}]{{3,24}}\b")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")


def count_terms(turns: list[Turn]) -> dict[str, int]:
    """Return the session's most frequent words and most changed files, with their counts."""
    openings = [f"{turn.prompt[:PROMPT_CHARACTERS]} {turn.outcome[:OUTCOME_CHARACTERS]}" for turn in turns]
    text = " ".join(openings).lower()
    words = Counter(_WORD.findall(text))
    if not text.isascii():
        words.update(_PAIR.findall(text))
    for word in NO_TOPIC_WORDS & words.keys():
        del words[word]
    files = Counter(_file_term(path) for turn in turns for path in turn.changed)
    return dict(words.most_common(KEPT_WORDS) + files.most_common(KEPT_FILES))


def _file_term(path: str) -> str:
    """Return the end of the path, so that a file is the same term in each clone and worktree."""
    steps = path.replace("\\", "/").split("/")
    return FILE + "/".join(steps[-2:])
