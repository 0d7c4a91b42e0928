"""Which of the steps between a failure and its end was the remedy, if any, and how to say it in a line."""

from __future__ import annotations

import re
from dataclasses import dataclass

from flex.base.system.paths import name_of
from flex.history.calls.commands import same_command, working_commands
from flex.history.calls.destructive import is_destructive
from flex.history.calls.error_keys import ErrorLine
from flex.history.outcomes import checkers
from flex.history.outcomes.calls import Call
from flex.history.outcomes.edits import Edit
from flex.history.outcomes.facts import Fix
from flex.text.excerpts import clipped

MOST_COMMANDS, MOST_EDITS = 2, 3
"""Of more between a failure and its end, it is not known which one mattered."""
SAME_LINE = 0.6
"""New lines with fewer of the old one's words are a rewrite, which shows nothing of the error."""
LINES_SHOWN = 4
COMMAND_CHARACTERS, CODE_CHARACTERS = 140, 110

_SETS_UP = re.compile(
    r"install|reinstall|add|ci|tidy|download|vendor|sync|lock|update|upgrade|generate|codegen|migrate|up|start|restart"
    r"|trust|allow|login|init|clean|rebuild|chmod|use"
)
_PUBLISHES = re.compile(r"push|pull|fetch|rebase|stash|config")
_VARIABLE = re.compile(r"(?<![\w-])([A-Z][A-Z0-9_]+)=")
_NAME = re.compile(r"""[`'"]([\w./=-]{3,})[`'"]|\b([A-Za-z]\w*(?:[a-z][A-Z]|[_.][A-Za-z])\w+)""")
_COMMENT = re.compile(r"(?://|#|/?\*|--) (?!.*(?:lint|noqa|ignore))")
_WORD = re.compile(r"[^\W_]{3,}")


@dataclass
class Recovery:
    """A failure, the run that passed in its place, and what the same agent did in between."""

    failure: Call
    passing: Call
    commands: list[Call]
    changes: list[int]
    edits: list[Edit]


def launched_in(call: Call) -> list[list[str]]:
    return [checkers.launched(command.words) or command.words for command in working_commands(call.line)]


def remedies(recovery: Recovery, errors: list[ErrorLine], turn: int, *, has_passed: bool) -> list[Fix]:
    fixes = []
    for error in errors:
        edit = _by_edit(recovery, error) if has_passed else None
        if found := edit or _by_commands(recovery, error) or _by_rewording(recovery, error):
            fixes.append(Fix(recovery.failure.n, turn, error.key, *found))
    return fixes


def _by_edit(recovery: Recovery, error: ErrorLine) -> tuple[int, str] | None:
    """Find the edit of the line that the error quotes; or, among few, one that has a name or a file from the error."""
    names = [quoted or bare for quoted, bare in _NAME.findall(error.message)]
    quoted_lines = {line.lstrip("0123456789| \t") for line in error.following}
    edits = [edit for edit in map(_without_comments, recovery.edits) if edit.added]
    if error.has_column:
        edits = [edit for edit in edits if name_of(edit.path) == name_of(error.place)]
    for edit in reversed(edits):
        for line in edit.removed:
            if line in quoted_lines and _likeness(line, edit.added) >= SAME_LINE:
                return _worded(edit, line)
    # Where a compiler misses a name, the code to write is different each time.
    if error.has_column or len(edits) > MOST_EDITS:
        return None
    for edit in reversed(edits):
        if any(name in line for name in names for line in edit.added + edit.removed):
            return _worded(edit, " ".join(edit.removed))
    if len(edits) == 1 and not recovery.commands and _is_named_in(edits[0].path, recovery.failure.output):
        return _worded(edits[0], " ".join(edits[0].removed))
    return None


def _without_comments(edit: Edit) -> Edit:
    removed, added = ([line for line in lines if not _COMMENT.match(line)] for lines in (edit.removed, edit.added))
    return Edit(edit.n, edit.path, removed, added)


def _likeness(line: str, lines: list[str]) -> float:
    """Return the share of the line's words that the lines have."""
    words = set(_WORD.findall(line))
    if not words:
        return 0
    return len(words.intersection(_WORD.findall(" ".join(lines)))) / len(words)


