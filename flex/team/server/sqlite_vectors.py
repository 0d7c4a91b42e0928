"""Exact nearest neighbours for the embedded database, from a copy of one workspace's vectors in memory."""

import threading

import numpy as np
from numpy.typing import NDArray

from flex.team.protocol import WIDTH
from flex.team.server.store import Transaction

BLOCK = 4096
_NEW = "SELECT added, n, embedding FROM vectors WHERE workspace = ? AND added > ? ORDER BY added LIMIT ?"


class Matrix:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks: list[NDArray[np.float16]] = []
        self._numbers: list[int] = []
        self._added = 0

    def nearest(self, tx: Transaction, vector: bytes, limit: int) -> list[int]:
        with self._lock:
            self._catch_up(tx)
            blocks, numbers = list(self._blocks), self._numbers
        if not blocks:
            return []
        query = np.frombuffer(vector, "<f2")[None]
        scores = np.concatenate([_dots(block, query) for block in blocks])
        found: list[int] = []
        # The copy still has the vectors of deleted records, so go on until enough are alive.
        while len(found) < limit:
            count = min(2 * limit, int(np.isfinite(scores).sum()))
            if not count:
                break
            best = np.argpartition(-scores, count - 1)[:count]
            ranked = [numbers[at] for at in best[np.argsort(-scores[best], kind="stable")]]
            alive = tx.vectors(ranked)
            found += [n for n in ranked if n in alive]
            scores[best] = -np.inf
        return found[:limit]

    def _catch_up(self, tx: Transaction) -> None:
        while rows := tx.rows(_NEW, tx.workspace, self._added, BLOCK):
            packed = b"".join(row[2] for row in rows)
            block = np.frombuffer(packed, "<f2").reshape(-1, WIDTH)
            if self._blocks and len(self._blocks[-1]) < BLOCK:
                block = np.concatenate([self._blocks.pop(), block])
            self._blocks.append(block)
            self._numbers += [row[1] for row in rows]
            self._added = rows[-1][0]


def _dots(block: NDArray[np.float16], query: NDArray[np.float16]) -> NDArray[np.floating]:
    try:
        import numkong
    except ImportError:
        # It has no build for the newest Python, where a server must still rank the vectors that its nodes send.
        return np.asarray(block.astype(np.float32) @ query[0].astype(np.float32))
    return np.asarray(numkong.cdist(block, query, metric="dot"))[:, 0]
