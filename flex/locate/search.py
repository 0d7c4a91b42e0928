"""Answers from the repository alone: by look-up where the query names its answer, else by ranking."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from flex.base.home import Home
from flex.base.phrases import count
from flex.locate import citations, fields, meaning, ranking
from flex.locate.citations import Citation, Found
from flex.locate.exact import Lookup
from flex.locate.index import Index
from flex.locate.question import Question
from flex.locate.ranking import Hit
from flex.locate.regions import Region
from flex.locate.repository import Source, Unavailable
from flex.vectors.models import ModelError

SHORTLIST = 40
MEANING = 1.75
"""What a cosine of 1 is worth, where the best match of words is worth 1."""
FROM_CALLER = 0.3
FEW_DEFINITIONS = 2
SAME_NAME = 0.85
"""For each better region of the same name: twins and copies should not fill the list."""

_CALLED = re.compile(r"\b(\w+)\(").findall


class Search:
    def __init__(self, home: Home, index: Index, warn: Callable[[str], None]) -> None:
        self.home, self.index, self.warn = home, index, warn
        self.lookup = Lookup(index, warn)

    def ranked(self, text: str, limit: int) -> Found:
        question = Question(text)
        self.index.catch_up(question.words)
        if large := self.index.too_large():
            self.warn(f"{count(len(large), 'file')} over 1 MB, such as {large[0]}, can be found only by path or text")
        try:
            encoder = meaning.encoder_if_present(self.home)
        except ModelError as error:
            encoder = None
            self.warn(f"ranked by words alone: {error.message}")
        shortlist = self._with_sources(ranking.rank(self.index, question, max(SHORTLIST, 4 * limit)))
        hits = [hit for hit, _, _ in shortlist]
        texts = [fields.fields_of(source, region) for _, source, region in shortlist]
        if encoder and len(shortlist) > 1:
            descriptions = [meaning.description(each) for each in texts]
            cosines = meaning.similarities(self.home, self.index, encoder, question, descriptions)
            best = hits[0].score
            for hit, cosine in zip(hits, cosines, strict=True):
                hit.score = hit.score / best + MEANING * cosine * hit.prior
        self._credit_helpers(hits, texts)
        seen: Counter[str] = Counter()
        for hit, _, region in sorted(shortlist, key=lambda each: -each[0].score):
            if region.name:
                hit.score *= SAME_NAME ** seen[region.name]
                seen[region.name] += 1
        cited: list[Citation] = []
        for _, source, region in sorted(shortlist, key=lambda each: -each[0].score):
            citation = citations.of_region(source, region)
            if not any(map(citation.overlaps, cited)):
                cited.append(citation)
        return Found("index", cited[:limit], further=len(cited[limit:]))

    def _credit_helpers(self, hits: list[Hit], texts: list[fields.Fields]) -> None:
        """Raise a function towards its best caller: the documented one often only calls the one that does the work."""
        best_caller: dict[str, float] = {}
        for hit, each in zip(hits, texts, strict=True):
            for name in set(_CALLED(each.code)) - {each.name}:
                best_caller[name] = max(best_caller.get(name, 0), hit.score)
        for hit, each in zip(hits, texts, strict=True):
            lead = best_caller.get(each.name, 0) - hit.score
            if lead > 0 and len(self.index.defining(each.name)) <= FEW_DEFINITIONS:
                hit.score += FROM_CALLER * lead

    def _with_sources(self, hits: list[Hit]) -> list[tuple[Hit, Source, Region]]:
        sources: dict[str, Source | None] = {}
        kept = []
        for hit in hits:
            if hit.path not in sources:
                sources[hit.path] = self._open_if_unchanged(hit)
            if source := sources[hit.path]:
                for region in source.regions.searched:
                    if region.first == hit.first and region.last == hit.last:
                        kept.append((hit, source, region))
                        break
        return kept

    def _open_if_unchanged(self, hit: Hit) -> Source | None:
        try:
            source = self.index.repository.open(hit.path)
            if source.digest == hit.digest:
                return source
        except Unavailable:
            pass
        self.warn(f"dropped a stale citation of {hit.path}, which changed during the search; ask again")
        self.index.forget(hit.path)
        return None
