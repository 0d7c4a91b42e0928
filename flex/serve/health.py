"""Checks the whole set-up. A problem needs the user; a notice is normal, and only worth knowing."""

import os
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from flex.base import modes, phrases, service_socket
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.cell import kinds, leftovers, registry, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.integrity import integrity_problem
from flex.cell.report import Report, report
from flex.hosts import HOSTS
from flex.install import status as installs
from flex.notes.places import Places
from flex.query import engine
from flex.query.caller import Access
from flex.serve import health_exclusions, health_folders
from flex.serve.service import control, state
from flex.serve.service.loop import RECONCILE_SECONDS
from flex.serve.service.relay import state as relay
from flex.vectors.status import mixed_models, vector_status

PROBE = "SELECT (SELECT count(*) FROM keyword('health', 'limit:1')), max(id) FROM (SELECT id FROM chunks LIMIT 1)"
STALLED_SECONDS = 10 * RECONCILE_SECONDS


@dataclass
class Health:
    problems: list[dict[str, str]] = field(default_factory=list)
    notices: list[dict[str, str]] = field(default_factory=list)
    cells: list[dict[str, Any]] = field(default_factory=list)
    service: dict[str, Any] = field(default_factory=dict)
    hosts: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        """`error` when something cannot be queried; `degraded` when all can, but not as it should."""
        if any(problem["severity"] == "error" for problem in self.problems):
            return "error"
        return "degraded" if self.problems else "ok"

    def problem(self, about: str, reason: str, next_command: str, *, severity: str = "degraded") -> None:
        self.problems.append({"about": about, "severity": severity, "reason": reason, "next": next_command})

    def notice(self, about: str, reason: str, next_command: str) -> None:
        self.notices.append({"about": about, "reason": reason, "next": next_command})


def check(home: Home, before_cell: Callable[[Cell], None] = lambda cell: None) -> Health:
    modes.restore(home)
    leftovers.sweep(home)
    leftovers.sweep_notes(Places(home, current_folder()).folders())
    health = Health(service=state.facts(home))
    try:
        excluded = excluded_projects(home)
        for host in HOSTS:
            Access(home, host)
    except FlexError as error:
        health.problem(
            "config", str(error), f"${{EDITOR:-vi}} {shlex.quote(home.path('config.toml'))}", severity="error"
        )
        excluded = None
    _check_hosts(home, health)
    try:
        cells = registry.list_cells(home)
    except FlexError as error:
        health.problem("registry", str(error), "bash install.sh", severity="error")
        return health
    if not cells:
        say = health.notice if health.hosts else health.problem
        say("cells", "there is no cell yet", "flex init --module claude-code" if health.hosts else "flex install")
    for cell in cells if excluded is not None else ():
        before_cell(cell)
        _check_cell(home, cell, health)
    if excluded:
        # Made anew, for what the cells have just learned while catching up.
        for notice in health_exclusions.notices(excluded_projects(home), [cell for cell in cells if cell.in_history]):
            health.notice(*notice)
    for found in health_folders.findings(home, cells, {each["name"] for each in health.cells if each["chunks"]}):
        (health.problem if found.is_problem else health.notice)(found.about, found.reason, found.next)
    if models := mixed_models([cell for cell in cells if cell.in_history]):
        reason = f"search uses keywords alone, since the cells have vectors of different models: {models}"
        health.problem(HISTORY, reason, "flex reembed --cell history --model minilm")
    _check_service(home, health)
    _check_relay(home, health)
    return health


def _check_hosts(home: Home, health: Health) -> None:
    try:
        health.hosts = installs.installed_hosts(home)
        for finding in installs.check(home):
            (health.problem if finding.problem else health.notice)(
                finding.host or "hosts", finding.reason, finding.next
            )
    except FlexError as error:
        health.problem("hosts", str(error), "flex doctor")


