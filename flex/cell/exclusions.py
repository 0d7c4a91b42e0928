"""The projects that config.toml keeps out."""

from __future__ import annotations

from flex.base.config import Config
from flex.base.errors import FlexError
from flex.cell import projects
from flex.cell.belonging import Projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from flex.base.home import Home

RULE = "excluded"


def excluded_projects(home: Home, *, hurry: bool = False) -> Projects:
    folders = listed(home, Config(home))
    return from_settings(home, folders, projects.chosen_folders(home) if folders else {}, hurry=hurry)


def listed(home: Home, config: Config) -> list[str]:
    config.refuse_lookalikes("history", "exclude_projects")
    folders = config.strings("history", "exclude_projects") or []
    for folder in folders:
        from flex.cell.belonging.spelling import unexpanded

        # A terminal, the service and each host's hooks have their own variables, and one without it would store all.
        if variable := unexpanded(folder, home):
            raise FlexError(
                f"{config.path}: history.exclude_projects lists '{folder}', but flex does not expand {variable} there",
                hint="write the path out, or start it with ~/; until then flex stores nothing",
            )
    return folders


def from_settings(home: Home, folders: list[str], chosen: Mapping[str, str], *, hurry: bool) -> Projects:
    return Projects(home, folders, chosen=chosen, remember_as=RULE, hurry=hurry)
