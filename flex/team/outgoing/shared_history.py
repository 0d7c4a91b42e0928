"""The sessions of the projects that the user shares: what was said in them, and nothing of tool calls or thinking."""

from __future__ import annotations

from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

import apsw

from flex.base.home import Home
from flex.cell import projects, registry, store
from flex.cell.belonging import Projects
from flex.cell.belonging.verdict import NO, YES
from flex.cell.exclusions import excluded_projects
from flex.cell.urls import normal_remote
from flex.history.store import in_projects
from flex.team.node import Share
from flex.team.outgoing import offer
from flex.team.outgoing.offer import WITHDRAWN, Offer
from flex.team.protocol import Entry

PREFIX = "session:"

_SESSIONS = """SELECT s, session_id, host, project, w.git_remote, cwd, counts_as, w.git_root, w.message_count,
    w.end_time, w.root_commit, worked_in FROM _parts w JOIN _raw_sessions USING (s) ORDER BY s, worked_in"""
# A summary retells all of a session, whichever project it was written in.
_SAID = """SELECT id, content, type, m.timestamp, cwd FROM _raw_messages m CROSS JOIN _raw_chunks USING (n)
    WHERE s = ? AND worked_in IS ? AND (+type IN ('user_prompt', 'assistant') OR (+type = 'summary' AND ?))
    ORDER BY position"""


class Session(NamedTuple):
    """A session's work in one project."""

    db: apsw.Connection
    s: int
    session_id: str
    host: str
    project: str | None
    remote: str | None
    cwd: str | None
    root: str | None
    tree: str | None
    messages: int
    end: int | None
    root_commit: str | None
    worked_in: str | None

    def answer(self, asked: Projects) -> int:
        return asked.judge(self.cwd, self.root, self.remote, self.root_commit).answer


def offers(home: Home, shares: list[Share], stack: ExitStack) -> dict[str, Offer]:
    """Return what each session offers. One that no cell has is left out, not withdrawn: the team's may be the last."""
    copies: dict[str, list[Session]] = defaultdict(list)
    excluded = excluded_projects(home)
    begun_in_excluded = set()
    for cell in registry.list_cells(home):
        if cell.in_history:
            db = stack.enter_context(closing(store.open_reader(cell.path)))
            db.execute("BEGIN")
            for row in db.execute(_SESSIONS):
                copies[PREFIX + row[1]].append(Session(db, *row))
            begun_in_excluded |= {(db, s) for s in in_projects.begun_in(db, excluded)}
    # Another clone may be the user's private one, so it takes a share of its own.
    folders = {share.share: Projects(home, [share.folder], clones=False) for share in shares}
    shared = Projects(home, [share.folder for share in shares], clones=False)
    named = Projects(home, excluded.folders, clones=False)
    found = dict.fromkeys(copies, WITHDRAWN)
    for source, sessions in copies.items():
        allowed = [each for each in sessions if each.answer(excluded) == NO]
        allowed = [each for each in allowed if (each.db, each.s) not in begun_in_excluded]
        for share, folder in folders.items():
            if any(each.answer(folder) == YES for each in allowed):
                chosen = [each for each in allowed if each.answer(shared) == YES]
                facts = [(each.messages, each.end, each.project, each.remote) for each in chosen]
                is_whole = len({each.worked_in for each in chosen}) == len({each.worked_in for each in sessions})
                fingerprint = repr((facts, shared.folders, excluded.folders, is_whole))
                found[source] = Offer(share, fingerprint, partial(_entries, chosen, shared, excluded, is_whole))
                break
        else:
            # A doubt sends nothing, and deletes nothing that was sent. Nor does the exclusion of another clone.
            if any(each.answer(shared) != NO and each.answer(named) != YES for each in sessions):
                del found[source]
    return found


def has_sessions(home: Home, folder: str) -> bool:
    """Return whether any session was held in the folder. A project's history outlives its folder."""
    with ExitStack() as stack:
        offered = offers(home, [Share(1, "history", "", folder)], stack)
        return any(each is not WITHDRAWN for each in offered.values())


def held_back(home: Home, folder: str) -> list[str]:
    """Return a sentence for each folder whose sessions a user might expect this share to send, and it does not."""
    shared, excluded = Projects(home, [folder], clones=False), excluded_projects(home)
    reasons = set()
    for cell in registry.list_cells(home):
        if not cell.in_history:
            continue
        with closing(store.open_reader(cell.path)) as db:
            kept_out = {(each.s, each.worked_in): each.verdict for each in in_projects.sessions_in(db, excluded)}
            for each in in_projects.sessions_in(db, shared):
                place = home.shorten(each.root or each.cwd)
                verdict = kept_out.get((each.s, each.worked_in), each.verdict)
                why = f"{place} {verdict.reason} {home.shorten(verdict.folder)}"
                if each.messages and (each.s, each.worked_in) in kept_out:
                    reasons.add(f"{why}, which is excluded")
                elif each.messages and verdict.answer != YES:
                    reasons.add(f"{why}; give it a --history of its own to share it")
    return sorted(reasons)


def _is_outside_share(session: Session, cwd: str, shared: Projects, excluded: Projects) -> bool:
    if excluded.judge_beyond(session.cwd, cwd).answer != NO:
        return True
    if session.worked_in:
        return False
    # A worktree of a shared repository may lie anywhere, and be gone.
    own_tree = session.tree if session.tree and shared.holds(session.root) else session.cwd
    return not (shared.holds(cwd) or projects.is_within(cwd, [own_tree] if own_tree else []))


def _entries(sessions: list[Session], shared: Projects, excluded: Projects, is_whole: bool) -> dict[str, Entry]:
    entries = {}
    for session in sessions:
        labels = {"project": session.project, "repository": normal_remote(session.remote), "host": session.host}
        for id, text, kind, timestamp, cwd in session.db.execute(_SAID, (session.s, session.worked_in, is_whole)):
            if cwd and _is_outside_share(session, cwd, shared, excluded):
                continue
            entry = offer.entry("history", text, timestamp, (), type=kind, session_id=session.session_id, **labels)
            if entry:
                entries[offer.record_id(id)] = entry
    return entries
