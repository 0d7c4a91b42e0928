"""Checks the whole set-up. A problem needs the user; a notice is normal, and only worth knowing."""

import os
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from flex.base import modes, phrases, service_socket, times
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.base.system import INSTALLER, RUN_INSTALLER, programs
from flex.cell import kinds, leftovers, registry, store
from flex.cell.cell import Cell
from flex.cell.damage.integrity import integrity_problem
from flex.cell.exclusions import excluded_projects
from flex.cell.report import Finding, Report, report
from flex.hosts import HOSTS
from flex.install import status as installs
from flex.kinds import KINDS
from flex.notes.places import Places
from flex.query import engine
from flex.query.caller import Access
from flex.serve.service import state
from flex.serve.service.background import is_forbidden
from flex.serve.service.relay import state as relay
from flex.vectors.status import VectorStatus, vector_status

PROBE = "SELECT (SELECT count(*) FROM keyword('health', 'limit:1')), max(id) FROM (SELECT id FROM chunks LIMIT 1)"
STALLED_SECONDS = 10 * state.RECONCILE_SECONDS


@dataclass
class Health:
    problems: list[dict[str, str]] = field(default_factory=list)
    notices: list[dict[str, str]] = field(default_factory=list)
    cells: list[dict[str, Any]] = field(default_factory=list)
    service: dict[str, Any] = field(default_factory=dict)
    hosts: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        """Return `error` when something cannot be queried; `degraded` when all can, but not as it should."""
        if any(problem["severity"] == "error" for problem in self.problems):
            return "error"
        return "degraded" if self.problems else "ok"

    def problem(self, about: str, reason: str, next_command: str, *, severity: str = "degraded") -> None:
        self.problems.append({"about": about, "severity": severity, "reason": reason, "next": next_command})

    def notice(self, about: str, reason: str, next_command: str) -> None:
        self.notices.append({"about": about, "reason": reason, "next": next_command})

    def add(self, finding: Finding) -> None:
        if finding.is_problem:
            self.problem(finding.about, finding.reason, finding.next)
        else:
            self.notice(finding.about, finding.reason, finding.next)


def check(home: Home, before_cell: Callable[[Cell], None] = lambda cell: None, *, at_a_glance: bool = False) -> Health:
    """`at_a_glance` tidies nothing, and does not read every page of each cell for damage."""
    if not at_a_glance:
        modes.restore(home)
        leftovers.sweep(home)
        leftovers.sweep_folders(Places(home, current_folder()).folders())
    health = Health(service=state.facts(home))
    config_is_sound = _check_config(home, health)
    _check_hosts(home, health)
    try:
        cells = registry.list_cells(home)
    except FlexError as error:
        health.problem("registry", str(error), RUN_INSTALLER, severity="error")
        return health
    if not cells and health.hosts:
        health.notice("cells", "there is no cell yet", "flex init --module claude-code")
    elif not cells:
        health.problem("cells", "there is no cell yet", "flex install")
    reports: dict[str, Report] = {}
    if config_is_sound:
        for cell in cells:
            before_cell(cell)
            if facts := _check_cell(home, cell, health, at_a_glance):
                reports[cell.name] = facts
    _check_kinds(home, cells, reports, health)
    if modes.is_open(home):
        reason = f"other users can read {home.shorten(home.data)}; if its disk keeps no modes, move it to one that does"
        health.problem("data folder", reason, f"chmod -R go-rwx {shlex.quote(home.data)}")
    _check_service(home, health)
    _check_relay(home, health)
    return health


def _check_config(home: Home, health: Health) -> bool:
    """Tell whether the settings that every query needs can be read."""
    try:
        excluded_projects(home)
        for host in HOSTS:
            Access(home, host)
    except FlexError as error:
        edit = programs.line_to_edit(home.path("config.toml"))
        health.problem("config", str(error), edit, severity="error")
        return False
    return True


def _check_kinds(home: Home, cells: list[Cell], reports: dict[str, Report], health: Health) -> None:
    """Add what each kind has to say of its own cells. One that was pulled from a hub has no source here."""
    for kind in KINDS.values():
        own = [cell for cell in cells if cell.kind == kind.name and not cell.origin]
        findings = kind.findings(home, own, reports)
        for cell in own:
            has_chunks = cell.name in reports and reports[cell.name].chunks > 0
            findings += kind.missing_sources(home, cell, has_chunks=has_chunks)
        for finding in findings:
            health.add(finding)


def _check_hosts(home: Home, health: Health) -> None:
    try:
        health.hosts = installs.installed_hosts(home)
        for finding in installs.check(home):
            health.add(Finding(finding.host or "hosts", finding.reason, finding.next, finding.problem))
    except FlexError as error:
        health.problem("hosts", str(error), "flex doctor")


