"""The commits that a call made. It takes a command that commits, and a sign that the command worked."""

from __future__ import annotations

import re

from flex.cell.projects import is_within
from flex.history.outcomes import git_commands, hashes
from flex.history.outcomes.calls import Call
from flex.history.outcomes.facts import REMEMBERED, UNCONFIRMED, Commit, Facts, first_line
from flex.history.outcomes.git_commands import Git, current_branch, note_branch, tree_of
from flex.history.outcomes.options import operands, value_of
from flex.history.readers.messages.calls import string

_GIT = r"""git(?:\.exe)? +(?:-[cC] +(?:[^\s"']|"[^"]*"|'[^']*')+ +|--\S+ +)*"""
_CHANGING = "commit|ci|cherry-pick|revert|merge|checkout|switch|push|reset|rebase|init|clone"
COMMANDS = re.compile(rf"{_GIT}(?:{_CHANGING}|status|log)(?![\w-])")
"""A line without one of these tells nothing of commits or branches."""
TOOLS = re.compile(r"git_commit$|push_files$|create_or_update_file$")
"""The MCP tools that commit."""

_CHANGES = re.compile(rf"{_GIT}(?:{_CHANGING})(?![\w-])")
OPENING = 24
"""A reworded subject mostly keeps this many of its first characters."""

_SUMMARY = re.compile(r"(?m)^\[(detached HEAD|[^\s\]]+)(?: \(root-commit\))? ([0-9a-f]{7,64})\] ?(.*)")
_NOT_MADE = re.compile(
    r"(?m)^(?:nothing (?:added )?to commit|no changes added to commit|Aborting commit"
    r"|fatal: |error: (?!failed to push)|CONFLICT |Automatic merge failed|Could not apply|- hook id: |Author identity"
    r"|The previous cherry-pick is now empty)|(?i:(?:pre-commit|commit-msg)\b.{0,40}(?:fail|exit|reject))"
)
_NOT_REBASED = re.compile(r"(?m)^(?:error: cannot rebase|Current branch \S+ is up to date)")
_STATUS_ENDS = re.compile(r"nothing (?:added )?to commit|no changes added to commit")
_PUSH_RAN = re.compile(r"(?m)^(?:To \S+$|error: failed to push|remote: |fatal: .*(?:remote|upstream|unable to access))")
_COMMITS_UNPARSED = re.compile(r"(?m)(?:^|[;&|(]) *git (?:-[cC] \S+ )*commit\b")
_MAKES_NONE = {"--abort", "--quit", "--skip", "--no-commit", "--squash", "--ff-only"}
_TEMPORARY = ["/tmp", "/private", "/var/folders", "/var/tmp"]
_STEPS_BACK = re.compile(r"(?:HEAD|@)(?:~(\d{0,3})|(\^+))")


def read_git(facts: Facts, call: Call) -> None:
    """Add what the git commands of a shell call did."""
    if not _CHANGES.search(call.line) and not git_commands.shows_other_branch(facts, call):
        hashes.find_by_subject(facts, call)
        return
    gits = git_commands.git_commands(call)
    makers = [git for git in gits if _action(git)]
    summaries = list(_SUMMARY.finditer(call.output)) if makers or _has_unparsed_commit(call) else []
    printed = _summaries_by_command(call, makers, summaries)
    before = len(facts.commits)
    for git in gits:
        if git.verb == "rebase" and "--abort" not in git.words and not _NOT_REBASED.search(call.output):
            note_branch(facts, call, git.folder, current_branch(facts, call, git.folder), "rebased")
        if git.verb in ("init", "clone"):
            _note_throwaway(facts, call, git)
        elif git.verb in ("checkout", "switch"):
            git_commands.note_switch(facts, call, git)
        elif git.verb in ("status", "rebase") and not makers:
            git_commands.note_shown_branch(facts, call, git)
        elif _is_throwaway(facts, git.folder):
            continue
        elif git.verb == "push":
            git_commands.note_push(facts, call, git)
        elif git.verb == "reset":
            _undo(facts, call, git)
        elif git.at in printed:
            for summary in printed[git.at]:
                _add_printed(facts, call, git, summary)
        elif _action(git) and _was_made_quietly(call, git):
            _add(facts, _new(facts, call, git, "command"))
        elif git.verb == "commit" and call.is_running and call.commands[git.at].is_sure and not call.output.strip():
            _add(facts, _new(facts, call, git, UNCONFIRMED))
    if not makers and not facts.throwaway:
        folder = call.commands[-1].cwd if call.commands else call.cwd
        for summary in summaries:
            _add_printed(facts, call, Git(0, "commit", [], folder), summary)
    if len(facts.commits) > before:
        if "\nTo " in f"\n{call.output}" and all(git.verb != "push" for git in gits):
            # A hook or a script pushed it.
            git_commands.note_pushed(facts, call, facts.commits[-1].folder)
        hashes.find_newest(facts, call, [git for git in gits if git not in makers], makers)
    hashes.find_by_subject(facts, call)


