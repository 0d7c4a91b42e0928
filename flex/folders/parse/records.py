"""The result of parsing one file. Lines count from 1, and a range includes its last line."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from flex.folders.parse.imports import Import
from flex.folders.parse.outline import Call, Definition


@dataclass(slots=True)
class Piece:
    """A definition, section or passage, which becomes one chunk."""

    kind: str
    text: str
    start_line: int
    end_line: int
    title: str | None = None
    type: str | None = None
    parent: int | None = None
    """The index of the enclosing piece, which comes earlier."""
    definition: Definition | None = None


class Link(NamedTuple):
    target: str
    """Empty for a heading of the same note."""
    heading: str | None
    kind: str
    """`link`, `embed`, or `markdown` for `[text](path)`."""
    line: int


class Field(NamedTuple):
    key: str
    value: str
    line: int


@dataclass(slots=True)
class Document:
    kind: str
    language: str | None
    title: str
    pieces: list[Piece]
    problem: str | None = None
    """Why it could be read only in part."""
    calls: list[Call] = field(default_factory=list)
    """Here `caller` is the index of a piece."""
    imports: list[Import] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    front_matter: list[tuple[str, str, int]] = field(default_factory=list)
    """Key, value, and the value's place in its list."""
    fields: list[Field] = field(default_factory=list)
    """Dataview's, and one for each `tag` and `alias`."""
    created: str | None = None
