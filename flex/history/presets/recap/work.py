"""The parts of a recap that say what was done: commits, pull requests and checks."""

from __future__ import annotations

from typing import Any

from flex.base.system.paths import name_of
from flex.cell.projects import is_within
from flex.history.outcomes.checkers import launched, runs_tasks
from flex.history.outcomes.facts import has_words
from flex.query.cuts import Cuts
from flex.query.member import Member
from flex.text.excerpts import clipped
from flex.text.scratch_files import is_scratch

Rows = list[dict[str, Any]]

COMMITS = 20
PULL_REQUESTS = 20
LATEST_CHECKS = 200
"""A failure from before these is no longer news."""

_FAMILY = """SELECT s FROM _raw_sessions
    WHERE s = ?1 OR (kind = 'subagent' AND parent_session_id = (SELECT session_id FROM _raw_sessions WHERE s = ?1))"""
_TRUNKS = ("main", "master", "develop", "trunk")
_WHOLE_PROJECT = ("./...", ".", "...", "./")
_SELECTORS = ("-run", "-k", "-t", "--grep", "-g", "--filter", "--testNamePattern", "--lf")


class Work:
    """The facts of a session and its sub-agents, oldest first."""

    def __init__(self, member: Member, s: int) -> None:
        self._db = member.db
        self._s = s
        self.root = member.db.execute("SELECT coalesce(git_root, primary_cwd) FROM _raw_sessions WHERE s = ?", (s,)).get
        self.commits = [row for row in self._rows("_enrich_commits") if row["replaced_by"] is None]
        self.pulls = self._rows("_enrich_pull_requests")
        self.checks = self._rows("_enrich_checks")
        self.branches = self._rows("_enrich_branches")
        self._by_branch: dict[tuple[str, str], Rows] = {}
        for seen in self.branches:
            self._by_branch.setdefault((seen["action"], seen["branch"]), []).append(seen)
        self.changes: list[Any] = []
        for timestamp, position, path, operation, by_shell in member.db.execute(
            f"""SELECT coalesce(timestamp, 0), position, path, operation, inferred
            FROM _raw_messages CROSS JOIN _edges_file USING (n)
            WHERE s IN ({_FAMILY}) AND operation != 'read' AND success IS NOT 0 ORDER BY +timestamp, position""",
            (s,),
        ):
            if not (by_shell and is_scratch(path, self.root)):
                self.changes.append((timestamp, position, path, operation))
        last_change = {path: operation for _, _, path, operation in self.changes}
        self._deleted = {path for path, operation in last_change.items() if operation == "delete"}

    def _rows(self, table: str) -> Rows:
        cursor = self._db.execute(
            f"""SELECT f.*, coalesce(timestamp, 0) AS timestamp, position
            FROM _raw_messages CROSS JOIN {table} f USING (n) WHERE s IN ({_FAMILY})
            ORDER BY +timestamp, position, step""",
            (self._s,),
        )
        return [dict(zip([name for name, _ in cursor.get_description()], row, strict=True)) for row in cursor]

    def changed_after(self, fact: dict[str, Any]) -> list[str]:
        """Return the files of the session's own tree that were changed after a call."""
        moment = (fact["timestamp"], fact["position"])
        first_change: dict[str, str] = {}
        for timestamp, position, path, operation in reversed(self.changes):
            if (timestamp, position) <= moment:
                break
            first_change[path] = operation
        # A file that was written and deleted again was only a trial.
        left = [path for path, how in first_change.items() if how != "write" or path not in self._deleted]
        return [path for path in reversed(left) if self.root and is_within(path, [self.root])]

    def commit_rows(self, cuts: Cuts, whole: int) -> Rows:
        rows = []
        for commit in cuts.last(self.commits, COMMITS, "commits", whole):
            notes = [commit["action"]] if commit["action"] != "commit" else []
            if commit["folder"] not in (None, self.root):
                notes.append(f"in {name_of(commit['folder'])}")
            if commit["evidence"] == "unconfirmed":
                notes.append("unconfirmed: its command has no recorded end")
            elif self._is_pushed(commit):
                notes.append("pushed")
            if commit["sha"] and any(seen["n"] != commit["n"] for seen in self._seen_since(commit, "rebased")):
                notes.append("hash from before a rebase")
            sha = commit["sha"] and commit["sha"][:10]
            rows.append(
                {"sha": sha, "branch": commit["branch"], "subject": self._subject(commit), "note": _joined(notes)}
            )
        return rows

    def unpushed_branches(self) -> list[str]:
        """Return the branches whose last commit was not seen to be pushed, if the session pushed at all."""
        if all(seen["action"] != "pushed" for seen in self.branches):
            return []
        last = {(each["folder"], each["branch"]): each for each in self.commits if each["evidence"] != "unconfirmed"}
        return [branch for (_, branch), commit in last.items() if branch and not self._is_pushed(commit)]

    def _is_pushed(self, commit: dict[str, Any]) -> bool:
        return bool(self._seen_since(commit, "pushed"))

    def _seen_since(self, commit: dict[str, Any], action: str) -> Rows:
        """Return the pushes or rebases of a commit's branch since it was made."""
        # Worktrees share their branches, but every repository has a trunk of its own.
        is_trunk = commit["branch"] in _TRUNKS
        return [
            seen
            for seen in self._by_branch.get((action, commit["branch"]), [])
            if seen["timestamp"] >= commit["timestamp"] and (not is_trunk or seen["folder"] == commit["folder"])
        ]

    def _subject(self, commit: dict[str, Any]) -> str | None:
        """Return the subject or, in brackets, what the agent said that its command was for."""
        if has_words(commit["subject"]):
            return clipped(commit["subject"], 120)
        said = self._db.execute("SELECT input ->> 'description' FROM _raw_tool_io WHERE n = ?", (commit["n"],)).get
        return f"[{clipped(str(said), 80)}]" if said else None

    def pull_request_rows(self, cuts: Cuts, whole: int) -> Rows:
        found: dict[object, dict[str, Any]] = {}
        actions: dict[object, dict[str, None]] = {}
        for pull in self.pulls:
            key = pull["url"] or pull["number"] or pull["n"]
            row = found.setdefault(key, dict.fromkeys(("number", "did", "title", "branch", "url")))
            row |= {name: pull[name] for name in ("number", "title", "branch", "url") if pull[name]}
            actions.setdefault(key, {})[pull["action"]] = None
            row["did"] = _joined(list(actions[key]))
        return cuts.last(list(found.values()), PULL_REQUESTS, "pull requests", whole)

    def check_rows(self) -> Rows:
        """Return each kind's last run, after the last that covered the whole project and has a known result."""
        rows = []
        for kind in ("build", "lint", "test", "ci"):
            runs = [run for run in self.checks if run["kind"] == kind]
            whole = [run for run in runs if run["result"] in ("passed", "failed") and not any(_scope(run))]
            states: dict[tuple[str, int], str] = {}
            for run in whole[-1:] + runs[-1:]:
                states.setdefault((run["result"], len(self.changed_after(run))), run["command"])
            for (result, changed), command in states.items():
                said = "started, and not seen to end" if result == "running" else result
                rows.append(
                    {"kind": kind, "command": clipped(command, 120), "result": said, "files_changed_since": changed}
                )
        return rows

    def failing_checks(self) -> Rows:
        """Return the runs that failed and were not put right, latest first.

        A later run that covers one settles it. So does a commit of later changes: the session has moved on.
        """
        committed_at = max((each["timestamp"] for each in self.commits if each["evidence"] != "unconfirmed"), default=0)
        fixed_until = max((timestamp for timestamp, *_ in self.changes if timestamp <= committed_at), default=-1)
        failing = []
        later: dict[str, dict[str, Any]] = {}
        for run in reversed(self.checks[-LATEST_CHECKS:]):
            is_last_of_its_command = run["command"] not in later
            may_be_open = run["result"] == "failed" and is_last_of_its_command and run["timestamp"] >= fixed_until
            if may_be_open and not any(_supersedes(other, run) for other in later.values()):
                failing.append(run)
            if is_last_of_its_command or run["result"] == "passed":
                later[run["command"]] = run
        return failing


