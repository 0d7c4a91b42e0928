"""Mirrors a host: one transaction, in which each other host gets the bundle of what it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.hosts import HOSTS, Host, find
from flex.install import installer
from flex.install.bundles import mirrored
from flex.install.bundles.parts import LeftOut
from flex.install.host_install import add_to_plan, new_record, recorded_installs
from flex.install.planning.plan import Plan
from flex.install.result import Result
from flex.install.storage import ledger
from flex.mirror.holdings import Holdings
from flex.mirror.secrets import Withheld
from flex.mirror.source import Source
from flex.mirror.target import Target


@dataclass
class Mirror:
    bundle: str
    result: Result
    left_out: list[LeftOut]
    """What goes to no host."""
    withheld: list[Withheld]


def mirror(home: Home, host: Host, names: Sequence[str], *, dry_run: bool = False) -> Mirror:
    """Mirror `host` to the hosts `names`, or without any to those that are detected or have the mirror."""
    named = [find(name) for name in names if name != "all"]
    if host in named:
        raise UsageError(f"{host.title} cannot be mirrored to itself", hint="name other hosts after --to")
    bundle = mirrored.name_for(host.name)
    if not host.detected(home):
        raise FlexError(f"found no {host.title} here; nothing was changed", hint="`flex hosts` lists those you have")
    source = Source(Holdings(home, host, ledger.load(home)))

    def fill(plan: Plan) -> Result:
        result, targets = Result(), named
        if not names or "all" in names:
            targets = named + _usual_targets(plan, bundle)
        targets = [one for one in HOSTS.values() if one in targets and one is not host]
        if not targets:
            raise FlexError(f"found no agent but {host.title}", hint=f"name one: `flex mirror {host.name} --to HOST`")
        # All are read before any is planned, since the plan's ledger then speaks of files that are not yet written.
        chosen = [Target(Holdings(home, target, plan.ledger), source) for target in targets]
        for target, choice in zip(targets, chosen, strict=True):
            _add_target(plan, bundle, target, choice, result)
        return result

    result = installer.plan_and_apply(home, fill, dry_run=dry_run)
    installed = {one.part for one in result.installed}
    withheld = [one for one in dict.fromkeys(source.secrets.withheld) if f"server {one.server}" in installed]
    return Mirror(bundle, result, list(dict.fromkeys(source.left_out)), withheld)


def _usual_targets(plan: Plan, bundle: str) -> list[Host]:
    known = {record.host for record in recorded_installs(plan, bundle, None)}
    return [one for one in HOSTS.values() if one.name in known or (not one.named_only and one.detected(plan.home))]


def _add_target(plan: Plan, name: str, host: Host, target: Target, result: Result) -> None:
    result.skipped += target.skipped
    bundle = target.bundle()
    if bundle is None:
        plan.release(ledger.Install(name, host.name, "user", str(host.folder(plan.home))))
        return
    edits = add_to_plan(plan, plan.home, bundle, new_record(plan.home, bundle, host, None))
    if edits.edits:
        result.hosts.append(host.name)
    result.installed += edits.installed
    result.skipped += edits.skipped
    result.notices += edits.notices
