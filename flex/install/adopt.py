"""Installs that were made or undone without this ledger, as uninstall and upgrade need to know them."""

import os
from collections import Counter

from flex.hosts import HOSTS
from flex.install import status
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle, Hook
from flex.install.dotfiles.existing_entries import Traces
from flex.install.host_install import as_installed, installs_of, record_for, traces_of
from flex.install.planning.plan import Plan
from flex.install.storage.ledger import Install


def adopt(plan: Plan, bundle: Bundle | str, project: str | None, going: set[str]) -> set[str]:
    """Claim what other machines gave the `going` hosts, and spare what the rest need.

    Returns the hosts that certainly have the bundle.
    """
    if isinstance(bundle, str):
        # Its name is enough to find its hook entries, which are alike whatever the hooks do.
        if not installs_of(plan, bundle, project):
            return set()
        bundle = (
            flex_bundle.load()
            if bundle == flex_bundle.NAME
            else Bundle(bundle, hooks={"any": Hook(on="stop", command=["true"])})
        )
    every = _in_every_host(plan, bundle, project)
    certain = _certain(plan, every)
    for traces in certain:
        if traces.has_other_ledger or (traces.install.host not in going and not plan.is_recorded(traces.install)):
            _spare(plan, traces)
    if bundle.name != flex_bundle.NAME:
        # flex's own hook entries are the ones that bundles share.
        for traces in _in_every_host(plan, flex_bundle.load(), project):
            if not plan.is_recorded(traces.install) and any(not trace.is_hook for trace in traces.unrecorded()):
                _spare(plan, traces)
    for traces in every:
        if traces.install.host in going:
            traces.adopt()
    return {traces.install.host for traces in certain}


def is_taken_out(plan: Plan, bundle: Bundle, record: Install) -> bool:
    """Whether the host has lost all that was its alone: by the user's hand, or an uninstall on another machine."""
    owner = plan.owner_of(record)
    traces = traces_of(plan, as_installed(plan.home, record), bundle, record)
    if any(trace.is_hook for trace in traces.found):
        return False
    return status.has_lost_all(plan.home, plan.ledger, owner)


def _in_every_host(plan: Plan, bundle: Bundle, project: str | None) -> list[Traces]:
    records = installs_of(plan, bundle.name, project)
    for host in HOSTS.values():
        if ("project" if project else "user") in host.scopes:
            record = record_for(plan.home, bundle, host, project)
            if not any(map(record.same_place, records)):
                records.append(record)
    return [traces_of(plan, as_installed(plan.home, record), bundle, record) for record in records]


def _certain(plan: Plan, every: list[Traces]) -> list[Traces]:
    """Only a file that no other host reads shows that the bundle was installed for this one."""
    readers = Counter(path for traces in every for path in {os.path.realpath(edit.path) for edit in traces.possible})
    return [
        traces
        for traces in every
        if plan.is_recorded(traces.install) or any(readers[trace.draft.path] == 1 for trace in traces.unrecorded())
    ]


def _spare(plan: Plan, traces: Traces) -> None:
    plan.spared |= {(trace.draft.path, trace.claim.identity) for trace in traces.found}
