"""What a query gives back."""

from __future__ import annotations

from flex.query.cuts import Cuts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INFINITY = float("inf")


class Answer:
    def __init__(
        self,
        rows: list[dict[str, Any]],
        *,
        in_parts: bool = False,
        notices: list[str] | None = None,
        cuts: Cuts | None = None,
    ) -> None:
        self.rows = rows
        self.in_parts = in_parts
        """Each row is `{"query": PART, "results": [...]}`."""
        self.notices = notices or []
        self.cuts = cuts or Cuts()
        """What a preset left out. Whoever called it turns this into a notice."""

    @classmethod
    def of_parts(cls, parts: dict[str, list[dict[str, Any]]], cuts: Cuts | None = None) -> Answer:
        return cls([{"query": name, "results": rows} for name, rows in parts.items()], in_parts=True, cuts=cuts)

    @property
    def parts(self) -> dict[str, list[dict[str, Any]]]:
        """The rows of each part, of an answer that is in parts."""
        return {part["query"]: part["results"] for part in self.rows}

    def for_json(self) -> Answer:
        """Describe the values that JSON cannot hold, in place."""
        rows = self.rows
        if self.in_parts:
            rows = [row for part in self.rows for row in part["results"]]
        for row in rows:
            for name, value in row.items():
                if isinstance(value, bytes):
                    row[name] = f"<blob of {len(value)} bytes; select hex() to see it>"
                elif isinstance(value, float) and abs(value) == INFINITY:
                    row[name] = "Infinity" if value > 0 else "-Infinity"
        return self


class Ambiguous(Exception):
    """The argument fits several things. They are the answer."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.rows = rows
