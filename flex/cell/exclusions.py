"""The projects that config.toml keeps out."""

from __future__ import annotations

from flex.base.config import Config
from flex.cell import projects
from flex.cell.belonging import Projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from flex.base.home import Home

RULE = "excluded"


def excluded_projects(home: Home, *, hurry: bool = False) -> Projects:
    folders = listed(Config(home))
    return from_settings(home, folders, projects.chosen_folders(home) if folders else {}, hurry=hurry)


def listed(config: Config) -> list[str]:
    config.refuse_lookalikes("history", "exclude_projects")
    return config.strings("history", "exclude_projects") or []


def from_settings(home: Home, folders: list[str], chosen: Mapping[str, str], *, hurry: bool) -> Projects:
    return Projects(home, folders, chosen=chosen, remember_as=RULE, hurry=hurry)
