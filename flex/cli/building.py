"""Builds a cell while the user watches: the step that `install`, `init` and `sync` share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flex.base import phrases
from flex.base.home import Home
from flex.cell import kinds
from flex.cell.cell import Cell
from flex.cell.refresh import refresh
from flex.cell.report import report
from flex.cli.output import note

PLAIN_PROGRESS_SECONDS = 5
FAILURES_NAMED = 5
LARGE_BYTES = 100_000_000
"""More takes long enough to read that a user, or an agent's shell, may not wait for the end."""


def build(
    home: Home,
    cell: Cell,
    *,
    embed: bool,
    vector_seconds: float | None = None,
    when_large: Callable[[], object] = lambda: None,
) -> dict[str, Any]:
    """Text first, then vectors. A missing model is part of the result, since the text is searchable without it.

    `when_large` is called after each commit of a long read.
    """
    with progress_bar(f"Reading {cell.name}") as show:

        def on_commit(done: int, total: int) -> None:
            if total >= LARGE_BYTES:
                when_large()
            show(done, total)

        added = refresh(home, cell, progress=on_commit, retry_failed=True).added
    pending, problem = None, None
    if embed and cell.embed:
        from flex.vectors.backlog import drain
        from flex.vectors.models import ModelError
        from flex.vectors.status import vector_status

        try:
            with progress_bar(f"Embedding {cell.name}") as progress:
                pending = drain(home, cell, seconds=vector_seconds, progress=progress)
        except ModelError as error:
            pending, problem = vector_status(home, cell).pending, f"{error.message}; {error.hint}"
    facts = report(home, cell)
    return {
        "cell": cell.name,
        "path": cell.path,
        "kind": cell.kind,
        "added": added,
        "chunks": facts.chunks,
        "sources": facts.sources,
        "problem": facts.problem,
        "skipped_lines": facts.reading.skipped_lines,
        "failed_files": facts.reading.failed,
        "files_without_messages": facts.reading.silent,
        "impossible_dates": facts.impossible_dates,
        "vectors_pending": pending,
        "vectors_error": problem,
        **kinds.find(cell.kind).build_facts(cell),
    }


def enrich(home: Home, *, only: str | None = None, seconds: float | None = None) -> None:
    """Let each kind, or `only` that one, derive what spans its cells. Call it after the last cell has changed."""
    for kind in kinds.table().values():
        if only in (None, kind.name):
            for problem in kind.enrich(home, seconds):
                note(f"note: {problem}")


def describe(*results: dict[str, Any], service: bool) -> list[str]:
    """Of those that were built. A model that cannot be had is the same for all, and is told once."""
    cells = [built for built in results if "error" not in built]
    errors = dict.fromkeys(built["vectors_error"] for built in cells if built["vectors_error"])
    return [
        *(line for built in cells for line in _describe_cell(built, service=service)),
        *(f"Search uses keywords alone for now: {error}." for error in errors),
    ]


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
    lines += [f"  Could not read {path}: {why}." for path, why in list(built["failed_files"].items())[:FAILURES_NAMED]]
    if unnamed := list(built["failed_files"])[FAILURES_NAMED:]:
        lines.append(f"  Could not read {phrases.count(len(unnamed), 'more file')}; `flex sync --json` lists all.")
    if built["vectors_pending"] and not built["vectors_error"]:
        later = "the background service is making them" if service else "`flex sync` makes them"
        lines.append(f"  Still without vectors: {phrases.count(built['vectors_pending'], kind.chunk)}; {later}.")
    return lines


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; elsewhere a line every few seconds."""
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
