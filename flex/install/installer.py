"""Installing and uninstalling: chooses the hosts, fills a plan, and has it applied.

Each operation hands the transaction a function that fills a plan, since it plans again if a host writes meanwhile.
"""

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
from flex.install import adopt, status
from flex.install.apply.transaction import transact
from flex.install.bundles import flex_bundle, mirrored, pinned
from flex.install.bundles.manifest import MANIFEST, Bundle
from flex.install.host_install import add_to_plan, home_at_install, new_record, recorded_installs, repeat_install
from flex.install.planning import lock_file
from flex.install.planning.diff import unified
from flex.install.planning.edits import File
from flex.install.planning.plan import Plan
from flex.install.storage import copies, ledger
from flex.install.storage.ledger import Install
from flex.install.translate.host_edits import PARTS
from flex.install.translate.outcomes import Installed, Skipped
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
        if self._before is None:
            return "created"
        if self._after is None:
            return "removed"
        return "changed"

    @cached_property
    def diff(self) -> str:
        return unified(str(self.path), self._before, self._after, shown=self._shown)

    def respelled(self, old: str, new: str) -> "Change":
        """Return the change with one path in the place of another."""
        after, shown = self._after, self._shown
        # A config may hold a Windows path with its backslashes doubled, or turned.
        for divider in dict.fromkeys((os.sep, os.sep.replace("\\", "\\\\"), "/")):
            spelt, wanted = old.replace(os.sep, divider), new.replace(os.sep, divider)
            after = after and after.replace(os.fsencode(spelt), os.fsencode(wanted))
            shown = shown and {value.replace(spelt, wanted) for value in shown}
        return Change(self.path, self._before, after, shown)


@dataclass
class Result:
    hosts: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    installed: list[Installed] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """The arguments of `install`."""

    bundle: Bundle
    names: Sequence[str]
    project: str | None
    without: Collection[str] = ()
    command: str = ""
    memory_slot: bool = False
    memory_tool: bool = False
    force: bool = False
    upgrade: bool = False

    @property
    def scope(self) -> str:
        return "project" if self.project else "user"

    @property
    def is_flex(self) -> bool:
        return self.bundle.name == flex_bundle.NAME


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
    """Install the bundle into the hosts `names`: for `project`, or without one for the user.

    With no host named, each that has the bundle keeps its earlier choices too. An upgrade of flex connects only the
    hosts that are named. A run that names none is an upgrade, once any host has flex.
    """
    if command and not project and (os.path.dirname(command) or command.startswith("~")):
        command = home.expand(command)
    request = Request(bundle, names, project, without, command, memory_slot, memory_tool, force, upgrade)
    return plan_and_apply(home, lambda plan: plan_install(plan, request), dry_run=dry_run)


def _check_request(request: Request) -> None:
    for part in set(request.without) - set(PARTS):
        raise UsageError(f"a bundle has no part named '{part}'", hint=f"the parts are {', '.join(PARTS)}")
    if request.is_flex and request.bundle != flex_bundle.load():
        raise FlexError(f"the bundle name '{flex_bundle.NAME}' is flex's own", hint="give the bundle another name")
    if request.memory_slot and (not request.is_flex or request.project or "hooks" in request.without):
        raise UsageError("--memory-slot is for flex's own hooks, at user scope", hint="leave it out")
    if request.memory_tool and (not request.is_flex or "mcp" in request.without):
        raise UsageError("--memory-tool is a tool of flex's own MCP server", hint="leave it out")


def plan_install(plan: Plan, request: Request) -> Result:
    _check_request(request)
    result = Result()
    present = recorded_installs(plan, request.bundle.name, request.project)
    is_rerun = bool(present) and not request.names
    is_upgrade = request.is_flex and not request.project and (request.upgrade or is_rerun)

    hosts = []
    for host in _hosts_to_install(plan.home, request.names, present):
        if request.scope not in host.scopes:
            result.skipped.append(Skipped(host.name, "everything", "it reads nothing from a project"))
        elif request.names or not is_upgrade:
            hosts.append(host)
    records = _new_records(plan.home, request, hosts, present, is_upgrade=is_upgrade)
    if is_upgrade:
        records += _records_to_upgrade(plan, request, present, records)
    records.sort(key=lambda record: list(HOSTS).index(record.host))

    for record in records:
        home = home_at_install(plan.home, record)
        host_edits = add_to_plan(plan, home, request.bundle, record, force=request.force)
        if host_edits.edits or not host_edits.skipped:
            result.hosts.append(record.host)
        result.installed += host_edits.installed
        result.skipped += host_edits.skipped
        result.notices += host_edits.notices
    result.hosts = list(dict.fromkeys(result.hosts))

    if is_upgrade:
        result.notices += _notices_of_unconnected_hosts(plan.home, records)
    installed = recorded_installs(plan, request.bundle.name, request.project)
    if request.memory_slot and not any(record.memory_slot for record in installed):
        result.notices.append("--memory-slot did nothing: only OpenClaw and Hermes have one, and they must be named")
    # What no host can take is no fault of the choice of hosts, and is only reported.
    is_choice_at_fault = len(result.skipped) > len(request.bundle.left_out) * len(records)
    if is_choice_at_fault and not result.hosts and not _means_all(request.names):
        first = result.skipped[0]
        hint = "install it at user scope" if request.project else "`flex hosts` shows what each host supports"
        raise FlexError(f"{HOSTS[first.host].title} can take nothing of this: {first.reason}", hint=hint)
    return result


