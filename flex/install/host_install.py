"""One bundle in one host: its record in the ledger, and what that record adds to a plan."""

import os
from dataclasses import replace

import msgspec

from flex.base import user_hooks
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.hosts import HOSTS, Host
from flex.hosts.dialect import EVENTS, MEMORY_EVENTS
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle, events_of
from flex.install.dotfiles.existing_entries import ExistingEntries
from flex.install.dotfiles.keep_spelling import SpellingKeeper
from flex.install.formats.document import digest
from flex.install.planning.edits import Key
from flex.install.planning.plan import Plan
from flex.install.program.layout import stable_command
from flex.install.storage.ledger import Install
from flex.install.translate.hook_edits import HookCommand
from flex.install.translate.hook_needs import hooks_behind
from flex.install.translate.host_edits import HostEdits
from flex.install.trust import accept_hooks, codex_reviews


def new_record(home: Home, bundle: Bundle, host: Host, project: str | None) -> Install:
    """Return the ledger's record of an install with the default choices."""
    source = "" if bundle.name == flex_bundle.NAME else str(bundle.folder or "")
    if project:
        return Install(bundle.name, host.name, "project", project, source)
    variables = {}
    for name in host.variables():
        value = home.env.get(name, "")
        if value.strip():
            # A repair may be run from another folder.
            variables[name] = value if name.endswith("_PROFILE") else home.expand(value)
    return Install(bundle.name, host.name, "user", str(host.folder(home)), source, variables=variables)


def recorded_installs(plan: Plan, bundle: str, project: str | None) -> list[Install]:
    """Return the ledger's records of the bundle: in `project`, or without one at user scope."""
    records = [record for record in plan.ledger.installs.values() if record.bundle == bundle and record.host]
    if project:
        return [one for one in records if one.scope == "project" and os.path.realpath(one.root) == project]
    return [record for record in records if record.scope == "user"]


def home_at_install(home: Home, record: Install) -> Home:
    """Return the home with the host's variables pointing where they did at the install."""
    if record.scope == "project":
        return home
    moved = HOSTS[record.host].variables()
    kept = {name: value for name, value in home.env.items() if name not in moved}
    return Home(kept | record.variables, home.platform)


def add_to_plan(plan: Plan, home: Home, bundle: Bundle, record: Install, *, force: bool = False) -> HostEdits:
    """Plan that the record's host has the bundle, as the record chooses, and return the edits that this takes."""
    is_flex_for_user = bundle.name == flex_bundle.NAME and record.scope == "user"
    _record_hook_command(plan, home, bundle, record)
    existing = find_existing(plan, home, bundle, record)
    if is_flex_for_user and not plan.is_recorded(record) and existing.unrecorded():
        # The user chose these on another machine, which reads the same files.
        record.memory_tool |= existing.has_memory_tool
        record.memory_slot |= existing.has_memory_slot() and "hooks" not in record.without

    host_edits = edits_for(plan, home, bundle, record)
    record.hooks = accept_hooks.stored_hooks(plan, bundle, record) if host_edits.is_hooked else {}
    if not host_edits.is_hooked:
        # Such a host may get the hooks through another host's entries, which would otherwise leave them to its own.
        record.caller, record.apart = "", False

    keeper = SpellingKeeper(plan, home, record)
    edits = keeper.fit(host_edits.edits)
    existing.adopt(host_edits.edits)
    host_edits.notices += keeper.notices
    if "hooks" in record.without and any(item.is_hook for item in existing.unrecorded()):
        host_edits.notices.append(
            f"{HOSTS[record.host].title} still has hooks that {bundle.name} was given on another machine; "
            "uninstall it there or here to remove them"
        )

    if not host_edits.edits:
        plan.release(record)
        return host_edits
    if host_edits.quirks and not (plan.is_recorded(record) and len(plan.present(record, edits)) == len(edits)):
        host_edits.notices[:0] = host_edits.quirks
    plan.require(record, edits, force=force)
    if bundle.name != flex_bundle.NAME:
        host_edits.note_kept_skills()

    if host_edits.is_hooked and codex_reviews.waiting(home, record, plan):
        plan.notices.append(codex_reviews.reminder(record))
    if host_edits.is_hooked and is_flex_for_user:
        try:
            user_hooks.for_host(home, record.host)
        except FlexError as error:
            plan.notices.append(f"your own hooks are left out: {error.message}; {error.hint}, then run `flex install`")
    return host_edits


def repeat_install(plan: Plan, bundle: Bundle, record: Install) -> None:
    """Plan the recorded install again. If the command that it chose for flex has gone, flex's own takes its place."""
    again = msgspec.structs.replace(record)
    is_command_gone = os.path.isabs(record.command) and not os.path.exists(record.command)
    if record.bundle == flex_bundle.NAME and is_command_gone:
        again.command = ""
    add_to_plan(plan, home_at_install(plan.home, record), bundle, again)


