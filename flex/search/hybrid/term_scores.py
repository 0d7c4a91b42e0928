"""BM25 word by word, with each word's rarity taken over all cells of the scope, so that scores compare."""

from __future__ import annotations

import heapq
import json
import math

import apsw

from flex.query import visible_index
from flex.search.keyword import bm25
from flex.search.keyword.bm25 import PROSE, TOOLS
from flex.text import fulltext
from flex.text.passages import passages
from flex.text.rarity import bm25_idf
from flex.text.words import TOKENIZER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.search.hybrid.question import Question
    from flex.search.keyword.terms import Term

MOST_TERMS = 32
FULL_ROWS = {PROSE: 6000, TOOLS: 2000}
"""The rarest words are scored in every row that has them, up to this many. Commoner ones only add to those rows."""
TOOL_WEIGHT = 0.5
PASSAGE_WEIGHT = 0.5
"""How far a long message is judged by its best passage: words that stand together mean more than scattered ones."""
MOST_PASSAGES = 250


class TermScores:
    """What each of the question's terms adds to each chunk. A term is known by its position in the question."""

    def __init__(self, scope: Scope, question: Question) -> None:
        self._scope = scope
        self._question = question
        self._indexes = {
            (member, name): _Index(member.db, name, question, member)
            for member in scope.members
            for name in bm25.indexes(member)
        }
        every = list(self._indexes.values())
        prose = [index for index in every if index.name == PROSE]
        self.rarity = {PROSE: _rarity(prose, question), TOOLS: _rarity(every, question)}
        occurring = []
        for term, weight in self.rarity[PROSE].items():
            if any(index.counts[term] for index in every):
                occurring.append((term, weight))
        self.weights = dict(heapq.nlargest(MOST_TERMS, occurring, key=lambda item: item[1]))
        """What each term that is searched for adds to a message of ordinary length that has it once."""
        self.whole_call = TOOL_WEIGHT * sum(self.rarity[TOOLS][term] for term in self.weights)
        """The total of a tool call that has every term, and is not long."""
        self.totals: dict[Member, dict[int, float]] = {}
        """By member and chunk."""
        self.calls: dict[Member, list[int]] = {}
        """The tool calls among them."""
        self._scores: dict[Member, dict[int, dict[int, float]]] = {}
        """By member, term and chunk."""
        for member in scope.members:
            self.totals[member] = {}
            self._scores[member] = {term: {} for term in self.weights}

    def of(self, member: Member, n: int) -> dict[int, float]:
        """Return what each term adds to that chunk's total."""
        if n not in self.totals[member]:
            return {}
        return {term: scores[n] for term, scores in self._scores[member].items() if n in scores}

    def holding_all(self, member: Member) -> set[int]:
        """Return the chunks that have every word of the question."""
        if len(self.weights) < min(len(self._question.terms), MOST_TERMS) or not self.weights:
            return set()
        fewest, *others = sorted(self._scores[member].values(), key=len)
        return set(fewest).intersection(*others)

    def score(self, member: Member, allowed: set[int] | None, also: Iterable[int]) -> None:
        """Fill in a member's totals. The chunks in `also` are scored for every word, however common."""
        for index in bm25.indexes(member):
            self._score(member, self._indexes[member, index], allowed, also if index == PROSE else ())

    def rescore_by_passage(self, chunks: Iterable[tuple[Member, int]]) -> None:
        """Score the first few of these long messages again, passage by passage."""
        owners: list[tuple[Member, int]] = []
        texts: list[tuple[int, str]] = []
        for member, n in chunks:
            text = member.db.execute("SELECT content FROM _raw_chunks WHERE n = ?", (n,)).get
            for start, stop in passages(text):
                texts.append((len(owners), fulltext.indexed(text[start:stop])))
                owners.append((member, n))
            if len(owners) >= MOST_PASSAGES:
                break
        if not texts:
            return
        best: dict[tuple[Member, int], dict[int, float]] = {}
        for owner, terms in zip(owners, self._score_texts(texts), strict=True):
            if sum(terms.values()) > sum(best.get(owner, {}).values()):
                best[owner] = terms
        for (member, n), terms in best.items():
            for term, whole in self.of(member, n).items():
                in_passage = terms.get(term, 0)
                self._scores[member][term][n] = whole + PASSAGE_WEIGHT * (in_passage - whole)
            self.totals[member][n] = sum(self.of(member, n).values())

    def _score_texts(self, texts: list[tuple[int, str]]) -> list[dict[int, float]]:
        """Return each text's score for each term, by way of a full-text index in memory."""
        found: list[dict[int, float]] = [{} for _ in texts]
        db, tokenizer = apsw.Connection(":memory:"), " ".join(TOKENIZER)
        try:
            db.execute(f"CREATE VIRTUAL TABLE t USING fts5 (x, content='', tokenize='{tokenizer}')")
            with db:
                db.executemany("INSERT INTO t (rowid, x) VALUES (?, ?)", texts)
            index = _Index(db, "t", self._question)
            for term in self.weights:
                for phrase, count in index.phrases[term].items():
                    for at, frequency in index.frequencies(phrase, count, None):
                        score = self.weights[term] * frequency
                        found[at][term] = max(found[at].get(term, 0), score)
        finally:
            db.close()
        return found

    def _score(self, member: Member, index: _Index, allowed: set[int] | None, also: Iterable[int]) -> None:
        """Score the rarest words first, so that the cost does not grow with how common the commonest word is."""
        budget = FULL_ROWS[index.name]
        matches: dict[tuple[int, str], set[int] | None] = {}
        sizes: dict[tuple[int, str], int] = {}
        for term in self.weights:
            for phrase, count in index.phrases[term].items():
                rows = None if allowed is None else allowed.intersection(index.rows(phrase))
                matches[term, phrase] = rows
                sizes[term, phrase] = count if rows is None else len(rows)
        # A log that repeats a word is no more about it for that.
        most = 1 if index.name == TOOLS else math.inf
        totals: dict[int, float] = {}
        known: set[int] | None = None
        for term, phrase in sorted(filter(sizes.get, sizes), key=sizes.__getitem__):
            self._scope.guard.check()
            rows = matches[term, phrase]
            if totals and len(totals) + sizes[term, phrase] > budget:
                known = known or {*heapq.nlargest(budget, totals, key=totals.__getitem__), *also}
                rows = known if rows is None else known & rows
            scores = self._scores[member][term]
            weight = self.rarity[index.name][term] * (TOOL_WEIGHT if index.name == TOOLS else 1)
            for n, frequency in index.frequencies(phrase, index.phrases[term][phrase], rows):
                # Of a term's spellings and forms, the best counts.
                score = weight * (frequency if frequency < most else most)
                if (gain := score - scores.get(n, 0)) > 0:
                    scores[n] = score
                    totals[n] = totals.get(n, 0) + gain
        self.totals[member].update(totals)
        if index.name == TOOLS:
            self.calls[member] = list(totals)


