"""Which of a history cell's sessions and messages are in some projects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import apsw

from flex.cell.belonging import Projects
from flex.cell.belonging.calls import Call
from flex.cell.belonging.verdict import DOUBT, YES, Verdict

_SESSIONS = """SELECT s, session_id, message_count, primary_cwd, project_root, git_remote, root_commit,
    (SELECT git_branch FROM _raw_messages m WHERE m.s = r.s ORDER BY position LIMIT 1) FROM _raw_sessions r"""
_REPOSITORIES = """SELECT DISTINCT primary_cwd, project_root, git_remote, root_commit FROM _raw_sessions
    WHERE primary_cwd NOT NULL AND coalesce(git_remote, root_commit) NOT NULL"""
_MESSAGES = """SELECT n, s, cwd, target_file, tool_name, input
    FROM _raw_messages LEFT JOIN _raw_tool_io USING (n)"""
_FILES = "SELECT n, path FROM _edges_file UNION ALL SELECT n, moved_to FROM _edges_file WHERE moved_to NOT NULL"


@dataclass
class JudgedSession:
    s: int
    session_id: str
    messages: int
    cwd: str
    root: str | None
    verdict: Verdict


@dataclass
class JudgedMessages:
    sure: set[int] = field(default_factory=set)
    doubtful: set[int] = field(default_factory=set)


def learn_from(db: apsw.Connection, asked: Projects) -> None:
    """Tell `asked` which repository each of its folders held, if the folder is gone and a session recorded that."""
    if asked and asked.weigher().lacks_folders():
        for cwd, root, remote, commit in db.execute(_REPOSITORIES).fetchall():
            asked.learn(str(cwd), root, remote, commit)  # type: ignore[arg-type]


def sessions_in(db: apsw.Connection, asked: Projects) -> Iterator[JudgedSession]:
    """Yield the sessions that are in the projects or may be, with messages or without."""
    for s, session_id, messages, cwd, root, *recorded in db.execute(_SESSIONS) if asked else ():
        if (verdict := asked.judge(cwd, root, *recorded)).answer:
            yield JudgedSession(s, session_id, messages, cwd or root, root, verdict)


def messages_in(db: apsw.Connection, asked: Projects) -> JudgedMessages:
    """Return the messages of the projects' sessions, and other sessions' turns and calls in the projects."""
    found = JudgedMessages()
    if not asked:
        return found
    of_session = {each.s: each.verdict.answer for each in sessions_in(db, asked)}
    began_in = dict(db.execute("SELECT s, primary_cwd FROM _raw_sessions"))
    session_of = "SELECT s FROM _raw_messages WHERE n = ?"

    def weigh(s: int, path: str | None) -> int:
        return asked.judge_beyond(began_in[s], path).answer

    answers = {YES: found.sure, DOUBT: found.doubtful}
    for n, s, cwd, target, tool_name, tool_input in db.execute(_MESSAGES):
        answer = of_session.get(s, 0)
        if answer != YES:
            call = Call(asked, tool_name, tool_input, cwd)
            paths = [cwd, target, *call.named_paths()]
            if call.may_read_inside():
                answer = max(answer, DOUBT)
            answer = max(answer, *(weigh(s, path) for path in paths))
        if answer:
            answers[answer].add(n)
    for n, path in db.execute(_FILES):
        if asked.may_hold(path) and (answer := weigh(db.execute(session_of, (n,)).get, path)):
            answers[answer].add(n)
    found.doubtful -= found.sure
    return found
