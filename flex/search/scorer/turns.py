"""The messages that might bear on a prompt, and how much of the prompt's wording each one holds."""

from __future__ import annotations

import math

import apsw

from flex.search.scorer.cues import EVERYDAY_WEIGHT
from flex.search.scorer.project import AMONG, numbers_in, rows_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.search.scorer.cues import Cues
    from flex.search.scorer.project import Part

POSTINGS = 10_000
"""How many index entries one prompt may read in a cell. A commoner word is looked up in the newest messages only."""
LOOKED_AT = 160
SMALL_HISTORY = 100
"""Added to the number of messages, so that in a new project a word is not common for being said twice."""
READ_CHARACTERS = 12_000
WINDOW = 400
SCATTERED = 0.5
"""What a word counts for when it is in the message but not in its best stretch."""
ASKED = 0.5
"""What a word counts for when it is only in the prompt that the message answers."""
ORDINARY_LENGTH = 1500
ORDINARY_PROMPT = 5
"""By weight. No turn holds all of a longer prompt, so what it is measured against grows ever more slowly."""
MEANING = 0.6
"""The share of a match that comes from vectors, where there are any."""

_SAID = "('user_prompt', 'assistant', 'summary')"
_POSTINGS = """SELECT group_concat(rowid) FROM (SELECT rowid FROM chunks_fts
    WHERE chunks_fts MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?)"""
_PROMPT = """(SELECT {0} FROM _raw_messages o WHERE o.s = m.s AND o.position {1} m.position
    AND +o.type = 'user_prompt' ORDER BY o.position {2} LIMIT 1)"""
_TURNS = f"""SELECT m.n, c.id, m.type, m.timestamp, m.s, substr(c.content, 1, {READ_CHARACTERS}),
        CASE m.type WHEN 'assistant' THEN {_PROMPT.format("o.n", "<", "DESC")} END
    FROM _raw_messages m CROSS JOIN _raw_chunks c USING (n) WHERE m.n {AMONG} AND +m.type IN {_SAID}"""
_CONCLUSION = f"""SELECT (SELECT r.n FROM _raw_messages r WHERE r.s = m.s AND r.position > m.position
        AND r.position < coalesce({_PROMPT.format("o.position", ">", "ASC")}, 1 << 62)
        AND +r.type = 'assistant' AND r.agent_id IS NULL ORDER BY r.position DESC, r.n DESC LIMIT 1)
    FROM _raw_messages m WHERE m.n = ?"""


class Turn:
    """A prompt, a reply or a summary."""

    cover = 0.0
    """The share of the prompt's wording that it holds, by weight."""
    found = 0.0
    """That weight itself: a word that only this message has counts 1."""
    telling = 0
    """How many of the prompt's telling words it holds. A path or an identifier counts as two."""
    cosine: float | None = None
    passages: Iterable[tuple[int, int, float]] = ()
    """Start, stop and cosine of each stretch that has a vector."""
    score = 0.0

    def __init__(
        self, part: Part, n: int, id: str, kind: str, time: int | None, session: int, text: str, prompt: int | None
    ) -> None:
        self.part = part
        self.n = n
        self.id = id
        self.kind = kind
        self.time = time
        self.session = session
        self.text = text
        self.prompt = prompt
        """The prompt that a reply answers."""
        self.hits: list[tuple[int, int]] = []
        """The place of each cue in the text, and which cue it is."""

    @property
    def match(self) -> float:
        return self.cover if self.cosine is None else self.cover + MEANING * (max(self.cosine, 0) - self.cover)


