"""What an install or an uninstall did, or would do."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from flex.install.planning.diff import unified
from flex.install.planning.plan import Plan
from flex.install.translate.outcomes import Installed, Skipped


@dataclass(frozen=True)
class Change:
    path: Path
    _before: bytes | None = field(repr=False)
    _after: bytes | None = field(repr=False)
    _shown: set[str] | None = field(repr=False, compare=False)

    @property
    def action(self) -> str:
        """`created`, `changed` or `removed`."""
        if self._before is None:
            return "created"
        if self._after is None:
            return "removed"
        return "changed"

    @cached_property
    def diff(self) -> str:
        return unified(str(self.path), self._before, self._after, shown=self._shown)

    def respelled(self, old: str, new: str) -> "Change":
        """Return the change with one path in the place of another."""
        after, shown = self._after, self._shown
        # A config may hold a Windows path with its backslashes doubled, or turned.
        for divider in dict.fromkeys((os.sep, os.sep.replace("\\", "\\\\"), "/")):
            spelt, wanted = old.replace(os.sep, divider), new.replace(os.sep, divider)
            after = after and after.replace(os.fsencode(spelt), os.fsencode(wanted))
            shown = shown and {value.replace(spelt, wanted) for value in shown}
        return Change(self.path, self._before, after, shown)


@dataclass
class Result:
    hosts: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    installed: list[Installed] = field(default_factory=list)


def with_changes(result: Result, plan: Plan) -> Result:
    """Add the steps and the notices of a finished plan to the result, and return that."""
    for step in plan.steps:
        result.changes.append(Change(Path(step.record.named), step.before, step.after, step.shown))
    result.skipped = list(dict.fromkeys(result.skipped))
    result.notices = list(dict.fromkeys(plan.notices + result.notices))
    return result
