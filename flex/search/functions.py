"""The table functions that SQL can call. A new one is a loader and an entry in `FUNCTIONS`."""

from __future__ import annotations

from flex.query.functions import Function, Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _search() -> Callable[..., Hits]:
    from flex.search.hybrid.function import search

    return search


def _keyword() -> Callable[..., Hits]:
    from flex.search.keyword.function import keyword

    return keyword


def _vec_ops() -> Callable[..., Hits]:
    from flex.search.vec_ops.function import vec_ops

    return vec_ops


FUNCTIONS = {
    "search": Function(
        _search, ("id", "score", "snippet"), "search(text [, prefilter])", 3, "Words and meaning; the best 500."
    ),
    "keyword": Function(
        _keyword,
        ("id", "rank", "snippet", "matched_tokens", "dropped_tokens"),
        "keyword(text [, prefilter] [, 'limit:N'])",
        3,
        'Every match, in tool output too. "phrase", prefix*, AND, OR, NOT.',
    ),
    "vec_ops": Function(
        _vec_ops,
        ("id", "score", "_z"),
        "vec_ops(tokens [, prefilter])",
        4,
        "By meaning: similar:TEXT suppress:TEXT diverse decay:DAYS centroid:ID from:A to:B pool:N.",
    ),
}
