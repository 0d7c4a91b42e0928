"""Compares the ledger with the files. Nothing is started and nothing is written."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS
from flex.install.apply import transaction
from flex.install.bundles import flex_bundle
from flex.install.dotfiles import hook_calls, portable_paths
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.planning import server_entries
from flex.install.planning.file_drafts import ConfigDraft, Draft, describe, open_draft
from flex.install.program.layout import Layout
from flex.install.storage import disk, ledger
from flex.install.storage.backups import Backups
from flex.install.storage.ledger import Claim, Install, Ledger, Record
from flex.install.translate.host_edits import server_files
from flex.install.trust import accept_hooks, codex_reviews


@dataclass(frozen=True)
class Finding:
    host: str
    """Empty when it is about no one host."""
    reason: str
    next: str
    problem: bool = True
    """False for a notice: flex still works."""


@dataclass(frozen=True)
class Drift:
    install: Install
    reason: str
    next: str
    vital: bool
    """The host cannot use the server."""


def check(home: Home) -> list[Finding]:
    """For `flex health`. Only flex's own servers at user scope count as problems: projects change with each branch."""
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
    findings = (
        Finding(
            one.host,
            codex_reviews.reminder(one, f" in {one.root}" * (one.scope == "project")),
            HOSTS[one.host].programs[0],
            problem=False,
        )
        for one in recorded.installs.values()
        if is_in_use(one) and codex_reviews.waiting(home, one)
    )
    return list(dict.fromkeys(findings))


def held_back(home: Home, recorded: Ledger) -> list[Finding]:
    """The bundles whose hooks do not run until the user accepts them again."""
    return [
        Finding(install.host, reason, command_for(install), problem=False)
        for install in recorded.installs.values()
        if is_in_use(install) and (reason := accept_hooks.held_back(home, install))
    ]


def installed_hosts(home: Home) -> list[str]:
    """The hosts that have flex's own bundle, at either scope."""
    found = {
        one.host for one in ledger.load(home).installs.values() if one.bundle == flex_bundle.NAME and is_in_use(one)
    }
    return [name for name in HOSTS if name in found]


def unrecorded(home: Home) -> Iterator[tuple[str, str]]:
    """Each host and config with an entry that a flex wrote, though not the one with this ledger."""
    recorded = {os.path.realpath(record.named) for record in ledger.load(home).files.values()}
    for host in HOSTS.values():
        for servers, path, at in server_files(
            host.scopes["user"], str(host.folder(home)), home, flex_bundle.NAME, flex_bundle.NAME
        ):
            with suppress(Unfit):
                launch = server_entries.launch_of(Document(servers.syntax, disk.read(path)).get(at))
                if launch and "FLEX_HOST" in launch.env and os.path.realpath(path) not in recorded:
                    yield host.name, path


def is_own_at_user_scope(install: Install) -> bool:
    return (install.bundle, install.scope) == (flex_bundle.NAME, "user")


def is_in_use(install: Install) -> bool:
    """False once its project has been deleted or moved."""
    return install.scope == "user" or os.path.isdir(install.root)


def holdings(recorded: Ledger, owner: str) -> Iterator[tuple[str, Record, list[Claim]]]:
    """The files that the host reads now, each with the owner's claims in it."""
    for path, record in recorded.files.items():
        claims = [claim for claim in record.claims if owner in claim.owners]
        if claims and os.path.realpath(record.named) == path:
            yield path, record, claims


def has_lost_all(home: Home, recorded: Ledger, owner: str) -> bool:
    """Whether every one of the things that this owner alone had is gone."""
    states = []
    for path, record, claims in holdings(recorded, owner):
        try:
            draft = open_draft(path, record, Backups(home))
            states += [draft.state(claim) for claim in claims if claim.owners == [owner] and not claim.borrowed]
        except Unfit:
            return False
    return set(states) == {"missing"}


