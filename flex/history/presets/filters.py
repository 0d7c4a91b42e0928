"""`project`, `host`, `since` and `until`, which mean the same in `@sessions`, `@search` and `@cost`."""

from __future__ import annotations

import math

from flex.base import times
from flex.base.errors import UsageError
from flex.history.presets import project_names
from flex.query.presets.call import last_second

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope


class Filters:
    """The filters of one query, given as they were typed. One that was not given is None."""

    def __init__(
        self,
        scope: Scope,
        project: str | None = None,
        host: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> None:
        self.project = project_names.project(scope, project) if project else None
        self.host = _host_named(scope, host) if host else None
        self.since = math.ceil(times.period(since, "since")[0]) if since else None
        """The first second of the period."""
        self.until = last_second(until) if until else None
        """Its last second."""
        if self.since is not None and self.until is not None and self.since > self.until:
            raise UsageError(f"since {since!r} is later than until {until!r}", hint="give the earlier one as since")

    def values(self) -> dict[str, str | int | None]:
        return {"project": self.project, "host": self.host, "since": self.since, "until": self.until}

    def prefilter(self) -> str | None:
        """Return the statement that keeps `search()` to the messages that pass, or None if all do."""
        tests = []
        for column, name in (("project", self.project), ("host", self.host)):
            if name is not None:
                # A prefilter is a statement inside a string, so nothing can be bound in it.
                tests.append(f"{column} = CAST(x'{name.encode().hex()}' AS TEXT)")
        if self.since is not None:
            tests.append(f"timestamp >= {self.since}")
        if self.until is not None:
            tests.append(f"timestamp <= {self.until}")
        if not tests:
            return None
        return "SELECT id FROM messages WHERE " + " AND ".join(tests)


def _host_named(scope: Scope, given: str) -> str:
    if any(member.cell.module == given for member in scope.members):
        return given
    from flex import hosts

    return hosts.find(given).name
