"""Takes a bundle, or all of flex, out of hosts."""

from collections.abc import Sequence

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS
from flex.install import adopt, status
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import MANIFEST, Bundle
from flex.install.host_install import recorded_installs
from flex.install.installer import chosen_hosts, means_all, plan_and_apply
from flex.install.planning import lock_file
from flex.install.planning.plan import Plan
from flex.install.result import Result
from flex.install.storage import copies, ledger
from flex.install.storage.ledger import Install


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
    hosts = {host.name for host in chosen_hosts(names, lambda host: True)}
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
        if means_all(names):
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
