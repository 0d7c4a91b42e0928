"""Compares the ledger with the files. Nothing is started and nothing is written."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.hosts import HOSTS
from flex.hosts.dialect import HookFile
from flex.install.apply import transaction
from flex.install.bundles import flex_bundle, mirrored
from flex.install.dotfiles import hook_calls, portable_paths
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.planning import server_entries
from flex.install.planning.file_drafts import ConfigDraft, Draft, State, describe, open_draft
from flex.install.program.layout import Layout
from flex.install.storage import disk, ledger
from flex.install.storage.backups import Backups
from flex.install.storage.ledger import Claim, Install, Ledger, Record
from flex.install.translate.hook_edits import list_for
from flex.install.translate.server_files import server_files
from flex.install.trust import accept_hooks, codex_reviews


@dataclass(frozen=True)
class Finding:
    """One line of `flex health` or `flex doctor`, with the command to run `next`."""

    host: str
    """Empty when it is about no one host."""
    reason: str
    next: str
    problem: bool = True
    """False for a notice: flex still works."""


@dataclass(frozen=True)
class Drift:
    """One way in which a host's files differ from what the ledger says."""

    install: Install
    reason: str
    next: str
    vital: bool
    """The host cannot use the server."""


def check(home: Home) -> list[Finding]:
    """Return the installer's findings for `flex health`.

    Only flex's own servers at user scope count as problems: projects change with each branch.
    """
    try:
        findings = [
            Finding(drift.install.host, drift.reason, drift.next, drift.vital and is_own_at_user_scope(drift.install))
            for drift in drifts(home, ledger.load(home))
        ]
        findings += unreviewed(home, ledger.load(home)) + held_back(home, ledger.load(home))
    except FlexError as error:
        return [Finding("", error.message, "flex doctor")]
    if transaction.is_unfinished(home):
        findings.insert(0, Finding("", "an install or uninstall was cut short", "flex doctor --fix"))
    return findings


def unreviewed(home: Home, recorded: Ledger) -> list[Finding]:
    """Return a finding for each place where Codex skips flex's hooks until the user reviews them."""
    findings = []
    for install in recorded.installs.values():
        if is_in_use(install) and codex_reviews.waiting(home, install):
            where = f" in {install.root}" if install.scope == "project" else ""
            reminder = codex_reviews.reminder(install, where)
            findings.append(Finding(install.host, reminder, HOSTS[install.host].programs[0], problem=False))
    return list(dict.fromkeys(findings))


def held_back(home: Home, recorded: Ledger) -> list[Finding]:
    """Return a finding for each bundle whose hooks do not run until the user accepts them again."""
    return [
        Finding(install.host, reason, command_for(install), problem=False)
        for install in recorded.installs.values()
        if is_in_use(install) and (reason := accept_hooks.held_back(home, install))
    ]


def installed_hosts(home: Home) -> list[str]:
    """Return the hosts that have flex's own bundle, at either scope."""
    found = {
        one.host for one in ledger.load(home).installs.values() if one.bundle == flex_bundle.NAME and is_in_use(one)
    }
    return [name for name in HOSTS if name in found]


def left_in_projects(home: Home) -> list[str]:
    """Return a notice for each project that still has flex's entries."""
    installs = [one for one in ledger.load(home).installs.values() if one.bundle == flex_bundle.NAME]
    roots = [one.root for one in installs if one.scope == "project" and is_in_use(one)]
    return [
        f"the project {root} still has flex's entries; `flex uninstall --scope project` there removes them"
        for root in dict.fromkeys(roots)
    ]


def left_by_another_flex(home: Home) -> list[str]:
    """Return a notice for each config with an entry that a flex wrote, though not the one with this ledger."""
    recorded = {os.path.realpath(record.named) for record in ledger.load(home).files.values()}
    name, notices = flex_bundle.NAME, []
    for host in HOSTS.values():
        for servers, path, at in server_files(host.scopes["user"], str(host.folder(home)), home, name, name):
            with suppress(Unfit):
                launch = server_entries.launch_of(Document(servers.syntax, disk.read(path)).get(at))
                if launch and "FLEX_HOST" in launch.env and os.path.realpath(path) not in recorded:
                    notices.append(
                        f"{path} has a flex entry that is not in {ledger.path(home)}; to remove it, set the FLEX_HOME "
                        f"that it was installed with, or first run `flex install {host.name} --force`"
                    )
    return notices