def read_commit_tool(facts: Facts, call: Call) -> None:
    found = re.search(
        r'(?:hash |"commit":\s*\{\s*"sha":\s*"|"object":\s*\{[^{}]*"sha":\s*")([0-9a-f]{40})', call.output
    )
    if call.success and found:
        folder = string(call.arguments, "repo_path")
        branch = string(call.arguments, "branch") or current_branch(facts, call, folder)
        subject = first_line(string(call.arguments, "message"))
        _add(facts, Commit(call.n, facts.turn, "commit", "output", found[1], subject, branch, tree_of(facts, folder)))


def _action(git: Git) -> str | None:
    """Return what sort of commit the command makes, if any."""
    if git.verb in ("commit", "ci"):
        return "amend" if "--amend" in git.words else "commit"
    if git.verb not in ("cherry-pick", "revert", "merge") or not _MAKES_NONE.isdisjoint(git.words):
        return None
    return git.verb if git.verb == "merge" or "-n" not in git.words else None


def _has_unparsed_commit(call: Call) -> bool:
    is_cut = not call.commands or call.commands[-1].after != ""
    return is_cut and _COMMITS_UNPARSED.search(call.line) is not None


def _is_quiet(git: Git) -> bool:
    return any(word == "--quiet" or re.fullmatch(r"-[asnv]*q[asnvmF]*", word) for word in git.words)


def _summaries_by_command(
    call: Call, makers: list[Git], summaries: list[re.Match[str]]
) -> dict[int, list[re.Match[str]]]:
    """Share git's `[branch hash] subject` lines out among the commands: by subject, or else in order."""
    loud = [git for git in makers if not _is_quiet(git) and (git.verb != "merge" or "--continue" in git.words)]
    loud = loud or makers
    by_subject = {_subject(call, git): git for git in loud}
    shared: dict[int, list[re.Match[str]]] = {}
    for summary in summaries if loud else ():
        git = by_subject.get(summary[3]) or next((each for each in loud if each.at not in shared), loud[-1])
        shared.setdefault(git.at, []).append(summary)
    return shared


def _subject(call: Call, git: Git) -> str | None:
    if git.verb in ("cherry-pick", "revert"):
        return None
    command = call.commands[git.at]
    message, source = value_of(git.words, "m", "--message"), value_of(git.words, "F", "--file")
    if source in ("-", "/dev/stdin"):
        message = command.heredoc
    elif source:
        for earlier in call.commands[: git.at]:
            if (">", source) in earlier.redirects:
                message = earlier.heredoc
    elif git.verb == "merge" and not message:
        message = " ".join(["Merge", *filter(str.isprintable, operands(git.words, ("-X", "-s")))])
    return first_line(message)


def _reused_subject(facts: Facts, git: Git) -> str | None:
    """Return the subject that `git commit -C HASH` takes over from one of the session's commits."""
    source = value_of(git.words, "C", "--reuse-message") or ""
    for commit in facts.commits[-REMEMBERED:]:
        if commit.sha and commit.sha[:7] == source[:7]:
            return commit.subject
    return None


def _was_made_quietly(call: Call, git: Git) -> bool:
    """Return whether a command that printed no hash made a commit all the same."""
    if git.verb == "merge":
        return "Merge made by" in call.output
    if call.surely_succeeded(git.at):
        return True
    if not call.commands[git.at].is_sure:
        return False
    followers = [call.commands[at].words[:2] for at in call.chained_after(git.at)]
    if ["git", "push"] in followers and _PUSH_RAN.search(call.output):
        return True
    subject = _subject(call, git)
    is_in_log = subject and any(line[2] == subject for line in hashes.LOG_LINE.finditer(call.output))
    if is_in_log and _action(git) != "amend":
        return "nothing to commit" not in call.output
    output = call.output
    if any(command.words[:2] == ["git", "status"] for command in call.commands[git.at :]):
        # That says the same after a commit that worked. Only a second time is it the commit's complaint.
        output = _STATUS_ENDS.sub("", output, count=1)
    if _NOT_MADE.search(output) or call.is_running:
        return False
    if re.search(r"(?m)^ \d+ files? changed", call.output) and call.is_piped(git.at):
        return True
    is_silenced = _is_quiet(git) or any(sign == ">" for sign, _ in call.commands[git.at].redirects)
    return bool(call.success and (is_silenced or call.is_piped(git.at) or call.is_output_missing))


