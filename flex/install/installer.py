"""Installing and uninstalling: chooses the hosts, fills a plan, and has it applied."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from flex.base import phrases
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.hosts import HOSTS, Host, find
from flex.hosts.dialect import Plugin
from flex.install import adopt
from flex.install.apply.transaction import transact
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle
from flex.install.host_install import as_installed, installs_of, record_for, repeat, want
from flex.install.planning.diff import unified
from flex.install.planning.edits import File
from flex.install.planning.plan import Plan
from flex.install.project import adopt_project
from flex.install.status import command_for
from flex.install.storage.ledger import Install
from flex.install.translate.host_edits import PARTS, Skipped
from flex.install.trust import accept_hooks, codex_reviews


@dataclass(frozen=True)
class Change:
    path: Path
    _before: bytes | None = field(repr=False)
    _after: bytes | None = field(repr=False)
    _shown: set[str] | None = field(repr=False, compare=False)

    @property
    def action(self) -> str:
        """`created`, `changed` or `removed`."""
        return "created" if self._before is None else "removed" if self._after is None else "changed"

    @cached_property
    def diff(self) -> str:
        return unified(str(self.path), self._before, self._after, shown=self._shown)


@dataclass
class Result:
    hosts: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def install(
    home: Home,
    bundle: Bundle,
    names: Sequence[str],
    *,
    project: str | None = None,
    without: Collection[str] = (),
    command: str = "",
    memory_slot: bool = False,
    memory_tool: bool = False,
    force: bool = False,
    upgrade: bool = False,
    dry_run: bool = False,
) -> Result:
    """Without `project`, at user scope. With no host named, each that has the bundle keeps its earlier choices too.

    An upgrade of flex connects only the hosts that are named. A run that names none is one, once any host has flex.
    """
    for part in set(without) - set(PARTS):
        raise UsageError(f"a bundle has no part named '{part}'", hint=f"the parts are {', '.join(PARTS)}")
    if bundle.name == flex_bundle.NAME and bundle != flex_bundle.load():
        raise FlexError(f"the bundle name '{flex_bundle.NAME}' is flex's own", hint="give the bundle another name")
    if memory_slot and (bundle.name != flex_bundle.NAME or project or "hooks" in without):
        raise UsageError("--memory-slot is for flex's own hooks, at user scope", hint="leave it out")
    if memory_tool and (bundle.name != flex_bundle.NAME or "mcp" in without):
        raise UsageError("--memory-tool is a tool of flex's own MCP server", hint="leave it out")
    scope = "project" if project else "user"
    if command and not project and (os.sep in command or command.startswith("~")):
        command = home.expand(command)
    result = Result()

    def build(plan: Plan) -> None:
        nonlocal result
        result = Result()
        present = installs_of(plan, bundle.name, project)
        is_upgrade = bundle.name == flex_bundle.NAME and not project and (upgrade or (bool(present) and not names))
        # Each install to make, and whether this run's flags apply to it.
        records: list[tuple[Install, bool]] = []
        known = {one.host for one in present}
        for host in _chosen(names, lambda host: host.name in known or (not host.named_only and host.detected(home))):
            if scope not in host.scopes:
                result.skipped.append(Skipped(host.name, "everything", "it reads nothing from a project"))
            elif names or not is_upgrade:
                record = record_for(home, bundle, host, project)
                # A second run must not approve the tool, or add hooks, where the user had said no.
                for earlier in present if is_upgrade or not names else ():
                    if earlier.host == host.name:
                        _keep_choices(record, earlier)
                records.append((record, True))
        for earlier in present if is_upgrade else ():
            is_chosen = any(earlier.same_place(record) for record, _ in records)
            if not is_chosen and not (upgrade and adopt.is_taken_out(plan, bundle, earlier)):
                records.append((msgspec.structs.replace(earlier), not names))
        for record, is_flagged in sorted(records, key=lambda pair: list(HOSTS).index(pair[0].host)):
            host = HOSTS[record.host]
            if is_flagged:
                way = host.scopes[scope].hooks
                record.without, record.command = sorted({*record.without, *without}), command or record.command
                record.memory_slot |= memory_slot and isinstance(way, Plugin) and bool(way.slot)
                record.memory_slot &= "hooks" not in without
                record.memory_tool |= memory_tool
            wants = want(plan, as_installed(home, record), bundle, record, force=force)
            if wants.edits or not wants.skipped:
                result.hosts.append(host.name)
            result.skipped += wants.skipped
            result.notices += wants.notices
        if is_upgrade:
            result.notices += _not_connected(home, [record for record, _ in records])
        result.hosts = list(dict.fromkeys(result.hosts))
        if memory_slot and not any(one.memory_slot for one in installs_of(plan, bundle.name, project)):
            result.notices.append(
                "--memory-slot did nothing: only OpenClaw and Hermes have one, and they must be named"
            )
        if result.skipped and not result.hosts and not _means_all(names):
            first = result.skipped[0]
            hint = "install it at user scope" if project else "`flex hosts` shows what each host supports"
            raise FlexError(f"{HOSTS[first.host].title} can take nothing of this: {first.reason}", hint=hint)

    plan = _transact(home, build, dry_run=dry_run)
    return _completed(result, plan)


def uninstall(
    home: Home, bundle: Bundle | str, names: Sequence[str], *, project: str | None = None, dry_run: bool = False
) -> Result:
    """A name is enough for what the ledger has. In a fresh clone, only the bundle itself can say what is ours."""
    hosts = {host.name for host in _chosen(names, lambda host: True)}
    result = Result()

    def build(plan: Plan) -> None:
        certain = adopt_project(plan, bundle, project, hosts) if project and isinstance(bundle, Bundle) else set()
        certain |= adopt.adopt(plan, bundle, project, hosts)
        going = [one for one in installs_of(plan, getattr(bundle, "name", str(bundle)), project) if one.host in hosts]
        for record in reversed(going):
            plan.release(record)
        gone = list(dict.fromkeys(record.host for record in going))
        result.hosts = [host for host in gone if host in certain or not _means_all(names)] or gone

    return _completed(result, _transact(home, build, dry_run=dry_run))


def uninstall_everything(home: Home, *, dry_run: bool = False) -> Result:
    """flex's own bundle at user scope, and every file owned under a plain name."""
    result = Result()

    def build(plan: Plan) -> None:
        adopt.adopt(plan, flex_bundle.load(), None, set(HOSTS))
        records = plan.ledger.installs.values()
        going = [one for one in records if not one.host or (one.bundle, one.scope) == (flex_bundle.NAME, "user")]
        for record in reversed(going):
            plan.release(record)
        result.hosts = list(dict.fromkeys(record.host for record in going if record.host))

    return _completed(result, _transact(home, build, dry_run=dry_run))


