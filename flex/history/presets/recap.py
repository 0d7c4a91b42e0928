"""`@recap`: what another agent needs to carry a session on. Each line is the session's own words."""

from __future__ import annotations

import json
import re
import shlex

from flex.history.derive.turns import DECISION, Turn, read_turns
from flex.history.presets.resolve import find_session
from flex.history.readers import SOURCES
from flex.hosts.tools import sql_has_action
from flex.query.answer import Answer
from flex.query.cuts import Cuts
from flex.query.run import run_sql
from flex.text.excerpts import clipped, excerpt, sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.member import Member
    from flex.query.scope import Scope

    Rows = list[dict[str, Any]]

LATER_PROMPTS = 4
DECISIONS = 6
FILES = 12
OPEN_ENDS = 4
"""This many open ends of each kind are shown."""
LINE_CHARACTERS = 220
_IS_PLAN = sql_has_action("tool_name", "plan")

_REASON = re.compile(r"\b(?:because|instead of|rather than|root cause)\b")
_LEFT_OPEN = re.compile(
    r"\?$|\b(?:todo|next steps?|remain(?:s|ing)|still (?:needs?|fail\w*|open|missing|to)|not yet|follow-up|left to do"
    r"|(?:have|has|did|could) ?n[o'’]t (?:been )?(?:run|test|verif|commit|push|implement)\w*|untested|blocked)\b"
)


def recap(scope: Scope, session: str, whole: int) -> Answer:
    member, s, session_id = find_session(scope, session)
    turns = read_turns(member.db, s)
    about = _about(scope, session_id)
    last = next((turn.replies[-1] for turn in reversed(turns) if turn.replies), None)
    cuts = Cuts()
    parts: dict[str, Rows] = {
        "session": [about],
        "goal": _goal(turns, cuts, whole),
        "decisions": _decisions(member, turns, cuts, whole),
        "files": _files(scope, session_id, about["cwd"], cuts, whole),
        "last_reply": [{"text": excerpt(last[1], 600), "id": member.id_of(last[0])}] if last else [],
        "open_ends": _open_ends(member, s, turns, cuts, whole),
    }
    return Answer.of_parts(parts, cuts)


def _about(scope: Scope, session_id: str) -> dict[str, Any]:
    about, *_ = run_sql(
        scope,
        """SELECT session_id AS session, host, project, title, primary_cwd AS cwd,
            (SELECT git_branch FROM messages WHERE session_id = ?1 AND git_branch IS NOT NULL
                ORDER BY position DESC LIMIT 1) AS git_branch,
            started_at AS started, ended_at AS ended
        FROM sessions WHERE session_id = ?1""",
        (session_id,),
    )
    source = SOURCES.get(about["host"])
    # A transcript names its own id, and one that starts with a dash would be read as a flag.
    if not (source and source.resume) or session_id.startswith("-"):
        return about | {"resume": None}
    command = source.resume.format(shlex.quote(session_id))
    if about["cwd"]:
        command = f"cd {shlex.quote(about['cwd'])} && {command}"
    return about | {"resume": command}


def _goal(turns: list[Turn], cuts: Cuts, whole: int) -> Rows:
    """Return the first request and the latest ones, which may have changed it."""
    prompted = [(number, turn) for number, turn in enumerate(turns, 1) if turn.prompt]
    requests = [(number, turn) for number, turn in prompted if _is_request(turn)] or prompted
    later = cuts.last(requests[1:], LATER_PROMPTS, "later requests", whole)
    rows = [{"turn": number, "asked": excerpt(turn.prompt, 500)} for number, turn in requests[:1]]
    return rows + [{"turn": number, "asked": excerpt(turn.prompt, LINE_CHARACTERS)} for number, turn in later]


def _is_request(turn: Turn) -> bool:
    is_bare_command = re.fullmatch(r"/\S+", turn.prompt)
    return not turn.is_go_ahead and not is_bare_command


