"""Reading a list of hook entries. Users edit ours and add to its group, so ours is known by its command."""

from collections.abc import Iterator
from typing import Any

from flex.hosts.dialect import TOOL_EVENTS
from flex.install.formats.document import digest

# Of an entry whose hooks are quick. Codex asks for a new review when an entry changes, so these must stay as they are.
SECONDS = 15
SESSION_END_SECONDS = 3


def by_event(hooks: Any) -> dict[str, Any]:
    """Return a config's lists of entries by event. A host may keep one list, whose entries name their events."""
    if isinstance(hooks, dict):
        return hooks
    lists: dict[str, Any] = {}
    for _, _, entry in handlers(hooks):
        lists.setdefault(str(entry.get("event")), []).append(entry)
    return lists


def handlers(entries: Any) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Yield each handler, with the position of its entry and its position in that. Some hosts have no groups."""
    for at, entry in enumerate(entries if isinstance(entries, list) else ()):
        group = entry.get("hooks", [entry]) if isinstance(entry, dict) else None
        for inner, handler in enumerate(group if isinstance(group, list) else ()):
            if isinstance(handler, dict):
                yield at, inner, handler


def marks(entries: Any) -> list[str]:
    """Return the digest of each handler's command."""
    return [_mark(handler) for _, _, handler in handlers(entries)]


def same_call(entries: Any, ours: dict[str, Any]) -> dict[str, Any] | None:
    """Return the first entry that has the command of ours, without the user's other handlers."""
    for at, _, handler in handlers(entries):
        if _mark(handler) in marks([ours]):
            return entries[at] | {"hooks": [handler]} if "hooks" in entries[at] else handler
    return None


def allows(entries: Any, ours: dict[str, Any]) -> bool:
    """Return whether the entry with the command of ours, if any, lets through all its tools and gives all its time."""
    theirs = same_call(entries, ours)
    if theirs is None:
        return True
    # The usual time is the user's to shorten.
    is_usual = _timeout(ours) in (SECONDS, SECONDS * 1000, SESSION_END_SECONDS, SESSION_END_SECONDS * 1000)
    if not is_usual and _timeout(theirs) < _timeout(ours):
        return False
    _, _, handler = next(handlers([ours]))
    if not set(_line(handler).split()) & set(TOOL_EVENTS):
        return True
    their_tools, our_tools = (set(str(entry.get("matcher") or "*").split("|")) for entry in (theirs, ours))
    return bool(their_tools & {"*", ".*"}) or our_tools <= their_tools


def without(entries: list[Any], ours: list[str]) -> list[Any]:
    """Return the entries without the handlers that have our marks, and without the groups that held nothing else."""

    def is_ours(handler: Any) -> bool:
        return isinstance(handler, dict) and _mark(handler) in ours

    left = []
    for entry in entries:
        if not set(marks([entry])) & set(ours):
            left.append(entry)
        elif theirs := [handler for handler in entry.get("hooks", ()) if not is_ours(handler)]:
            left.append(entry | {"hooks": theirs})
    return left


def _mark(handler: dict[str, Any]) -> str:
    return digest(_line(handler))


def _line(handler: dict[str, Any]) -> Any:
    return handler.get("command") or handler.get("bash")


def _timeout(entry: dict[str, Any]) -> float:
    _, _, handler = next(handlers([entry]))
    timeout = handler.get("timeout") or handler.get("timeoutSec")
    return timeout if isinstance(timeout, int | float) else 0
