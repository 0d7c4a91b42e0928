"""What a session is about, as counted words and files."""

from __future__ import annotations

import re
from collections import Counter

from flex.history.derive.turns import Turn

KEPT_WORDS = 80
KEPT_FILES = 30
PROMPT_CHARACTERS = 600
OUTCOME_CHARACTERS = 300
FILE = "/"
"""Starts the term for a file, which no word does."""

# Scripts that are written without spaces are taken two characters at a time.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\b[^\W\d_{_UNSPACED}]{{3,24}}\b")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_EVERYWHERE = """
    about above add added after again all already also and another any are aren back because been before being
    both but can cannot change changed changes check code com continue could current currently did didn does doesn doing
    don done down each either even every file files first for from get gets give going good got had has have help here
    home how http https instead into isn its just keep know last let like look looks made make makes may more most much
    must need needed needs never new next not now off okay once one only other our out over own please ran really run
    same see set should show since some something still such sure take tell than thanks that the their them then there
    these they thing things think this those through too try two under until update updated use used user users uses
    using very via want was way well were what when where whether which while who why will with without won work working
    works would yes yet you your"""
COMMON = frozenset(_EVERYWHERE.split())


def count_terms(turns: list[Turn]) -> dict[str, int]:
    text = " ".join(f"{turn.prompt[:PROMPT_CHARACTERS]} {turn.outcome[:OUTCOME_CHARACTERS]}" for turn in turns).lower()
    words = Counter(_WORD.findall(text))
    if not text.isascii():
        words.update(_PAIR.findall(text))
    for word in COMMON & words.keys():
        del words[word]
    # By the end of the path, so that a file is the same one in each clone and worktree.
    ends = Counter("/".join(path.replace("\\", "/").split("/")[-2:]) for turn in turns for path in turn.changed)
    return dict(words.most_common(KEPT_WORDS)) | {FILE + end: count for end, count in ends.most_common(KEPT_FILES)}
