"""Recall over notes, a team's records and history, under one budget. The hook, the service and `@recall` call this."""

from __future__ import annotations

import os
import sys

from flex.history import recall as history
from flex.notes.places import Places
from flex.search.scorer.request import Recalled
from flex.text import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from flex.search.scorer.request import Request

    class Source(Protocol):
        """The function `recall` in a feature's recall.py."""

        def __call__(self, request: Request, room: int, given: set[str]) -> Recalled:
            """Return items that fill at most `room` characters, leaving out the texts whose keys are `given`."""


NOTES_SHARE = 0.7
"""Notes may take this share of the room. They come first, since somebody chose to keep them."""
TEAM_SHARE = 0.5
"""A team's records may take this share of what notes leave. History gets the rest."""


def recall(request: Request) -> Recalled:
    """Return the notes, turns and team records that bear on the request, in that order."""
    budget = Budget(request)
    notes = budget.spend(_notes, NOTES_SHARE, given=set())
    team = budget.spend(_team, TEAM_SHARE, given=_keys(notes))
    turns = budget.spend(history.recall, 1.0, given=_keys(notes))
    # What this machine's own history says too is given from there.
    team_items = [item for item in team.items if item.key not in _keys(turns)]
    why = turns.why
    if notes.items:
        why = f"notes: {len(notes.items)}; history: {why}"
    if team.items:
        why += f"; team: {len(team.items)}"
    return Recalled(notes.items + turns.items + team_items, why, notes.left_out + team.left_out + turns.left_out)


class Budget:
    """The characters that are left for one request."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._left = sys.maxsize if request.whole else request.characters

    def spend(self, source: Source, share: float, given: set[str]) -> Recalled:
        """Let a source fill at most this share of what is left."""
        recalled = source(self._request, int(self._left * share), given)
        self._left -= sum(map(fence.length, recalled.items))
        return recalled


def _notes(request: Request, room: int, given: set[str]) -> Recalled:
    # The source is slow to import, so only those who have notes pay for it.
    if not Places(request.home, request.caller.cwd).folders():
        return Recalled([])
    from flex.notes import recall as notes

    return notes.recall(request, room, given)


def _team(request: Request, room: int, given: set[str]) -> Recalled:
    if not os.path.exists(request.home.path("team")):
        return Recalled([])
    from flex.team import recall as team

    return team.recall(request, room, given)


def _keys(recalled: Recalled) -> set[str]:
    return {item.key for item in recalled.items}
