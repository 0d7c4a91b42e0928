"""A citation is only ever made from a file that has just been read, so it cannot name what is not there."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from flex.locate.regions import SECTION, Region, around
from flex.locate.repository import Source, Unavailable

SNIPPET_LINES = 6
SNIPPET_CHARACTERS = 320
WIDEST_SNAP = 200
"""Lines are widened to the definition around them only if it is no longer than this."""

# An indented `name=value` without spaces is an argument.
_ASSIGNED = re.compile(
    r"\s*(?:[\w.<>\[\]()]+\s+){0,5}([\w$]+)\s*(?::[^=]*)?\s=(?![=>])|(?:export )?(\w+)=|#\s*define\s+(\w+)"
).match


@dataclass(frozen=True, slots=True)
class Citation:
    path: str
    start_line: int
    end_line: int
    symbol: str | None
    precision: str
    """What the range is: a whole `symbol`, `section` or `file`, or just `lines`."""
    snippet: str

    def __str__(self) -> str:
        return f"{self.path}:{self.start_line}-{self.end_line}"

    def overlaps(self, other: Citation) -> bool:
        return self.path == other.path and self.start_line <= other.end_line and other.start_line <= self.end_line


@dataclass(slots=True)
class Found:
    by: str
    """`path`, `symbol`, `text`, `index` or `model`."""
    citations: list[Citation] = field(default_factory=list)
    ambiguous: bool = False
    further: int = 0
    """How many more places of a ranking were seen to fit."""


def of_file(source: Source) -> Citation:
    return _cite(source, 1, len(source.lines), None, "file")


def of_region(source: Source, region: Region) -> Citation:
    if region not in source.regions.named:
        precision = "lines"
    elif region.kind == SECTION:
        precision = SECTION
    else:
        precision = "symbol"
    return _cite(source, region.first, region.last, region.qualified or None, precision)


def of_lines(source: Source, first: int, last: int) -> Citation:
    """Cite the syntax region around these lines, or else the lines."""
    if not 1 <= first <= last <= len(source.lines):
        raise Unavailable(f"it has lines 1-{len(source.lines)}")
    region = around(source.regions.named, first, last)
    if region and (region.size <= WIDEST_SNAP or (region.first, region.last) == (first, last)):
        return of_region(source, region)
    symbol = region.qualified if region else ""
    return _cite(source, first, last, symbol or None, "lines")


def named(source: Source, anchor: str) -> list[Region]:
    """Return the definitions or sections that `Class.method`, `leaf` or a heading may mean."""
    dotted = re.sub(r"::|(?<=\w)#", ".", anchor).removesuffix("()")
    regions = [region for region in source.regions.named or source.regions.searched if region.qualified]
    found = (
        [region for region in regions if region.qualified in (anchor, dotted)]
        or [region for region in regions if region.qualified.endswith(f".{dotted}")]
        or [region for region in regions if region.kind == SECTION and _slug(region.qualified) == _slug(anchor)]
    )
    return without_impls(found)


def without_impls(regions: list[Region]) -> list[Region]:
    """Leave out Rust's `impl Name` blocks, which add to a type, and do not define it."""
    return [region for region in regions if region.kind != "impl"] or regions


def assignments(source: Source, name: str) -> list[Citation]:
    """Cite constants and variables, which outlines leave out: `NAME = ...` anywhere but in a function."""
    leaf = name.rpartition(".")[2]
    found = []
    for number, line in enumerate(source.lines, 1):
        if leaf in line and (assigned := _ASSIGNED(line[:400])) and leaf in assigned.groups():
            holder = around(source.regions.named, number, number)
            qualified = f"{holder.qualified}.{leaf}" if holder else leaf
            is_local = holder and holder.kind in ("function", "method", SECTION)
            if not is_local and f".{qualified}".endswith(f".{name}"):
                found.append(_cite(source, number, _statement_end(source.lines, number), qualified, "lines"))
    return found


def _statement_end(lines: list[str], first: int) -> int:
    depth = 0
    for number, line in enumerate(lines[first - 1 : first + WIDEST_SNAP], first):
        bare = re.sub(r"""(["'`])(?:\\.|(?!\1).|(?!))*+\1""", "", line[:400])
        depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
        if depth <= 0 and not line.endswith(("\\", "=")):
            return number
    return first


def _slug(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _cite(source: Source, first: int, last: int, symbol: str | None, precision: str) -> Citation:
    snippet = source.between(first, min(last, first + SNIPPET_LINES - 1))
    if len(snippet) > SNIPPET_CHARACTERS:
        snippet = snippet[:SNIPPET_CHARACTERS].rpartition("\n")[0] or snippet[:SNIPPET_CHARACTERS]
    return Citation(source.path, first, last, symbol, precision, snippet.rstrip("\n"))
