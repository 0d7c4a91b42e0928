"""Answers `@why PATH[:LINE[-LINE]]`. An agent is quoted code from the history alone, never from the disk."""

from __future__ import annotations

import os
from contextlib import suppress

from flex.base.errors import FlexError
from flex.history.presets import file_names, resolve
from flex.history.presets.why import evidence, matching, wording, working_file
from flex.history.presets.why.attempts import failed_attempts
from flex.history.presets.why.authors import calls_on, trace
from flex.history.presets.why.call import Call
from flex.history.presets.why.tracing import changes_of, last_known_text, took_effect
from flex.query.answer import Answer
from flex.query.cuts import Cuts
from flex.text.excerpts import clipped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.scope import Scope

Commit = tuple[str, int, str]
"""Its id, time and subject."""
Origin = tuple[Call | None, Commit | None]
"""The call that wrote some lines; or, if none did, their commit."""

UNKNOWN = "not in the history"
COMMITS_FOR_EACH = 3
RANGES_FOR_EACH = 20
SESSIONS_OFFERED = 2
"""For how many of the asked lines' commits a session is looked for."""
HINT_SECONDS = 7 * 86_400
"""How long before a line's commit a call may have been made, to be named as one that may have written it."""
ORIGIN_COLUMNS = (
    *("lines", "written_by", "created_at", "id", "tool_name", "change"),
    *wording.STORY_COLUMNS,
    *("commit", "commit_session", "note"),
)


