"""One bundle in one host: its record in the ledger, and what that record asks of a plan."""

import os
from contextlib import suppress
from dataclasses import replace

import msgspec

from flex.base import user_hooks
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.hosts import HOSTS, Host
from flex.hosts.dialect import EVENTS, MEMORY_EVENTS
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle, events_of
from flex.install.dotfiles.existing_entries import Traces
from flex.install.dotfiles.keep_spelling import Respeller
from flex.install.formats.document import digest
from flex.install.planning.edits import Key
from flex.install.planning.plan import Plan
from flex.install.program.layout import stable_command
from flex.install.storage.ledger import Install
from flex.install.translate.hook_edits import Caller
from flex.install.translate.host_edits import Wants
from flex.install.trust import accept_hooks, codex_reviews


def record_for(home: Home, bundle: Bundle, host: Host, project: str | None) -> Install:
    source = "" if bundle.name == flex_bundle.NAME else str(bundle.folder or "")
    if project:
        return Install(bundle.name, host.name, "project", project, source)
    variables = {name: home.env[name] for name in host.variables() if home.env.get(name, "").strip()}
    # A repair may be run from another folder.
    variables |= {name: home.expand(value) for name, value in variables.items() if not name.endswith("_PROFILE")}
    return Install(bundle.name, host.name, "user", str(host.folder(home)), source, variables=variables)


def installs_of(plan: Plan, bundle: str, project: str | None) -> list[Install]:
    records = [one for one in plan.ledger.installs.values() if one.bundle == bundle and one.host]
    if project:
        return [one for one in records if one.scope == "project" and os.path.realpath(one.root) == project]
    return [one for one in records if one.scope == "user"]


def want(plan: Plan, home: Home, bundle: Bundle, record: Install, *, force: bool = False) -> Wants:
    caller = _caller(home, bundle, record)
    record.caller = digest([caller.program, caller.env]) if caller else ""
    if caller and not record.command:
        _take_sharers_along(plan, record)
    record.apart = caller is not None and any(
        (other.host, other.root) == (record.host, record.root)
        and other.bundle != record.bundle
        and other.caller not in ("", record.caller)
        and not other.apart
        for other in plan.ledger.installs.values()
    )
    traces = traces_of(plan, home, bundle, record)
    if (
        bundle.name == flex_bundle.NAME
        and record.scope == "user"
        and not plan.is_recorded(record)
        and traces.unrecorded()
    ):
        # The user chose these on another machine, which reads the same files.
        record.memory_tool |= traces.has_memory_tool
        record.memory_slot |= traces.has_memory_slot() and "hooks" not in record.without
    wants = wants_of(home, bundle, record)
    record.hooks = accept_hooks.stored_hooks(plan, bundle, record) if wants.is_hooked else {}
    respeller = Respeller(plan, home, record)
    edits = respeller.edits(wants.edits)
    traces.adopt(wants.edits)
    wants.notices += respeller.notices
    if "hooks" in record.without and any(trace.is_hook for trace in traces.unrecorded()):
        wants.notices.append(
            f"{HOSTS[record.host].title} still has hooks that {bundle.name} was given on another machine; "
            "uninstall it there or here to remove them"
        )
    if not wants.edits:
        plan.release(record)
        return wants
    plan.want(record, edits, force=force)
    if wants.is_hooked and codex_reviews.waiting(home, record, plan):
        plan.notices.append(codex_reviews.reminder(record))
    if wants.is_hooked and bundle.name == flex_bundle.NAME and record.scope == "user":
        try:
            user_hooks.events(home)
        except FlexError as error:
            plan.notices.append(f"your own hooks are left out: {error.message}; {error.hint}, then run `flex install`")
    return wants


