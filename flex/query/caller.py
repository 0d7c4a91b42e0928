"""Who is asking, and what the user lets them read."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.cell import HISTORY, Cell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.config import Config
    from flex.cell.belonging import Projects

NO_PROJECT = 'No history was read: this host names no project. params {"projects": "all"} asks the user for all'
LIMITS = ("cells", "projects")
REMOTE = "relay:"
"""A remote caller's host is this and its cells' names, so its limit goes wherever a host's does: into the service,
recall and every preset."""


class Caller:
    def __init__(
        self,
        host: str | None = None,
        cwd: str | None = None,
        identity: dict[str, str] | None = None,
        *,
        confined_to: list[str] | None = None,
        all_projects: bool = False,
    ) -> None:
        self.host = host
        self.cwd = cwd
        self.identity = identity
        """Its session and agent, where they are not this process's own; see `flex.hosts.identity`."""
        self.confined_to = confined_to
        """The folders to whose projects it is kept, in history and team records. None: it is not kept to any."""
        self.all_projects = all_projects
        """It asked for all projects, so `@recall` does not choose one. This opens nothing."""

    def across_projects(self) -> Caller:
        return Caller(self.host, self.cwd, self.identity, confined_to=self.confined_to, all_projects=True)

    @classmethod
    def remote(cls, cells: list[str]) -> Caller:
        return cls(REMOTE + ",".join(cells))

    @property
    def is_remote(self) -> bool:
        """Whether the caller is on another machine. It then reads its cells, and no file of this one."""
        return (self.host or "").startswith(REMOTE)


class Access:
    """A host's limits, from `[hosts.NAME]` in config.toml. None means no limit."""

    def __init__(self, home: Home, host: str | None) -> None:
        self.cells: list[str] | None = None
        self.projects: list[str] | None = None
        """As the user wrote them: folders, or names from the `project` column."""
        self._home = home
        self._folders: Projects | None = None
        self.is_remote = Caller(host).is_remote
        if host is None:
            return
        if self.is_remote:
            self.cells = host.removeprefix(REMOTE).split(",")
            return
        # The prompt hook has its limits cached, and does without this import.
        from flex.base.config import Config

        config = Config(home)
        config.refuse_lookalikes("hosts")
        tables = [table for table in config.keys("hosts") if _host_named(table, config) == host]
        if len(tables) > 1:
            raise FlexError(
                f"{config.path}: [hosts.{tables[0]}] and [hosts.{tables[1]}] are the same host",
                hint="put its limits in one table",
            )
        for table in tables:
            # A mistyped limit must not leave the host free to read everything.
            if unknown := [key for key in config.keys("hosts", table) if key not in LIMITS]:
                raise FlexError(
                    f"{config.path}: [hosts.{table}] has no setting {unknown[0]!r}",
                    hint=f"its settings are {' and '.join(LIMITS)}",
                )
            self.cells = config.strings("hosts", table, "cells")
            self.projects = config.strings("hosts", table, "projects")

    def allows(self, cell: Cell) -> bool:
        if self.is_remote:
            return cell.name in (self.cells or ())
        if self.cells is not None:
            named = {name.replace("-", "_") for name in self.cells}
            return cell.name.replace("-", "_") in named or (cell.in_history and HISTORY in named)
        if self.projects is None or cell.in_history:
            return True
        from flex.cell import kinds

        if kinds.ambient(cell):
            return True
        # Only those can be shown in part, so any other cell must lie wholly within the host's projects.
        return bool(cell.roots) and all(self.allows_project(None, root, None) for root in cell.roots)

    def names(self, cell: Cell) -> bool:
        """Tell whether the user gave this host that very cell."""
        return self.cells is not None and self.allows(cell)

    def allows_project(self, name: str | None, root: str | None, cwd: str | None, *recorded: str | None) -> bool:
        """Tell whether the host may read a project. `recorded` is a session's remote and first commit."""
        if self.projects is None or name in self.projects:
            return True
        if self._folders is None:
            from flex.cell.belonging import Projects, spelling

            self._folders = Projects(self._home, filter(spelling.names_folder, self.projects), clones=False)
        return self._folders.holds(cwd, root, *recorded)


def _host_named(table: str, config: Config) -> str:
    from flex import hosts

    try:
        return hosts.find(table).name
    except FlexError as error:
        raise FlexError(f"{config.path}: [hosts.{table}]: {error.message}", hint=error.hint) from error
