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


class Sums(NamedTuple):
    """Of the requests to one model."""

    model: str | None
    requests: int
    priced: int
    dollars: float | None
    tokens: tuple[float, ...]
    """In the order of `TOKENS`."""


class Spent:
    """What some requests used. The totals are worked out when asked for, since a page has thousands of these."""

    def __init__(self, *parts: Spent) -> None:
        self.sums: list[Sums] = [sums for part in parts for sums in part.sums]

    @property
    def requests(self) -> int:
        return sum(sums.requests for sums in self.sums)

    @property
    def tokens(self) -> dict[str, int]:
        return {name: int(sum(sums.tokens[at] for sums in self.sums)) for at, name in enumerate(TOKENS)}

    @property
    def dollars(self) -> float | None:
        """None if no request has a price."""
        known = [sums.dollars for sums in self.sums if sums.dollars is not None]
        return sum(known) if known else None

    @property
    def unpriced(self) -> Counter[str | None]:
        """The requests without a price, by model."""
        found: Counter[str | None] = Counter()
        for sums in self.sums:
            if sums.priced < sums.requests:
                found[sums.model] += sums.requests - sums.priced
        return found

    def columns(self) -> dict[str, Any]:
        return {
            "cost_usd": None if self.dollars is None else round(self.dollars, CENT_PLACES),
            "requests": self.requests,
            "unpriced_requests": self.unpriced.total(),
            **self.tokens,
        }


def spending(scope: Scope, period: Period, groups: tuple[str, ...]) -> dict[tuple[Any, ...], Spent]:
    """Return what was spent for each value of `groups`, which are SQL about the view. A number sorts fastest first."""
    named = ", ".join(f"{group} AS group_{at}" for at, group in enumerate(groups))
    names = ", ".join(f"group_{at}" for at in range(len(groups)))
    sums = ", ".join(f"total({name})" for name in TOKENS)
    # The LIMIT keeps the view out of the aggregate, where SQLite would look up each request's turn in vain.
    select = f"""SELECT {names}, model, count(*), count(cost_usd), sum(cost_usd), {sums} FROM (
            SELECT {named}, model, cost_usd, {", ".join(TOKENS)} FROM usage
            WHERE {IN_PERIOD} AND (:counted = '[]' OR usage_id NOT IN (SELECT value FROM json_each(:counted)))
            LIMIT -1
        ) GROUP BY {names}, model"""
    found: dict[tuple[Any, ...], Spent] = defaultdict(Spent)
    for at, member in enumerate(scope.members):
        counted = json.dumps(_counted_already(member, scope.members[:at], period))
        rows: list[Any] = member.db.execute(select, period._asdict() | {"counted": counted}).fetchall()
        for row in rows:
            group, tokens = row[: len(groups)], row[-len(TOKENS) :]
            model, requests, priced, dollars = row[len(groups) : -len(TOKENS)]
            found[group].sums.append(Sums(model, requests, priced, dollars, tokens))
    return dict(found)


def _counted_already(member: Member, earlier: list[Member], period: Period) -> list[str]:
    """Return the requests in earlier cells of the same host. An archive or an import may hold them too."""
    ids: list[str] = []
    for other in earlier:
        if other.cell.module == member.cell.module:
            rows = other.db.execute(f"SELECT usage_id FROM usage WHERE {IN_PERIOD}", period._asdict())
            ids += [usage_id for (usage_id,) in rows]
    return ids
