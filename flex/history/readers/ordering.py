"""Puts originals before their copies: the first copy of a message that is stored decides which session it is in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from flex.history.readers.finding import is_database


def after_their_originals(paths: Sequence[str], originals: Mapping[str, Sequence[str]]) -> list[str]:
    """Return `paths` in their order, except that each one's originals move up to just before it."""
    ordered: dict[str, None] = {}
    entered = set()
    pending = list(reversed(paths))
    while pending:
        path = pending[-1]
        if path in entered:
            ordered.setdefault(pending.pop())
        else:
            entered.add(path)
            pending += [original for original in reversed(originals.get(path, ())) if original not in entered]
    return list(ordered)


def parents_first(paths: Sequence[str], session_of: Callable[[str], str], parent_of: Callable[[str], str]) -> list[str]:
    """Put originals first, where each file is one session and names the session that it was copied from."""
    by_session = {session_of(path): path for path in paths}
    originals = {path: [by_session[parent]] for path in paths if (parent := parent_of(path)) in by_session}
    return after_their_originals(paths, originals)


def databases_first(paths: Sequence[str]) -> list[str]:
    """Put databases before files.

    A host that moved to a database copied its older files into it, and went on there.
    """
    return sorted(paths, key=lambda path: not is_database(path))
