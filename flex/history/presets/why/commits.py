"""Answers `@why COMMIT` and `@why '#PR'`."""

from __future__ import annotations

from contextlib import contextmanager

from flex.base import times
from flex.base.errors import FlexError
from flex.cell.git import GitError
from flex.cell.git.commits import Commit, Commits
from flex.history.presets.why import recorded, wording, working_file
from flex.history.presets.why.contributions import Contribution, Diff
from flex.query.answer import Answer
from flex.query.cuts import Cuts
from flex.text.excerpts import clipped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from flex.history.presets.why.call import Call
    from flex.query.scope import Scope

GIT_SECONDS = 20.0
FILES_FOR_EACH = 5
RECORDED_COMMITS = 100
LEADS_SHOWN = 2
GUESS = "a guess: it made other changes to these files shortly before"
BY_CONTENT = "its edits are in the diff"


def why_commit(scope: Scope, revision: str, limit: int, whole: int, by_person: bool) -> Answer | None:
    """Return the sessions behind a commit, or None if neither git nor the history knows one of that name."""
    findings = _Findings(scope, whole)
    if tree := working_file.callers_tree(scope, by_person):
        with _opened(tree) as repository:
            if commit := repository.find(revision):
                findings.trace(repository, tree, commit)
                findings.acts = recorded.committers(scope, commit)
                return findings.answer(limit)
    if made := recorded.commit_named(scope, revision):
        scope.notice("git does not have this commit here, so only the session that made it is known")
        findings.summary |= made.summary
        findings.acts = made.acts
        return findings.answer(limit)
    return None


def why_pull_request(
    scope: Scope, number: int, repository_name: str | None, limit: int, whole: int, by_person: bool
) -> Answer:
    tree = working_file.callers_tree(scope, by_person)
    if tree and repository_name and not recorded.is_clone_of(tree, repository_name):
        tree = None
    known = recorded.pull_request(scope, number, repository_name, tree)
    findings = _Findings(scope, whole)
    findings.acts = known.acts
    if tree:
        with _opened(tree) as repository:
            _trace_pull_request(findings, repository, tree, number, known)
    if not findings.summary["commit"]:
        if not known.acts:
            raise FlexError(
                f"pull request #{number} is neither in the history nor among this repository's merges",
                hint="run this in its repository after `git fetch`, or name its branch's commits",
            )
        scope.notice("git does not have its commits here, so only the sessions that handled it are known")
    findings.summary["pull_request"] = number
    findings.summary["subject"] = known.summary.get("subject") or findings.summary["subject"]
    return findings.answer(limit)


def _trace_pull_request(
    findings: _Findings, repository: Commits, tree: str, number: int, known: recorded.Recorded
) -> None:
    """Trace its merge; or else its branch; or else, since a merge by rebase leaves no mark, its recorded commits."""
    if merge := repository.merge_of(number):
        findings.trace(repository, tree, merge)
        return
    names = [f"pull/{number}/head", f"origin/pr/{number}"]
    if known.branch:
        names += [f"refs/heads/{known.branch}", f"origin/{known.branch}"]
    for tip in filter(None, map(repository.find, names)):
        if base := repository.fork_point(tip):
            findings.trace(repository, tree, tip, base)
            return
    made = {commit.sha: commit for commit in map(repository.find, known.commits[-RECORDED_COMMITS:]) if commit}
    if made:
        # A rebase leaves older copies among them, so only the unbroken run up to the last one counts.
        first = last = list(made.values())[-1]
        while first.parents and first.parents[0] in made:
            first = made[first.parents[0]]
        findings.trace(repository, tree, last, next(iter(first.parents), None))


def main_session(scope: Scope, tree: str, sha: str) -> Call | None:
    """Return a call of the session that did most for a commit, if one is known."""
    findings = _Findings(scope, 0)
    with _opened(tree) as repository:
        if commit := repository.find(sha):
            findings.trace(repository, tree, commit)
            findings.acts = recorded.committers(scope, commit)
    return next((call for call, _, _ in findings.sessions()), None)


