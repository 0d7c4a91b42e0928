"""What is known of a tool."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Setting(NamedTuple):
    """Where a tool is installed. `scope` is user or project, or public for one that is only listed on GitHub."""

    host: str | None
    scope: str = "user"
    project: str | None = None
    plugin: str | None = None
    enabled: bool | None = True


@dataclass
class Tool:
    kind: str
    name: str
    setting: Setting
    path: str | None = None
    description: str | None = None
    body: str = ""
    command: str | None = None
    url: str | None = None
    version: str | None = None
    call_pattern: str | None = None
    """A GLOB for the names that its host gives its calls."""
    stars: int | None = None
    extra: dict[str, Any] = field(default_factory=dict)
