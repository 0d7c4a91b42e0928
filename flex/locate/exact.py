"""Queries that name their answer: a path, `path#symbol`, `path:12-20`, a symbol, or quoted text."""

from __future__ import annotations

import contextlib
import difflib
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice

from flex.locate import citations, fields
from flex.locate.citations import Citation, Found
from flex.locate.index import Index
from flex.locate.question import telling_words
from flex.locate.regions import SECTION
from flex.locate.repository import MISSING, OUTSIDE, Source, Unavailable

MOST_FILES = 100
MOST_MENTIONS = 200
MOST_SIGNS = 4

_LINES = re.compile(r"L?([0-9]{1,9})(?::[0-9]+|-L?([0-9]{1,9}))?").fullmatch
_SIGNS = re.compile(r"(?<=.)(?:#|::?)(?=.)").finditer
_SYMBOL = re.compile(
    r"(?:(?:async |export )?(?:def|class|function|func|fn|struct|interface|type|enum|trait|const) )?"
    r"(#?[^\W\d][\w$]*(?:(?:\.#?|::|#)[\w$]+)*|\$[\w$]+)(?:\([^()]*\))?"
).fullmatch
_IS_CODE = re.compile(r"[_.$#:(]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}").search
_IS_PATH = re.compile(r"\S*(?:/\S*|\.[A-Za-z]\w{0,5})").fullmatch
_QUOTED = re.compile(r"""(["'`])((?:(?!\1).)+)\1""").fullmatch


class Lookup:
    def __init__(self, index: Index, warn: Callable[[str], None]) -> None:
        self._index, self._repository, self._warn = index, index.repository, warn

    def resolve(self, query: str) -> Found | None:
        """Return what the query names, or None if it is a question in words."""
        if quoted := _QUOTED(query):
            query = quoted[2]
            if quoted[1] != "`" and not _IS_PATH(query) and not _SYMBOL(query):
                mentions = self._text(query)
                return mentions if mentions.citations else None
        if found := self._path(query) or self._symbol(query):
            return found
        # "where is `Client.send` defined?"
        telling = telling_words(word.strip("`'\"?,") for word in query.split())
        if len(telling) == 1 and telling[0] != query:
            name = telling[0]
            if _IS_CODE(name) or name[0].isupper():
                return self._path(name) or self._symbol(name)
        if _IS_PATH(query):
            self._warn(f"{query}: {self._why_absent(query)}")
            return self._text(query)
        return None

    def holding(self, text: str, under: str = "") -> Iterator[Source]:
        """Yield the files that have this text, source first."""
        paths = (path for path in self._index.listing.files if f"{path}/".startswith(under))
        for path in sorted(paths, key=_order):
            if self._index.budget.is_spent():
                return
            with contextlib.suppress(Unavailable):
                if self._repository.holds(path, text):
                    yield self._repository.open(path)

    def _path(self, query: str) -> Found | None:
        if found := self._files(query, None):
            return found
        # A path may hold the sign too, as `C#/Cart.cs#Total` and `C:\\shop\\cart.py:12` do.
        anchored = []
        for sign in islice(_SIGNS(query), MOST_SIGNS):
            path, anchor = query[: sign.start()], query[sign.end() :]
            # "app.py: where is the cache cleared?" is a question, and only a heading has spaces.
            if sign[0] == "#" or " " not in anchor:
                anchored.append((path, anchor))
        for path, anchor in anchored:
            if found := self._files(path, anchor.strip()):
                return found
        if not anchored:
            return None
        path, anchor = anchored[0]
        if _IS_PATH(path) and ("/" in path or "#" in query or _LINES(anchor)):
            self._warn(f"{path}: {self._why_absent(path)}")
            return Found("path")
        return None

    def _files(self, spelled: str, anchor: str | None) -> Found | None:
        """Look in the files that go by this path, or by this end of one. Return None if there are none."""
        try:
            path = self._repository.relative(spelled)
            sources = [self._repository.open(path)]
        except Unavailable as why:
            if str(why) == OUTSIDE or not _IS_PATH(spelled) or any(_SIGNS(spelled)):
                return None
            if os.path.isfile(os.path.join(self._repository.root, path)):
                self._warn(f"{path} is left out: {why}")
                return Found("path")
            listed = self._index.listing.files
            fitting = [each for each in listed if each.endswith(f"/{path}")]
            fitting = fitting or [each for each in listed if anchor is None and each.startswith(f"{path}/")]
            if not fitting:
                return None
            sources = self._opened(fitting)
        cited = [each for source in sources for each in self._within(source, anchor)]
        if not cited and anchor:
            regions = [region for source in sources for region in source.regions.named]
            names = [region.qualified for region in regions if region.kind != SECTION]
            size = ""
            if _LINES(anchor) and len(sources) == 1:
                size = f"; it has lines 1-{len(sources[0].lines)}"
            self._warn(f"{spelled} has no {anchor}{size}{_suggestion(anchor, names)}")
        return Found("symbol" if anchor and not _LINES(anchor) else "path", cited, len(cited) > 1)

    def _within(self, source: Source, anchor: str | None) -> list[Citation]:
        if anchor is None:
            return [citations.of_file(source)]
        if lines := _LINES(anchor):
            with contextlib.suppress(Unavailable):
                return [citations.of_lines(source, int(lines[1]), int(lines[2] or lines[1]))]
        cited = [citations.of_region(source, region) for region in citations.named(source, anchor)]
        return cited or citations.assignments(source, anchor)

    def _symbol(self, query: str) -> Found | None:
        if not (spelled := _SYMBOL(query)):
            return None
        dotted = re.sub(r"::|(?<=\w)#", ".", spelled[1])
        leaf = dotted.rpartition(".")[2]
        self._index.catch_up(holding=leaf)
        known = self._index.defining(leaf)
        sources = self._opened(list({path for path, qualified in known if _means(dotted, path, qualified)}))
        cited = [each for source in sources for each in _definitions(source, dotted)]
        is_word = not _IS_CODE(query)
        if not cited and is_word and not query.isupper():
            return None
        holders = [] if cited else self._first_holding(leaf)
        # What the index lacks: constants, and the definitions in very large files.
        for source in holders:
            if fields.role_of(source.path) != fields.DOCUMENT:
                cited += _definitions(source, dotted) or citations.assignments(source, dotted)
        if cited:
            return Found("symbol", cited, ambiguous=len(cited) > 1)
        if is_word:
            return None
        found = Found("text", self._first_mentions(holders, spelled[1]))
        if "." in dotted and any(path.endswith(f".{leaf}") for path in self._index.listing.files):
            self._warn(f"{query}: {MISSING}")
        elif found.citations:
            self._warn(f"no definition of {dotted}; these places mention it")
        else:
            names = [qualified for _, qualified in known] or self._index.names()
            self._warn(f"no definition of {dotted}{_suggestion(dotted, names)}")
        return found

    def _text(self, text: str) -> Found:
        return Found("text", self._first_mentions(self._first_holding(text), text))

    def _first_holding(self, text: str) -> list[Source]:
        sources = list(islice(self.holding(text), MOST_FILES + 1))
        if len(sources) > MOST_FILES:
            self._warn(f"only the first {MOST_FILES} files that hold the text were read; grep finds all")
        return sources[:MOST_FILES]

    def _first_mentions(self, sources: list[Source], text: str) -> list[Citation]:
        places = list(islice(_mentions(sources, text), MOST_MENTIONS + 1))
        if len(places) > MOST_MENTIONS:
            self._warn(f"only the first {MOST_MENTIONS} lines that hold the text were looked at; grep finds all")
        # A use inside a definition says more than an import does.
        return sorted(dict.fromkeys(places[:MOST_MENTIONS]), key=lambda c: (_order(c.path)[0], not c.symbol))

    def _opened(self, paths: list[str]) -> list[Source]:
        sources = []
        if len(paths) > MOST_FILES:
            self._warn(f"{len(paths):,} files fit, and only the first {MOST_FILES} were read")
        for path in sorted(paths, key=_order)[:MOST_FILES]:
            with contextlib.suppress(Unavailable):
                sources.append(self._repository.open(path))
        return sources

    def _why_absent(self, path: str) -> str:
        try:
            self._repository.relative(path)
        except Unavailable:
            return OUTSIDE
        return MISSING


