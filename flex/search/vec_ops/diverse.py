"""The `diverse` token. Reordering would not survive `ORDER BY score`, so it leaves rows out instead."""

from __future__ import annotations

import numpy as np

from flex.vectors.encoder import unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.vectors.matrix import Floats

ALIKE = 0.45
"""Two rows repeat each other from this cosine up, once the topic, which all good rows share, is taken out of both."""
SAME = 0.97
"""The plain cosine from which they do so in any case: next to the topic itself, what is left of a row is noise."""
BLOCK_ROWS = 256


def choose_varied(vectors: Floats, topic: Floats, count: int) -> list[int]:
    """Return the places of the first `count` rows that repeat no row kept before them. Rows come best first."""
    along = vectors @ topic
    rest = vectors - along[:, None] * topic
    lengths = np.linalg.norm(rest, axis=1)
    rest = unit(rest)
    kept: list[int] = []
    for start in range(0, len(vectors), BLOCK_ROWS):
        block = np.arange(start, min(start + BLOCK_ROWS, len(vectors)))
        others = np.concatenate([np.array(kept, np.int64), block])
        off_topic = rest[block] @ rest[others].T
        on_topic = np.outer(along[block], along[others])
        plain = off_topic * np.outer(lengths[block], lengths[others]) + on_topic
        repeats = (off_topic >= ALIKE) | (plain >= SAME)
        before = len(kept)
        dropped = repeats[:, :before].any(axis=1)
        for place in range(len(block)):
            if not dropped[place]:
                kept.append(start + place)
                if len(kept) == count:
                    return kept
                dropped |= repeats[:, before + place]
    return kept
