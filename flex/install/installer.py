"""Installs a bundle: chooses the hosts, fills a plan, and has it applied.

Each operation hands the transaction a function that fills a plan, since it plans again if a host writes meanwhile.
"""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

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
from flex.install.host_install import add_to_plan, home_at_install, new_record, recorded_installs
from flex.install.planning.plan import Plan
from flex.install.result import Result, with_changes
from flex.install.storage.ledger import Install
from flex.install.translate.host_edits import PARTS
from flex.install.translate.outcomes import Skipped
from flex.install.trust import codex_reviews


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
    home.refuse_path_that_is_not_utf_8()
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
    if is_choice_at_fault and not result.hosts and not means_all(request.names):
        first = result.skipped[0]
        hint = "install it at user scope" if request.project else "`flex hosts` shows what each host supports"
        raise FlexError(f"{HOSTS[first.host].title} can take nothing of this: {first.reason}", hint=hint)
    return result


def _hosts_to_install(home: Home, names: Sequence[str], present: list[Install]) -> list[Host]:
    known = {record.host for record in present}

    def is_default(host: Host) -> bool:
        return host.name in known or (not host.named_only and host.detected(home))

    return chosen_hosts(names, is_default)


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


def plan_and_apply(home: Home, fill: Callable[[Plan], Result], *, dry_run: bool = False) -> Result:
    """Have `fill` make a plan, apply it in one transaction, and return `fill`'s result with the changes."""
    result = Result()

    def build(plan: Plan) -> None:
        nonlocal result
        earlier = list(plan.ledger.installs.values())
        result = fill(plan)
        codex_reviews.carry_over(plan, [*earlier, *plan.released, *plan.ledger.installs.values()])

    plan = transact(home, build, dry_run=dry_run)
    return with_changes(result, plan)


def means_all(names: Sequence[str]) -> bool:
    return not names or "all" in names


def chosen_hosts(names: Sequence[str], is_default: Callable[[Host], bool]) -> list[Host]:
    """Return the named hosts and, for `all` or no name, the default ones, in the order of the table of hosts."""
    named = [find(name) for name in names if name != "all"]
    return [host for host in HOSTS.values() if host in named or (means_all(names) and is_default(host))]