def _order(path: str) -> tuple[int, str]:
    return fields.ROLES.index(fields.role_of(path)), path


def _means(dotted: str, path: str, qualified: str) -> bool:
    """Return whether `dotted` names this definition. It may start with the module or the package."""
    if not f".{dotted}".endswith(f".{qualified}"):
        return qualified.endswith(f".{dotted}")
    return set(dotted.removesuffix(qualified).split(".")) <= {"", *re.split(r"[/.]", path)}


def _definitions(source: Source, dotted: str) -> list[Citation]:
    regions = [each for each in source.regions.definitions if _means(dotted, source.path, each.qualified)]
    return [citations.of_region(source, region) for region in citations.without_impls(regions)]


def _mentions(sources: list[Source], text: str) -> Iterator[Citation]:
    word_start = r"(?<!\w)" if text[0].isalnum() else ""
    word_end = r"(?!\w)" if text[-1].isalnum() else ""
    pattern = re.compile(word_start + re.escape(text) + word_end)
    return (
        citations.of_lines(source, number, number)
        for source in sources
        for number, line in enumerate(source.lines, 1)
        if pattern.search(line)
    )


def _suggestion(name: str, names: list[str]) -> str:
    by_case = {each.lower(): each for each in names}
    same_leaf = [each for each in names if each.rpartition(".")[2] == name.rpartition(".")[2]]
    near = same_leaf[:3]
    if not near:
        near = [by_case[each] for each in difflib.get_close_matches(name.lower(), by_case, cutoff=0.8)]
    return f"; did you mean {' or '.join(near)}?" if near else ""
