"""One session's messages in order, for a person to read."""

import shlex

from flex.history.presets import resolve
from flex.query.answer import Answer
from flex.query.cuts import OPENING
from flex.query.run import run_sql
from flex.query.scope import Scope

OUTPUT_CHARACTERS = 100_000
"""The most that is shown of one tool call's output. `@full` has the rest."""


def conversation(scope: Scope, given: str, *, full: bool) -> Answer:
    """Return the parts `session` and `messages`. `given` is the start of a session's id, or a message's id."""
    session_id = resolve.session_for_person(scope, given)
    about = """SELECT session_id, host, project, title, primary_cwd, started_at, ended_at, message_count
        FROM sessions WHERE session_id = ? LIMIT 1"""
    one_more = OUTPUT_CHARACTERS + 1
    columns = "id, created_at, type, agent_id, content, tool_name, success"
    if full:
        columns += f", substr(tool_input, 1, {one_more}) AS tool_input, substr(file_body, 1, {one_more}) AS file_body"
    messages = f"""SELECT {columns}
        FROM messages WHERE session_id = ?1 AND (?2 OR id = ?3 OR (+type != 'thinking' AND +agent_id IS NULL))
        ORDER BY timestamp, position"""
    parts = {
        "session": run_sql(scope, about, (session_id,)),
        "messages": run_sql(scope, messages, (session_id, full, given)),
    }
    for message in parts["messages"] if full else ():
        for column in ("tool_input", "file_body"):
            if len(message[column] or "") > OUTPUT_CHARACTERS:
                message[column] = message[column][:OUTPUT_CHARACTERS] + "…"
                rest = f"flex search @full {shlex.quote(message['id'])}"
                scope.notice(f"{OPENING}a call's text after {OUTPUT_CHARACTERS:,} characters; for the rest: `{rest}`")
    return Answer.of_parts(parts)
