"""`@delegation-tree`. It reads the messages themselves, so it is right while the sub-agents still run."""

from __future__ import annotations

from flex.history.derive.delegations import Forest
from flex.history.presets.resolve import find_session
from flex.query.answer import Answer
from flex.query.cuts import Cuts
from flex.query.run import run_sql
from flex.text.excerpts import excerpt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope

TASK_CHARACTERS = 120

_TASKS = """SELECT agent_id, substr(content, 1, 1000) AS task, min(position) FROM messages
    WHERE session_id = ? AND +type IN ('agent_prompt', 'user_prompt') GROUP BY agent_id"""


def delegation_tree(scope: Scope, session: str, limit: int) -> Answer:
    member, _, session_id = find_session(scope, session)
    names = dict(member.db.execute("SELECT s, session_id FROM main._raw_sessions"))
    sessions = set(names.values())
    hidden: set[str] = set()
    if member.sessions is not None:
        hidden = sessions - {names[int(s)] for s in member.sessions.split(",")}
    below = [
        (edge, depth)
        for edge, depth in Forest(member.db).below(session_id)
        if names[edge.s] not in hidden and edge.child not in hidden
    ]
    cuts = Cuts()
    tasks: dict[str, dict[str | None, str]] = {}
    rows: list[dict[str, object]] = []
    for edge, depth in cuts.to_limit(below, limit, "sub-agents"):
        if edge.child in sessions:
            owner, agent = edge.child, None
        else:
            owner, agent = names[edge.s], edge.child
        if owner not in tasks:
            tasks[owner] = {row["agent_id"]: row["task"] for row in run_sql(scope, _TASKS, (owner,))}
        task = excerpt(tasks[owner].get(agent), TASK_CHARACTERS)
        rows.append(
            {"session": edge.child, "agent_type": edge.agent_type, "depth": depth, "parent": edge.parent, "task": task}
        )
    return Answer(rows, cuts=cuts)
