"""Asks git about the commits of which a transcript shows too little: no hash, no subject or no end."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import apsw

from flex.base.system.paths import name_of
from flex.cell import git, projects
from flex.history.outcomes.facts import Commit, Facts, first_line, has_words
from flex.text.redact import redact

if TYPE_CHECKING:
    from flex.cell.git.times import MadeCommit

LONGEST_CALL_SECONDS = 600
"""How long a commit may take, with its hooks and the commands before it, if no later message says when it was over."""

_TIMES = """SELECT timestamp, (SELECT min(timestamp) FROM _raw_messages later
        WHERE later.s = m.s AND later.position > m.position AND later.position < m.position + 50
            AND +later.timestamp > m.timestamp + 1 AND later.agent_id IS m.agent_id)
    FROM _raw_messages m WHERE n = ?"""
_CHANGED = "SELECT name FROM _raw_messages CROSS JOIN _edges_file USING (n) WHERE s = ? AND operation != 'read'"


def complete_from_git(db: apsw.Connection, s: int, facts: Facts, new: list[Commit], seconds: float) -> None:
    """Fill in the `new` commits of session `s`, where their repositories are at hand."""
    lacking: dict[str, list[tuple[Commit, range]]] = {}
    for commit in new:
        if commit.folder and not commit.replaced_by and not (commit.sha and has_words(commit.subject)):
            start, end = db.execute(_TIMES, (commit.n,)).get
            if start and projects.git_folders(commit.folder):
                during = range(start - 1, min(end or start + LONGEST_CALL_SECONDS, start + LONGEST_CALL_SECONDS) + 1)
                lacking.setdefault(commit.folder, []).append((commit, during))
    if not lacking:
        return
    # Hooks and queries catch up through here, and seldom have a commit to ask about.
    from flex.cell.git.times import Timeline

    changed = {str(name) for (name,) in db.execute(_CHANGED, (s,))}
    for tree, wanted in lacking.items():
        with Timeline(tree, seconds) as repository, suppress(git.GitError):
            made = repository.made_during([during for _, during in wanted])
            for commit, during in wanted:
                _complete(facts, commit, [each for each in made if _was_made(each, commit, during)], changed)


def _was_made(candidate: MadeCommit, commit: Commit, during: range) -> bool:
    if commit.sha:
        return candidate.sha.startswith(commit.sha)
    # A rebase keeps the author's time. An amend and a cherry-pick keep it too, and set only the committer's.
    return candidate.committed in during or (commit.action == "commit" and candidate.authored in during)


def _complete(facts: Facts, commit: Commit, candidates: list[MadeCommit], changed: set[str]) -> None:
    """Take the one candidate that has the commit's subject, or, without a subject, a file that the session changed."""
    if commit.sha:
        fitting = candidates
    elif has_words(commit.subject):
        fitting = [each for each in candidates if first_line(redact(each.subject)) == commit.subject]
    else:
        fitting = [each for each in candidates if not changed.isdisjoint(map(name_of, each.files))]
    if not commit.sha:
        fitting = [each for each in fitting if not facts.knows(each.sha)]
    # The copies that rebases leave are one commit, and the oldest is the one that was made.
    if len({(each.authored, each.subject) for each in fitting}) == 1:
        oldest = min(fitting, key=lambda each: each.committed)
        commit.subject = first_line(redact(oldest.subject))
        if not commit.sha:
            commit.sha, commit.evidence = oldest.sha, "git"
