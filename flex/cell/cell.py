"""What is known of a cell without opening it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

HISTORY = "history"
"""The kind of cell that holds sessions, and the name under which all of those answer together."""


class Cell:
    def __init__(
        self,
        *,
        path: str,
        uuid: str,
        name: str,
        module: str,
        kind: str = HISTORY,
        roots: Sequence[str] = (),
        embed: bool = True,
        watch: bool = True,
        description: str = "",
        options: Mapping[str, Any] | None = None,
        origin: str | None = None,
    ) -> None:
        self.path = path
        self.uuid = uuid
        self.name = name
        self.module = module
        self.kind = kind
        self.roots = list(roots)
        """The folders that it follows. Recorded, since hosts hide their own variables from the servers they start."""
        self.embed = embed
        self.watch = watch
        self.description = description
        self.options = dict(options or {})
        """The module's own settings, as JSON values. Never a secret."""
        self.origin = origin
        """The hub that it was pulled from. Its module is then `hub`, and only another pull changes it."""

    @property
    def in_history(self) -> bool:
        return self.kind == HISTORY and not self.origin

    def to_json(self) -> str:
        """Return the settings as JSON.

        They are kept in both the registry and the cell, so that either can be rebuilt from the other.
        """
        import json

        return json.dumps({key: value for key, value in vars(self).items() if key != "path"})
