"""The order in which files are indexed, so that a scan that is cut short has already read the likeliest ones."""

from __future__ import annotations

import contextlib
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from flex.folders.parse.file_text import read_bytes
from flex.locate import fields
from flex.text.rarity import idf

SKIMMED_ABOVE = 4 << 20
"""Less than this is indexed within any usual budget."""
SKIM_SHARE = 0.25
STEM_LETTERS = 5
IN_PATH = 3
USUAL_FILE = 20_000


def likeliest_first(root: str, sizes: Mapping[str, int], words: Sequence[str], seconds: float) -> list[str]:
    """Sort the paths: source first, and then by the rarer of these words that a file has in its path or bytes.

    Looking for words is some hundred times quicker than indexing, and gets a share of the `seconds`.
    """
    hints = {word[:STEM_LETTERS] for word in words if len(word) > 2}
    roles = {path: fields.ROLES.index(fields.role_of(path)) for path in sizes}
    named = {path: sum(hint in path.lower() for hint in hints) for path in sizes}
    paths = sorted(sizes, key=lambda path: (roles[path], -named[path], path))
    if not hints or sum(sizes.values()) <= SKIMMED_ABOVE:
        return paths
    held: dict[str, list[str]] = {}
    deadline = time.monotonic() + SKIM_SHARE * seconds
    for path in paths:
        if time.monotonic() > deadline:
            break
        with contextlib.suppress(OSError):
            data = read_bytes(root, path).lower() if sizes[path] < SKIMMED_ABOVE else b""
            held[path] = [hint for hint in hints if hint.encode() in data]
    holders = Counter(hint for found in held.values() for hint in found)

    def promise(path: str) -> float:
        rarity = sum(idf(holders[hint], len(held)) for hint in held.get(path, ()))
        # A large file has most words by chance, and takes long.
        return IN_PATH * named[path] + rarity - math.log(1 + sizes[path] / USUAL_FILE)

    return sorted(paths, key=lambda path: (roles[path], -promise(path)))
