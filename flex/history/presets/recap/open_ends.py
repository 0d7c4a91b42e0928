"""What a session left open. A failure that was put right is no open end."""

from __future__ import annotations

import re
from typing import Any

from flex.base.system.paths import name_of
from flex.history.derive.turns import Turn
from flex.history.presets.recap.work import Rows, Work
from flex.history.readers.messages.calls import string
from flex.history.readers.storage.decoding import embedded_json
from flex.hosts.tools import sql_has_action
from flex.query.cuts import Cuts
from flex.query.member import Member
from flex.text.excerpts import clipped, sentences

OPEN_ENDS = 6
"""This many of each kind are shown."""
LINE_CHARACTERS = 260
NAMED_FILES = 6
STALE_TURNS = 4
"""A task that nobody touched in this many turns that changed files is left out."""

_LEFT_OPEN = re.compile(
    r"\?$|^remaining\b|\b(?:todo|next steps?|remaining (?:work|items?|steps?|issues?|gaps?|tasks?)|remains? (?:open|to)"
    r"|still (?:needs?|fail\w*|open|missing|to|running)|not yet|left to do|untested|not (?:committed|pushed)"
    r"|(?:have|has|did|could) ?n[o'’]t (?:been )?(?:run|test|verif|commit|push|implement)\w*"
    r"|(?:is|are|am|'m|remains?|left) (?:blocked|uncommitted|unstaged))\b"
)
_NOTHING_LEFT = re.compile(r"\b(?:no|nothing|none|zero|0)\b[^.;]{0,40}\b(?:remain|uncommitted|left to do|todo)|:$")
_TASK_NUMBER = re.compile(r"#(\w+)")
_STILL_OPEN = ("pending", "in_progress")


def open_ends(member: Member, s: int, turns: list[Turn], work: Work, cuts: Cuts, whole: int) -> Rows:
    if not turns:
        return []
    last = turns[-1]
    at_work = next((turn for turn in reversed(turns) if turn.replies or turn.calls), last)
    is_request = last.prompt not in ("", "exit", "quit") and not last.prompt.startswith(("/", "!"))
    ends = {
        "unanswered": [last.prompt] if is_request and not (last.replies or last.calls) else [],
        "unfinished": _last_call(member, s) if at_work.calls and not at_work.is_closed else [],
        "todo": _unfinished_tasks(member, s, turns),
        "failed": [_failure(work, run) for run in work.failing_checks()],
        "uncommitted": _uncommitted(work),
        "unpushed": [f"No push of {branch} is recorded after its last commit" for branch in work.unpushed_branches()],
        "said": _said(at_work.outcome) if at_work.is_closed else [],
    }
    return [
        {"kind": kind, "text": clipped(text, LINE_CHARACTERS)}
        for kind, texts in ends.items()
        for text in cuts.first(texts, OPEN_ENDS, "open ends", whole)
    ]


def _said(reply: str) -> list[str]:
    found = []
    before = ""
    for sentence in sentences(reply):
        is_short = len(sentence.split()) < 4
        if _LEFT_OPEN.search(sentence.lower()) and not _NOTHING_LEFT.search(sentence.lower()):
            # "Want me to?" needs the sentence before it. Other short ones are headings.
            if is_short and sentence.endswith("?"):
                found.append(f"{clipped(before, LINE_CHARACTERS - 40)} {sentence}")
            elif not is_short:
                found.append(sentence)
        before = sentence
    return found


def _last_call(member: Member, s: int) -> list[str]:
    calls = member.db.execute(
        """SELECT substr(content, 1, 200), success, output IS NULL
        FROM _raw_messages JOIN _raw_chunks USING (n) JOIN _raw_tool_io USING (n)
        WHERE s = ? AND agent_id IS NULL ORDER BY position DESC, n DESC LIMIT 1""",
        (s,),
    )
    for label, success, has_no_result in calls:
        if has_no_result:
            return [f"The record stops in mid-turn, at a call without a result: {label}"]
        return [f"The record stops in mid-turn, after {'a failed or refused' if success == 0 else 'the'} call {label}"]
    return []


def _failure(work: Work, run: dict[str, Any]) -> str:
    command = clipped(run["command"], 160)
    if work.changed_after(run):
        return f"{command} (not run again since, though files were changed)"
    return command


def _uncommitted(work: Work) -> list[str]:
    """Return the files that were changed after the session's last commit. The user may have committed them."""
    own = [commit for commit in work.commits if commit["folder"] == work.root]
    names = [name_of(path) for path in work.changed_after(own[-1])] if own else []
    if not names:
        return []
    more = f" and {len(names) - NAMED_FILES} more" if len(names) > NAMED_FILES else ""
    return [f"Changed after the session's last commit: {', '.join(names[:NAMED_FILES])}{more}"]


def _unfinished_tasks(member: Member, s: int, turns: list[Turn]) -> list[str]:
    """Return what is open in the agent's plan, which it either writes whole or keeps task by task."""
    calls: list[Any] = member.db.execute(
        f"""SELECT n, tool_name, input, substr(output, 1, 40) FROM _raw_messages JOIN _raw_tool_io USING (n)
        WHERE s = ? AND agent_id IS NULL AND success IS NOT 0
            AND ({sql_has_action("tool_name", "plan")} OR tool_name IN ('TaskCreate', 'TaskUpdate'))
        ORDER BY position""",
        (s,),
    ).fetchall()
    tasks: dict[object, dict[str, Any]] = {}
    for n, tool, tool_input, output in calls:
        arguments = embedded_json(tool_input or "")
        if not isinstance(arguments, dict):
            continue
        if tool == "TaskCreate":
            if number := _TASK_NUMBER.search(output or ""):
                tasks[number[1]] = {"status": "pending", **arguments, "n": n}
        elif tool == "TaskUpdate":
            tasks.get(str(arguments.get("taskId")), {}).update(arguments, n=n)
        else:
            listed = [task for value in arguments.values() if isinstance(value, list) for task in value]
            tasks = {at: task | {"n": n} for at, task in enumerate(listed) if isinstance(task, dict)}
    # Agents forget to tick tasks off, and then work on for hours.
    recent = [turn.n for turn in turns if turn.changed][-STALE_TURNS:]
    fresh_from = recent[0] if len(recent) == STALE_TURNS else 0
    still_open = [task for task in tasks.values() if task.get("status") in _STILL_OPEN and task["n"] >= fresh_from]
    return list(filter(None, map(_task_text, still_open)))


def _task_text(task: dict[str, Any]) -> str:
    texts = (string(task, name) for name in ("content", "step", "subject", "description"))
    text = next(filter(None, texts), "")
    if text and task.get("status") == "in_progress":
        return f"{text} (in progress)"
    return text
