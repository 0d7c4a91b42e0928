"""`flex hook import`: what taking the hooks in Claude Code's settings to the other hosts would change."""

import os
from dataclasses import dataclass, field
from typing import Any

from flex.base import limits, user_hooks
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hooks.claude import following
from flex.hosts import HOSTS
from flex.hosts.dialect import HookFile
from flex.install.bundles import claude_hooks
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.planning import hook_entries
from flex.install.storage import disk

RUN_THEM_ALREADY = ("claude-code", "cursor", "grok", "windsurf")
"""These hosts read Claude Code's settings unless the user tells them not to."""


@dataclass(frozen=True)
class Row:
    name: str
    action: str
    """`added`, `changed`, `kept`, `removed`, or `skipped` for one that cannot be carried."""
    event: str
    command: str
    remark: str = ""


@dataclass
class Import:
    source: str
    hooks: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    """What to store under each name, or None to remove it."""
    rows: list[Row] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def is_behind(self) -> bool:
        return any(row.action in ("added", "changed", "removed") for row in self.rows)


def plan(home: Home) -> Import:
    """Compare Claude Code's settings with the last import. Nothing is written, and no hook is run."""
    planned = Import(os.path.join(HOSTS["claude-code"].folder(home), "settings.json"))
    settings = _read(planned.source, "json")
    try:
        listed = following.listed_in(settings)
    except ValueError as error:
        raise FlexError(f"{planned.source}: {error}; nothing was changed", hint="correct that file") from error
    stored = user_hooks.load(home)["hooks"]
    earlier = {name: hook for name, hook in stored.items() if hook.get("imported_from")}
    if earlier and not os.path.exists(planned.source):
        hint = "the hooks that you imported still run; `flex hook remove NAME` removes one"
        raise FlexError(f"{planned.source} does not exist; nothing was changed", hint=hint)
    carried = [(one, claude_hooks.stored_form(one.fields)) for one in listed if one.fields]
    names = following.name_all([hook for _, hook in carried], earlier, set(stored))
    own_entries = _commands_of_other_hosts(home)

    for name, (one, hook) in zip(names, carried, strict=True):
        also_in = [host for host, event, line in own_entries if event in hook["on"] and line == one.shown]
        hook["skip_hosts"] = list(dict.fromkeys([*RUN_THEM_ALREADY, *also_in]))
        hook["imported_from"] = home.shorten(planned.source)
        remarks = [one.remark, *(f"{HOSTS[host].title} has it in its own config" for host in also_in)]
        planned.hooks[name] = hook
        action = _action(earlier.get(name), hook)
        planned.rows.append(Row(name, action, one.event, one.shown, "; ".join(filter(None, remarks))))
    for name in sorted(earlier.keys() - planned.hooks.keys()):
        planned.hooks[name] = None
        planned.rows.append(Row(name, "removed", "", ""))
    planned.rows += [Row("", "skipped", one.event, one.shown, one.remark) for one in listed if not one.fields]

    plugins = settings.get("enabledPlugins")
    if isinstance(plugins, dict) and any(plugins.values()):
        planned.notices.append("the hooks of Claude Code's plugins are not imported")
    return planned


def projects_own(folder: str, source: str) -> list[str]:
    """Return the project's settings that have hooks. Those are for that project alone, and so are not imported."""
    paths = [os.path.join(folder, ".claude", name) for name in ("settings.json", "settings.local.json")]
    found = []
    for path in paths:
        try:
            if os.path.realpath(path) != os.path.realpath(source) and following.listed_in(_read(path, "json")):
                found.append(path)
        except (FlexError, ValueError):
            continue
    return found


def _action(earlier: dict[str, Any] | None, hook: dict[str, Any]) -> str:
    if earlier is None:
        return "added"
    return "kept" if hook.items() <= earlier.items() else "changed"


def _commands_of_other_hosts(home: Home) -> list[tuple[str, str, object]]:
    """Return the host, event and line of each hook that the user has given to another host by hand."""
    found = []
    for host in HOSTS.values():
        way = host.scopes["user"].hooks
        if host.name in RUN_THEM_ALREADY or not host.dialect or not isinstance(way, HookFile):
            continue
        try:
            settings = _read(way.file.resolve(home, str(host.folder(home))), way.syntax)
        except FlexError:
            continue  # The installer reports it.
        lists = hook_entries.by_event(settings.get("hooks"))
        for event, theirs in host.dialect.names.items():
            for _, _, handler in hook_entries.handlers(lists.get(theirs)):
                found.append((host.name, event, handler.get("command") or handler.get("bash")))
    return found


def _read(path: str, syntax: str) -> dict[str, Any]:
    try:
        data = Document(syntax, disk.read(path)).data
    except (Unfit, limits.OverLimit) as error:
        raise FlexError(f"{path} {error}; nothing was changed", hint="correct that file") from error
    return data if isinstance(data, dict) else {}