def _joined(words: list[str]) -> str | None:
    return ", ".join(words) or None


def _scope(run: dict[str, Any]) -> tuple[set[str], bool]:
    """Return the paths that a check was kept to, and whether it chose among their tests by name."""
    if run["kind"] == "ci":
        return set(), False
    words = run["command"].split()[1:]
    is_selective = any(word.partition("=")[0] in _SELECTORS or "::" in word for word in words)
    paths = set()
    for before, word in zip(["", *words], words, strict=False):
        if "/" in word and word not in _WHOLE_PROJECT and word[0] != "-" and before not in ("-o", *_SELECTORS):
            paths.add(word.partition("::")[0].removeprefix("./").rstrip("./"))
    return paths, is_selective


def _supersedes(later: dict[str, Any], failed: dict[str, Any]) -> bool:
    """Return whether a later run covers what failed. If it failed too, it is the one to tell of."""
    if later["result"] not in ("passed", "failed"):
        return False
    if failed["kind"] == "build" and later["kind"] == "test":
        return bool(later["result"] == "passed")
    if later["kind"] != failed["kind"] or not _is_same_tool(later["command"], failed["command"]):
        return False
    (paths, is_selective), (failed_paths, was_selective) = _scope(later), _scope(failed)
    covers = not paths or (failed_paths and all(path.startswith(tuple(paths)) for path in failed_paths))
    return bool(covers and (was_selective or not is_selective))


def _is_same_tool(command: str, other: str) -> bool:
    """Return whether two commands may run the same tool. A task runner or a script may run any."""
    programs = [(launched(each.split()) or [""])[0] for each in (command, other)]
    return programs[0] == programs[1] or any(runs_tasks(program) or "/" in program for program in programs)
