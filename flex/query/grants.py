"""The projects whose agents the user lets read all other projects."""

from __future__ import annotations

import json

from flex.base import limits
from flex.base.atomic import write_whole
from flex.base.errors import FlexError
from flex.base.locks import Lock
from flex.query.own_project import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

FILE = "allowed.json"
LOCK_SECONDS = 5


class Grants:
    def __init__(
        self,
        everywhere: bool = False,
        projects: dict[str, str | None] | None = None,
        revocations: int = 0,
        hosts: list[str] | None = None,
    ) -> None:
        self.everywhere = everywhere
        self.projects = projects or {}
        """By root, the remote that it had then. Another repository that is cloned to that place inherits nothing."""
        self.revocations = revocations
        """Each one also ends what running servers were told for a session."""
        self.hosts = hosts or []
        """Those that may read all projects while they do not say which one is open."""

    def cover(self, places: list[Place], host: str | None) -> bool:
        """Tell whether an agent may read all projects. One that works in several at once needs a grant in each."""
        if self.everywhere:
            return True
        if not places:
            return host in self.hosts
        return all(place.root in self.projects and self.projects[place.root] == place.origin for place in places)


def read(home: Home) -> Grants:
    """Return the stored grants. A file that is missing or damaged grants nothing."""
    try:
        stored = limits.load_json(limits.read_whole(home.path(FILE)))
        return Grants(
            everywhere=stored["everywhere"] is True,
            projects=dict(stored["projects"]),
            revocations=int(stored["revocations"]),
            hosts=list(stored["hosts"]),
        )
    except (OSError, ValueError, OverflowError, TypeError, KeyError):
        return Grants()


def allow(home: Home, places: list[Place] | None) -> None:
    """Let the agents in those projects read all others. None stands for every project."""
    with Lock(home, "allowed", wait=LOCK_SECONDS):
        grants = read(home)
        if places is None:
            grants.everywhere = True
        for place in places or ():
            grants.projects[place.root] = place.origin
        _write(home, grants)


def revoke(home: Home, place: Place | None) -> None:
    """Take back a project's grant. None takes back every grant."""
    with Lock(home, "allowed", wait=LOCK_SECONDS):
        grants = read(home)
        grants.revocations += 1
        if place is None:
            grants = Grants(revocations=grants.revocations)
        else:
            grants.projects.pop(place.root, None)
        _write(home, grants)


def set_host(home: Home, host: str, *, allowed: bool) -> None:
    with Lock(home, "allowed", wait=LOCK_SECONDS):
        grants = read(home)
        grants.hosts = [name for name in grants.hosts if name != host]
        if allowed:
            grants.hosts.append(host)
        else:
            grants.revocations += 1
        _write(home, grants)


def _write(home: Home, grants: Grants) -> None:
    try:
        write_whole(home.path(FILE), [json.dumps(vars(grants), indent=2).encode(), b"\n"])
    except OSError as error:
        raise FlexError(
            f"cannot write {home.path(FILE)}: {error.strerror}; nothing was changed",
            hint="make flex's data folder writable and free some space",
        ) from error
