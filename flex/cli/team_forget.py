"""The team's part in `flex forget`. On a machine that has joined none it does nothing, and imports nothing."""

import os
from typing import Any

from flex.base import phrases
from flex.base.home import Home
from flex.cli.output import note
from flex.history.upkeep.forget.selection import Selection, is_held


class TeamPart:
    def __init__(self, home: Home, name: str | None, selection: Selection) -> None:
        self._home = home
        self._named = selection.ids
        self._joined = os.path.exists(home.path("team", "node.db"))
        self.ids: list[str] = []
        self.is_all = False
        """Whether nothing but pulled records is meant."""
        self.needs_consent = False
        """As with this machine's own, a note that is named by its id goes without a question."""
        if not self._joined:
            return
        from flex.team import forgetting, team_cell

        self._cell = team_cell.find_cell(home)
        named = bool(self._cell and name == self._cell.name)
        if named or name is None:
            self._pulled = forgetting.plan(home, selection, named=named)
            self.ids = self._pulled.ids
            self.needs_consent = bool(self.ids) and not (selection.ids and self._pulled.only_notes)
            names_only_pulled = not selection.ids or set(selection.ids) == set(self.ids)
            all_pulled = bool(self.ids) and names_only_pulled
            self.is_all = named or (all_pulled and not is_held(home, selection))

    def describe(self, *, done: bool) -> str:
        if not (self.ids and self._cell):
            return ""
        own, others = len(self._pulled.own), len(self._pulled.others)
        parts = []
        if own:
            parts.append(f"{phrases.count(own, 'record')} of yours, for everyone")
        if others:
            parts.append(f"{phrases.count(others, 'record')} of others, on this machine only")
        return f"{self._cell.name}: {'forgot' if done else 'would forget'} {', and '.join(parts)}."

    def as_data(self) -> dict[str, Any]:
        if not self.ids:
            return {}
        return {"team": {"everywhere": self._pulled.own, "here": self._pulled.others}}

    def carry_out(self) -> None:
        """Forget the team's records. Call it after this machine's own notes and messages have gone."""
        if self._joined:
            from flex.team import forgetting

            if waiting := forgetting.forget(self._home, self.ids, self._named):
                note(
                    f"Waiting for your team's server: {phrases.count(waiting, 'deletion')}; `flex team push` sends now."
                )
