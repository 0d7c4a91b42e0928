"""`search(text [, prefilter [, project]])`."""

from __future__ import annotations

import time

from flex.cell import known_projects
from flex.query.functions import Hits
from flex.search.hybrid import ranking
from flex.search.hybrid.copies import sink_copies
from flex.search.hybrid.question import Question
from flex.search.hybrid.words import Words
from flex.search.keyword.bm25 import PROSE
from flex.search.keyword.snippet import Snippets
from flex.search.vec_ops.spaces import how_to_get_vectors, load_encoder, member_spaces
from flex.vectors.models import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.meaning import Meaning

STRESS = 0.5
"""How far the question's vector leans towards its rare words. The model cannot know which are rare in this history."""


def search(scope: Scope, text: str, prefilter: str | None = None, project: str | None = None) -> Hits:
    eligible = scope.eligible(prefilter)
    if not text.strip():
        return Hits([])
    project = project and project_name(scope, project)
    question = Question(text, time.time())
    words = Words(scope, question)
    ranked = ranking.rank(scope, question, words, _meaning(scope, question, words, eligible), eligible, project)
    sink_copies(ranked, words)
    del ranked[ranking.ROWS :]
    snippets = Snippets(scope.members[0].db, question.terms)

    def snippet(row: int) -> str:
        scope.guard.check()
        hit = ranked[row]
        return _snippet(snippets, hit, worded=hit.n in words.totals[hit.member])

    return Hits(
        [(each.member, each.n) for each in ranked], score=lambda row: round(ranked[row].score, 4), snippet=snippet
    )


def _meaning(scope: Scope, question: Question, words: Words, eligible: list[list[int] | None]) -> Meaning | None:
    try:
        if not (spaces := member_spaces(scope)):
            scope.notice(f"searched by keywords alone: {how_to_get_vectors(scope)}")
            return None
        stress = {question.terms[term].text: worth for term, worth in words.rarity[PROSE].items()}
        query = load_encoder(scope, spaces).stressed_query(question.text, stress, STRESS)
        from flex.search.hybrid.meaning import Meaning

        return Meaning(scope, spaces, eligible, query)
    except ModelError as error:
        scope.notice(f"searched by keywords alone: {error.message}; {error.hint}")
        return None


def _snippet(snippets: Snippets, hit: Candidate, *, worded: bool) -> str:
    """Around the question's words, or else the start of the passage that is closest to it."""
    if not worded and hit.passage is not None:
        sql = """SELECT start, substr(content, start + 1, stop - start + 1)
            FROM _enrich_passages JOIN _raw_chunks USING (n) WHERE p = ?"""
        start, passage = hit.member.db.execute(sql, (hit.passage,)).get or (0, "")
        if start:
            return "..." + snippets.of_text(passage).removeprefix("...")
    return snippets.of_chunk(hit.member, hit.n)


def project_name(scope: Scope, project: str) -> str:
    """A name covers all of a project's clones, in every cell. A folder that is no known project stays as it is."""
    known = known_projects.project_of([member.db for member in scope.members if member.has_sessions], project)
    return known[0] if known else project