@contextmanager
def _opened(tree: str) -> Iterator[Commits]:
    try:
        with Commits(tree, GIT_SECONDS) as repository:
            yield repository
    except GitError as error:
        raise FlexError(
            f"git could not read the commits of {tree} within {GIT_SECONDS:.0f} s",
            hint="check that `git log -p -1` works there; `flex why ./PATH` explains a file",
        ) from error


class _Findings:
    """What is known of one commit or pull request: who wrote its lines, and who was seen to make or handle it."""

    def __init__(self, scope: Scope, whole: int) -> None:
        self._scope = scope
        self._whole = whole
        self._cuts = Cuts()
        self._parts: list[Contribution] = []
        self._leads: list[tuple[Call, list[str]]] = []
        self.acts: list[tuple[Call, str]] = []
        self.summary: dict[str, Any] = dict.fromkeys(("commit", "pull_request", "subject", "created_at", "by_agents"))

    def trace(self, repository: Commits, tree: str, tip: Commit, base: str | None = None) -> None:
        """Find the authors of what leads from `base`, or else from its first parent, to `tip`."""
        from flex.text.redact import redact

        diff = Diff(self._scope, repository, tree, base or next(iter(tip.parents), None), tip)
        self._parts = diff.contributions(self._cuts, self._whole)
        self._leads = diff.leads()
        self.summary |= {
            "commit": tip.sha[:10],
            "subject": clipped(redact(tip.subject), 200),
            "created_at": times.in_utc(tip.committed, times.AS_IN_CELLS),
            "by_agents": f"{sum(part.lines for part in self._parts)} of {diff.lines} changed lines",
        }

    def sessions(self) -> list[tuple[Call, Contribution | None, list[str]]]:
        """Return a call of each session, its part in the diff, and how it is known. The greatest part comes first."""
        found: dict[str, tuple[Call, Contribution | None, list[str]]] = {}
        for part in self._parts:
            found.setdefault(part.main_call.session["session_id"], (part.main_call, part, [BY_CONTENT]))
        for call, act in self.acts:
            _, _, reasons = found.setdefault(call.session["session_id"], (call, None, []))
            if act not in reasons:
                reasons.append(act)
        return list(found.values())

    def answer(self, limit: int) -> Answer:
        shown = self._cuts.to_limit(self.sessions(), limit, "sessions")
        rows = [self._row(*session, wording.length_for(len(shown))) for session in shown]
        leads = []
        if not rows:
            self._scope.notice("not in the history: no recorded edit holds these changes")
            leads = self._cuts.first(self._leads, LEADS_SHOWN, "leads", self._whole)
        parts = {"commit": [self.summary], "sessions": rows, "leads": [self._lead_row(*lead) for lead in leads]}
        return Answer.of_parts(parts, self._cuts)

    def _lead_row(self, call: Call, files: list[str]) -> dict[str, Any]:
        return _session_columns(call) | {"known_by": GUESS, "files": self._listed(files)}

    def _listed(self, files: list[str]) -> str | None:
        return ", ".join(self._cuts.first(files, FILES_FOR_EACH, "files of sessions", self._whole)) or None

    def _row(self, call: Call, part: Contribution | None, reasons: list[str], length: int) -> dict[str, Any]:
        files = [name for name, _ in part.files.most_common()] if part else []
        return {
            **_session_columns(call),
            "known_by": "; ".join(reasons),
            "lines": part.lines if part else 0,
            "files": self._listed(files),
            **wording.story(call, length),
        }


def _session_columns(call: Call) -> dict[str, Any]:
    return {
        "session_id": call.session["session_id"],
        "host": call.session["host"],
        "title": clipped(call.session["title"] or "", 120) or None,
        "created_at": call.created_at,
        "id": call.id,
    }
