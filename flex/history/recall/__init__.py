"""History as a source of recall: the one or two earlier turns of a project that a prompt gives a reason for."""

from __future__ import annotations

import apsw

from flex.base.phrases import count
from flex.history.project import Project, ProjectCell, Said
from flex.history.recall.branch_work import ON_THIS_BRANCH, BranchWork
from flex.history.recall.earlier_work import CHANGED, EarlierWork
from flex.history.recall.exchange import Exchange
from flex.history.recall.items import answers, passages
from flex.history.recall.ranking import NEARLY_AS_GOOD, Ranking
from flex.search.scorer.cues import COVERED, KEYS, LOOKS_BACK, NO_CUE, Cues, Verdict, reason_for_silence
from flex.search.scorer.request import Recalled
from flex.search.scorer.scores import score_terms
from flex.search.scorer.terms import NO_SUBJECT
from flex.text.fence import key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.request import Request

ROUTINE = "routine: the user has said as much before, only to let the agent go on"

NEAR_BEST = 0.6
"""A question also gets the matches that have this share of the best one's score."""
RECENT, LONG_AGO = 8, 0.15
"""Once more sessions have begun since a turn, it must match a task this much better."""
GO_AHEAD_CHARACTERS = 60
GO_AHEAD_WORDS = 2
"""A question with more specific words asks something, even if the user has said them all before."""
SAME_MEANING = 0.85


def recall(request: Request, cues: Cues, project: Project, room: int, given: set[str]) -> Recalled:
    """Return turns that fill at most `room` characters, leaving out the texts whose keys are `given`."""
    if not request.query.has_subject:
        return Recalled([], NO_SUBJECT)
    if not cues.new:
        return Recalled([], COVERED)
    cells = _cells_with_candidates(project, request.compacted_at)
    if not cells:
        return Recalled([], "this project has no earlier turns")
    scores = score_terms(cues.terms, list(cells))
    cues.look_in(scores)
    needed = [] if cues.asking else cues.rare_terms()
    on_branch = BranchWork(cells, cues.branch)
    work = None if cues.is_under_way else EarlierWork(cues, cells, scores)
    if not (cues.asking or needed or on_branch or work):
        return Recalled([], NO_CUE if request.query.intent == "request" else COVERED)
    ranking = Ranking(request, cells, scores)
    ranked = ranking.best_turns(needed) if cues.asking or needed else []
    if not request.is_explicit and any(_is_same_go_ahead(cues, said) for said in ranked):
        return Recalled([], ROUTINE)
    turns, verdict, why = _cued_turns(cues, cells, ranking, ranked, given)
    if turns and cues.asking and (request.is_explicit or not cues.is_under_way):
        items = answers(turns[: request.most_answers], cells, ranking.weights, room)
        return Recalled(items, f"{ranking.how}: {why}", len(turns) - len(items))
    since = ""
    # An error, a pull request or a look back says what is wanted. A shared name says less than the branch does.
    is_keyed = turns and verdict and verdict.cue in (*KEYS, LOOKS_BACK)
    if not is_keyed and (here := _untold(cues, on_branch.best(cues, ranking), given)):
        if not request.is_explicit and _followed_same_go_ahead(cues, ranking, here[0]):
            return Recalled([], ROUTINE)
        turns, why = here[:1], ON_THIS_BRANCH
        if commits := on_branch.commits_since(here[0].said):
            since = f" | Since then: {count(commits, 'commit')} on this branch"
    elif not turns and work and (found := work.best(ranking)) and key_of(found.said.text) not in given:
        turns, why = [found], CHANGED
    items = passages(turns[: request.most_turns], cells, ranking.weights, room, since)
    return Recalled(items, f"{ranking.how}: {why}", len(turns) - len(items))