def drifts(home: Home, recorded: Ledger) -> Iterator[Drift]:
    drafts: dict[str, Draft] = {}
    for owner, install in recorded.installs.items():
        if not install.host or not is_in_use(install):
            continue
        fix = f"flex doctor {install.host} --fix"
        for path, record, claims in holdings(recorded, owner):
            named = home.shorten(record.named)
            try:
                if path not in drafts:
                    drafts[path] = open_draft(path, record, Backups(home))
                states = [(claim, drafts[path].state(claim)) for claim in claims]
            except Unfit as error:
                vital = any(claim.kind == "key" for claim in claims)
                yield Drift(install, f"{named} {error}", f"flex doctor {install.host}", vital)
                continue
            faults = []
            for claim, state in states:
                what, vital = f"{named}: {describe(claim)}", claim.kind == "key"
                if calls := _hook_calls(home, install, drafts[path], claim):
                    faults += [_hook_fault(home, install, calls)]
                elif state == "missing":
                    yield Drift(install, f"{named} is gone" if claim.kind == "file" else f"{what} is gone", fix, vital)
                elif state == "foreign":
                    yield Drift(install, f"{what} is now another server", f"{command_for(install)} --force", True)
                elif vital and (fault := _server_fault(home, install, drafts[path], claim)):
                    yield Drift(install, f"{what} {fault}", fix, True)
                elif state == "broken" and not _is_respelled(home, install, drafts[path], claim):
                    yield Drift(install, f"{what} is not as flex wrote it", fix, False)
            for fault in dict.fromkeys(filter(None, faults)):
                yield Drift(install, f"{named}: a hook entry {fault}", fix, False)


def command_for(install: Install, verb: str = "install") -> str:
    """The command line that repeats an install, or undoes it."""
    words = ["flex", verb, install.host]
    words += ["--bundle", install.source or install.bundle] if install.bundle != flex_bundle.NAME else []
    if verb == "install":
        # A run that names the host starts from the defaults.
        words += [f"--no-{part}" for part in install.without]
        words += ["--command", install.command] if install.command else []
        words += ["--memory-tool"] * install.memory_tool + ["--memory-slot"] * install.memory_slot
    if install.scope == "project":
        return f"cd {shlex.quote(install.root)} && {shlex.join([*words, '--scope', 'project'])}"
    return shlex.join(words)


def from_another_home(home: Home, program: str, data: str = "") -> str:
    """Return whichever of an entry's program and data folder lies where the home folder was before it moved."""
    if portable_paths.is_in_another_home(program, str(Layout(home).link("flexcell")), home):
        return program
    return data if portable_paths.is_in_another_home(data, home.data, home) else ""


def _launch(home: Home, install: Install, draft: Draft, claim: Claim) -> server_entries.Launch | None:
    launch = server_entries.launch_of(draft.text.get(claim.at)) if isinstance(draft, ConfigDraft) else None
    return launch and server_entries.expanded(launch, HOSTS[install.host], home)


def _server_fault(home: Home, install: Install, draft: Draft, claim: Claim) -> str:
    """A bare name is left to `flex doctor`, which knows the PATH that each host gives."""
    launch = _launch(home, install, draft, claim)
    if launch is None or launch.is_remote or "{" in launch.target or not os.path.dirname(launch.target):
        return ""
    if not shutil.which(os.path.join(install.root, launch.target)):
        return f"starts {launch.target}, which does not exist or cannot be run"
    return _home_fault(home, install, launch.target, launch.env.get("FLEX_HOME", ""))


def _is_respelled(home: Home, install: Install, draft: Draft, claim: Claim) -> bool:
    """Whether the entry differs only by a portable spelling of flex's command."""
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
    """An entry exits 0 when its program is gone, so nothing else would tell."""
    if install.scope == "project":
        return ""
    working = [call for call in calls if portable_paths.locate(call.program, home.env.get("PATH", ""))]
    if not working:
        return f"starts {calls[0].program or calls[0].spelled}, which does not exist or cannot be run"
    return _home_fault(home, install, working[0].program, working[0].data)


def _home_fault(home: Home, install: Install, program: str, data: str) -> str:
    path = from_another_home(home, "" if program == install.command else program, data)
    return f"names {path}, which is in another home folder" if path and install.scope == "user" else ""
