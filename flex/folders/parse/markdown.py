"""A note as one piece for each heading, with its front matter, links, tags and fields."""

from __future__ import annotations

import functools
import re
import unicodedata
from typing import TYPE_CHECKING, NamedTuple

from flex.base import limits, times
from flex.folders.parse import obsidian
from flex.folders.parse.languages import MARKDOWN
from flex.folders.parse.passages import SECTION_CHARACTERS, passages
from flex.folders.parse.records import Document, Field, Piece
from flex.text.front_matter import read_front_matter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

SHORT_NOTE = 200
LONGEST_TITLE = 300
MOST_TOKENS = 1_000_000
"""A paragraph or a table cell takes three."""
PLANNED_YEARS = 100
"""A note's date may be that of something to come."""
_UNQUOTED_ALIASES = re.compile(r"""(?i)alias(?:es)?: *[^\s\["']""")
# Twelve and fourteen digits are a day and its time run together, as in a Zettelkasten.
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])|(?P<count>[0-9]{10}|[0-9]{13}|[0-9]{15,})$")


class Heading(NamedTuple):
    line: int
    level: int
    text: str


def read_note(name: str, text: str, *, is_vault: bool) -> Document:
    """Parse a note. `name` is its file's, without the ending."""
    lines = text.split("\n")
    header = read_front_matter(lines)
    said: dict[str, list[str]] = {}
    for key, value, _ in header.values:
        said.setdefault(key.lower(), []).append(unicodedata.normalize("NFC", value))
    title = said.get("title", [name])[0][:LONGEST_TITLE]
    headings, code = _structure(lines, header.lines)
    note = Document(MARKDOWN, MARKDOWN, title, _pieces(title, lines, header.lines, headings), header.problem)
    note.front_matter = header.values
    dates = [said[key][0] for key in ("created", "date", "date created") if key in said]
    _set_created(note, dates[0] if dates else None)

    for value in (*said.get("tags", ()), *said.get("tag", ())):
        note.fields += [Field("tag", tag, 1) for tag in re.findall(r"""[^\s,#\[\]"']+""", value)]
    aliases = [*said.get("aliases", ()), *said.get("alias", ())]
    # A list's items are whole names, commas and all.
    if len(aliases) == 1 and any(map(_UNQUOTED_ALIASES.match, lines[: header.lines])):
        aliases = aliases[0].split(",")
    note.fields += [Field("alias", alias.strip(), 1) for alias in aliases if alias.strip()]
    for number, line in enumerate(lines, 1):
        if number in code:
            continue
        masked = obsidian.without_code(line)
        note.links += obsidian.links(masked, number)
        if number > header.lines:
            note.fields += [Field("tag", tag, number) for tag in obsidian.tags(masked)]
            note.fields += obsidian.fields(line, masked, number, is_vault=is_vault)
    return note


def _set_created(note: Document, written: str | None) -> None:
    """Set the note's date.

    A date in another form, such as `March 3` or a template's placeholder, stays as it is written.
    """
    note.created = written
    found = _DATE.match(written or "")
    if not written or not found:
        return
    moment = times.stated(found[0], milliseconds=True, years_ahead=PLANNED_YEARS)
    if not moment:
        note.created = None
        note.problem = "; ".join(filter(None, (note.problem, f"{written[:40]} is an impossible date")))
    elif found["count"]:
        note.created = times.utc(moment)


@functools.cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")


class _Tokens(list["Token"]):
    """The parser fills up a table's short rows, so a kilobyte can stand for tens of thousands of cells."""

    def __init__(self, most: int) -> None:
        self._most = most

    def append(self, token: Token) -> None:
        if len(self) >= self._most:
            raise limits.OverLimit("has too many blocks and table cells")
        list.append(self, token)


def _structure(lines: list[str], skipped: int) -> tuple[list[Heading], set[int]]:
    """Return the headings, and the numbers of the lines that are code."""
    headings: list[Heading] = []
    code: set[int] = set()
    text = "\n" * skipped + "\n".join(lines[skipped:]).replace("\0", "\ufffd")
    tokens = _Tokens(min(MOST_TOKENS, 10_000 + 3 * len(text)))
    _parser().block.parse(text, _parser(), {}, tokens)
    for place, token in enumerate(tokens):
        first, last = token.map or (0, 0)
        if token.type == "heading_open" and token.level == 0:
            text = " ".join(tokens[place + 1].content.split())[:LONGEST_TITLE]
            headings.append(Heading(first + 1, int(token.tag[1]), text))
        # An outliner indents its lists by tabs, with or without an item above them.
        elif token.type == "fence" or (token.type == "code_block" and not re.match(r"\s*[-*+] ", lines[first])):
            code.update(range(first + 1, last + 1))
    return headings, code


def _pieces(title: str, lines: list[str], header: int, headings: list[Heading]) -> list[Piece]:
    pieces: list[Piece] = []

    def add(kind: str, first: int, last: int, trail: list[str], heading: Heading | None, parent: int | None) -> None:
        name = level = None
        if heading:
            name, level = heading.text, f"h{heading.level}"
        for text, start, end in passages(lines, first, last, SECTION_CHARACTERS):
            # A note's name is often nowhere in its text, and a section says little without those above it.
            titles = [*trail, name or title]
            if start == first:
                # The first passage starts with its own heading.
                titles = [each for each in trail if each != name]
            place = " > ".join(dict.fromkeys(titles))
            if place:
                text = f"{place}\n{text}"
            pieces.append(Piece(kind, text, start, end, name, level, parent))

    size = sum(len(line) + 1 for line in lines[header:])
    if size < (SHORT_NOTE if headings else SECTION_CHARACTERS) and len(headings) < 2:
        add("full_note", 1, len(lines), [title], headings[0] if headings else None, None)
        return pieces
    ends = [*(heading.line - 1 for heading in headings), len(lines)]
    add("frontmatter", 1, header, [title], None, None)
    add("preamble", header + 1, ends[0], [title], None, None)
    above: list[tuple[Heading, int]] = []
    for heading, last in zip(headings, ends[1:], strict=True):
        while above and above[-1][0].level >= heading.level:
            above.pop()
        trail = [title, *(each.text for each, _ in above)]
        parent = above[-1][1] if above else None
        above.append((heading, len(pieces)))
        add("section", heading.line, last, trail, heading, parent)
    return pieces