def _add_printed(facts: Facts, call: Call, git: Git, summary: re.Match[str]) -> None:
    if facts.knows(summary[2]):
        return
    commit = _new(facts, call, git, "output")
    commit.sha, commit.subject = summary[2], first_line(summary[3])
    if summary[1] != "detached HEAD":
        commit.branch = summary[1]
        note_branch(facts, call, git.folder, summary[1])
    # In a rebase, HEAD is detached and any commit of the branch may be the one that is amended.
    elif commit.action != "amend":
        commit.branch = None
    _add(facts, commit, is_on_top=summary[1] != "detached HEAD")


def _new(facts: Facts, call: Call, git: Git, evidence: str) -> Commit:
    subject = (_subject(call, git) or _reused_subject(facts, git)) if git.words else None
    branch, tree = current_branch(facts, call, git.folder), tree_of(facts, git.folder)
    return Commit(call.n, facts.turn, _action(git) or "commit", evidence, None, subject, branch, tree)


def _add(facts: Facts, commit: Commit, *, is_on_top: bool = True) -> None:
    if commit.action == "amend":
        earlier = _standing(facts, commit.folder, commit.branch)
        if not is_on_top:
            earlier = [each for each in earlier if (each.subject or "")[:OPENING] == (commit.subject or "")[:OPENING]]
        for amended in earlier[-1:]:
            commit.subject = commit.subject or amended.subject
            if commit.evidence != UNCONFIRMED:
                amended.replaced_by = commit.n
    facts.commits.append(commit)


def _standing(facts: Facts, tree: str | None, branch: str | None) -> list[Commit]:
    return [
        each
        for each in facts.commits[-REMEMBERED:]
        if (each.folder, each.branch, each.replaced_by) == (tree, branch, None)
    ]


def _undo(facts: Facts, call: Call, git: Git) -> None:
    """Mark the session's commits that `git reset` took off their branch."""
    targets = operands(git.words)
    if len(targets) != 1 or "--" in git.words or not call.commands[git.at].is_sure or "fatal: " in call.output:
        return
    branch = current_branch(facts, call, git.folder)
    standing = _standing(facts, tree_of(facts, git.folder), branch)
    kept = len(standing)
    if back := _STEPS_BACK.fullmatch(targets[0]):
        kept -= len(back[2]) if back[2] else int(back[1] or 1)
    elif "--soft" in git.words and _is_base(facts, targets[0], branch, standing):
        kept = 0
    for at, commit in enumerate(standing):
        if commit.sha and commit.sha[:7] == targets[0][:7]:
            kept = at + 1
    for commit in standing[max(kept, 0) :]:
        commit.replaced_by = call.n


def _is_base(facts: Facts, target: str, branch: str | None, standing: list[Commit]) -> bool:
    """Return whether a reset goes back to before all of the session's commits, as one for a squash does."""
    if not re.fullmatch(r"[0-9a-f]{7,64}", target):
        return not target.endswith(("HEAD", "}", f"/{branch}"))
    # A hash that is not known may still be one of theirs, if one was quiet or a rebase gave them new ones.
    was_rebased = any(seen.action == "rebased" and seen.branch == branch for seen in facts.branches[-REMEMBERED:])
    return all(commit.sha for commit in standing) and not was_rebased


def _note_throwaway(facts: Facts, call: Call, git: Git) -> None:
    named = operands(git.words, ("-b", "--initial-branch", "--branch", "--depth"))
    if git.verb == "clone":
        # Work in a clone of a remote may well be pushed.
        if len(named) != 2 or ":" in named[0]:
            return
        del named[0]
    folder = call.commands[git.at].path(named[0]) if named else git.folder
    is_own = folder and facts.root and folder == facts.root
    if not is_own and (folder is None or is_within(folder, _TEMPORARY)):
        facts.throwaway.add(folder)


def _is_throwaway(facts: Facts, folder: str | None) -> bool:
    return folder in facts.throwaway or (folder is None and bool(facts.throwaway))
