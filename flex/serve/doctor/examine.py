"""Proves that each host can use flex: reads the entry as the host would, starts it, and asks it a question."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import INSTALLER, programs
from flex.base.system.paths import is_within
from flex.cell import registry
from flex.hosts import HOSTS, Host
from flex.install import reinstall, status
from flex.install.apply import transaction
from flex.install.bundles import flex_bundle
from flex.install.dotfiles import portable_paths
from flex.install.formats.document import Document
from flex.install.formats.syntax import KeyPath, Unfit
from flex.install.planning import server_entries
from flex.install.planning.server_entries import Launch
from flex.install.program import lexer
from flex.install.program.layout import stable_command
from flex.install.project import project_root
from flex.install.result import Result
from flex.install.status import Finding
from flex.install.storage import disk, ledger
from flex.install.storage.ledger import Install
from flex.install.translate.server_files import server_files
from flex.query.caller import Access
from flex.serve.doctor import bundles, hooks
from flex.serve.doctor import hosts as doctor_hosts
from flex.serve.doctor.probe import Failed, probe

QUERY = "SELECT 6 * 7 AS answer"

_PASSED_BY_ALL = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TMPDIR", "FLEX_NO_SERVICE")
_PASSED_BY_SHELL_HOSTS = ("PATH", "SHELL", "LANG", "TERM")


@dataclass(frozen=True)
class Proof:
    host: str
    file: str
    command: str
    queried: bool
    """False when the tool answered, but there was no cell to query."""


@dataclass
class Report:
    proofs: list[Proof] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    repairs: list[Result] = field(default_factory=list)
    bundles: list[str] = field(default_factory=list)
    """A sentence on each other bundle, and each server of one, that was found sound."""


@dataclass(frozen=True)
class _Site:
    """Where a host looks for flex's entry."""

    path: str
    syntax: str
    at: KeyPath
    project: str = ""


def examine(home: Home, hosts: Sequence[Host], cwd: str, *, fix: bool, start_servers: bool = False) -> Report:
    """Examine these hosts, or without any, every host that has an entry, or should have one."""
    report = Report()
    if transaction.recover(home):
        report.findings.append(
            Finding("", "an earlier run was cut short; flex cleared up after it", "flex hosts", False)
        )
    names = [host.name for host in hosts or HOSTS.values()]
    if fix:
        _repair(home, names, report)
    recorded = ledger.load(home)
    for drift in status.drifts(home, recorded):
        if drift.install.host in names:
            next_step = "correct that file" if drift.next.endswith(drift.install.host) else drift.next
            report.findings.append(Finding(drift.install.host, drift.reason, next_step))
    project = ""
    with suppress(FlexError):
        project = project_root(home, cwd)
    for name in names:
        report.findings += _examine_host(HOSTS[name], home, recorded, project, report.proofs, is_named=bool(hosts))
    report.findings += [one for one in hooks.findings(home, recorded) if one.host in ("", *names)]
    report.findings += bundles.findings(home, names, report.bundles, start=start_servers)
    if not (report.proofs or report.findings or report.bundles) and not status.installed_hosts(home):
        report.findings.append(Finding("", "flex is not installed in any host", "flex install"))
    report.findings = _without_repeats(report.findings)
    return report


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    first: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        earlier = first.pop((finding.host, finding.reason), finding)
        first[finding.host, finding.reason] = earlier
    return list(first.values())


def _repair(home: Home, names: list[str], report: Report) -> None:
    drifted: list[Install] = []
    for drift in status.drifts(home, ledger.load(home)):
        if drift.install.host in names and drift.install not in drifted:
            drifted.append(drift.install)
    for install in drifted:
        try:
            report.repairs.append(reinstall.repair(home, install))
        except FlexError as error:
            report.findings.append(Finding(install.host, f"not repaired: {error.message}", error.hint))


def _examine_host(
    host: Host, home: Home, recorded: ledger.Ledger, project: str, proofs: list[Proof], *, is_named: bool
) -> Iterator[Finding]:
    installs = {
        owner: one
        for owner, one in recorded.installs.items()
        if (one.bundle, one.host) == (flex_bundle.NAME, host.name) and status.is_in_use(one)
    }
    written = _written_sites(recorded, installs)
    ours = set(written)
    sites = written + _usual_sites(host, home, project, is_named=is_named)
    found: dict[str, dict[str, Any]] = {}
    for site in dict.fromkeys(sites):
        try:
            document = Document(site.syntax, disk.read(site.path))
            document.check(site.at)
        except Unfit as error:
            yield Finding(
                host.name, f"{home.shorten(site.path)} {error}", "correct that file", is_named or bool(installs)
            )
            continue
        if (entry := document.get(site.at)) is not None:
            found[site.path] = entry if isinstance(entry, dict) else {}
            command = next((one.command for one in installs.values() if site in ours and one.command), "")
            yield from _prove(host, home, site, server_entries.launch_of(entry), command, proofs)
    if found:
        in_project = any(site.project == project and site.path in found for site in sites if project)
        yield from doctor_hosts.findings(doctor_hosts.Setting(host, home, project or home.user, in_project, found))
    elif is_named and not installs:
        yield Finding(host.name, f"flex is not installed in {host.title}", f"flex install {host.name}")
    elif installs and not ours:
        yield Finding(host.name, "flex was installed without its MCP server", f"flex install {host.name}", False)


def _written_sites(recorded: ledger.Ledger, installs: dict[str, Install]) -> list[_Site]:
    """Return where the ledger says that these installs wrote an entry."""
    sites = []
    for owner, install in installs.items():
        project = install.root if install.scope == "project" else ""
        for _, record, claims in status.holdings(recorded, owner):
            sites += [_Site(record.named, record.syntax, claim.at, project) for claim in claims if claim.kind == "key"]
    return sites


