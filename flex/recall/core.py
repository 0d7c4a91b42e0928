"""Recall over notes, a team's records and history, under one budget. The hook, the service and `@recall` call this."""

from __future__ import annotations

import os
import sys

from flex.cell.projects import branch_at
from flex.history import recall as history
from flex.history.project import Project
from flex.history.recall.conversation import conversation_of
from flex.notes.places import Places
from flex.recall import carry_on
from flex.search.scorer.cues import Cues
from flex.search.scorer.request import Recalled
from flex.text import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.search.scorer.request import Request

NOTES_SHARE = 0.7
"""Notes may take this share of the room. They come first, since somebody chose to keep them."""
TEAM_SHARE = 0.5
"""A team's records may take this share of what notes leave. History gets the rest."""


def for_prompt(request: Request) -> Recalled:
    """Answer the prompt hook: with another session's recap if the prompt asks for that, or else as `recall` does."""
    if asked := carry_on.asked_in(request.query.text):
        from flex.recall import handover

        recap = handover.recall(request, asked)
        if recap.items:
            return recap
    return recall(request)


def recall(request: Request) -> Recalled:
    """Return the notes, turns and team records that bear on the request, in that order."""
    with Project(request.settings, request.project_folder, request.session, request.history_cells) as project:
        conversation, noted_branch = conversation_of(request, project)
        checked_out = branch_at(request.project_folder, request.home) if request.project_folder else ""
        cues = Cues(request.query, conversation, checked_out or noted_branch, is_explicit=request.is_explicit)
        budget = Budget(request)
        notes = budget.spend(NOTES_SHARE, lambda room: _notes(request, room))
        team = budget.spend(TEAM_SHARE, lambda room: _team(request, cues, room, _keys(notes)))
        turns = budget.spend(1.0, lambda room: history.recall(request, cues, project, room, _keys(notes)))
    # What this machine's own history says too is given from there.
    team_items = [item for item in team.items if item.key not in _keys(turns)]
    why = turns.why
    if notes.items:
        why = f"notes: {len(notes.items)} kept on this subject; history: {why}"
    if team.items:
        why += f"; team: {team.why}"
    return Recalled(notes.items + turns.items + team_items, why, notes.left_out + team.left_out + turns.left_out)


class Budget:
    """The characters that are left for one request."""

    def __init__(self, request: Request) -> None:
        self._left = sys.maxsize if request.whole else request.characters

    def spend(self, share: float, source: Callable[[int], Recalled]) -> Recalled:
        """Let a source fill at most this share of what is left."""
        recalled = source(int(self._left * share))
        self._left -= sum(map(fence.length, recalled.items))
        return recalled


def _notes(request: Request, room: int) -> Recalled:
    # The source is slow to import, so only those who have notes pay for it.
    if not Places(request.home, request.caller.cwd).folders():
        return Recalled([])
    from flex.notes import recall as notes

    return notes.recall(request, room)


def _team(request: Request, cues: Cues, room: int, given: set[str]) -> Recalled:
    if not os.path.exists(request.home.path("team")):
        return Recalled([])
    from flex.team import recall as team

    return team.recall(request, cues, room, given)


def _keys(recalled: Recalled) -> set[str]:
    return {item.key for item in recalled.items}
