"""Asks a live deployment for evidence that it is fit to be relied on. It changes nothing."""

import time
from dataclasses import dataclass
from typing import Literal

from flex.base import phrases, times
from flex.base.errors import FlexError
from flex.team.remote import Remote, normal_url
from flex.team.server.store import Store, deployment

BACKUP_HOURS = 25
"""A daily backup passes, even when one takes longer than the last."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "failed", "missing"]
    """`missing`: nothing shows that it is wrong, or that it is right."""
    evidence: str
    next: str = ""


def inspect(store: Store, url: str | None, ca_file: str | None) -> list[Check]:
    try:
        version = store.version()
        checks = [Check("database", "ok", f"{store.description} answers"), _migrations(store, version)]
        if version == store.latest:
            with store.transaction() as tx:
                identity = deployment(tx)
                backups = tx.rows("SELECT finished, records FROM backups ORDER BY finished DESC LIMIT 1")
            return [*checks, _isolation(store), _tls(url, ca_file, identity), _backup(backups)]
    except FlexError as error:
        checks = [Check("database", "failed", error.message, error.hint)]
    rest = ("migrations", "isolation", "tls", "backup")[len(checks) - 1 :]
    return checks + [Check(name, "missing", "not checked") for name in rest]


def _migrations(store: Store, version: int) -> Check:
    if version == store.latest:
        return Check("migrations", "ok", f"schema {version}")
    remedy = "upgrade flex here" if version > store.latest else "`flex team serve` migrates it"
    return Check("migrations", "failed", f"schema {version}, and this flex needs {store.latest}", remedy)


def _isolation(store: Store) -> Check:
    holds, evidence = store.isolation()
    remedy = "see Access in docs/reference/team-server.md"
    if holds:
        return Check("isolation", "ok", evidence)
    return Check("isolation", "failed", evidence, remedy)


def _tls(url: str | None, ca_file: str | None, identity: str) -> Check:
    if url is None:
        return Check("tls", "missing", "no address was given", "give --url, the https address that members join")
    if not url.lower().startswith("https://"):
        return Check("tls", "failed", f"{url} is not https", "serve with --tls-cert, or behind a proxy that has TLS")
    try:
        with Remote(normal_url(url), ca_file=ca_file, tries=1) as remote:
            served = remote.deployment()
    except FlexError as error:
        return Check("tls", "failed", error.message, error.hint)
    if served != identity:
        return Check("tls", "failed", f"{url} serves another database", "check --url and --database")
    return Check("tls", "ok", f"{url} has a valid certificate, and serves this database")


def _backup(backups: list[tuple[int, int]]) -> Check:
    remedy = "run `flex team backup FILE` every day"
    if not backups:
        return Check("backup", "missing", "none is on record", remedy)
    finished, count = backups[0]
    evidence = f"the last was {times.age(finished)}, with {phrases.count(count, 'record')}"
    recent = time.time() - finished < BACKUP_HOURS * 3600
    if recent:
        return Check("backup", "ok", evidence)
    return Check("backup", "failed", evidence, remedy)
