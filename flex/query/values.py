"""Reading through the engine, for work whose result is not rows."""

from collections.abc import Callable
from typing import TypeVar

from flex.base.home import Home
from flex.query import engine
from flex.query.answer import Answer
from flex.query.caller import Caller
from flex.query.scope import Scope

Value = TypeVar("Value")


def value_within(
    home: Home,
    work: Callable[[Scope], Value],
    cell: str | None,
    caller: Caller | None,
    cancelled: Callable[[], bool] | None = None,
) -> tuple[Value, list[str]]:
    """Return what `work` gives, and the notices. It runs as in `engine.within`, under the same guard."""
    answer = engine.within(home, lambda scope: Answer([{"value": work(scope)}]), cell, caller, cancelled=cancelled)
    return answer.rows[0]["value"], answer.notices