def _check_cell(home: Home, cell: Cell, health: Health) -> None:
    sync = f"flex sync --cell {cell.name}"
    try:
        # A real query, which also catches up, as any other would.
        notices = engine.ask(home, PROBE, cell=cell.name).notices
        if damage := integrity_problem(cell):
            raise store.DamagedError(f"the cell is damaged ({damage})")
        facts = report(home, cell)
        vectors = vector_status(home, cell)
    except FlexError as error:
        fix = f"{sync} --repair" if isinstance(error, store.DamagedError) else sync
        health.problem(
            cell.name, error.message, "bash install.sh" if "install.sh" in error.hint else fix, severity="error"
        )
        return
    health.cells.append(
        {
            "name": cell.name,
            "chunks": facts.chunks,
            "newest_chunk_at": phrases.utc(facts.newest_chunk),
            "files": facts.reading.files,
            "files_behind": facts.files_behind,
            "skipped_lines": facts.reading.skipped_lines,
            "unknown_types": facts.reading.unknown_types,
            "vectors_pending": vectors.pending if cell.embed else 0,
        }
    )
    for notice in [notice for notice in notices if not (facts.problem and notice.endswith(facts.problem))]:
        failed = "could not be refreshed" in notice
        (health.problem if failed else health.notice)(cell.name, notice.partition("; `")[0], sync)
    _check_reading(home, cell, facts, health)
    if facts.problem:
        health.problem(cell.name, facts.problem, sync)
    if not cell.embed:
        turn_on = f"flex init --module {cell.module} --name {cell.name}"
        turn_on = f"flex reembed --cell {cell.name}" if cell.origin else turn_on
        turn_on = "flex notes reindex" if cell.indexes_notes else turn_on
        health.notice(cell.name, "vectors are turned off, so search uses keywords alone", turn_on)
    elif vectors.unavailable and (vectors.pending or vectors.embedded):
        say = health.problem if vectors.broken else health.notice
        reason = f"search uses keywords alone: {vectors.unavailable}; {vectors.hint}"
        # The cells share the model, so it is told once.
        if all(finding["reason"] != reason for finding in health.problems + health.notices):
            say("model", reason, "bash install.sh" if "install.sh" in reason else "flex sync")
    elif vectors.pending:
        reason = f"still without vectors: {phrases.count(vectors.pending, kinds.find(cell.kind).chunk)}"
        served = cell.watch and health.service["running"]
        health.notice(cell.name, reason + "; the background service is making them" * served, sync)


def _check_reading(home: Home, cell: Cell, facts: Report, health: Health) -> None:
    reading, sync = facts.reading, f"flex sync --cell {cell.name}"
    if reading.failed:
        path, why = next(iter(reading.failed.items()))
        reason = f"could not read {phrases.count(len(reading.failed), 'file')}, such as {home.shorten(path)}: {why}"
        health.problem(cell.name, reason, sync)
    if reading.silent:
        files = phrases.count(len(reading.silent), "file")
        reason = f"found no message in {files}, such as {home.shorten(reading.silent[0])}"
        # One odd file is usual. If none yields anything, the host has changed its format.
        say = health.problem if len(reading.silent) == reading.files else health.notice
        say(cell.name, f"{reason}; a newer flex may read more", "bash install.sh")
    if reading.skipped_lines:
        reason = f"skipped {phrases.count(reading.skipped_lines, 'unreadable line')}; the first: {reading.first_skip}"
        health.notice(cell.name, f"{reason}; the other lines were read, and nothing needs doing", "flex status")
    if facts.impossible_dates:
        health.notice(cell.name, facts.impossible_dates, "flex status")
    if reading.unknown_types:
        named = ", ".join(f"{name} ({count})" for name, count in list(reading.unknown_types.items())[:5])
        health.notice(
            cell.name, f"passed over records of unknown types: {named}; a newer flex may know them", "bash install.sh"
        )
    if cell.in_history and not facts.chunks and not reading.files:
        health.notice(cell.name, f"no history yet in {', '.join(map(home.shorten, cell.roots))}", sync)
    if cell.module == "claude-code" and facts.chunks:
        reason = "Claude Code deletes transcripts after 30 days (cleanupPeriodDays); this cell is then the only copy"
        if reading.gone:
            reason += f", as it may be already for {phrases.count(reading.gone, 'file')}"
        health.notice(cell.name, reason, f"flex export --cell {cell.name} {cell.name}.flex")


def _check_service(home: Home, health: Health) -> None:
    running, set_up = state.running(home), state.set_up(home)
    restart = "flex service stop && flex service start"
    if running is None:
        if set_up and not set_up.stopped and not control.is_forbidden(home):
            health.problem("service", "the background service is set up but not running", "flex service start")
        elif os.path.isdir(home.data):
            reason = "the background service is off; queries catch up by themselves, and `flex sync` makes vectors"
            health.notice("service", reason, "flex service start")
        return
    if time.time() - running.reconciled_at > STALLED_SECONDS and not _woke_just_now(home):
        health.problem("service", f"the service last checked its cells {phrases.age(running.reconciled_at)}", restart)
    if running.program != service_socket.program_identity():
        health.notice("service", f"the service runs another build of flex ({running.version})", "flex service start")
    if running.polling:
        health.notice("service", f"it polls for changes, since it cannot watch: {running.polling}", restart)
    for name, failure in running.failures.items():
        if not any(problem["about"] == name for problem in health.problems):
            health.problem(name, f"the service cannot refresh it: {failure}", f"flex sync --cell {name}")


def _check_relay(home: Home, health: Health) -> None:
    facts = relay.facts(home)
    if not (facts["running"] and (settings := relay.read(home, relay.Settings))):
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
