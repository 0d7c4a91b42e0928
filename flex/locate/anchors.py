"""Turns what a model points at into citations. Its word is never taken for what a file holds."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from flex.locate import citations
from flex.locate.citations import Citation
from flex.locate.repository import Repository, Source, Unavailable

_SPELLED = re.compile(
    r"(?P<path>[^\s`'\"(\[*,#:]+)(?:#(?P<symbol>[\w$.]*[\w$])|:(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?)"
)


def in_text(text: str) -> list[dict[str, Any]]:
    """Return the anchors that a text spells out. Small models often write their answer, and call no tool."""
    anchors = []
    for word in text.split():
        found = _SPELLED.search(word) if len(word) < 500 else None
        if found and ("." in found["path"] or "/" in found["path"]):
            path, symbol, first, last = found.groups()
            anchors.append({"path": path, "symbol": symbol, "start_line": first, "end_line": last})
    return anchors


def label(anchor: object) -> str:
    if not isinstance(anchor, dict):
        return repr(anchor)[:120]
    text = str(anchor.get("path"))
    if symbol := anchor.get("symbol"):
        text += f"#{symbol}"
    elif line := anchor.get("start_line"):
        text += f":{line}"
    return repr(text[:120])


def resolve(repository: Repository, anchor: object, shown: Mapping[str, Source]) -> list[Citation]:
    """Return an anchor's citations, or raise Unavailable if it is invented or stale.

    `shown` has each file as the model last saw it.
    """
    if isinstance(anchor, str):
        anchor = next(iter(in_text(anchor)), {"path": anchor})
    if not isinstance(anchor, dict) or not isinstance(anchor.get("path"), str):
        raise Unavailable("it names no file")
    source = repository.open(anchor["path"])
    first = line_number(anchor.get("start_line"))
    last = line_number(anchor.get("end_line")) or first
    if symbol := anchor.get("symbol"):
        cited = [citations.of_region(source, region) for region in citations.named(source, str(symbol))]
        cited = cited or citations.assignments(source, str(symbol))
        if not cited:
            raise Unavailable("the file has no such symbol")
        return [each for each in cited if first and each.start_line <= first <= each.end_line] or cited
    if not (first and last):
        return [citations.of_file(source)]
    seen = shown.get(source.path, source)
    if seen.between(first, last) != source.between(first, last):
        raise Unavailable("those lines changed after the model read them")
    return [citations.of_lines(source, first, last)]


def line_number(value: object) -> int | None:
    if value is None or value in ("", 0):
        return None
    if not re.fullmatch(r"[0-9]{1,9}(?:\.0)?", str(value)):
        raise Unavailable("a line is a whole number from 1 up")
    return int(float(str(value)))
