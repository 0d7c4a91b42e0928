"""Scores an FTS5 expression in each cell of a scope, so that the scores compare."""

from __future__ import annotations

import math

import apsw

from flex.cell import kinds
from flex.text.rarity import smooth_idf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.search.keyword.terms import Term

PROSE = "chunks_fts"
TOOLS = "content_fts"
TOOL_WEIGHT = 0.6
"""What people said about a thing is more often the answer than a log that names it."""
SMALLEST_IDF = 1e-6
"""What FTS5 uses for a phrase that is in half of the rows or more."""


def indexes(member: Member) -> tuple[str, ...]:
    return kinds.find(member.cell.kind).indexes


def scored_rows(member: Member, index: str) -> str:
    """Return what to select from, as `f`. A tool call is judged by its whole text, not by its label in the prose."""
    if index == PROSE and TOOLS in indexes(member):
        return f"{index} f CROSS JOIN _raw_messages m ON m.n = f.rowid AND m.type != 'tool_call'"
    return f"{index} f"


def score(
    scope: Scope, expression: str, wanted: list[Term], eligible: list[list[int] | None]
) -> list[tuple[float, Member, int]]:
    """Return every match, best first."""
    phrases = [phrase for term in wanted if term.searchable for phrase in term.phrases]
    places = [(member, index) for member in scope.members for index in indexes(member)]
    if scope.members[0].readable:
        return _score_visible(scope, places, expression, phrases, eligible)
    scales = _scales(places, phrases)
    scored: list[tuple[float, Member, int]] = []
    for (member, index), scale in zip(places, scales, strict=True):
        numbers = eligible[scope.members.index(member)]
        sql = f"SELECT bm25({index}) * ?, f.rowid FROM {scored_rows(member, index)} WHERE {index} MATCH ?"
        values: list[apsw.SQLiteValue] = [-scale * (TOOL_WEIGHT if index == TOOLS else 1), expression]
        if numbers is not None:
            # The plus keeps SQLite from running the match once for each eligible row.
            sql += " AND +f.rowid IN (SELECT value FROM json_each(?))"
            values.append(str(numbers))
        scored += [(value, member, n) for value, n in member.db.execute(sql, values)]
    scored.sort(key=lambda hit: -hit[0])
    return scored


def _score_visible(
    scope: Scope,
    places: list[tuple[Member, str]],
    expression: str,
    phrases: list[str],
    eligible: list[list[int] | None],
) -> list[tuple[float, Member, int]]:
    """Score phrase by phrase, with no figure that a hidden row could move."""
    from flex.query import visible_index

    seen = [visible_index.of(member, index) for member, index in places]
    size = sum(index.size for index in seen)
    rarity = {}
    for phrase in phrases:
        rarity[phrase] = _overall_idf(sum(index.count(phrase) for index in seen), size)
    scored: list[tuple[float, Member, int]] = []
    for (member, name), index in zip(places, seen, strict=True):
        matching = set(index.rows(expression)).intersection(eligible[scope.members.index(member)] or ())
        if not matching:
            continue
        among = visible_index.marks(matching)
        totals: dict[int, float] = {}
        for phrase in rarity:
            scope.guard.check()
            for n, frequency in index.frequencies(scored_rows(member, name), phrase, among):
                totals[n] = totals.get(n, 0) + rarity[phrase] * frequency
        weight = TOOL_WEIGHT if name == TOOLS else 1
        scored += [(weight * totals[n], member, n) for n in sorted(totals)]
    scored.sort(key=lambda hit: -hit[0])
    return scored


def occurs(scope: Scope, term: Term, eligible: list[list[int] | None]) -> bool:
    for member, numbers in zip(scope.members, eligible, strict=True):
        allowed = None if numbers is None else set(numbers)
        for index in indexes(member):
            matches = member.db.execute(f"SELECT rowid FROM {index} WHERE {index} MATCH ?", (term.expression,))
            if any(allowed is None or n in allowed for (n,) in matches):
                return True
    return False


def _scales(places: list[tuple[Member, str]], phrases: list[str]) -> list[float]:
    """Return a factor for each index, which swaps the phrases' rarity in that index for their rarity in all."""
    totals = [row_count(member.db, index) for member, index in places]
    counts = []
    for member, index in places:
        counts.append([match_count(member.db, index, phrase) for phrase in phrases])
    overall = [_overall_idf(sum(column), sum(totals)) for column in zip(*counts, strict=True)]
    scales = []
    for total, row in zip(totals, counts, strict=True):
        present = [at for at, count in enumerate(row) if count]
        local = sum(fts5_idf(row[at], total) for at in present)
        scales.append(sum(overall[at] for at in present) / local if present else 1.0)
    return scales


def _overall_idf(holders: int, rows: int) -> float:
    return smooth_idf(holders + 0.5, rows + 0.5)


def fts5_idf(holders: int, rows: int) -> float:
    """Return the rarity that FTS5's own bm25() gives a phrase, so that it can be divided out again."""
    rarity = math.log((max(rows - holders, 0) + 0.5) / (holders + 0.5))
    return rarity if rarity > 0 else SMALLEST_IDF


def match_count(db: apsw.Connection, index: str, phrase: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {index} WHERE {index} MATCH ?", (phrase,)).get)


def row_count(db: apsw.Connection, index: str) -> int:
    """Return an index's size, from the varint that starts FTS5's averages record. Counting would scan the rows."""
    count = 0
    for byte in db.execute(f"SELECT block FROM {index}_data WHERE id = 1").get or b"":
        count = count << 7 | byte & 0x7F
        if byte < 0x80:
            break
    return count