def repair(home: Home, record: Install) -> Result:
    """Install again as the record says, wherever the host's variables pointed then."""
    if record.bundle != flex_bundle.NAME and not record.source:
        raise FlexError(f"the bundle '{record.bundle}' has no folder", hint="install it again from its own program")
    if held := accept_hooks.held_back(home, record):
        raise FlexError(held, hint=f"review it, then run: {command_for(record)}")
    bundle = flex_bundle.load() if record.bundle == flex_bundle.NAME else Bundle.load(record.source)
    if bundle.name != record.bundle:
        raise FlexError(f"{record.source} no longer holds the bundle '{record.bundle}'", hint="install it again")
    return _completed(Result([record.host]), _transact(home, lambda plan: repeat(plan, bundle, record)))


def rewire(home: Home) -> Result:
    """Bring flex's entries in line with the events that the user's hooks are on."""
    result = Result()

    def build(plan: Plan) -> None:
        records = [one for one in installs_of(plan, flex_bundle.NAME, None) if "hooks" not in one.without]
        hooked = [one for one in records if HOSTS[one.host].dialect]
        result.hosts = list(dict.fromkeys(one.host for one in hooked))
        for record in hooked:
            repeat(plan, flex_bundle.load(), record)

    return _completed(result, _transact(home, build))


def own_files(home: Home, owner: str, files: Mapping[str, bytes], *, dry_run: bool = False) -> Result:
    """Make `files`, by absolute path, all that `owner` has: written, refreshed and undone like any install."""
    edits = [File(path, content) for path, content in files.items()]
    return _completed(Result(), transact(home, lambda plan: plan.want(Install(owner), edits), dry_run=dry_run))


def release_files(home: Home, owner: str, *, dry_run: bool = False) -> Result:
    return _completed(Result(), transact(home, lambda plan: plan.release(Install(owner)), dry_run=dry_run))


def _transact(home: Home, build: Callable[[Plan], None], *, dry_run: bool = False) -> Plan:
    def whole(plan: Plan) -> None:
        earlier = list(plan.ledger.installs.values())
        build(plan)
        codex_reviews.carry_over(plan, [*earlier, *plan.released, *plan.ledger.installs.values()])

    return transact(home, whole, dry_run=dry_run)


def _keep_choices(record: Install, earlier: Install) -> None:
    record.without, record.command = earlier.without, earlier.command
    record.memory_tool, record.memory_slot = earlier.memory_tool, earlier.memory_slot


def _not_connected(home: Home, records: list[Install]) -> list[str]:
    connected = {(record.host, record.root) for record in records}
    left = [
        host for host in HOSTS.values() if host.detected(home) and (host.name, str(host.folder(home))) not in connected
    ]
    notices = [
        f"left {host.title} alone, since other people may chat with it; `flex install {host.name}` connects it"
        for host in left
        if host.named_only
    ]
    if usual := [host for host in left if not host.named_only]:
        titles, names = phrases.listed([host.title for host in usual]), " ".join(host.name for host in usual)
        notices.insert(
            0, f"an upgrade connects no new host, so flex left {titles} alone; to connect: `flex install {names}`"
        )
    return notices


def _means_all(names: Sequence[str]) -> bool:
    return not names or "all" in names


def _chosen(names: Sequence[str], by_default: Callable[[Host], bool]) -> list[Host]:
    named = [find(name) for name in names if name != "all"]
    return [host for host in HOSTS.values() if host in named or (_means_all(names) and by_default(host))]


def _completed(result: Result, plan: Plan) -> Result:
    result.changes = [Change(Path(step.record.named), step.before, step.after, step.shown) for step in plan.steps]
    result.skipped = list(dict.fromkeys(result.skipped))
    result.notices = list(dict.fromkeys(plan.notices + result.notices))
    return result
