"""Makes installs again as the ledger records them: to repair one, or to follow the user's hooks."""

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS
from flex.install import status
from flex.install.bundles import flex_bundle, mirrored, pinned
from flex.install.bundles.manifest import Bundle
from flex.install.host_install import recorded_installs, repeat_install
from flex.install.installer import plan_and_apply
from flex.install.planning.plan import Plan
from flex.install.result import Result
from flex.install.storage import copies
from flex.install.storage.ledger import Install
from flex.install.trust import accept_hooks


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