def _take_sharers_along(plan: Plan, record: Install) -> None:
    """When flex's own path changes, as with a moved home, the bundles that shared its entries go on sharing them."""
    earlier = plan.ledger.installs.get(plan.owner_of(record))
    if earlier is None or not earlier.caller or earlier.apart or earlier.command or record.scope == "project":
        return
    shared = (earlier.host, earlier.root, earlier.caller)
    for other in plan.ledger.installs.values():
        if (other.host, other.root, other.caller) == shared and not other.apart:
            other.caller = record.caller


def traces_of(plan: Plan, home: Home, bundle: Bundle, record: Install) -> Traces:
    everything = msgspec.structs.replace(record, without=[], memory_slot=bundle.name == flex_bundle.NAME)
    try:
        possible = wants_of(home, bundle, everything, every_event=True).edits
    except FlexError:
        possible = []  # What cannot be installed here has left nothing to find.
    if bundle.name != flex_bundle.NAME:
        servers = Respeller(plan, home, record).edits([edit for edit in possible if isinstance(edit, Key)])
        possible = servers + [edit for edit in possible if not isinstance(edit, Key)]
    return Traces(plan, home, record, possible)


def as_installed(home: Home, record: Install) -> Home:
    """Return the home with the host's variables pointing where they did at the install."""
    if record.scope == "project":
        return home
    moved = HOSTS[record.host].variables()
    kept = {name: value for name, value in home.env.items() if name not in moved}
    return Home(kept | record.variables, home.platform)


def repeat(plan: Plan, bundle: Bundle, record: Install) -> None:
    then = as_installed(plan.home, record)
    is_gone = os.path.isabs(record.command) and not os.path.exists(record.command) and record.bundle == flex_bundle.NAME
    want(plan, then, bundle, msgspec.structs.replace(record, command="" if is_gone else record.command))


def wants_of(home: Home, bundle: Bundle, record: Install, *, every_event: bool = False) -> Wants:
    host, command = HOSTS[record.host], record.command
    if bundle.name == flex_bundle.NAME:
        bundle = flex_bundle.tailor(bundle, host, record.scope, home, memory_tool=record.memory_tool)
        if not command and record.scope == "user" and "mcp" not in record.without:
            command = stable_command(home)
    if command:
        local = [name for name, server in bundle.servers.items() if server.command]
        if len(local) != 1:
            raise UsageError("--command needs a bundle with exactly one stdio server", hint="edit its bundle.toml")
        bundle = replace(
            bundle, servers={**bundle.servers, local[0]: replace(bundle.servers[local[0]], command=command)}
        )
    caller = _caller(home, bundle, record)
    if caller and every_event:
        caller = replace(caller, events=EVENTS)
    wants = Wants(bundle, host, record.scope, record.root, home, record.without, caller)
    if wants.edits and bundle.name == flex_bundle.NAME and record.scope == "project":
        wants.edits += flex_bundle.notes_folder(record.root, home)
    return wants


def _caller(home: Home, bundle: Bundle, record: Install) -> Caller | None:
    is_own = bundle.name == flex_bundle.NAME
    if "hooks" in record.without or not (is_own or bundle.hooks):
        return None
    used = set(MEMORY_EVENTS) if is_own else {event for hook in bundle.hooks.values() for event in events_of(hook)}
    dialect = HOSTS[record.host].dialect
    if dialect and not dialect.warning and "prompt" not in used and accept_hooks.clone_of(home, bundle, record):
        # Nothing else could tell this host that the hooks are held back.
        used.add("session_start")
    chosen = record.command if is_own else ""
    if record.scope == "project":
        # The project's files name no hook's command: a clone runs only what its own user has installed.
        options = ["--bundle", bundle.name, "--scope", "project"]
        return Caller(chosen or "flexcell", sorted(used, key=EVENTS.index), options)
    if is_own:
        with suppress(FlexError):  # The plan gets a notice of it.
            used |= user_hooks.events(home)
    events = [event for event in EVENTS if event in used]
    options = ["--bundle", bundle.name] if record.apart else []
    return Caller(chosen or stable_command(home), events, options, flex_bundle.data_variable(home), record.memory_slot)