def is_own_at_user_scope(install: Install) -> bool:
    return (install.bundle, install.scope) == (flex_bundle.NAME, "user")


def is_in_use(install: Install) -> bool:
    """Return False once the install's project has been deleted or moved."""
    return install.scope == "user" or os.path.isdir(install.root)


def holdings(recorded: Ledger, owner: str) -> Iterator[tuple[str, Record, list[Claim]]]:
    """Yield the owner's files that the host still reads, each with the owner's claims in it."""
    for path, record in recorded.files.items():
        claims = [claim for claim in record.claims if owner in claim.owners]
        if claims and os.path.realpath(record.named) == path:
            yield path, record, claims


def has_lost_all(home: Home, recorded: Ledger, owner: str) -> bool:
    """Return whether every one of the things that this owner alone had is gone."""
    states = []
    for path, record, claims in holdings(recorded, owner):
        try:
            draft = open_draft(path, record, Backups(home))
            states += [draft.state(claim) for claim in claims if claim.owners == [owner] and not claim.borrowed]
        except Unfit:
            return False
    return set(states) == {"missing"}


def drifts(home: Home, recorded: Ledger) -> Iterator[Drift]:
    """Yield each way in which the hosts' files differ from the ledger."""
    drafts: dict[str, Draft] = {}
    for owner, install in recorded.installs.items():
        if not install.host or not is_in_use(install):
            continue
        for path, record, claims in holdings(recorded, owner):
            try:
                if path not in drafts:
                    drafts[path] = open_draft(path, record, Backups(home))
                states = [(claim, drafts[path].state(claim)) for claim in claims]
            except Unfit as error:
                vital = any(claim.kind == "key" for claim in claims)
                yield Drift(install, f"{home.shorten(record.named)} {error}", f"flex doctor {install.host}", vital)
                continue
            yield from _drifts_in_file(home, install, drafts[path], states)


def _drifts_in_file(home: Home, install: Install, draft: Draft, states: list[tuple[Claim, State]]) -> Iterator[Drift]:
    named, fix = home.shorten(draft.record.named), f"flex doctor {install.host} --fix"
    replace = f"{command_for(install)} --force"
    if mirrored.host_of(install.bundle, install.source):
        fix = replace = command_for(install)
    hook_faults = []
    for claim, state in states:
        what, is_server = f"{named}: {describe(claim)}", claim.kind == "key"
        if calls := _hook_calls(home, install, draft, claim):
            hook_faults.append(_hook_fault(home, install, calls) or _list_fault(home, install, claim))
        elif state == "missing":
            gone = named if claim.kind == "file" else what
            yield Drift(install, f"{gone} is gone", fix, vital=is_server)
        elif state == "foreign":
            yield Drift(install, f"{what} is now another server", replace, vital=True)
        elif is_server and (fault := _server_fault(home, install, draft, claim)):
            yield Drift(install, f"{what} {fault}", fix, vital=True)
        elif state == "broken" and not _is_respelled(home, install, draft, claim):
            yield Drift(install, f"{what} is not as flex wrote it", fix, vital=False)
    for fault in dict.fromkeys(filter(None, hook_faults)):
        yield Drift(install, f"{named}: a hook entry {fault}", fix, vital=False)


def command_for(install: Install) -> str:
    """Return the command line that repeats an install."""
    if source := mirrored.host_of(install.bundle, install.source):
        return f"flex mirror {source} --to {install.host}"
    words = ["flex", "install", install.host]
    if install.bundle != flex_bundle.NAME:
        words += ["--bundle", install.source or install.bundle]
    # A run that names the host starts from the defaults.
    words += [f"--no-{part}" for part in install.without]
    if install.command:
        words += ["--command", install.command]
    if install.memory_tool:
        words.append("--memory-tool")
    if install.memory_slot:
        words.append("--memory-slot")
    if install.scope == "project":
        return programs.line_in_folder(install.root, shlex.join([*words, "--scope", "project"]))
    return shlex.join(words)