def why_lines(scope: Scope, given: str, first: int, last: int, limit: int, whole: int, by_person: bool) -> Answer:
    """Explain who wrote the lines from `first` to `last`, which are 0 for the whole file."""
    path, raw, calls, known = file_and_text(scope, given, by_person)
    if first and known is None:
        scope.notice(f"without the file's text, line {first} cannot be told from the others")
    text = matching.Text(known or "")
    numbers = text.numbers
    if first and known is not None:
        numbers = lines_asked(scope, path, text, first, last)
    commits = working_file.commits(scope, path, raw, numbers) if raw is not None else {}
    commit_times = {number: commit[1] for number, commit in commits.items()}
    authors, calls, foreign = trace(scope, path, text, calls, numbers, commit_times)

    groups: dict[Origin, list[int]] = {}
    for number in numbers:
        author = authors.get(number)
        groups.setdefault((author, None if author else commits.get(number)), []).append(number)
    changes = [call for call in calls if call.operation in ("edit", "write", "move") and took_effect(call)]
    creation = None
    if not first and calls and calls[0].operation == "write" and took_effect(calls[0]):
        creation = calls[0]
        groups.setdefault((creation, None), [])
    if known is None:
        for call in reversed(changes):
            groups.setdefault((call, None), [])
    cuts = Cuts()
    shown = _origins_to_show(groups, creation, limit, cuts)
    index = {number: at for at, number in enumerate(text.numbers)}
    is_quoted = bool(first and by_person and raw is not None and numbers)
    length = wording.length_for(len(shown))
    context = wording.CONTEXT if first and not is_quoted else 0
    rows = []
    for author, commit in shown:
        lines = groups[author, commit]
        row: dict[str, Any] = dict.fromkeys(ORIGIN_COLUMNS)
        row["lines"] = _listed(_ranges(lines, index), cuts, whole)
        row["commit"] = _commits({commits[number] for number in lines if number in commits}, cuts, whole)
        if author:
            row |= _author_columns(author, length)
            row["change"] = wording.written(author, text, lines, length // 2, context)
            row["note"] = _note(author, creation, foreign, path)
        else:
            row |= {"written_by": UNKNOWN, "note": _no_author_note(changes, commit)}
        rows.append(row)
    if first:
        _offer_sessions(scope, path, shown, rows, by_person)
    wording.drop_repeats(rows)
    summary = {
        "path": path,
        "lines": _listed(_ranges(numbers, index), cuts, whole),
        "by_agents": "an unknown number of lines" if known is None else f"{len(authors)} of {len(numbers)} lines",
        "other_paths": ", ".join(sorted({call.path for call in calls if call.path and call.path != path})) or None,
        "code": wording.in_context(text, numbers[0], numbers[-1]) if is_quoted else None,
    }
    attempts = failed_attempts([call for call, _ in shown if call], calls, cuts, whole)
    return Answer.of_parts({"file": [summary], "origins": rows, "failed_attempts": attempts}, cuts)


def file_and_text(scope: Scope, given: str, by_person: bool) -> tuple[str, str | None, list[Call], str | None]:
    """Return what `_find_file` does, and the text as the history would store it: from the disk, or its last known."""
    path, raw, calls = _find_file(scope, given, by_person)
    if raw is None and not calls:
        raise FlexError(
            f"there is no file or commit {given}, and no agent has touched such a file"
            if by_person
            else f"no agent that flex knows of has touched {given}, and it is no tracked file or commit here",
            hint="check the path; `@file PART` finds files by a part of their path",
        )
    known = working_file.as_stored(raw) if raw is not None else last_known_text(calls)
    if raw is None:
        what = "its last text that the history holds" if known is not None else "only its latest changes"
        scope.notice(f"{path} was not read from the disk; this explains {what}")
    return path, raw, calls, known


def lines_asked(scope: Scope, path: str, text: matching.Text, first: int, last: int) -> list[int]:
    """Return the lines from `first` to `last` that are not blank, or else the nearest one that is not."""
    if first > len(text.lines):
        raise FlexError(f"{path} has no line {first}", hint=f"its last line is {len(text.lines)}")
    if numbers := [number for number in text.numbers if first <= number <= last]:
        return numbers
    earlier = [number for number in text.numbers if number < first]
    nearest = earlier[-1:] or text.numbers[:1]
    scope.notice(f"line {first} is blank" + (f"; this is line {nearest[0]}" if nearest else ""))
    return nearest


def _origins_to_show(groups: dict[Origin, list[int]], creation: Call | None, limit: int, cuts: Cuts) -> list[Origin]:
    """Keep the file's creation, then the calls with most lines, then commits. Return them in the order of telling."""

    def importance(origin: Origin) -> tuple[bool, bool, int]:
        call, _ = origin
        is_creation = creation is not None and call is creation
        return not is_creation, call is None, -len(groups[origin])

    kept = cuts.to_limit(sorted(groups, key=importance), limit, "origins")
    by_agents = {origin: origin[0].order for origin in kept if origin[0]}
    first_lines = {origin: groups[origin][0] for origin in kept if not origin[0]}
    return sorted(by_agents, key=by_agents.__getitem__) + sorted(first_lines, key=first_lines.__getitem__)


def _find_file(scope: Scope, given: str, by_person: bool) -> tuple[str, str | None, list[Call]]:
    """Return the path that is meant, its text if that may be read, and its calls."""

    def opened(path: str) -> str | None:
        if os.path.isabs(path) and (by_person or working_file.may_open(scope, path)):
            return working_file.read(path)
        return None

    if given.startswith("~"):
        path = scope.home.expand(given)
    else:
        path = os.path.normpath(os.path.join(scope.caller.cwd or "", given))
    if (raw := opened(path)) is not None:
        return path, raw, calls_on(scope, path)
    found, spans = resolve.find_file(scope, given)
    calls = evidence.file_calls(scope, spans)
    if not calls:
        return found, None, calls
    # An old name leads to the file under its latest.
    for each in dict.fromkeys([found, calls[-1].path or found]):
        if each != path and (raw := opened(each)) is not None:
            return each, raw, calls
    return found, None, calls


def _commits(made: set[Commit], cuts: Cuts, whole: int) -> str | None:
    if not made:
        return None
    from flex.text.redact import redact

    shown = cuts.first(sorted(made, key=lambda commit: commit[1]), COMMITS_FOR_EACH, "commits", whole)
    return "; ".join(f"{commit[:10]} {clipped(redact(subject), 80)}" for commit, _, subject in shown)


def _author_columns(call: Call, length: int) -> dict[str, Any]:
    made = {"written_by": call.session["host"], "created_at": call.created_at, "id": call.id}
    return made | {"tool_name": call.tool_name} | wording.story(call, length)


def _no_author_note(changes: list[Call], commit: Commit | None) -> str:
    note = "no agent's edit in the history holds these lines"
    for call in reversed(changes):
        is_in_time = commit is None or 0 <= commit[1] - call.timestamp <= HINT_SECONDS
        if is_in_time and call.operation != "move" and not changes_of(call):
            return f"{note}, but a call whose changes are not recorded may have written them: {call.id}"
    return note


def _offer_sessions(
    scope: Scope, path: str, origins: list[Origin], rows: list[dict[str, Any]], by_person: bool
) -> None:
    """Name the session behind the commit of lines that no edit holds. It need not have written them."""
    unknown = [(row, commit) for row, (_, commit) in zip(rows, origins, strict=True) if commit]
    tree, root = file_names.place(scope, path)
    if not (unknown and tree and working_file.may_read_commits(scope, tree, root, by_person)):
        return
    from flex.history.presets.why.commits import main_session

    for row, (sha, _, _) in unknown[:SESSIONS_OFFERED]:
        # The line's own answer is worth more than the offer.
        with suppress(FlexError):
            if call := main_session(scope, tree, sha):
                row["commit_session"] = call.session["session_id"]


def _note(call: Call, creation: Call | None, foreign: list[Call], path: str) -> str | None:
    if call in foreign:
        if call.path:
            return f"written in {call.path}"
        return f"likely: this script holds the lines and names {path}"
    return "created the file" if call is creation else None


def _ranges(numbers: list[int], index: dict[int, int]) -> list[str]:
    """Return the lines as ranges, such as `3-7` and `12`.

    `index` places each line that is not blank, since blank ones do not break a range.
    """
    runs: list[list[int]] = []
    for number in numbers:
        if runs and index[number] == index[runs[-1][1]] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return [str(first) if first == last else f"{first}-{last}" for first, last in runs]


def _listed(ranges: list[str], cuts: Cuts, whole: int) -> str | None:
    shown = cuts.first(ranges, RANGES_FOR_EACH, "ranges of lines", whole)
    if len(shown) < len(ranges):
        shown = [*shown, "…"]
    return ", ".join(shown) or None
