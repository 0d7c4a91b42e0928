"""Finds what other sessions did on the branch that the asking session is on.

A branch is an exact key for a piece of work, so its turns need to be less like the prompt than others do.
"""

from __future__ import annotations

from flex.history.outcomes.summary import ENDED_ON, SESSIONS_SEARCHED, TRUNKS
from flex.history.project import ProjectCell, Said, rows_of
from flex.history.recall.exchange import Exchange
from flex.history.recall.ranking import NEARLY_AS_GOOD, Ranking
from flex.search.scorer.scores import AMONG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.cues import Cues

ON_THIS_BRANCH = "earlier work on this branch"
MOST_SESSIONS = 12
"""A branch that more sessions worked on is a trunk, whatever its name."""
TURNS_READ = 24
FIT = (0.2, 0.33)
"""The match that a turn needs, by words alone and with vectors."""
UNDER_WAY = 0.12
"""This much more is asked in mid-session, when the agent has read the branch for itself."""


_SESSIONS = f"""SELECT s FROM (SELECT s FROM _raw_sessions WHERE s {AMONG} ORDER BY end_time DESC
        LIMIT {SESSIONS_SEARCHED}) r WHERE {ENDED_ON} = ?2
    UNION SELECT s FROM _enrich_commits c CROSS JOIN _raw_messages USING (n)
    WHERE c.branch = ?2 AND +s IN (SELECT value FROM json_each(?1))"""
# Codex notes the branch only as a session starts, so a turn also counts if it committed there.
_OPENERS = f"""SELECT n FROM _raw_messages WHERE s {AMONG} AND +type IN ('user_prompt', 'command') AND agent_id IS NULL
        AND (git_branch = ?2 OR n IN (SELECT turn FROM _enrich_commits WHERE branch = ?2))
    ORDER BY +timestamp DESC LIMIT {TURNS_READ}"""
_COMMITS_SINCE = """SELECT count(*) FROM _enrich_commits c CROSS JOIN _raw_messages m USING (n)
    WHERE c.branch = ? AND c.replaced_by IS NULL AND m.timestamp > ? AND +m.s IN (SELECT value FROM json_each(?))"""


class BranchWork:
    """The final replies of the latest turns on one branch. It is false if there are none."""

    def __init__(self, cells: list[ProjectCell], branch: str) -> None:
        self._branch = branch
        self._cells = cells
        self._replies: dict[ProjectCell, list[int]] = {}
        if branch in TRUNKS:
            return
        sessions = {cell: rows_of(cell.db, _SESSIONS, str(cell.other_sessions), branch) for cell in cells}
        if sum(map(len, sessions.values())) > MOST_SESSIONS:
            return
        for cell, rows in sessions.items():
            openers = rows_of(cell.db, _OPENERS, str([s for (s,) in rows]), branch) if rows else []
            replies = [cell.final_reply(n) for (n,) in openers]
            if allowed := [n for n in replies if n and cell.allowed[n]]:
                self._replies[cell] = allowed

    def __bool__(self) -> bool:
        return bool(self._replies)

    def best(self, cues: Cues, ranking: Ranking) -> list[Exchange]:
        """Return what the same check found before, or else the changes that fit the prompt best.

        The latest is first, since it may have mended the others. Other reports only describe the branch, which the
        agent can read for itself.
        """
        replies = sorted(ranking.measured(self._replies), key=lambda said: -(said.time or 0))
        turns = [Exchange(said) for said in replies if _fits(cues, said)]
        if checks := [turn for turn in turns if cues.repeats(turn.asked) and turn.is_verdict]:
            return checks
        changes = [turn for turn in turns if not turn.is_verdict]
        best = max([turn.said.strength for turn in changes], default=0)
        return [turn for turn in changes if turn.said.strength >= NEARLY_AS_GOOD * best]

    def commits_since(self, said: Said) -> int:
        """Count the commits that the project's sessions have made on the branch after this message."""
        total = 0
        for cell in self._cells:
            sessions = str([s for s in cell.readable.sessions if s not in cell.readable.in_part])
            total += sum([count for (count,) in rows_of(cell.db, _COMMITS_SINCE, self._branch, said.time, sessions)])
        return total


def _fits(cues: Cues, said: Said) -> bool:
    needed = FIT[said.cosine is not None]
    if cues.is_under_way:
        return said.strength >= needed + UNDER_WAY and not cues.new.isdisjoint(said.held)
    return said.strength >= needed