def from_another_home(home: Home, program: str, data: str = "") -> str:
    """Return whichever of an entry's program and data folder lies where the home folder was before it moved."""
    if portable_paths.is_in_another_home(program, str(Layout(home).link("flexcell")), home):
        return program
    return data if portable_paths.is_in_another_home(data, home.data, home) else ""


def _launch(home: Home, install: Install, draft: Draft, claim: Claim) -> server_entries.Launch | None:
    launch = server_entries.launch_of(draft.text.get(claim.at)) if isinstance(draft, ConfigDraft) else None
    return launch and portable_paths.expand_launch(launch, HOSTS[install.host], home)


def _server_fault(home: Home, install: Install, draft: Draft, claim: Claim) -> str:
    """Return why the entry's command cannot work, or "". Bare names are left to `flex doctor`, which knows PATH."""
    launch = _launch(home, install, draft, claim)
    if launch is None or launch.is_remote or "{" in launch.target or not os.path.dirname(launch.target):
        return ""
    if not programs.find(os.path.join(install.root, launch.target)):
        return f"starts {launch.target}, which does not exist or cannot be run"
    return _home_fault(home, install, launch.target, launch.env.get("FLEX_HOME", ""))


def _is_respelled(home: Home, install: Install, draft: Draft, claim: Claim) -> bool:
    """Return whether the entry differs only by a portable spelling of flex's command."""
    launch = _launch(home, install, draft, claim)
    if not (isinstance(draft, ConfigDraft) and launch and install.bundle == flex_bundle.NAME):
        return False
    entry = draft.text.get(claim.at)
    spelled, path = server_entries.launch_of(entry), portable_paths.search_path(HOSTS[install.host], home)
    if not (spelled and portable_paths.is_portable(spelled.target) and launch.args == ["serve"]):
        return False
    is_whole = claim.parts.keys() <= server_entries.parts(entry).keys()
    return is_whole and portable_paths.starts(launch.target, install.command, path, any_flex=True)


def _hook_calls(home: Home, install: Install, draft: Draft, claim: Claim) -> list[hook_calls.Call]:
    """Return the calls of flex that stand for this claim, however they are spelt."""
    if not (isinstance(draft, ConfigDraft) and claim.kind == "item" and claim.marks):
        return []
    is_apart = install.apart or install.scope == "project"
    return [
        call
        for call in hook_calls.calls(draft.text.get(claim.at), home)
        if call.is_flex(install.command)
        and call.host == install.host
        and call.options[:2] == (("--bundle", install.bundle) if is_apart else ())
    ]


def _hook_fault(home: Home, install: Install, calls: list[hook_calls.Call]) -> str:
    """Return why the calls cannot work, or "". An entry exits 0 when its program is gone, so nothing else tells."""
    if install.scope == "project":
        return ""
    working = [call for call in calls if portable_paths.locate(call.program, home.env.get("PATH", ""))]
    if not working:
        return f"starts {calls[0].program or calls[0].spelled}, which does not exist or cannot be run"
    return _home_fault(home, install, working[0].program, working[0].data)


def _list_fault(home: Home, install: Install, claim: Claim) -> str:
    """Return what is wrong if the user has since put hooks in the other of two lists, of which the host reads one."""
    way, event = HOSTS[install.host].scopes[install.scope].hooks, claim.at[-1]
    if not (isinstance(way, HookFile) and way.hides):
        return ""
    path, at = list_for(way, event, home, install.root)
    if at == tuple(claim.at):
        return ""
    return f"for {event} is apart from yours in {home.shorten(path)}, and the host runs only one of the two lists"


def _home_fault(home: Home, install: Install, program: str, data: str) -> str:
    path = from_another_home(home, "" if program == install.command else program, data)
    if path and install.scope == "user":
        return f"names {path}, which is in another home folder"
    return ""
