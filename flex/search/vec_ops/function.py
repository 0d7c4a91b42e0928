"""`vec_ops(tokens [, prefilter])`, and the older `vec_ops('_raw_chunks', text [, tokens [, prefilter]])`."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.query.functions import Hits
from flex.search.vec_ops import tokens
from flex.search.vec_ops.spaces import how_to_get_vectors, member_spaces
from flex.vectors.model_files import need_runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope


def vec_ops(scope: Scope, first: str, *rest: str | None) -> Hits:
    request, prefilter = _read_arguments(first, rest)
    eligible = scope.eligible(prefilter)
    for doubt in request.doubts:
        scope.notice(doubt)
    spaces = member_spaces(scope)
    if not spaces:
        scope.notice(f"vec_ops() found nothing: {how_to_get_vectors(scope)}; search() and keyword() work meanwhile")
        return Hits([])
    need_runtime()
    from flex.search.vec_ops.ranking import rank

    return rank(scope, request, spaces, eligible)


def _read_arguments(first: str, rest: tuple[str | None, ...]) -> tuple[tokens.Request, str | None]:
    if first == "_raw_chunks" and rest:
        text, modifiers, prefilter = (*rest, None, None)[:3]
        return tokens.parse(modifiers or "", similar=text if text and text.strip() else None), prefilter
    if len(rest) > 1 or (first == "_raw_sources" and rest):
        raise FlexError(
            "vec_ops() takes tokens and a prefilter, and scores chunks only",
            hint="use vec_ops('similar:TEXT diverse', 'SELECT id FROM ...'); GROUP BY session_id ranks whole sessions",
        )
    return tokens.parse(first), rest[0] if rest else None
