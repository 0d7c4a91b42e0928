"""A hook's request for recall, as it is answered in the hook's own process or, with vectors, in the service's."""

from __future__ import annotations

import os

from flex.notes.places import Places
from flex.recall.history import recall
from flex.search.scorer.cues import Cues
from flex.search.scorer.project import Project
from flex.text import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home

NOTES_SHARE = 0.7
"""Of the room, at most. Notes come first: somebody chose to keep them."""
TEAM_SHARE = 0.5
"""Of what notes leave, at most."""


def answer(home: Home, request: dict[str, Any], *, vectors: bool) -> dict[str, Any]:
    notes = []
    if Places(home, request["cwd"]).folders():
        from flex.notes import hook

        notes = hook.items(home, request, int(request["room"] * NOTES_SHARE), vectors=vectors)
    room, shared = request["room"] - sum(map(fence.length, notes)), []
    if os.path.exists(home.path("team")):
        from flex.team import recall as team

        shared = team.items(home, request, int(room * TEAM_SHARE), {item.key for item in notes}, vectors=vectors)
        room -= sum(map(fence.length, shared))
    with Project(home, request["host"], request["cwd"], request["session"], request["horizons"]) as project:
        cues = Cues(request["recall"])
        recalled = recall(project, cues, room, vectors=vectors)
    why = f"notes: {len(notes)}; history: {recalled.why}" if notes else recalled.why
    own = {item.key for item in recalled.items}
    items = notes + recalled.items + [item for item in shared if item.key not in own]
    return {"items": [vars(item) for item in items], "why": f"{why}; team: {len(shared)}" if shared else why}