def edits_for(plan: Plan, home: Home, bundle: Bundle, record: Install, *, every_event: bool = False) -> HostEdits:
    """Translate the bundle into the edits of the record's host, with the record's choices."""
    host, command = HOSTS[record.host], record.command
    is_flex = bundle.name == flex_bundle.NAME
    if is_flex:
        bundle = flex_bundle.tailor(bundle, host, record.scope, home, memory_tool=record.memory_tool)
        if not command and record.scope == "user" and "mcp" not in record.without:
            command = stable_command(home)
    if command:
        bundle = _with_server_command(bundle, command)
    hook_command = _hook_command(plan, home, bundle, record)
    if hook_command and every_event:
        hook_command = replace(hook_command, events=EVENTS)
    host_edits = HostEdits(bundle, host, record.scope, record.root, home, record.without, hook_command, plan.ledger)
    if host_edits.edits and is_flex and record.scope == "project":
        host_edits.edits += flex_bundle.notes_folder(record.root, home)
    return host_edits


def find_existing(plan: Plan, home: Home, bundle: Bundle, record: Install) -> ExistingEntries:
    """Return what the host's files hold of the bundle already, whatever the record chooses."""
    is_flex = bundle.name == flex_bundle.NAME
    everything = msgspec.structs.replace(record, without=[], memory_slot=is_flex)
    try:
        possible = edits_for(plan, home, bundle, everything, every_event=True).edits
    except FlexError:
        possible = []  # What cannot be installed here has left nothing to find.
    if not is_flex:
        servers = SpellingKeeper(plan, home, record).fit([edit for edit in possible if isinstance(edit, Key)])
        possible = servers + [edit for edit in possible if not isinstance(edit, Key)]
    return ExistingEntries(plan, home, record, possible)


def _with_server_command(bundle: Bundle, command: str) -> Bundle:
    local = [name for name, server in bundle.servers.items() if server.command]
    if len(local) != 1:
        raise UsageError("--command needs a bundle with exactly one stdio server", hint="edit its bundle.toml")
    server = replace(bundle.servers[local[0]], command=command)
    return replace(bundle, servers={**bundle.servers, local[0]: server})


def _hook_command(plan: Plan, home: Home, bundle: Bundle, record: Install) -> HookCommand | None:
    """Return how the host is to call flex for the bundle's hooks, or None if it gets none."""
    is_flex = bundle.name == flex_bundle.NAME
    if "hooks" in record.without or not (is_flex or bundle.hooks):
        return None
    if is_flex:
        used, program = set(MEMORY_EVENTS), record.command
    else:
        used, program = {event for hook in bundle.hooks.values() for event in events_of(hook)}, ""
    dialect = HOSTS[record.host].dialect
    shows_messages = dialect and dialect.takes("pre_tool", "message")
    if not shows_messages and "prompt" not in used and accept_hooks.clone_of(home, bundle, record):
        # Nothing else could tell this host that the hooks are held back.
        used.add("session_start")
    hooks = hooks_behind(home, plan.earlier, bundle, record)
    if record.scope == "project":
        # The project's files name no hook's command: a clone runs only what its own user has installed.
        options = ["--bundle", bundle.name, "--scope", "project"]
        return HookCommand(program or "flexcell", sorted(used, key=EVENTS.index), options, hooks=hooks, hints=is_flex)
    if is_flex:
        used |= {event for hook in hooks if hook.bundle == bundle.name for event in hook.on}
    return HookCommand(
        program or stable_command(home),
        events=[event for event in EVENTS if event in used],
        options=["--bundle", bundle.name] if record.apart else [],
        env=flex_bundle.data_variable(home),
        slot=record.memory_slot,
        hooks=hooks,
        hints=is_flex,
    )


def _record_hook_command(plan: Plan, home: Home, bundle: Bundle, record: Install) -> None:
    """Note in the record which flex its hook entries start, and whether other bundles' entries start another."""
    command = _hook_command(plan, home, bundle, record)
    if command is None:
        record.caller, record.apart = "", False
        return
    record.caller = digest([command.program, command.env])
    if not record.command:
        _update_sharing_bundles(plan, record)
    record.apart = any(
        (other.host, other.root) == (record.host, record.root)
        and other.bundle != record.bundle
        and other.caller not in ("", record.caller)
        and not other.apart
        for other in plan.ledger.installs.values()
    )


def _update_sharing_bundles(plan: Plan, record: Install) -> None:
    """When flex's own path changes, as with a moved home, the bundles that shared its entries go on sharing them."""
    earlier = plan.ledger.installs.get(plan.owner_of(record))
    if earlier is None or not earlier.caller or earlier.apart or earlier.command or record.scope == "project":
        return
    shared = (earlier.host, earlier.root, earlier.caller)
    for other in plan.ledger.installs.values():
        if (other.host, other.root, other.caller) == shared and not other.apart:
            other.caller = record.caller
