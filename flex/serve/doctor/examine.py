"""Examines each host: finds flex's entry where the host would look, and gathers what every check finds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS, Host
from flex.install import reinstall, status
from flex.install.apply import transaction
from flex.install.bundles import flex_bundle
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.planning import server_entries
from flex.install.project import project_root
from flex.install.result import Result
from flex.install.status import Finding
from flex.install.storage import disk, ledger
from flex.install.storage.ledger import Install
from flex.install.translate.server_files import server_files
from flex.serve.doctor import bundles, hooks
from flex.serve.doctor import hosts as doctor_hosts
from flex.serve.doctor.entries import Proof, Site, prove


@dataclass
class Report:
    proofs: list[Proof] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    repairs: list[Result] = field(default_factory=list)
    bundles: list[str] = field(default_factory=list)
    """A sentence on each other bundle, and each server of one, that was found sound."""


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
            yield from prove(host, home, site, server_entries.launch_of(entry), command, proofs)
    if found:
        in_project = any(site.project == project and site.path in found for site in sites if project)
        yield from doctor_hosts.findings(doctor_hosts.Setting(host, home, project or home.user, in_project, found))
    elif is_named and not installs:
        yield Finding(host.name, f"flex is not installed in {host.title}", f"flex install {host.name}")
    elif installs and not ours:
        yield Finding(host.name, "flex was installed without its MCP server", f"flex install {host.name}", False)


def _written_sites(recorded: ledger.Ledger, installs: dict[str, Install]) -> list[Site]:
    """Return where the ledger says that these installs wrote an entry."""
    sites = []
    for owner, install in installs.items():
        project = install.root if install.scope == "project" else ""
        for _, record, claims in status.holdings(recorded, owner):
            sites += [Site(record.named, record.syntax, claim.at, project) for claim in claims if claim.kind == "key"]
    return sites


def _usual_sites(host: Host, home: Home, project: str, *, is_named: bool) -> list[Site]:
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
            sites.append(Site(path, servers.syntax, at, project if scope == "project" else ""))
    return sites