def _check_cell(home: Home, cell: Cell, health: Health, at_a_glance: bool) -> Report | None:
    """Return the cell's report, or None if it cannot be queried."""
    sync = f"flex sync --cell {cell.name}"
    try:
        # A real query, which also catches up, as any other would.
        notices = engine.ask(home, PROBE, cell=cell.name).notices
        if not at_a_glance and (damage := integrity_problem(cell)):
            raise store.DamagedError(f"the cell is damaged ({damage})")
        facts = report(home, cell)
        vectors = vector_status(home, cell)
    except FlexError as error:
        fix = sync
        if INSTALLER in error.hint:
            fix = RUN_INSTALLER
        elif isinstance(error, store.DamagedError):
            fix = f"{sync} --repair"
        health.problem(cell.name, error.message, fix, severity="error")
        return None
    health.cells.append(
        {
            "name": cell.name,
            "chunks": facts.chunks,
            "newest_chunk_at": times.utc(facts.newest_chunk),
            "files": facts.reading.files,
            "files_behind": facts.files_behind,
            "skipped_lines": facts.reading.skipped_lines,
            "unknown_types": facts.reading.unknown_types,
            "vectors_pending": vectors.pending if cell.embed else 0,
        }
    )
    for notice in notices:
        if facts.problem and notice.endswith(facts.problem):
            continue
        reason = notice.partition("; `")[0]
        health.add(Finding(cell.name, reason, sync, is_problem="could not be refreshed" in notice))
    _check_reading(home, cell, facts, health)
    if facts.problem:
        health.problem(cell.name, facts.problem, sync)
    _check_vectors(cell, vectors, health)
    return facts


def _check_vectors(cell: Cell, vectors: VectorStatus, health: Health) -> None:
    kind = kinds.find(cell.kind)
    if not cell.embed:
        if cell.origin:
            turn_on = f"flex reembed --cell {cell.name}"
        else:
            turn_on = kind.vectors_command or f"flex init --module {cell.module} --name {cell.name}"
        health.notice(cell.name, "vectors are turned off, so search uses keywords alone", turn_on)
    elif vectors.unavailable and (vectors.pending or vectors.embedded):
        reason = f"search uses keywords alone: {vectors.unavailable}; {vectors.hint}"
        fix = RUN_INSTALLER if INSTALLER in reason else "flex sync"
        # The cells share the model, so it is told once.
        if all(finding["reason"] != reason for finding in health.problems + health.notices):
            health.add(Finding("model", reason, fix, is_problem=vectors.broken))
    elif vectors.pending:
        reason = f"still without vectors: {phrases.count(vectors.pending, kind.chunk)}"
        if cell.watch and health.service["running"]:
            reason += "; the background service is making them"
        health.notice(cell.name, reason, f"flex sync --cell {cell.name}")


def _check_reading(home: Home, cell: Cell, facts: Report, health: Health) -> None:
    reading = facts.reading
    if reading.failed:
        files = phrases.count(len(reading.failed), "file")
        path, why = next(iter(reading.failed.items()))
        reason = f"could not read {files}, such as {home.shorten(path)}: {why}"
        health.problem(cell.name, reason, f"flex sync --cell {cell.name}")
    if reading.silent:
        files = phrases.count(len(reading.silent), "file")
        reason = f"found no message in {files}, such as {home.shorten(reading.silent[0])}; a newer flex may read more"
        # One odd file is usual. If none yields anything, the host has changed its format.
        health.add(Finding(cell.name, reason, RUN_INSTALLER, is_problem=len(reading.silent) == reading.files))
    if reading.skipped_lines:
        reason = f"skipped {phrases.count(reading.skipped_lines, 'unreadable line')}; the first: {reading.first_skip}"
        health.notice(cell.name, f"{reason}; the other lines were read, and nothing needs doing", "flex status")
    if facts.impossible_dates:
        health.notice(cell.name, facts.impossible_dates, "flex status")
    if reading.unknown_types:
        counted = [f"{name} ({count})" for name, count in reading.unknown_types.items()]
        reason = f"passed over records of unknown types: {', '.join(counted[:5])}; a newer flex may know them"
        health.notice(cell.name, reason, RUN_INSTALLER)


def _check_service(home: Home, health: Health) -> None:
    running, set_up = state.running(home), state.set_up(home)
    restart = "flex service stop && flex service start"
    if running is None:
        if set_up and not set_up.stopped and not is_forbidden(home):
            health.problem("service", "the background service is set up but not running", "flex service start")
        elif os.path.isdir(home.data):
            reason = "the background service is off; queries catch up by themselves, and `flex sync` makes vectors"
            health.notice("service", reason, "flex service start")
        return
    if time.time() - running.reconciled_at > STALLED_SECONDS and not _woke_just_now(home):
        health.problem("service", f"the service last checked its cells {times.age(running.reconciled_at)}", restart)
    if running.program != service_socket.program_identity():
        health.notice("service", f"the service runs another build of flex ({running.version})", "flex service start")
    if running.polling:
        health.notice("service", f"it polls for changes, since it cannot watch: {running.polling}", restart)
    for name, failure in running.failures.items():
        if not any(problem["about"] == name for problem in health.problems):
            health.problem(name, f"the service cannot refresh it: {failure}", f"flex sync --cell {name}")


def _check_relay(home: Home, health: Health) -> None:
    facts = relay.facts(home)
    settings = relay.settings(home) if facts["running"] else None
    if settings is None:
        return
    if replaced := relay.replaced(home, settings):
        reason = f"the relay refuses every call, since {', '.join(replaced)} is no longer the cell that you gave it"
        health.problem("relay", reason, "flex relay stop")
    else:
        reason = f"whoever has the relay's token can read {', '.join(facts['cells'])} at {facts['url']}"
        health.notice("relay", reason, "flex relay status")


def _woke_just_now(home: Home) -> bool:
    """After a laptop's sleep the last check is old, and the next comes within a tick."""
    before = state.running(home)
    time.sleep(3)
    return state.running(home) != before