def _is_named_in(path: str, output: str) -> bool:
    """Return whether the output names the file, or its tests."""
    stem = name_of(path).partition(".")[0]
    return len(stem) > 2 and bool(re.search(rf"(?<![^\W_]){re.escape(stem)}(?:[._]test|\.spec)?\.\w", output))


def _worded(edit: Edit, taken_out: str) -> tuple[int, str]:
    """Return the call, and its edit as the text that went and what stands in its place."""
    added = edit.added
    if taken_out in edit.removed and (len(edit.removed) > 1 or len(added) > LINES_SHOWN):
        start = added.index(max(added, key=lambda line: _likeness(taken_out, [line])))
        added = added[start : start + max(1, len(added) - len(edit.removed) + 1)]
    new = clipped(" ".join(added[:LINES_SHOWN]), 2 * CODE_CHARACTERS)
    if taken_out:
        return edit.n, f"changing `{clipped(taken_out, CODE_CHARACTERS)}` to `{new}` in {name_of(edit.path)}"
    return edit.n, f"adding `{new}` to {name_of(edit.path)}"


def _by_commands(recovery: Recovery, error: ErrorLine) -> tuple[int, str] | None:
    """Find the one or two commands that were all that happened, if they set something up or share the error's words."""
    commands = recovery.commands
    only_their_changes = set(recovery.changes) <= {command.n for command in commands}
    if not (0 < len(commands) <= MOST_COMMANDS and only_their_changes):
        return None
    if any(is_destructive(call.line) for call in commands):
        # That was safe only once someone had looked, as for a lock that no process held.
        return None
    is_about_git = any(words[0] in ("git", "gh", "glab") for words in launched_in(recovery.failure))
    related = []
    for call in commands:
        for command in working_commands(call.line):
            verbs = [command.program, *command.words[1:4]]
            is_git = command.program == "git"
            sets_up = any(map(_SETS_UP.fullmatch, verbs)) and (is_about_git or not is_git or "submodule" in verbs)
            publishes = is_git and is_about_git and any(map(_PUBLISHES.fullmatch, verbs))
            shared = error.telling_words & set(_WORD.findall(" ".join(command.words[1:]).lower()))
            if not command.heredoc and (sets_up or publishes or len(shared) > 1):
                related.append((call.n, clipped(" ".join(command.typed), COMMAND_CHARACTERS)))
    if not 0 < len(related) <= MOST_COMMANDS:
        return None
    return related[-1][0], "running " + " and then ".join(f"`{text}`" for _, text in related)


def _by_rewording(recovery: Recovery, error: ErrorLine) -> tuple[int, str] | None:
    """Find a run that passed at once with a launcher, a new variable, or without an option that the error names."""
    failure, passing = recovery.failure, recovery.passing
    if recovery.changes or recovery.commands or is_destructive(passing.line):
        return None
    before, after = (
        {word for each in working_commands(call.line) for word in each.words} for call in (failure, passing)
    )
    programs = [{each.program for each in working_commands(call.line)} for call in (failure, passing)]
    has_variable = set(_VARIABLE.findall(passing.line)) - set(_VARIABLE.findall(failure.line))
    has_option = any(word.startswith("--") and word.partition("=")[0] in error.message for word in before ^ after)
    has_setup = any(map(_SETS_UP.fullmatch, after - before))
    if has_variable or has_option or has_setup or programs[0] - programs[1]:
        return passing.n, f"running it as `{clipped(same_command(passing.line), 2 * COMMAND_CHARACTERS)}`"
    return None


def by_launcher(failure: Call, error: ErrorLine, later: list[Call]) -> tuple[int, str] | None:
    """Find how a program that the shell did not know was started after all, whatever it was then asked to do."""
    missing = {command.program for command in working_commands(failure.line)}.intersection(error.words)
    if not missing or "not found" not in error.message:
        return None
    for run in later:
        for command in working_commands(run.line) if run.success else ():
            started = checkers.launched(command.words)
            if started and started[0] in missing and command.program not in missing:
                launcher = " ".join(command.typed[: len(command.words) - len(started) + 1])
                return run.n, f"starting it as `{clipped(launcher, COMMAND_CHARACTERS)}`"
    return None