def chunks_with(scope: Scope, term: Term, eligible: list[list[int] | None]) -> int:
    """Count the chunks that have a term, among those that the caller may read and the prefilter leaves."""
    count = 0
    for member, numbers in zip(scope.members, eligible, strict=True):
        found = set()
        for index in bm25.indexes(member):
            found.update(_matching_rows(member.db, index, term.expression))
        count += len(found if numbers is None else found.intersection(numbers))
    return count


def _matching_rows(db: apsw.Connection, index: str, expression: str) -> list[int]:
    sql = f"SELECT json_group_array(rowid) FROM {index} WHERE {index} MATCH ?"
    rows: list[int] = json.loads(db.execute(sql, (expression,)).get)
    return rows


class _Index:
    """One full-text index, and how often each of the question's terms is in it."""

    def __init__(self, db: apsw.Connection, name: str, question: Question, member: Member | None = None) -> None:
        self._db = db
        self._scored_rows = bm25.scored_rows(member, name) if member else f"{name} f"
        self.name = name
        self._visible = visible_index.of(member, name) if member and member.readable else None
        self.size = self._visible.size if self._visible else bm25.row_count(db, name)
        self.phrases = [
            {phrase: found for phrase in term.phrases if (found := self._count(phrase))} for term in question.terms
        ]
        """For each term, its spellings that occur, and in how many rows."""
        self.counts = [max(found.values(), default=0) for found in self.phrases]
        for at, term in enumerate(question.terms):
            if term.forms and len(self.phrases[at]) > 1:
                self.counts[at] = self._count(term.expression)

    def _count(self, phrase: str) -> int:
        if self._visible:
            return self._visible.count(phrase)
        return bm25.match_count(self._db, self.name, phrase)

    def rows(self, phrase: str) -> list[int]:
        return _matching_rows(self._db, self.name, phrase)

    def frequencies(self, phrase: str, count: int, rows: set[int] | None) -> list[tuple[int, float]]:
        """Return each row's BM25 with FTS5's own rarity divided out: 1 for one match in a row of ordinary length."""
        if self._visible:
            among = None if rows is None else visible_index.marks(rows)
            return self._visible.frequencies(self._scored_rows, phrase, among)
        sql = f"SELECT f.rowid, bm25({self.name}) * ?1 FROM {self._scored_rows} WHERE {self.name} MATCH ?2"
        values: list[str | float] = [-1 / bm25.fts5_idf(count, self.size), phrase]
        if rows is not None:
            # The plus keeps SQLite from running the match once for each of them.
            sql += " AND +f.rowid IN (SELECT value FROM json_each(?3))"
            values.append(str(sorted(rows)))
        return list(self._db.execute(sql, values))


def _rarity(indexes: list[_Index], question: Question) -> dict[int, float]:
    size = sum(index.size for index in indexes)
    counts = [sum(index.counts[term] for index in indexes) for term in range(len(question.terms))]
    return {term: question.weights[term] * bm25_idf(count, size) for term, count in enumerate(counts)}
