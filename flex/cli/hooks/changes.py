"""What `flex hook add`, `remove` and `import` share: storing the user's hooks, and telling what follows from that."""

from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cli.install import installing
from flex.hooks import registry
from flex.hooks.registry import Registry
from flex.hosts import HOSTS, limits
from flex.hosts.dialect import Plugin
from flex.install import reinstall
from flex.install.result import Result


def store(home: Home, hooks: dict[str, dict[str, Any] | None]) -> Result:
    """Store or remove the hooks, and bring the hosts' entries in line. If that fails, nothing has changed."""
    earlier = registry.put(home, hooks)
    try:
        result = reinstall.rewire(home)
    except (FlexError, OSError):
        registry.restore(home, earlier)
        raise
    # An edition of a host may take no hooks.
    hooked = hooked_hosts(home)
    result.hosts = [host for host in result.hosts if host in hooked]
    if result.changes:
        plugins = [one for one in result.hosts if isinstance(HOSTS[one].scopes["user"].hooks, Plugin)]
        restart = f", and restart {installing.titles(plugins)}" if plugins else ""
        result.notices.append(f"the events in use have changed: start a new session{restart}")
    return result


def hooked_hosts(home: Home) -> list[str]:
    return Registry(home).hosts_of(registry.OWN)


def add_notices(result: Result, events: list[str], timeout: float = 0) -> None:
    """Say where new hooks on these events will not run, or not in full."""
    if not result.hosts:
        result.notices.append("no host has flex's hooks yet; yours run there after `flex install`")
    for name in result.hosts:
        result.notices += limits.of_hook(HOSTS[name], dict.fromkeys(events), timeout)


def as_json(result: Result) -> dict[str, object]:
    changes = [{"path": str(change.path), "action": change.action} for change in result.changes]
    return {"hosts": result.hosts, "changes": changes, "notices": result.notices}
