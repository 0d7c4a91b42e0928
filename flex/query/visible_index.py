"""BM25 over the rows that a caller may read. FTS5's own counts all rows, and so tells which words hidden ones hold."""

from __future__ import annotations

import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.query.member import Member

K1, B = 1.2, 0.75
"""As in FTS5."""
SAMPLED_ROWS = 1_000
AMONG = "substr(?, f.rowid + 1, 1) = x'01'"
"""A test of the row `f` against `marks`. A list of numbers would be read and sorted for every statement."""

_known: weakref.WeakKeyDictionary[Member, dict[str, VisibleIndex]] = weakref.WeakKeyDictionary()


def of(member: Member, index: str) -> VisibleIndex:
    indexes = _known.setdefault(member, {})
    if index not in indexes:
        indexes[index] = VisibleIndex(member.db, index, member.numbers)
    return indexes[index]


def marks(numbers: list[int] | set[int]) -> bytes:
    found = bytearray(max(numbers, default=0) + 1)
    for n in numbers:
        found[n] = 1
    return bytes(found)


class VisibleIndex:
    def __init__(self, db: apsw.Connection, index: str, numbers: list[int]) -> None:
        self._db = db
        self._index = index
        self._marks = marks(numbers)
        sample = numbers[:: max(1, len(numbers) // SAMPLED_ROWS)]
        sizes = f"SELECT sz FROM json_each(?) j CROSS JOIN {index}_docsize d ON d.id = j.value"
        lengths = [_sum_of_varints(size) for (size,) in db.execute(sizes, (str(sample),))]
        self.size = len(numbers) * len(lengths) // max(len(sample), 1)
        """How many of the rows are in this index."""
        average = max(sum(lengths), 1) / max(len(lengths), 1)

        def frequency(row: apsw.FTS5ExtensionApi, *_: apsw.SQLiteValue) -> float:
            found = row.inst_count
            length_penalty = 1 - B + B * row.column_size() / average
            return found * (K1 + 1) / (found + K1 * length_penalty)

        db.register_fts5_function(f"frequency_in_{index}", frequency)
        self.frequency = f"frequency_in_{index}({index})"
        """SQL for BM25 without rarity: 1 for one match in a row of ordinary length."""

    def rows(self, phrase: str) -> list[int]:
        sql = f"SELECT f.rowid FROM {self._index} f WHERE {self._index} MATCH ? AND {AMONG}"
        return [n for (n,) in self._db.execute(sql, (phrase, self._marks))]

    def count(self, phrase: str) -> int:
        sql = f"SELECT count(*) FROM {self._index} f WHERE {self._index} MATCH ? AND {AMONG}"
        return int(self._db.execute(sql, (phrase, self._marks)).get)

    def frequencies(self, source: str, phrase: str, among: bytes | None) -> list[tuple[int, float]]:
        """Return each matching row with its score.

        `source` names the index `f`. `among` marks some of the visible rows.
        """
        sql = f"SELECT f.rowid, {self.frequency} FROM {source} WHERE {self._index} MATCH ? AND {AMONG}"
        return list(self._db.execute(sql, (phrase, among or self._marks)))


def _sum_of_varints(packed: bytes) -> int:
    """Return a row's length, which FTS5 keeps as one varint for each column."""
    total = value = 0
    for byte in packed:
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            total, value = total + value, 0
    return total
