"""What the user sees while cells are built or repaired, and afterwards."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flex.base import phrases
from flex.base.home import Home
from flex.cell import after_upgrade, kinds, store
from flex.cell.cell import Cell
from flex.cell.damage.recovery import Recovery
from flex.cell.damage.repair import Repaired
from flex.cell.scrubbing import owes_scrub
from flex.cli.output import note
from flex.vectors.build import build as build_cell

PLAIN_PROGRESS_SECONDS = 5
FAILURES_NAMED = 5
LARGE_BYTES = 100_000_000
"""More takes long enough to read that a user, or an agent's shell, may not wait for the end."""


def build(
    home: Home,
    cell: Cell,
    *,
    embed: bool,
    when_large: Callable[[], object] = lambda: None,
) -> dict[str, Any]:
    """Bring the cell up to date behind a progress bar. `when_large` is called after each commit of a long read."""

    def on_commit(total_bytes: int) -> None:
        if total_bytes >= LARGE_BYTES:
            when_large()

    @functools.cache
    def explain_upgrade() -> None:
        if store.size_on_disk(cell.path) <= after_upgrade.AT_ONCE_BYTES:
            return
        note(
            f"{cell.name} was stored by an earlier flex, and is read once more. Agents can query it meanwhile,"
            " and after Ctrl-C the service or the next query goes on with that."
        )

    return build_cell(home, cell, progress_bar, embed=embed, on_commit=on_commit, on_upgrade=explain_upgrade)


def enrich(home: Home, *, only: str | None = None, seconds: float | None = None) -> None:
    """Let each kind, or `only` that one, derive what spans its cells. Call it after the last cell has changed."""
    for kind in kinds.table().values():
        if only in (None, kind.name):
            for problem in kind.enrich(home, seconds):
                note(f"note: {problem}")


def describe(*results: dict[str, Any], service: bool) -> list[str]:
    """Return the lines about the cells that were built. A model that cannot be had is told once."""
    cells = [built for built in results if "error" not in built]
    errors = dict.fromkeys(built["vectors_error"] for built in cells if built["vectors_error"])
    lines = []
    for built in cells:
        lines += _describe_cell(built, service=service)
    for error in errors:
        lines.append(f"Search uses keywords alone for now: {error}.")
    return lines


def _describe_cell(built: dict[str, Any], *, service: bool) -> list[str]:
    name, kind = built["cell"], kinds.find(built["kind"])
    chunks, sources = built["chunks"], built["sources"]
    held = f"{phrases.count(chunks, kind.chunk)} in {phrases.count(sources, kind.source)}"
    if not chunks:
        lines = [f"{name}: {kind.when_empty()}."]
    elif built["added"] == chunks:
        lines = [f"{name}: {held} {'is' if chunks == 1 else 'are'} searchable."]
    else:
        lines = [f"{name}: {held}, {built['added']:,} of the {kind.chunk}s new."]
    if built["problem"]:
        lines.append(f"  Incomplete: {built['problem']}.")
    lines += kind.describe_build_facts(built)
    if built["skipped_lines"]:
        lines.append(f"  Skipped {phrases.count(built['skipped_lines'], 'unreadable line')}; `flex health` says where.")
    if built["impossible_dates"]:
        lines.append(f"  Note: {built['impossible_dates']}.")
    if built["files_without_messages"]:
        lines.append(
            f"  No message was found in {phrases.count(len(built['files_without_messages']), 'file')};"
            " see `flex health`."
        )
    failed = list(built["failed_files"].items())
    for path, why in failed[:FAILURES_NAMED]:
        lines.append(f"  Could not read {path}: {why}.")
    if unnamed := failed[FAILURES_NAMED:]:
        lines.append(f"  Could not read {phrases.count(len(unnamed), 'more file')}; `flex sync --json` lists all.")
    if built["vectors_pending"] and not built["vectors_error"]:
        later = "the background service is making them" if service else "`flex sync` makes them"
        lines.append(f"  Still without vectors: {phrases.count(built['vectors_pending'], kind.chunk)}; {later}.")
    return lines


def recovery(home: Home) -> Recovery:
    """Return a way past damaged cells that shows its progress, and says what came of each repair."""
    return Recovery(home, progress_bar, on_repaired=lambda done: note(_describe_repair(home, done)))


def _describe_repair(home: Home, done: Repaired) -> str:
    if not done.cell.in_history:
        return f"{done.cell.name} was damaged ({done.problem}) and has been read again from its source."
    lines = [
        f"{done.cell.name} was damaged ({done.problem}) and has been repaired.",
        f"  Salvaged {phrases.count(done.salvaged, 'message')}, and read {done.reread:,} from the source.",
    ]
    if done.partial:
        lines.append(f"  Recovered only in part, with no transcript left: {phrases.count(done.partial, 'message')}.")
    if done.lost:
        lines.append(f"  Not recovered: at least {phrases.count(done.lost, 'message')}.")
    elif not done.salvaged:
        lines.append("  Sessions whose transcripts are gone could not be recovered; `flex import` reads an export.")
    if done.set_aside and owes_scrub(done.cell):
        lines.append("  The damaged file is not kept: it holds text that an unfinished `flex forget` must remove.")
    elif done.set_aside:
        lines.append(f"  The damaged file is kept as {home.shorten(done.set_aside)}.")
    return "\n".join(lines)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal, and elsewhere a line every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def write_line(done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last >= PLAIN_PROGRESS_SECONDS and total:
                last = time.monotonic()
                note(f"{label}: {100 * done // total}%")

        yield write_line
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