def _hosts_to_install(home: Home, names: Sequence[str], present: list[Install]) -> list[Host]:
    known = {record.host for record in present}

    def is_default(host: Host) -> bool:
        return host.name in known or (not host.named_only and host.detected(home))

    return _chosen_hosts(names, is_default)


def _new_records(
    home: Home, request: Request, hosts: list[Host], present: list[Install], *, is_upgrade: bool
) -> list[Install]:
    """Return a ledger record for each of the hosts, with this run's flags."""
    records = []
    for host in hosts:
        record = new_record(home, request.bundle, host, request.project)
        # A second run must not approve the tool, or add hooks, where the user had said no.
        if is_upgrade or not request.names:
            for earlier in present:
                if earlier.host == host.name:
                    _keep_choices(record, earlier)
        _apply_flags(record, request)
        records.append(record)
    return records


def _records_to_upgrade(plan: Plan, request: Request, present: list[Install], chosen: list[Install]) -> list[Install]:
    """Return a copy of each earlier record that is not `chosen` already. The flags apply if no host was named."""
    records: list[Install] = []
    for earlier in present:
        if any(map(earlier.same_place, chosen + records)):
            continue
        if request.upgrade and adopt.is_taken_out(plan, request.bundle, earlier):
            continue
        record = msgspec.structs.replace(earlier)
        if not request.names:
            _apply_flags(record, request)
        records.append(record)
    return records


def _keep_choices(record: Install, earlier: Install) -> None:
    record.without = earlier.without
    record.command = earlier.command
    record.memory_tool = earlier.memory_tool
    record.memory_slot = earlier.memory_slot


def _apply_flags(record: Install, request: Request) -> None:
    record.without = sorted({*record.without, *request.without})
    record.command = request.command or record.command
    hooks = HOSTS[record.host].scopes[request.scope].hooks
    if "hooks" in request.without:
        record.memory_slot = False
    elif request.memory_slot and isinstance(hooks, Plugin) and hooks.slot:
        record.memory_slot = True
    if request.memory_tool:
        record.memory_tool = True


def _notices_of_unconnected_hosts(home: Home, records: list[Install]) -> list[str]:
    connected = {(record.host, record.root) for record in records}
    detected = [host for host in HOSTS.values() if host.detected(home)]
    left = [host for host in detected if (host.name, str(host.folder(home))) not in connected]
    notices = []
    if usual := [host for host in left if not host.named_only]:
        titles = phrases.listed([host.title for host in usual])
        names = " ".join(host.name for host in usual)
        notices.append(
            f"an upgrade connects no new host, so flex left {titles} alone; to connect: `flex install {names}`"
        )
    return notices + [left_alone_notice(host) for host in left if host.named_only]


def left_alone_notice(host: Host) -> str:
    """Return the notice for a host that is detected, but is connected only when it is named."""
    return f"left {host.title} alone, since other people may chat with it; `flex install {host.name}` connects it"


def bundle_to_uninstall(home: Home, folder_or_name: str) -> Bundle | str:
    """Return the bundle in that folder, or else its name: the ledger knows that even when the folder has gone."""
    folder = home.expand(folder_or_name.removesuffix(MANIFEST) or ".")
    try:
        return Bundle.load(folder)
    except FlexError:
        for record in ledger.load(home).installs.values():
            if record.host and (record.source == folder or record.bundle == folder_or_name):
                return record.bundle
        raise


def uninstall(
    home: Home, bundle: Bundle | str, names: Sequence[str], *, project: str | None = None, dry_run: bool = False
) -> Result:
    """Take the bundle out of the hosts `names`, or out of all.

    The bundle's name is enough for what the ledger has. In a fresh clone, only the bundle itself can say what is ours.
    """
    hosts = {host.name for host in _chosen_hosts(names, lambda host: True)}
    bundle_name = bundle.name if isinstance(bundle, Bundle) else str(bundle)

    def fill(plan: Plan) -> Result:
        certain: set[str] = set()
        if project and isinstance(bundle, Bundle):
            certain |= adopt.from_teammates(plan, bundle, project, hosts)
        certain |= adopt.from_other_machines(plan, bundle, project, hosts)
        going = [record for record in recorded_installs(plan, bundle_name, project) if record.host in hosts]
        gone = _release(plan, going)
        was_fetched = any(copies.is_copy(home, record.source) for record in going)
        if project and was_fetched and not recorded_installs(plan, bundle_name, project):
            lock_file.put(plan, project, {bundle_name: None})
        if _means_all(names):
            return Result([host for host in gone if host in certain] or gone)
        return Result(gone)

    return plan_and_apply(home, fill, dry_run=dry_run)


