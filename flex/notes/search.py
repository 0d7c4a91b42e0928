"""Finds the notes closest to a text, by words and tags and, where there is a model, by vectors."""

from __future__ import annotations

from flex.notes import stored
from flex.search.scorer.scores import TermScores, numbers_in
from flex.search.scorer.terms import QueryTerms
from flex.text.rarity import smooth_idf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.notes.stored import Stored
    from flex.notes.vectors import NoteVectors
    from flex.notes.visibility.visible import VisibleNotes

SHORTLIST = 40
"""This many notes are read for their words, and as many for their vectors."""
COMMON = 400
"""A word that more notes have is not used to find them, as long as rarer ones find enough."""
FEW_NOTES = 20
"""This is added to the number of notes, since among a handful no word is common yet."""

_HOLDERS = """SELECT group_concat(n) FROM (SELECT rowid AS n FROM chunks_fts(?) UNION ALL
    SELECT n FROM _edges_notes JOIN _raw_notes USING (r) WHERE relation = 'tag' AND target IN (?, ?))"""


class NoteMatch:
    def __init__(self, note: Stored, scores: TermScores, cosine: float | None, scaled_cosine: float | None) -> None:
        self.note = note
        self.terms = scores.terms_in(note.n)
        """The query's terms that the note has, in its text or as tags."""
        self.cover = scores.cover(note.n)
        """The share of the query that it has, with rare words counting more."""
        self.scaled_cosine = scaled_cosine
        """Its cosine on the default model's scale, or None without a vector."""
        if cosine is None:
            self.score = score_by_words(note.text, self.cover, len(self.terms))
        else:
            self.score = max(0.0, min(1.0, cosine))


def search(
    visible: VisibleNotes,
    query: QueryTerms,
    where: str,
    vectors: NoteVectors | None,
    deadline: float,
    *,
    count: int = 0,
    as_note: bool = False,
) -> list[NoteMatch]:
    """Return matches, the best first and of equals the newest. No missing vector is begun after the deadline."""
    eligible = stored.numbers(visible, where)
    if not eligible:
        return []
    count = max(SHORTLIST, 2 * count)
    scores = _score_terms(visible, query, set(eligible))
    chosen = list(scores.best(count, among=_holders_of_rare_terms(scores, count)))
    # Working memory is always looked at.
    chosen += stored.numbers(visible, f"{where} AND expires NOT NULL")[-count:]
    cosines: dict[int, float] = {}
    if vectors:
        cosines = vectors.cosines(query.text, eligible, chosen, deadline, as_note=as_note)
        chosen += sorted(cosines, key=cosines.__getitem__, reverse=True)[:count]
    matches = []
    for note in stored.by_number(visible, set(chosen)):
        cosine = cosines.get(note.n or 0)
        scaled = vectors.scaled(cosine) if vectors and cosine is not None else None
        matches.append(NoteMatch(note, scores, cosine, scaled))
    return sorted(matches, key=lambda match: (-match.score, -(match.note.created or 0), match.note.id))


def score_by_words(text: str, cover: float, terms_held: int) -> float:
    """Return a score from 0 to 1 where there is no vector. A text with the query's words and no others has 1."""
    return cover * (0.7 + 0.3 * share_of_text(text, terms_held))


def share_of_text(text: str, terms_held: int) -> float:
    """Return the share of a text's own terms that this many make up."""
    return min(1.0, terms_held / max(1, len(QueryTerms(text[:600]).terms)))


def _score_terms(visible: VisibleNotes, query: QueryTerms, eligible: set[int]) -> TermScores:
    terms = query.terms_or_first_words()
    weights, holders = [], []
    for term in terms:
        listed = visible.index.db.execute(_HOLDERS, (term.phrase, term.text.lower(), term.root)).get
        found = eligible.intersection(numbers_in(listed))
        holders.append(found)
        rarity = smooth_idf(max(1, len(found)), len(eligible) + FEW_NOTES)
        weights.append(term.weight * rarity)
    return TermScores(terms, weights, holders)


def _holders_of_rare_terms(scores: TermScores, count: int) -> set[int]:
    found: set[int] = set()
    for holders in sorted(scores.holders, key=len):
        if len(holders) > COMMON and len(found) >= count:
            break
        found |= holders
    return found