def _decisions(member: Member, turns: list[Turn], cuts: Cuts, whole: int) -> Rows:
    """Return the latest choices; then, if there is room, the reasons in prompts and final answers."""
    found: dict[str, tuple[bool, int, str]] = {}
    for turn in turns:
        spoken = [(turn.n, turn.prompt, "user")]
        spoken += [(n, text, "agent") for n, text in turn.replies]
        for n, text, by in spoken:
            reasons_count = text is turn.prompt or text is turn.outcome
            if not _decides(text, reasons_count):
                continue
            for sentence in sentences(text):
                if _decides(sentence, reasons_count) and sentence[-1] not in "?:":
                    is_choice = _decides(sentence, reasons_count=False)
                    found[clipped(sentence, LINE_CHARACTERS)] = (is_choice, n, by)
    best = cuts.last(sorted(found, key=found.__getitem__), DECISIONS, "decisions", whole)
    rows = []
    for text in sorted(best, key=lambda text: found[text][1]):
        _, n, by = found[text]
        rows.append({"by": by, "text": text, "id": member.id_of(n)})
    return rows


def _decides(text: str, reasons_count: bool) -> bool:
    lowered = text.lower()
    return bool(DECISION.search(lowered) or (reasons_count and _REASON.search(lowered)))


def _files(scope: Scope, session_id: str, cwd: str | None, cuts: Cuts, whole: int) -> Rows:
    rows = run_sql(
        scope,
        """SELECT iif(instr(path, :cwd || '/') = 1, substr(path, length(:cwd) + 2), path) AS path, count(*) AS changes
        FROM file_events WHERE session_id = :session AND operation != 'read' AND success IS NOT 0
        GROUP BY 1 ORDER BY changes DESC, max(timestamp) DESC, 1""",
        {"session": session_id, "cwd": cwd},
    )
    shown = cuts.first(rows, FILES, "files", whole)
    if rest := rows[len(shown) :]:
        other_changes = sum(row["changes"] for row in rest)
        return [*shown, {"path": f"{len(rest)} more files", "changes": other_changes}]
    return rows


def _open_ends(member: Member, s: int, turns: list[Turn], cuts: Cuts, whole: int) -> Rows:
    if not turns:
        return []
    last = turns[-1]
    last_answer = next((turn.outcome for turn in reversed(turns) if turn.replies), "")
    last_with_calls = next((turn for turn in reversed(turns) if turn.calls), last)
    is_unanswered = last.prompt and not last.replies and not last.prompt.startswith(("/", "!"))
    ends = {
        "unanswered": [last.prompt] if is_unanswered else [],
        "todo": _unfinished_tasks(member, s),
        "failed": _last_failures(member, s, last_with_calls.n),
        "said": [sentence for sentence in sentences(last_answer) if _LEFT_OPEN.search(sentence.lower())],
    }
    return [
        {"kind": kind, "text": clipped(text, LINE_CHARACTERS)}
        for kind, texts in ends.items()
        for text in cuts.first(texts, OPEN_ENDS, "open ends", whole)
    ]


def _last_failures(member: Member, s: int, since: int) -> list[str]:
    """Return the calls of the last turn at work that failed and did not pass afterwards, latest first."""
    outcomes = member.db.execute(
        """SELECT substr(content, 1, 500), success FROM _raw_messages m JOIN _raw_chunks USING (n)
        WHERE s = ?1 AND +type = 'tool_call' AND agent_id IS NULL
            AND position >= (SELECT position FROM _raw_messages WHERE n = ?2)
        ORDER BY position""",
        (s, since),
    )
    return [label for label, success in reversed(dict(outcomes).items()) if success == 0]


def _unfinished_tasks(member: Member, s: int) -> list[str]:
    """Return what is open in the agent's last plan. Planning tools all take a list of objects that have a status."""
    plan = member.db.execute(
        f"""SELECT input FROM _raw_messages JOIN _raw_tool_io USING (n)
        WHERE s = ? AND agent_id IS NULL AND {_IS_PLAN} ORDER BY position DESC LIMIT 1""",
        (s,),
    ).get
    try:
        arguments = json.loads(plan or "{}")
    except ValueError:
        return []
    if not isinstance(arguments, dict):
        return []
    lists = [value for value in arguments.values() if isinstance(value, list)]
    return [
        str(text)
        for tasks in lists
        for task in tasks
        if isinstance(task, dict) and task.get("status") in ("pending", "in_progress")
        if (text := task.get("content") or task.get("step") or task.get("description"))
    ]
