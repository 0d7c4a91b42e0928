"""`flex doctor`."""

import os
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base.home import Home
from flex.cli import completing
from flex.cli.install import installing
from flex.cli.options import Json
from flex.cli.output import emit, say
from flex.hosts import find
from flex.install.status import Finding
from flex.serve.doctor.examine import examine


def command(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(metavar="HOST", autocompletion=completing.hosts, help="None means every host that has flex."),
    ] = None,
    fix: Annotated[bool, typer.Option("--fix", help="First repair the entries that flex wrote.")] = False,
    start_servers: Annotated[
        bool, typer.Option("--start-servers", help="Also start other bundles' servers, which runs their code.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Prove that each host can use flex.

    Starts its entry as the host would, and runs a query.
    """
    home = Home()
    named = []
    if hosts and "all" not in hosts:
        named = list(dict.fromkeys(find(name) for name in hosts))
    report = examine(home, named, os.getcwd(), fix=fix, start_servers=start_servers)
    problems = [finding for finding in report.findings if finding.problem]
    notices = [finding for finding in report.findings if not finding.problem]
    changes = [change for repair in report.repairs for change in repair.changes]
    if as_json:
        emit(
            {
                "status": "error" if problems else "ok",
                "proven": [asdict(proof) for proof in report.proofs],
                "bundles": report.bundles,
                "problems": [_described(finding) for finding in problems],
                "notices": [_described(finding) for finding in notices],
                "fixed": [str(change.path) for change in changes],
            }
        )
    else:
        for change in changes:
            say(f"fixed    {home.shorten(change.path)}")
        for proof in report.proofs:
            did = "answered a query" if proof.queried else "answered"
            command = home.shorten(proof.command)
            say(f"ok       {proof.host}: {command}, from {home.shorten(proof.file)}, {did}")
        for sentence in report.bundles:
            say(f"ok       {sentence}")
        for label, findings in (("notice", notices), ("problem", problems)):
            for finding in findings:
                about = f"{finding.host}: " if finding.host else ""
                say(f"{label:9}{about}{finding.reason}")
                if finding.next:
                    say(f"{'':9}next: {finding.next}")
    for repair in report.repairs:
        installing.show_notices(home, repair)
    if problems:
        raise typer.Exit(1)


def _described(finding: Finding) -> dict[str, str]:
    return {"host": finding.host, "reason": finding.reason, "next": finding.next}
