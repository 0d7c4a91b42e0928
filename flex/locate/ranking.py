"""Ranks regions for a question: BM25F over their fields, with credit for phrases and for the file around them."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import apsw

from flex.locate import fields
from flex.locate.fields import Fields
from flex.locate.index import CONSTRUCTOR, Index
from flex.locate.question import Concept, Question, weight_of
from flex.locate.regions import PASSAGE
from flex.text.rarity import bm25_idf

WEIGHTS = {"name": 3.0, "place": 2.5, "summary": 1.5, "prose": 0.8, "code": 1.15, "owner": 0.35}
LENGTH_EFFECT = {"name": 0.3, "place": 0.0, "summary": 0.3, "prose": 0.7, "code": 0.5, "owner": 0.0}
SATURATION = 1.0
RARITY = 0.65
"""Flattens BM25's weight of a rare word: an everyday word is rare in code, and is no better a clue for it."""
PHRASE = 0.2
FILE_SHARE = 0.2
ROLE_WEIGHTS = {fields.SOURCE: 1, fields.DATA: 0.7, fields.TEST: 0.55, fields.DOCUMENT: 0.5, fields.GENERATED: 0.4}
WANTED_ROLE = 1.1
KIND_WEIGHTS = {PASSAGE: 0.85, CONSTRUCTOR: 0.8} | dict.fromkeys(("class", "impl", "interface", "type"), 0.75)
"""These name many things and do few of them."""


@dataclass(slots=True)
class Hit:
    path: str
    digest: bytes
    first: int
    last: int
    prior: float
    """What the region is worth whatever the question."""
    score: float


def rank(index: Index, question: Question, limit: int) -> list[Hit]:
    # One transaction, since another flex may be indexing.
    with index.db:
        scorer = _Scorer(index.db)
        files = {row[0]: row[1:] for row in index.db.execute("SELECT file, path, digest, role FROM files")}
        scores: dict[int, float] = defaultdict(float)
        by_file: dict[int, float] = defaultdict(float)
        for concept in question.concepts:
            best: dict[int, float] = defaultdict(float)
            for region, score in scorer.concept(concept).items():
                scores[region] += score
                file = scorer.rows[region].file
                best[file] = max(best[file], score)
            for file, score in best.items():
                by_file[file] += score
        for one, other in question.pairs:
            holders = index.db.execute("SELECT rowid FROM words(?)", (f'NEAR("{one}" "{other}", 0)',))
            regions = [region for (region,) in holders if region in scores]
            for region in regions:
                scores[region] += PHRASE * _rarity(len(regions), len(scorer.rows))
    hits = []
    for region, score in scores.items():
        row = scorer.rows[region]
        path, digest, role = files[row.file]
        prior = (WANTED_ROLE if role in question.roles else ROLE_WEIGHTS[role]) * KIND_WEIGHTS.get(row.kind, 1)
        prior *= row.substance
        total = prior * (score + FILE_SHARE * by_file[row.file])
        hits.append(Hit(os.fsdecode(path), digest, row.first, row.last, prior, total))
    return sorted(hits, key=lambda hit: (-hit.score, hit.path, hit.first))[:limit]


def stress(index: Index, question: Question) -> dict[str, float]:
    """Return how much each of the question's words tells in this repository."""
    regions = index.db.execute("SELECT count(*) FROM regions").get
    weights = {}
    for word in question.words:
        holders = index.db.execute("SELECT count(*) FROM words(?)", (f'"{word}"',)).get
        weights[word] = weight_of(word) * _rarity(holders, regions)
    return weights


def _rarity(holders: int, regions: int) -> float:
    usual = 4
    return usual * math.pow(bm25_idf(holders, regions) / usual, RARITY)


class _Row(NamedTuple):
    file: int
    first: int
    last: int
    kind: str
    substance: float
    lengths: list[int]
    """Of each field, in words."""


class _Scorer:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self.rows: dict[int, _Row] = {}
        for region, file, first, last, kind, substance, *lengths in db.execute("SELECT * FROM regions"):
            self.rows[region] = _Row(file, first, last, kind, substance, lengths)
        means = ", ".join(f"coalesce(avg(nullif({name}_words, 0)), 1)" for name in Fields._fields)
        self._means = db.execute(f"SELECT {means} FROM regions").get

    def concept(self, concept: Concept) -> dict[int, float]:
        """Return each region's score for the best form that it has."""
        found = {form: self._frequencies(form) for form in concept.forms}
        exact_forms = [form for form, certainty in concept.forms.items() if certainty == 1]
        exact_holders = max(len(found[form]) for form in exact_forms)
        scores: dict[int, float] = defaultdict(float)
        for form, certainty in concept.forms.items():
            # A rare stand-in is no better evidence than the word itself would be.
            holders = max(len(found[form]), exact_holders) if certainty < 1 else len(found[form])
            weight = concept.weight * certainty * _rarity(holders, len(self.rows))
            for region, frequency in found[form].items():
                scores[region] = max(scores[region], weight * frequency / (frequency + SATURATION))
        return scores

    def _frequencies(self, form: str) -> dict[int, float]:
        found: dict[int, float] = defaultdict(float)
        terms = (form[:-1], f"{form[:-1]}\U0010ffff") if form.endswith("*") else (form, form)
        counts = self._db.execute(
            "SELECT doc, col, count(*) FROM occurrences WHERE term >= ? AND term <= ? GROUP BY 1, 2", terms
        )
        for region, name, count in counts:
            if row := self.rows.get(region):
                at = Fields._fields.index(name)
                length = 1 + LENGTH_EFFECT[name] * (row.lengths[at] / self._means[at] - 1)
                found[region] += WEIGHTS[name] * count / length
        return found
