"""What an answer leaves out, and the arguments that bring it in."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeVar

    Item = TypeVar("Item")

OPENING = "cut short: "
WHOLE = "whole"
"""The parameter that lifts the fixed sizes of a preset's smaller lists. `limit` sizes its main one."""


class Cuts:
    """The lists of one answer that have been cut. It is false while the answer is whole."""

    def __init__(self) -> None:
        self.arguments: dict[str, int] = {}
        """What to change in the call to get the rest."""
        self.is_counted = True
        """If not, those arguments give more, but perhaps not all."""
        self._lists: dict[str, tuple[int, int, bool]] = {}

    def __bool__(self) -> bool:
        return bool(self._lists)

    def add(self, what: str, shown: int, total: int, arguments: dict[str, int], *, or_more: bool = False) -> None:
        """Note that only `shown` of `total` are given. Lists of one name, as in each row's value, add up."""
        if shown >= total:
            return
        shown_before, total_before, more_before = self._lists.get(what, (0, 0, False))
        self._lists[what] = (shown_before + shown, total_before + total, more_before or or_more)
        self.is_counted = self.is_counted and not or_more
        for name, value in arguments.items():
            self.arguments[name] = max(value, self.arguments.get(name, 0))

    def to_limit(self, items: Sequence[Item], limit: int, what: str = "rows") -> list[Item]:
        """Return the first `limit` of them."""
        self.add(what, limit, len(items), {"limit": len(items)})
        return list(items[:limit])

    def first(self, items: Sequence[Item], most: int, what: str, whole: object) -> list[Item]:
        """Return the first `most` of them, or all if the caller asked for the whole."""
        if whole:
            return list(items)
        self.add(what, most, len(items), {WHOLE: 1})
        return list(items[:most])

    def last(self, items: Sequence[Item], most: int, what: str, whole: object) -> list[Item]:
        return self.first(items[::-1], most, what, whole)[::-1]

    def notice(self, how: str) -> str:
        """Return the notice of what was cut. `how` is the call, or the change to it, that gives the rest."""
        lists = [f"{_share(*counts)} {what}" for what, counts in self._lists.items()]
        return f"{OPENING}{', '.join(lists)}; for {'the rest' if self.is_counted else 'more'}: {how}"


def _share(shown: int, total: int, or_more: bool) -> str:
    if not or_more:
        return f"{shown:,} of {total:,}"
    # "10 of at least 11" would read as if little were missing.
    if total == shown + 1:
        return f"only {shown:,}"
    return f"{shown:,} of at least {total:,}"
