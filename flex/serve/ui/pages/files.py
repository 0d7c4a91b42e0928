"""The files that agents changed, a file with its gutter, and the story of one line.

They ask as an agent does, not `by_person`, so no address opens a file that is neither tracked nor in the history.
"""

from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from flex.base.errors import FlexError
from flex.history.presets.activity import changed_files
from flex.history.presets.filters import Filters
from flex.history.presets.sessions import passing
from flex.history.presets.why.blame import blame
from flex.history.presets.why.lines import why_lines
from flex.query.scope import Scope
from flex.serve.ui.highlight import highlighted_lines, language_of
from flex.serve.ui.pages.sessions import choices
from flex.serve.ui.visit import Visit

FILES = 50
CHANGES = 200
LINES = 1_000

Row = dict[str, Any]


@dataclass
class Block:
    """Lines that follow each other and have one origin, with the blank ones after them."""

    origin: Row | None
    lines: list[tuple[int, Markup]] = field(default_factory=list)


def listing(visit: Visit) -> Response:
    query, project, offset = visit.text("q"), visit.text("project"), visit.number("offset")

    def read(scope: Scope) -> tuple[list[Row], Row]:
        return changed_files(scope, query, Filters(scope, project)), choices(passing(scope, Filters(scope)))

    files, offered = visit.read(read)
    later = offset + FILES if len(files) > offset + FILES else None
    shown = files[offset : offset + FILES]
    return visit.page("files.html", files=shown, later=later, query=query, project=project, **offered)


def file(visit: Visit) -> Response:
    first = max(visit.number("line") - 1, 0) // LINES * LINES + 1
    # One more line than is shown tells whether the file goes on.
    target = f"{visit.required('path')}:{first}-{first + LINES}"
    try:
        parts = visit.read(lambda scope: blame(scope, target, by_person=False)).parts
    except FlexError:
        if first == 1 and (changes := _changes(visit)):
            return visit.page("file_changes.html", path=visit.text("path"), changes=changes)
        raise
    (about,), lines = parts["file"], parts["lines"]
    earlier = first - LINES if first > 1 else None
    later = first + LINES if lines and lines[-1]["line"] >= first + LINES else None
    blocks = _blocks(about["path"], lines[:LINES], parts["origins"])
    shown = visit.home.shorten(about["path"])
    return visit.page("file.html", file=about, shown_path=shown, blocks=blocks, earlier=earlier, later=later)


def why_line(visit: Visit) -> Response:
    path, line = visit.required("path"), max(visit.number("line"), 1)
    parts = visit.read(lambda scope: why_lines(scope, path, line, line, 1, 0, by_person=False)).parts
    visit.drop_notices("was not read from the disk")
    return visit.page(
        "why.html", origins=parts["origins"], attempts=parts["failed_attempts"], language=language_of(path)
    )


def _changes(visit: Visit) -> list[Row]:
    """Return the turns that changed a file whose text cannot be shown."""
    answer = visit.ask("@file-history", visit.cell, {"path": visit.text("path"), "limit": CHANGES})
    return answer.parts["timeline"] if answer.in_parts else []


def _blocks(path: str, lines: list[Row], origins: list[Row]) -> list[Block]:
    by_number = {origin["origin"]: origin for origin in origins}
    coloured = highlighted_lines([line["text"] for line in lines], language_of(path))
    blocks: list[Block] = []
    for line, html in zip(lines, coloured, strict=True):
        origin = by_number.get(line["origin"])
        if not blocks or (line["text"].strip() and origin is not blocks[-1].origin):
            blocks.append(Block(origin))
        blocks[-1].lines.append((line["line"], html))
    return blocks
