"""Answers `@why`: works out whether a file, a commit or a pull request is meant."""

from __future__ import annotations

import os
import re

from flex.base.errors import FlexError
from flex.history.presets.why import working_file
from flex.history.presets.why.lines import why_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.answer import Answer
    from flex.query.scope import Scope

_PULL_REQUEST = re.compile(r"(?:[#!]|https?://[^/\s]+/(\S+?)/(?:pull|pulls|-/merge_requests)/)(\d{1,9})(?:[/?#]\S*)?")
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?:?", re.DOTALL)


def why(scope: Scope, path: str, limit: int, whole: int = 0, *, by_person: bool = False) -> Answer:
    """Answer `@why` for lines, a commit or a pull request.

    A person, unlike an agent, may ask about any file and any repository that they can read.
    """
    target = path.replace("\0", " ")
    pull_request = _PULL_REQUEST.fullmatch(target)
    if not pull_request and _LINES.fullmatch(target):
        return why_lines(scope, *split_lines(target), limit, whole, by_person)
    if not _is_file_here(scope, target, by_person):
        from flex.history.presets.why import commits

        if pull_request:
            number, repository = int(pull_request[2]), pull_request[1]
            return commits.why_pull_request(scope, number, repository, limit, whole, by_person)
        if answer := commits.why_commit(scope, target, limit, whole, by_person):
            return answer
    return why_lines(scope, target, 0, 0, limit, whole, by_person)


def split_lines(target: str) -> tuple[str, int, int]:
    """Return the path, and the first and last line that it names. Both are 0 for the whole file."""
    lines = _LINES.fullmatch(target)
    if not lines:
        return target, 0, 0
    first, last = int(lines[2]), int(lines[3] or lines[2])
    if not 0 < first <= last:
        raise FlexError(f"{target} names no lines", hint="count from 1, as in app.py:12 or app.py:12-20")
    return lines[1], first, last


def _is_file_here(scope: Scope, target: str, by_person: bool) -> bool:
    """Return whether it names a file that is there, which wins over a branch or a hash of the same name."""
    path = os.path.normpath(os.path.join(scope.caller.cwd or "", target))
    return os.path.isabs(path) and (by_person or working_file.may_open(scope, path)) and os.path.isfile(path)
