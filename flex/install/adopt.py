"""Enters into the ledger what was installed without it, by another machine or a teammate, so that it can be undone."""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS, Host
from flex.hosts.dialect import HookFile
from flex.hosts.host import Block
from flex.install import status
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle, Hook
from flex.install.dotfiles.existing_entries import ExistingEntries
from flex.install.host_install import edits_for, find_existing, home_at_install, new_record, recorded_installs
from flex.install.planning.edits import Edit, Key
from flex.install.planning.plan import Plan
from flex.install.storage import disk
from flex.install.storage.ledger import Install


def from_other_machines(plan: Plan, bundle: Bundle | str, project: str | None, going: set[str]) -> set[str]:
    """Claim what other machines gave the `going` hosts, and spare what the rest need.

    Return the hosts that certainly have the bundle.
    """
    if isinstance(bundle, str):
        if not recorded_installs(plan, bundle, project):
            return set()
        bundle = _stand_in_for(bundle)
    every = _find_in(HOSTS, plan, bundle, project)
    certain = _certainly_installed(plan, every)
    for existing in certain:
        stays_unrecorded = existing.install.host not in going and not plan.is_recorded(existing.install)
        if existing.has_other_ledger or stays_unrecorded:
            _spare(plan, existing)
    if bundle.name != flex_bundle.NAME:
        # flex's own hook entries are the ones that bundles share.
        sharing = {one.install.host for one in every if one.found or plan.is_recorded(one.install)}
        for existing in _find_in(sharing, plan, flex_bundle.load(), project):
            if not plan.is_recorded(existing.install) and any(not item.is_hook for item in existing.unrecorded()):
                _spare(plan, existing)
    for existing in every:
        if existing.install.host in going:
            existing.adopt()
    return {existing.install.host for existing in certain}


def from_teammates(plan: Plan, bundle: Bundle, project: str, going: set[str]) -> set[str]:
    """Claim what a teammate committed, also for the hosts that stay, so that the files they share stay too.

    Return the hosts that certainly have the bundle.
    """
    records = {record.host: record for record in recorded_installs(plan, bundle.name, project)}
    certain = set(records)
    edits: dict[str, list[Edit]] = {}
    for host in HOSTS.values():
        if "project" not in host.scopes:
            continue
        record = records.setdefault(host.name, new_record(plan.home, bundle, host, project))
        # A bundle that could not be installed here has nothing to adopt; the ledger still has its say.
        with suppress(FlexError):
            edits[host.name] = edits_for(plan, plan.home, bundle, record).edits
            if bundle.name == flex_bundle.NAME and host.name not in certain and _has_memory_tool(edits[host.name]):
                record.memory_tool = True
                edits[host.name] = edits_for(plan, plan.home, bundle, record).edits
    for name, wanted in edits.items():
        shared = {edit.path for other, theirs in edits.items() if other != name for edit in theirs}
        # Only a file that no other host reads shows that the bundle was installed for this one.
        with suppress(FlexError):
            if plan.present(records[name], [edit for edit in wanted if edit.path not in shared]):
                certain.add(name)
                plan.adopt(records[name], wanted)
        if name in going:
            plan.adopt(records[name], wanted)
    return certain


def is_taken_out(plan: Plan, bundle: Bundle, record: Install) -> bool:
    """Return whether the host has lost all that was its alone: by hand, or by an uninstall on another machine."""
    owner = plan.owner_of(record)
    existing = find_existing(plan, home_at_install(plan.home, record), bundle, record)
    if any(item.is_hook for item in existing.found):
        return False
    return status.has_lost_all(plan.home, plan.ledger, owner)


def _stand_in_for(name: str) -> Bundle:
    """Return a bundle of that name. It is enough to find hook entries, which are alike whatever the hooks do."""
    if name == flex_bundle.NAME:
        return flex_bundle.load()
    return Bundle(name, hooks={"any": Hook(on="stop", command=["true"])})


def _has_memory_tool(edits: list[Edit]) -> bool:
    """Return whether the teammate opted in to the memory tool, which the server's entry shows."""
    paths = [edit.path for edit in edits if isinstance(edit, Key)]
    readable = [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]
    return any(flex_bundle.MEMORY_TOOL.encode() in (disk.read(path) or b"") for path in readable)


def _find_in(hosts: Collection[str], plan: Plan, bundle: Bundle, project: str | None) -> list[ExistingEntries]:
    records = [record for record in recorded_installs(plan, bundle.name, project) if record.host in hosts]
    for host in HOSTS.values():
        if host.name in hosts and may_have(plan.home, host, bundle, project):
            record = new_record(plan.home, bundle, host, project)
            if not any(map(record.same_place, records)):
                records.append(record)
    return [find_existing(plan, home_at_install(plan.home, record), bundle, record) for record in records]


def may_have(home: Home, host: Host, bundle: Bundle, project: str | None) -> bool:
    """Return False if the host has no file that could show an install. Translating the bundle takes far longer."""
    if project:
        return "project" in host.scopes
    user, folder = host.scopes["user"], host.place.resolve(home)
    places = [servers.edition or servers.file for servers in user.servers]
    if isinstance(user.hooks, HookFile):
        places.append(user.hooks.file)
    if isinstance(user.instructions, Block):
        places.append(user.instructions.file)
    # Anyone may copy another bundle's skill by hand, so only flex's own show an install.
    if user.skills and bundle.name == flex_bundle.NAME:
        places.append(user.skills)
    paths = (path for place in places for path in place.matches(home, folder))
    return os.path.exists(folder) or any(map(os.path.exists, paths))


def _certainly_installed(plan: Plan, every: list[ExistingEntries]) -> list[ExistingEntries]:
    """Return those whose host surely had the bundle: by the ledger, or by a file that no other host reads."""
    readers: Counter[str] = Counter()
    for existing in every:
        paths = {edit.path for edit in existing.possible}
        readers.update({os.path.realpath(path) for path in paths if os.path.exists(path)})
    certain = []
    for existing in every:
        has_own_file = any(readers[item.draft.path] == 1 for item in existing.unrecorded())
        if has_own_file or plan.is_recorded(existing.install):
            certain.append(existing)
    return certain


def _spare(plan: Plan, existing: ExistingEntries) -> None:
    plan.spared |= {(item.draft.path, item.claim.identity) for item in existing.found}