def _usual_sites(host: Host, home: Home, project: str, *, is_named: bool) -> list[_Site]:
    """Return where the host would look for an entry, whoever wrote it."""
    roots = {"user": str(host.folder(home))}
    # Hosts share project files, so an entry there says nothing of a host that this machine does not have.
    if project and (is_named or host.detected(home)):
        roots["project"] = project
    sites = []
    for scope in host.scopes:
        if scope not in roots:
            continue
        files = server_files(host.scopes[scope], roots[scope], home, flex_bundle.NAME, flex_bundle.NAME)
        for servers, path, at in files:
            sites.append(_Site(path, servers.syntax, at, project if scope == "project" else ""))
    return sites


def _prove(
    host: Host, home: Home, site: _Site, launch: Launch | None, chosen: str, proofs: list[Proof]
) -> Iterator[Finding]:
    """Start the entry if it is flex as flex installs it, and query it. `chosen` is what the user gave as --command."""
    named = home.shorten(site.path)
    scope = " --scope project" if site.project else ""
    force = f"flex install {host.name}{scope} --force"
    if launch is None or launch.is_remote:
        yield Finding(host.name, f"{named}: the server named flex is not flex, so it was not started", force)
        return
    # What a variable stands for may be a secret, so the entry is shown as it is spelt.
    shown = _program_of(launch.target)
    launch = portable_paths.expand_launch(launch, host, home)
    env = _environment(host, home, site)
    if not os.path.dirname(launch.target):
        env["PATH"] = portable_paths.search_path(host, home)
    command = _resolve(launch.target, env, site.project or home.user)
    if command is None:
        reason = f"{named}: the entry {'.'.join(site.at)} starts {shown}, which does not exist or cannot be run"
        bare = site.project and not os.path.dirname(launch.target)
        yield Finding(host.name, reason, "put flexcell's folder (~/.local/bin) on PATH" if bare else force)
        return
    # A cloned repository could make even the real flex run its code, through the arguments or the environment.
    strange_variables = launch.env.keys() - {"FLEX_HOST", flex_bundle.MEMORY_TOOL}
    is_plain = launch.args == ["serve"] and not (site.project and strange_variables)
    if not (is_plain and _is_flex(command, home, site.project)):
        how = "which is not flex as flex installs it" if is_plain else "but not as flex installs it"
        reason = f"{named}: the entry starts {shown}, {how}, so it was not started"
        yield Finding(host.name, reason, force, problem=launch.target != chosen)
        return
    if not launch.enabled:
        yield Finding(host.name, f"{named}: the entry is switched off", force)
        return
    # A command that the user chose may lie anywhere.
    our_command = "" if command == chosen else command
    if former := status.from_another_home(home, our_command, launch.env.get("FLEX_HOME", "")):
        reason = f"{named}: the entry {'.'.join(site.at)} names {former}, which is in another home folder"
        yield Finding(host.name, reason, f"flex install {host.name}")
        return
    env |= launch.env
    theirs = Home(env, home.platform)
    if theirs.data != home.data:
        reason = (
            f"{named}: its server reads {home.shorten(theirs.data)}, not {home.shorten(home.data)} as flex does here"
        )
        yield Finding(host.name, reason, f"flex install {host.name}", False)
    try:
        access = Access(theirs, host.name)
        cells = [cell.name for cell in registry.list_cells(theirs) if access.allows(cell)]
        arguments = {"query": QUERY}
        if cells:
            arguments["cell"] = cells[0]
        answered, text = probe([command, "serve"], env, home.user, arguments)
    except Failed as failure:
        yield Finding(host.name, f"{named}: the server {failure}", f"run {INSTALLER} again")
        return
    except FlexError as error:
        yield Finding(host.name, error.message, error.hint)
        return
    if cells and not (answered and "42" in text):
        yield Finding(host.name, f"{named}: the server connects, but a query gave: {text[:300]}", "flex health")
        return
    proofs.append(Proof(host.name, site.path, command, bool(cells)))
    if not cells:
        yield Finding(host.name, "there is no cell that it may query yet", "flex init --module claude-code", False)


def _environment(host: Host, home: Home, site: _Site) -> dict[str, str]:
    if host.environment == "whole":
        return dict(home.env)
    # Editors take PATH from a login shell when they open a project; a desktop application has only the system's.
    passed = _PASSED_BY_ALL + (_PASSED_BY_SHELL_HOSTS if host.environment == "filtered" or site.project else ())
    return {"PATH": os.defpath} | {name: home.env[name] for name in passed if name in home.env}


def _resolve(target: str, env: dict[str, str], folder: str) -> str | None:
    if os.path.dirname(target):
        return programs.find(os.path.join(folder, target))
    absolute = [entry for entry in os.get_exec_path(env) if os.path.isabs(entry)]
    return programs.find(target, path=os.pathsep.join(absolute))


def _program_of(target: str) -> str:
    """Return only the program of an entry's command, where some people put a whole shell line with its secrets."""
    if os.path.isabs(target) and (os.path.lexists(target) or flex_bundle.is_command(target)):
        return target
    return next((word for word in target.split() if "=" not in word), "a command")


def _is_flex(command: str, home: Home, project: str) -> bool:
    with suppress(FlexError, OSError):
        if os.path.samefile(command, stable_command(home)):
            return True
    if not flex_bundle.is_command(command):
        return False
    if project and is_within(os.path.realpath(command), os.path.realpath(project)):
        return False
    # Another copy of flex. The lexer and getflex have the same name, but not this entry point.
    return lexer.is_ours(command)
