"""Which of a scope's cells can be searched by meaning, and with what model. Imports no numpy until they can."""

from __future__ import annotations

from flex.vectors.models import ModelError
from flex.vectors.space import describe_mix, model_for, space_in_use

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.vectors.encoder import Encoder
    from flex.vectors.space import Space


def member_spaces(scope: Scope) -> dict[Member, Space]:
    """Return the members that have vectors. They must share one space: cosines of two models do not compare."""
    spaces = {member: space for member in scope.members if (space := space_in_use(member.db))}
    if models := describe_mix({member.cell.name: space for member, space in spaces.items()}):
        raise ModelError(
            f"the cells of {scope.name} have vectors of different models: {models}",
            hint="query one of them, or give them one model with `flex reembed --cell history --model MODEL`",
        )
    return spaces


def load_encoder(scope: Scope, spaces: dict[Member, Space]) -> Encoder:
    from flex.vectors.model_files import locate

    model = model_for(scope.home, next(iter(spaces.values())))
    locate(scope.home, model)
    from flex.vectors import encoder

    return encoder.load(scope.home, model)


def how_to_get_vectors(scope: Scope) -> str:
    if any(member.cell.embed for member in scope.members):
        from flex.vectors.model_files import need_runtime

        try:
            need_runtime()
        except ModelError as error:
            return f"{error.message}; {error.hint}"
        return f"{scope.name} has no vectors yet; `flex sync` makes them"
    return f"vectors are turned off for {scope.name}; `flex reembed --cell {scope.name}` turns them on"


def is_waiting(member: Member) -> bool:
    return member.cell.embed and bool(member.count_pending(at_most=1))