def _cued_turns(
    cues: Cues, cells: list[ProjectCell], ranking: Ranking, ranked: list[Said], given: set[str]
) -> tuple[list[Exchange], Verdict | None, str]:
    """Return the turns that fit well enough for the prompt's cue, the best one's verdict, and why those or none."""
    judged = [(said, verdict) for said in ranked if (verdict := cues.judge(said))]
    passed = [(said, verdict) for said, verdict in judged if verdict.passes]
    if not passed:
        return [], None, reason_for_silence([verdict for _, verdict in judged])
    if cues.asking:
        # What answers a question may lie in a weaker match. A task gains nothing from one.
        shown = ranking.concluded if cues.is_under_way else ranking.shown_by
        turns = _untold(cues, _near_best([shown(said) for said, _ in judged], NEAR_BEST), given)
    else:
        passed = [(said, verdict) for said, verdict in passed if _still_holds(cues, cells, said, verdict)]
        turns = _untold(cues, _near_best([ranking.concluded(said) for said, _ in passed], NEARLY_AS_GOOD), given)
    if not turns:
        return [], None, "what matches is old, or about another branch or pull request"
    return turns, passed[0][1], passed[0][1].reason


def _still_holds(cues: Cues, cells: list[ProjectCell], said: Said, verdict: Verdict) -> bool:
    """Return whether a turn that shares a name with a task says more than how the code stood on its own day."""
    if verdict.cue in KEYS:
        return True
    if verdict.fit < verdict.needed + LONG_AGO and sum([cell.begun_after(said.time) for cell in cells]) > RECENT:
        return False
    exchange = Exchange(said)
    return not (exchange.is_verdict and (cues.is_pasted or cues.repeats(exchange.asked) or exchange.is_review))


def _is_same_go_ahead(cues: Cues, said: Said) -> bool:
    """Return whether an earlier prompt says all that this one does, and was a "go on" in whatever language.

    Such a prompt is short, does not open its session, and unlike a question gets a reply that ignores its words.
    """
    if said.kind != "user_prompt" or len(said.text) > GO_AHEAD_CHARACTERS or any(term.thing for term in cues.terms):
        return False
    # A question may be about a short order or decision, which then says more than the question does.
    is_echo = len(cues.new) <= GO_AHEAD_WORDS and len(said.text.split()) <= 2 * len(cues.new)
    if cues.asking == LOOKS_BACK or (cues.asking and not is_echo):
        return False
    if not (cues.new <= said.held or (said.cosine or 0) >= SAME_MEANING):
        return False
    if Exchange(said).is_first:
        return False
    if not cues.asking:
        return True
    replies = said.where.read([said.where.final_reply(said.n) or 0])
    words = [cues.terms[index] for index in cues.new]
    return not any(list(word.positions(reply.text, reply.text.lower())) for reply in replies for word in words)


def _followed_same_go_ahead(cues: Cues, ranking: Ranking, exchange: Exchange) -> bool:
    """Return whether this turn began with the prompt's own "go on", which may be too common to have been ranked."""
    if not cues.is_under_way or exchange.opener is None:
        return False
    openers = ranking.measured({exchange.said.where: [exchange.opener]})
    return any(_is_same_go_ahead(cues, opener) for opener in openers)


def _cells_with_candidates(project: Project, compacted_at: dict[str, int]) -> list[ProjectCell]:
    cells = []
    for cell in project.cells:
        try:
            cell.allow_unseen(compacted_at.get(cell.cell.uuid, 0))
        except apsw.Error:
            continue
        if 1 in cell.allowed:
            cells.append(cell)
    return cells


def _near_best(ranked: list[Said], share: float) -> list[Exchange]:
    return [Exchange(said) for said in ranked if said.score >= share * ranked[0].score]


def _untold(cues: Cues, candidates: list[Exchange], given: set[str]) -> list[Exchange]:
    """Return the turns that the session has yet to be told. A task gets one from a session."""
    turns = []
    keys = set(given)
    sessions: set[tuple[ProjectCell, int]] = set()
    for turn in candidates:
        said = turn.said
        if not cues.asking and (said.where, said.session) in sessions:
            continue
        if key_of(said.text) in keys or cues.has_seen(said) or cues.is_about_another(turn.asked):
            continue
        turns.append(turn)
        keys.add(key_of(said.text))
        sessions.add((said.where, said.session))
    return turns
