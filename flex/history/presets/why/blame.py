"""A file line by line, each with the call that wrote it. It quotes the disk, so it is for people and is no preset."""

from __future__ import annotations

from typing import Any

from flex.base import times
from flex.base.errors import FlexError
from flex.history.presets.why import matching, working_file
from flex.history.presets.why.authors import trace
from flex.history.presets.why.call import Call
from flex.history.presets.why.lines import Commit, Origin, file_and_text, lines_asked
from flex.history.presets.why.preset import split_lines
from flex.query.answer import Answer
from flex.query.scope import Scope
from flex.text.excerpts import clipped, excerpt
from flex.text.redact import redact

REQUEST_CHARACTERS = 200
ORIGIN_COLUMNS = ("origin", "host", "created_at", "id", "session_id", "prompt", "commit", "subject")


def blame(scope: Scope, target: str, *, by_person: bool) -> Answer:
    """Return the parts `file`, `origins` and `lines`, for `PATH[:LINE[-LINE]]`.

    An origin is a call or, for lines that no recorded edit holds, their commit. A line names its origin by number.
    """
    given, first, last = split_lines(target)
    path, raw, calls, known = file_and_text(scope, given, by_person)
    if known is None:
        raise FlexError(
            f"{path} is not on the disk, and the history does not hold its whole text",
            hint="without --blame, `flex why` shows its latest changes",
        )
    text = matching.Text(known)
    numbers = lines_asked(scope, path, text, first, last) if first else text.numbers
    commits = working_file.commits(scope, path, raw, numbers) if raw is not None else {}
    authors, _, _ = trace(scope, path, text, calls, numbers, {number: commit[1] for number, commit in commits.items()})
    if first and numbers:
        shown = range(min(first, numbers[0]), min(max(last, numbers[-1]), len(text.lines)) + 1)
    else:
        shown = range(1, len(text.lines) + 1)
    origins: dict[Origin, int] = {}
    lines = []
    for number in shown:
        origin = None
        if number in authors:
            origin = origins.setdefault((authors[number], None), len(origins) + 1)
        elif number in commits:
            origin = origins.setdefault((None, commits[number]), len(origins) + 1)
        lines.append({"line": number, "origin": origin, "text": text.lines[number - 1]})
    summary = {"path": path, "by_agents": f"{len(authors)} of {len(numbers)} lines"}
    described = [_described(number, *origin) for origin, number in origins.items()]
    return Answer.of_parts({"file": [summary], "origins": described, "lines": lines})


def _described(number: int, call: Call | None, commit: Commit | None) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(ORIGIN_COLUMNS) | {"origin": number}
    if call:
        row |= {"host": call.session["host"], "created_at": call.created_at, "id": call.id}
        row["session_id"] = call.session["session_id"]
        if asked := call.request.asked:
            row["prompt"] = excerpt(asked.text, REQUEST_CHARACTERS)
    elif commit:
        sha, moment, subject = commit
        row |= {"created_at": times.in_utc(moment, times.AS_IN_CELLS), "commit": sha}
        row["subject"] = clipped(redact(subject), REQUEST_CHARACTERS)
    return row
