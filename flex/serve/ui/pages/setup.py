"""Hosts, bundles and hooks with their health, and the log of what recall injected."""

from starlette.responses import Response

from flex.base.errors import FlexError
from flex.hooks import decisions
from flex.hooks.registry import OWN, Registry
from flex.hosts import HOSTS
from flex.install import status
from flex.install.bundles import flex_bundle
from flex.install.fetched import installed
from flex.install.storage import ledger
from flex.query.caller import Access
from flex.recall import log, switches
from flex.serve import health
from flex.serve.ui.rendering import url
from flex.serve.ui.visit import Visit

EVENTS = 50


def setup(visit: Visit) -> Response:
    _refuse_limited_host(visit)
    home = visit.home
    found = health.check(home, at_a_glance=True)
    hooks = Registry(home)
    drifted = [drift.install for drift in status.drifts(home, ledger.load(home))]
    return visit.page(
        "setup.html",
        home=home,
        health=found,
        hosts=[host for host in HOSTS.values() if host.name in found.hosts or host.detected(home)],
        drifted={install.host for install in drifted if install.bundle == flex_bundle.NAME},
        hooked=hooks.hosts_of(OWN),
        bundles=installed.everywhere(home),
        drifted_bundles={install.bundle for install in drifted},
        held_back={wiring.bundle for wiring in hooks.wirings if wiring.held_back()},
        hooks=hooks,
        turned_off=switches.turned_off(home),
    )


def recall(visit: Visit) -> Response:
    _refuse_limited_host(visit)
    everything, offset = visit.text("all"), visit.number("offset")
    logged = log.entries(visit.home)
    given = [entry for entry in logged if entry["items"]]
    listed = (logged if everything else given) + decisions.entries(visit.home)
    listed.sort(key=lambda entry: entry["timestamp"])
    shown = listed[::-1][offset : offset + EVENTS]
    log.add_texts(visit.home, [item for entry in shown for item in entry.get("items", ())])
    later = url("recall", all=everything, offset=offset + EVENTS) if len(listed) > offset + EVENTS else None
    return visit.page("recall.html", entries=shown, given=given, logged=len(logged), everything=everything, later=later)


def _refuse_limited_host(visit: Visit) -> None:
    """Raise for a host that may read only a part. These pages are not queries, and tell of every cell and project."""
    access = Access(visit.home, visit.caller.host)
    if access.cells is not None or access.projects is not None:
        raise FlexError(
            f"config.toml limits what {visit.caller.host} may read", hint="run `flex ui` from a terminal of your own"
        )