class Wording:
    """Weighs each cue by how rare it is in this project, so that no other project's history moves a score."""

    def __init__(self, cues: Cues, marks: dict[Part, bytearray]) -> None:
        self._cues = cues.cues
        self._holders: dict[Part, list[set[int]]] = {}
        counts = [0.0] * len(self._cues)
        for part, eligible in marks.items():
            try:
                self._holders[part] = self._look_up(part, eligible, counts)
            except apsw.Error:
                # A damaged index costs only this cell's turns.
                continue
        self.size = sum([eligible.count(1) for eligible in marks.values()])
        size = self.size + SMALL_HISTORY
        self.weights = [
            cue.weight * math.log(size / min(max(count, 1), size / 2)) / math.log(size)
            for cue, count in zip(self._cues, counts, strict=True)
        ]
        total = sum(self.weights) or 1
        self.total = min(total, math.sqrt(total * ORDINARY_PROMPT))

    def best(self, count: int) -> dict[Part, list[int]]:
        """The prompts, replies and summaries that hold the most."""
        ranked: list[tuple[float, int, Part]] = []
        for part, holders in self._holders.items():
            sums: dict[int, float] = {}
            for weight, numbers in zip(self.weights, holders, strict=True):
                for n in numbers:
                    sums[n] = sums.get(n, 0) + weight
            leading = sorted(sums, key=sums.__getitem__)[-LOOKED_AT:]
            said = f"SELECT n FROM _raw_messages WHERE n {AMONG} AND +type IN {_SAID}"
            ranked += [(sums[n], n, part) for (n,) in rows_of(part.db, said, str(leading))]
        best: dict[Part, list[int]] = {}
        for _, n, part in sorted(ranked, key=lambda each: each[:2])[-count:]:
            best.setdefault(part, []).append(n)
        return best

    def read(self, part: Part, numbers: Iterable[int]) -> list[Turn]:
        turns = [Turn(part, *row) for row in part.db.execute(_TURNS, (str(sorted(numbers)),))]
        for turn in turns:
            self._weigh(turn)
        return turns

    def _look_up(self, part: Part, eligible: bytearray, counts: list[float]) -> list[set[int]]:
        first, last = eligible.find(1), eligible.rfind(1)
        most = POSTINGS // max(len(self._cues), 4)
        holders = []
        for at, cue in enumerate(self._cues):
            rows = numbers_in(part.db.execute(_POSTINGS, (cue.phrase, first, last, most)).get)
            holders.append({n for n in rows if eligible[n]})
            seen = 1 if len(rows) < most else (last - rows[-1] + 1) / (last - first + 1)
            counts[at] += len(holders[-1]) / seen
        return holders

    def _weigh(self, turn: Turn) -> None:
        lowered, holders = turn.text.lower(), self._holders.get(turn.part) or [set()] * len(self._cues)
        for at, cue in enumerate(self._cues):
            turn.hits += [(place, at) for place, _ in zip(cue.places(turn.text, lowered), range(6), strict=False)]
        turn.hits.sort()
        together = self._best_window(turn.hits)
        # A long text holds some of the words by chance.
        scattered = SCATTERED * min(1, ORDINARY_LENGTH / len(turn.text or " ")) ** 0.5
        held = {at for _, at in turn.hits}
        for at, weight in enumerate(self.weights):
            share = 1 if at in together else scattered if at in held or turn.n in holders[at] else 0
            turn.found += weight * max(share, ASKED * (turn.prompt in holders[at]))
            if share and self._cues[at].weight > EVERYDAY_WEIGHT:
                turn.telling += 1 + self._cues[at].name
        turn.cover = min(1, turn.found / self.total)

    def _best_window(self, hits: list[tuple[int, int]]) -> set[int]:
        best: set[int] = set()
        most, stop = 0.0, 0
        for start, (place, _) in enumerate(hits):
            if stop < len(hits) and hits[stop][0] < place + WINDOW:
                while stop < len(hits) and hits[stop][0] < place + WINDOW:
                    stop += 1
                inside = {at for _, at in hits[start:stop]}
                if (weight := sum([self.weights[at] for at in inside])) > most:
                    best, most = inside, weight
        return best


def conclusion(part: Part, n: int) -> int | None:
    """The last reply of the turn that this message is in, if one comes after it."""
    return next((reply for (reply,) in rows_of(part.db, _CONCLUSION, n)), None)
