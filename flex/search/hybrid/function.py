"""`search(text [, prefilter [, project]])`."""

from __future__ import annotations

import time

from flex.cell import codebases
from flex.query.functions import Hits
from flex.search.hybrid import ranking
from flex.search.hybrid.question import Question
from flex.search.hybrid.term_scores import TermScores, chunks_with
from flex.search.keyword.bm25 import PROSE
from flex.search.keyword.snippet import Snippets
from flex.search.keyword.widening import Widener
from flex.search.vec_ops.spaces import how_to_get_vectors, load_encoder, member_spaces
from flex.vectors.models import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope
    from flex.search.hybrid.candidates import Candidate
    from flex.search.hybrid.similarity import Similarity

STRESS = 0.5
"""How far the question's vector leans towards its rare words. The model cannot know which are rare in this history."""
ENOUGH_EXACT_HITS = 10
"""A lone identifier or path with this many fills the first page, and needs no hits that have only some of its words."""


def search(scope: Scope, text: str, prefilter: str | None = None, project: str | None = None) -> Hits:
    """Return the chunks that fit the text best, by its words and, where there are vectors, by its meaning."""
    eligible = scope.eligible(prefilter)
    if not text.strip():
        return Hits([])
    project = project and project_name(scope, project)
    question = Question(text, time.time())
    name = question.lone_name
    exact_hits = chunks_with(scope, name, eligible) if name else 0
    if exact_hits >= ENOUGH_EXACT_HITS:
        question.keep_name_whole()
    widener = Widener(scope, question.text, eligible)
    for term in question.terms:
        widener.widen(term)
    term_scores = TermScores(scope, question)
    similarity = None
    # A name that was written somewhere is wanted to the letter. One that never was is a guess, and meaning may help.
    if not exact_hits:
        similarity = _similarity(scope, question, term_scores, eligible)
    ranked = ranking.rank(scope, question, term_scores, similarity, eligible, project)
    snippets = Snippets(question.terms)

    def snippet(row: int) -> str:
        scope.guard.check()
        hit = ranked[row]
        return _snippet(snippets, hit, has_words=hit.n in term_scores.totals[hit.member])

    return Hits(
        [(each.member, each.n) for each in ranked],
        score=lambda row: round(ranked[row].score, 4),
        snippet=snippet,
    )


def _similarity(
    scope: Scope, question: Question, term_scores: TermScores, eligible: list[list[int] | None]
) -> Similarity | None:
    """Return None, with a notice, if there are no vectors or no model."""
    try:
        if not (spaces := member_spaces(scope)):
            scope.notice(f"searched by keywords alone: {how_to_get_vectors(scope)}")
            return None
        stress = {question.terms[term].text: worth for term, worth in term_scores.rarity[PROSE].items()}
        query = load_encoder(scope, spaces).stressed_query(question.text, stress, STRESS)
        from flex.search.hybrid.similarity import Similarity

        return Similarity(scope, spaces, eligible, query)
    except ModelError as error:
        scope.notice(f"searched by keywords alone: {error.message}; {error.hint}")
        return None


def _snippet(snippets: Snippets, hit: Candidate, *, has_words: bool) -> str:
    """Return the text around the question's words, or else the start of the passage that is closest to it."""
    if not has_words and hit.passage is not None:
        sql = """SELECT start, substr(content, start + 1, stop - start + 1)
            FROM _enrich_passages JOIN _raw_chunks USING (n) WHERE p = ?"""
        start, passage = hit.member.db.execute(sql, (hit.passage,)).get or (0, "")
        if start:
            return "..." + snippets.of_text(passage).removeprefix("...")
    return snippets.of_chunk(hit.member, hit.n)


def project_name(scope: Scope, project: str) -> str:
    """Return a project's name, which covers all of its clones. A folder that is no known project stays as it is."""
    known = codebases.project_of([member.db for member in scope.members if member.has_sessions], project)
    return known[0] if known else project
