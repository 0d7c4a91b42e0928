"""Sums of the view `usage`, over all the cells of a query."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.member import Member
    from flex.query.scope import Scope

TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
CENT_PLACES = 4


class Period(NamedTuple):
    since: int
    until: int
    project: str | None
    host: str | None


IN_PERIOD = """timestamp BETWEEN :since AND :until AND (:project IS NULL OR project = :project)
    AND (:host IS NULL OR host = :host)"""


class Spent:
    def __init__(self) -> None:
        self.requests = 0
        self.tokens = dict.fromkeys(TOKENS, 0)
        self.dollars: float | None = None
        """None while no request has a price."""
        self.unpriced: Counter[str | None] = Counter()
        """The requests without one, by model."""

    def add(self, other: Spent) -> None:
        self.requests += other.requests
        for name in TOKENS:
            self.tokens[name] += other.tokens[name]
        if other.dollars is not None:
            self.dollars = (self.dollars or 0) + other.dollars
        if other.unpriced:
            self.unpriced += other.unpriced

    def columns(self) -> dict[str, Any]:
        return {
            "cost_usd": None if self.dollars is None else round(self.dollars, CENT_PLACES),
            "requests": self.requests,
            "unpriced_requests": self.unpriced.total(),
            **self.tokens,
        }


def spending(scope: Scope, period: Period, groups: tuple[str, ...]) -> dict[tuple[Any, ...], Spent]:
    """Return what was spent for each value of `groups`, which are SQL about the view."""
    named = ", ".join(f"{group} AS group_{at}" for at, group in enumerate(groups))
    names = ", ".join(f"group_{at}" for at in range(len(groups)))
    sums = ", ".join(f"total({name})" for name in TOKENS)
    # The LIMIT keeps the view out of the aggregate, where SQLite would look up each request's turn in vain.
    select = f"""SELECT json_array({names}), model, count(*), count(cost_usd), sum(cost_usd), {sums} FROM (
            SELECT {named}, model, cost_usd, {", ".join(TOKENS)} FROM usage
            WHERE {IN_PERIOD} AND (:counted = '[]' OR usage_id NOT IN (SELECT value FROM json_each(:counted)))
            LIMIT -1
        ) GROUP BY {names}, model"""
    found: dict[tuple[Any, ...], Spent] = defaultdict(Spent)
    for at, member in enumerate(scope.members):
        counted = json.dumps(_counted_already(member, scope.members[:at], period))
        rows: list[Any] = member.db.execute(select, period._asdict() | {"counted": counted}).fetchall()
        for group, model, requests, priced, dollars, *tokens in rows:
            part = Spent()
            part.requests, part.dollars = requests, dollars
            part.tokens = dict(zip(TOKENS, map(int, tokens), strict=True))
            if priced < requests:
                part.unpriced[model] = requests - priced
            found[tuple(json.loads(group))].add(part)
    return dict(found)


def _counted_already(member: Member, earlier: list[Member], period: Period) -> list[str]:
    """Return the requests in earlier cells of the same host. An archive or an import may hold them too."""
    ids: list[str] = []
    for other in earlier:
        if other.cell.module == member.cell.module:
            rows = other.db.execute(f"SELECT usage_id FROM usage WHERE {IN_PERIOD}", period._asdict())
            ids += [usage_id for (usage_id,) in rows]
    return ids
