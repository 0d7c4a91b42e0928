"""Cuts a file into the regions that can be cited: definitions, a document's sections, and the passages between."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from flex.base import limits
from flex.folders.parse.languages import GRAMMARS, MARKDOWN, language_of
from flex.folders.parse.outline import TYPES, Definition, outline
from flex.folders.parse.passages import passages

SECTION = "section"
PASSAGE = "passage"

PASSAGE_CHARACTERS = 1600
MINIFIED_LINE = 400
SMALL_TYPE_LINES = 120
"""A class up to this size is cited whole for what its head says. Of a larger one, only the head is."""
LARGE_FUNCTION_LINES = 150
"""The functions inside a larger one are answers in their own right, as in a module wrapped in a closure."""

HOLDERS = TYPES | {"namespace", "module"}
_OTHER_ENDINGS = """c h cc cpp cxx hh hpp m mm cs java kt kts scala groovy swift dart rb php sh bash zsh lua pl pm ex
    exs jl zig sql vue svelte astro pyx sol"""
_OTHER_CODE = frozenset(_OTHER_ENDINGS.split())
_COMMENT_OR_ATTRIBUTE = ("/", "*", "#", "@", "[", "--")
_IMPORT = re.compile(r"(?:import\b|from \S+ import\b|use \S|using \S+;|package \S|#include\b|export .* from )").match
_DECLARATION = re.compile(
    r"""\s*(?:(?:[a-z]+\s+){0,4}?
        (?:class|struct|interface|enum|module|object|trait|protocol|def|defp|fun|func|function|sub|proc|TABLE|VIEW)
        \s+(?:self\.)?(?P<keyword>[A-Za-z_]\w*)(?=\s*(?:[({<:;]|$|extends\b|implements\b|do\b|AS\b))
      | (?!(?:return|else|new|throw|await|if|for|while|switch|catch|case)\b)
        (?:[A-Za-z_][\w<>\[\],.:?*&]*\s+[*&]*){1,6}(?:\w+::)*(?P<typed>[A-Za-z_]\w*)\([^;]*[{),]\s*$
      | (?P<shell>[A-Za-z_]\w*)\s*\(\)\s*\{)""",
    re.VERBOSE,
).match


@dataclass(frozen=True, slots=True)
class Region:
    first: int
    last: int
    kind: str
    qualified: str = ""
    """`Client.send`, or a section's heading."""
    comment: int = 0
    """Where the comment or overloads above it start, if it has any."""

    @property
    def name(self) -> str:
        return self.qualified if self.kind == SECTION else self.qualified.rpartition(".")[2]

    @property
    def size(self) -> int:
        return self.last - self.first + 1


class FileRegions(NamedTuple):
    named: list[Region]
    """Every definition or section, whole, in the order of the file."""
    searched: list[Region]
    """What a question may be answered with. Together they hold all the text but imports."""

    @property
    def definitions(self) -> list[Region]:
        """The named regions of code. In a language without a grammar, these are the passages that have a name."""
        return [each for each in self.named or self.searched if each.qualified and each.kind != SECTION]


def split_file(path: str, text: str) -> FileRegions:
    lines = text.removesuffix("\n").split("\n")
    try:
        return _split_file(path, text, lines)
    except limits.OverLimit:
        return FileRegions([], _passages(lines, 1, len(lines)))


def _split_file(path: str, text: str, lines: list[str]) -> FileRegions:
    language = language_of(path, text)
    if language != MARKDOWN and is_minified(text):
        return FileRegions([], _passages(lines, 1, len(lines)))
    if language in GRAMMARS:
        return _code(outline(text, language).definitions, lines, language)
    if language == MARKDOWN:
        named = _sections(text, len(lines))
        starts = [region.first for region in named] + [len(lines) + 1]
        searched = list(_passages(lines, 1, starts[0] - 1))
        for region, following in zip(named, starts[1:], strict=True):
            searched += [
                replace(region, first=p.first, last=p.last) for p in _passages(lines, region.first, following - 1)
            ]
        return FileRegions(named, searched)
    if path.rpartition(".")[2].lower() in _OTHER_CODE or text.startswith("#!"):
        return FileRegions([], list(_declared_passages(lines)))
    return FileRegions([], _passages(lines, 1, len(lines)))


def is_minified(text: str) -> bool:
    """Return whether a text is nearly all on a few lines, so that none of its definitions can be cited."""
    return len(text) > MINIFIED_LINE * (text.count("\n") + 10)


def around(regions: list[Region], first: int, last: int) -> Region | None:
    """Return the smallest region that holds these lines."""
    holding = (region for region in regions if (region.comment or region.first) <= first and last <= region.last)
    return min(holding, key=lambda region: region.size, default=None)


def _code(definitions: list[Definition], lines: list[str], language: str) -> FileRegions:
    named: list[Region] = []
    inside: dict[int | None, list[tuple[int, Region]]] = {}
    comment = 0
    for at, each in enumerate(definitions):
        comment = comment or each.comment_line
        if at + 1 < len(definitions) and _is_overload(each, definitions[at + 1], lines, language):
            continue
        region = Region(each.start_line, min(each.end_line, len(lines)), each.kind, each.qualified, comment)
        named.append(region)
        inside.setdefault(each.parent, []).append((at, region))
        comment = 0
    return FileRegions(named, _searched_regions(inside, lines))


def _searched_regions(inside: dict[int | None, list[tuple[int, Region]]], lines: list[str]) -> list[Region]:
    """Choose the regions to search. `inside` has each definition's children by its number, and the file's by None."""
    searched: list[Region] = []
    waiting: list[tuple[int | None, Region]] = [(None, Region(1, len(lines), PASSAGE))]
    while waiting:
        number, region = waiting.pop()
        children = inside.get(number, [])
        is_definition, is_holder = number is not None, region.kind in HOLDERS
        is_small = region.size <= (SMALL_TYPE_LINES if is_holder else LARGE_FUNCTION_LINES)
        if is_definition and (is_small or not is_holder or not children):
            searched.append(region)
            if is_holder or not is_small:
                waiting += children
            continue
        # A file or a large class is searched by the gaps between its children. A class's first gap is its head.
        waiting += children
        gaps = [(child.comment - 1, child.last + 1) for _, child in children]
        start = region.first
        for stop, resume in [*gaps, (region.last, 0)]:
            if is_definition and start == region.first:
                searched.append(replace(region, last=max(start, _trimmed(lines, start, stop)[1])))
            else:
                searched += _passages(lines, _after_imports(lines, start, stop), stop)
            start = max(start, resume)
    return sorted(searched, key=lambda region: (region.first, -region.last))


def _is_overload(one: Definition, following: Definition, lines: list[str], language: str) -> bool:
    """Return whether `one` is a signature with no body, which is cited by the definition that follows it."""
    if (one.qualified, one.parent, one.kind) != (following.qualified, following.parent, following.kind):
        return False
    own = lines[one.start_line - 1 : one.end_line]
    if language == "py":
        return any(re.match(r"\s*@(?:\w+\.)?overload\b", line) for line in own)
    if language in ("ts", "tsx") and one.kind in ("function", "method"):
        return not own[-1].rstrip().endswith("}")
    return False


def _after_imports(lines: list[str], first: int, last: int) -> int:
    """Return the first line after the imports. They name all that a file uses, so they would match any question."""
    depth, start, opening = 0, first, True
    for number in range(first, last + 1):
        line = lines[number - 1].strip()
        if depth > 0 or _IMPORT(line):
            depth += sum(map(line.count, "({")) - sum(map(line.count, ")}"))
            if opening:
                start = number + 1
        elif line:
            opening = False
    return start


def _trimmed(lines: list[str], first: int, last: int) -> tuple[int, int]:
    while first <= last and not lines[first - 1].strip():
        first += 1
    while first <= last and not lines[last - 1].strip():
        last -= 1
    return first, last


def _passages(lines: list[str], first: int, last: int) -> list[Region]:
    ranges = dict.fromkeys((start, end) for _, start, end in passages(lines, first, last, PASSAGE_CHARACTERS))
    return [Region(start, end, PASSAGE) for start, end in ranges]


def _declared_passages(lines: list[str]) -> Iterator[Region]:
    """Cut a language that has no grammar: a passage starts at what looks like a declaration, and takes its name."""
    starts = [(1, "")]
    for number, line in enumerate(lines, 1):
        if len(line) < 200 and (found := _DECLARATION(line)):
            while number > starts[-1][0] + 1 and lines[number - 2].lstrip().startswith(_COMMENT_OR_ATTRIBUTE):
                number -= 1
            starts.append((number, found[found.lastgroup or 0]))
    starts.append((len(lines) + 1, ""))
    for (first, name), (following, _) in pairwise(starts):
        if name and following - first <= LARGE_FUNCTION_LINES:
            yield Region(*_trimmed(lines, first, following - 1), PASSAGE, name)
            continue
        for passage in _passages(lines, _after_imports(lines, first, following - 1), following - 1):
            yield replace(passage, qualified=name)
            name = ""


def _sections(text: str, line_count: int) -> list[Region]:
    """Return a Markdown file's sections. Each runs to the next heading of its level or above."""
    from flex.folders.parse.markdown import read_note

    headed = (piece for piece in read_note("", text, is_vault=False).pieces if piece.title and piece.type)
    sections: list[Region] = []
    unfinished: list[tuple[str, int]] = []
    # A long section comes as several pieces.
    for (title, level, _), run in groupby(headed, lambda piece: (piece.title or "", piece.type or "", piece.parent)):
        pieces = list(run)
        unfinished = [*(each for each in unfinished if each[0] < level), (level, len(sections))]
        sections.append(Region(pieces[0].start_line, 0, SECTION, title))
        for _, at in unfinished:
            sections[at] = replace(sections[at], last=min(pieces[-1].end_line, line_count))
    return sections
