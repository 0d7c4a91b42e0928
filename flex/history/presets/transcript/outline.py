"""A conversation at a glance: its requests, what each cost, and the files that it changed."""

from dataclasses import dataclass
from typing import Any

from flex.history.cost import table as prices
from flex.history.presets.transcript.messages import read_messages
from flex.history.presets.transcript.model import Row
from flex.history.presets.transcript.pages import find_thread
from flex.query.scope import Scope

REQUEST_CHARACTERS = 600

_SPENT = """SELECT turn_id, sum(cost_usd), count(*) - count(cost_usd) FROM usage
    WHERE session_id = ? AND (?2 IS NULL OR agent_id = ?2) GROUP BY 1"""
_FILES = """SELECT path, count(*) FROM _raw_messages CROSS JOIN _edges_file USING (n)
    WHERE s = ? AND operation IN ('edit', 'write') AND NOT inferred AND success IS NOT 0
    GROUP BY path ORDER BY 2 DESC, 1"""


@dataclass
class Outline:
    turns: list[Row]
    files: list[Row]
    cost_usd: float | None
    unpriced_requests: int


def read_outline(scope: Scope, given: str) -> Outline:
    """`given` names a session, or a message of the agent that is meant."""
    thread, _ = find_thread(scope, given)
    session = thread.session
    db = session.member.db
    prices.update_for_query(scope)
    spent: list[Any] = db.execute(_SPENT, (session.session_id, thread.agent_id)).fetchall()
    costs = {turn_id: cost for turn_id, cost, _ in spent}
    unpriced = {turn_id: requests for turn_id, _, requests in spent}
    prompts = read_messages(session.member, list(thread.openings), REQUEST_CHARACTERS, details=False)
    turns = [
        {"id": each.id, "text": each.text, "cost_usd": costs.get(each.id), "unpriced_requests": unpriced.get(each.id)}
        for each in prompts.values()
    ]
    files = [{"path": path, "changes": changes} for path, changes in db.execute(_FILES, (session.s,))]
    return Outline(turns, files, sum(filter(None, costs.values())) or None, sum(unpriced.values()))
