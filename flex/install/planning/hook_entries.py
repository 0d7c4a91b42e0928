"""Reading a list of hook entries. Users edit ours and add to its group, so ours is known by its command."""

from collections.abc import Iterator
from typing import Any

from flex.install.formats.document import digest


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
    return digest(handler.get("command") or handler.get("bash"))