def uninstall_everything(home: Home, *, dry_run: bool = False) -> Result:
    """Take out flex's own bundle at user scope, and every file that `own_files` wrote."""

    def fill(plan: Plan) -> Result:
        adopt.from_other_machines(plan, flex_bundle.load(), None, set(HOSTS))
        records = plan.ledger.installs.values()
        going = [record for record in records if not record.host or status.is_own_at_user_scope(record)]
        return Result(_release(plan, going))

    return plan_and_apply(home, fill, dry_run=dry_run)


def _release(plan: Plan, records: list[Install]) -> list[str]:
    """Plan the removal of the installs, last first, and return their hosts."""
    for record in reversed(records):
        plan.release(record)
    return list(dict.fromkeys(record.host for record in records if record.host))


def repair(home: Home, record: Install) -> Result:
    """Install again as the record says, wherever the host's variables pointed then."""
    if mirrored.host_of(record.bundle, record.source):
        raise FlexError(f"the bundle '{record.bundle}' is a mirror", hint=status.command_for(record))
    if record.bundle != flex_bundle.NAME and not record.source:
        raise FlexError(f"the bundle '{record.bundle}' has no folder", hint="install it again from its own program")
    if reason := accept_hooks.held_back(home, record):
        raise FlexError(reason, hint=f"review it, then run: {status.command_for(record)}")
    if record.bundle == flex_bundle.NAME:
        bundle = flex_bundle.load()
    elif copies.is_copy(home, record.source):
        bundle = pinned.load(home, record.source, in_project=record.scope == "project")
    else:
        bundle = Bundle.load(record.source)
    if bundle.name != record.bundle:
        raise FlexError(f"{record.source} no longer holds the bundle '{record.bundle}'", hint="install it again")

    def fill(plan: Plan) -> Result:
        repeat_install(plan, bundle, record)
        return Result([record.host])

    return plan_and_apply(home, fill)


def rewire(home: Home) -> Result:
    """Bring flex's entries in line with the events that the user's hooks are on."""

    def fill(plan: Plan) -> Result:
        records = recorded_installs(plan, flex_bundle.NAME, None)
        hooked = [record for record in records if "hooks" not in record.without and HOSTS[record.host].dialect]
        for record in hooked:
            repeat_install(plan, flex_bundle.load(), record)
        return Result(list(dict.fromkeys(record.host for record in hooked)))

    return plan_and_apply(home, fill)


def own_files(home: Home, owner: str, files: Mapping[str, bytes], *, dry_run: bool = False) -> Result:
    """Make `files`, by absolute path, all that `owner` has: written, refreshed and undone like any install."""
    edits = [File(path, content) for path, content in files.items()]
    plan = transact(home, lambda plan: plan.require(Install(owner), edits), dry_run=dry_run)
    return _with_changes(Result(), plan)


def release_files(home: Home, owner: str, *, dry_run: bool = False) -> Result:
    """Undo `own_files`."""
    plan = transact(home, lambda plan: plan.release(Install(owner)), dry_run=dry_run)
    return _with_changes(Result(), plan)


def plan_and_apply(home: Home, fill: Callable[[Plan], Result], *, dry_run: bool = False) -> Result:
    """Have `fill` make a plan, apply it in one transaction, and return `fill`'s result with the changes."""
    result = Result()

    def build(plan: Plan) -> None:
        nonlocal result
        earlier = list(plan.ledger.installs.values())
        result = fill(plan)
        codex_reviews.carry_over(plan, [*earlier, *plan.released, *plan.ledger.installs.values()])

    plan = transact(home, build, dry_run=dry_run)
    return _with_changes(result, plan)


def _with_changes(result: Result, plan: Plan) -> Result:
    for step in plan.steps:
        result.changes.append(Change(Path(step.record.named), step.before, step.after, step.shown))
    result.skipped = list(dict.fromkeys(result.skipped))
    result.notices = list(dict.fromkeys(plan.notices + result.notices))
    return result


def _means_all(names: Sequence[str]) -> bool:
    return not names or "all" in names


def _chosen_hosts(names: Sequence[str], is_default: Callable[[Host], bool]) -> list[Host]:
    """Return the named hosts and, for `all` or no name, the default ones, in the order of the table of hosts."""
    named = [find(name) for name in names if name != "all"]
    return [host for host in HOSTS.values() if host in named or (_means_all(names) and is_default(host))]
