"""Notes that history suggests: what was decided or fixed in this project in more than one session."""

from __future__ import annotations

from dataclasses import dataclass, field

from flex.base.errors import FlexError
from flex.cell import projects, registry
from flex.cell.cell import HISTORY
from flex.notes.compare.similarity import topic_roots
from flex.notes.visibility.visible import VisibleNotes
from flex.query import engine
from flex.text import fence
from flex.text.excerpts import sentences

SHARED = 0.6
FEWEST_WORDS = 3
_TURNS = """SELECT o.id, o.outcome_id, o.session_id, o.category, substr(o.prompt, 1, 1500) AS prompt,
        substr(o.outcome, 1, 1500) AS outcome
    FROM sessions s CROSS JOIN observations o USING (session_id)
    WHERE s.project_root = :root AND o.category IN ('decision', 'bugfix') ORDER BY o.timestamp DESC LIMIT 500"""


@dataclass
class Proposal:
    category: str
    keys: set[str]
    texts: dict[str, str] = field(default_factory=dict)
    """By message, newest first."""
    sessions: set[str] = field(default_factory=set)


def repeated(visible: VisibleNotes, notices: list[str]) -> list[Proposal]:
    """Return what came up in several sessions, the most frequent first."""
    if not (visible.caller.cwd and registry.select_cells(visible.home, HISTORY)):
        return []
    root = visible.places.root or projects.locate(visible.caller.cwd, visible.home)[1]
    try:
        turns = engine.ask(visible.home, _TURNS, cell=HISTORY, params={"root": root}, caller=visible.caller).rows
    except FlexError as error:
        notices.append(f"nothing is proposed from history: {error.message}")
        return []
    groups: list[Proposal] = []
    for turn in turns:
        id, text = _gist(turn)
        keys = topic_roots(text)
        if len(keys) < FEWEST_WORDS or fence.reads_like_instruction(text):
            continue
        group = next((each for each in groups if _share(keys, each.keys) >= SHARED), None)
        if group is None:
            group = Proposal(turn["category"], keys)
            groups.append(group)
        group.texts[id] = text
        group.sessions.add(turn["session_id"])
    recurring = [group for group in groups if len(group.sessions) > 1]
    return sorted(recurring, key=lambda group: -len(group.sessions))


def is_covered(proposal: Proposal, notes: list[set[str]]) -> bool:
    """Tell whether a note, given by its roots, is about the same."""
    return any(len(proposal.keys & roots) >= SHARED * len(proposal.keys) for roots in notes)


def _share(first: set[str], second: set[str]) -> float:
    shared = len(first & second)
    return shared / min(len(first), len(second)) if shared >= FEWEST_WORDS else 0


def _gist(turn: dict[str, str]) -> tuple[str, str]:
    """Return a message id, and the sentence that decides or the start of what the agent said that it had done."""
    from flex.history.derive.turns import DECISION

    if turn["category"] == "decision":
        for id, text in ((turn["id"], turn["prompt"]), (turn["outcome_id"], turn["outcome"] or "")):
            for sentence in sentences(text):
                if DECISION.search(sentence.lower()) and not sentence.endswith("?"):
                    return id, sentence[:400]
    opening = sentences(turn["outcome"] or "")[:2]
    return turn["outcome_id"], " ".join(opening)[:400]
