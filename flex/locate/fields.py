"""What a region says about itself, in fields that weigh differently, and how much its file counts."""

from __future__ import annotations

import functools
import math
import re
from typing import NamedTuple

from flex.locate.regions import HOLDERS, PASSAGE, SECTION, Region
from flex.locate.repository import Source
from flex.text.fulltext import LONGEST_IDENTIFIER, spaced, split_identifier

SOURCE, TEST, DOCUMENT, DATA, GENERATED = "source", "test", "document", "data", "generated"
ROLES = (SOURCE, DATA, DOCUMENT, TEST, GENERATED)
"""In the order in which they are indexed."""

LONGEST_LINE = 5000
SUMMARY_CHARACTERS = 300
ENOUGH_CODE = 150
SHORTNESS = 0.05
NO_BRANCH = 0.88
ALL_SIGNATURE = 0.83

WORD = re.compile(r"\w+")
_ROLES = {
    GENERATED: r"""(?:^|/)(?:vendor(?:ed)?|_vendor|third[_-]?party|site-packages|dist|_*generated_*|__snapshots__)/
        | (?:[.-]min\.\w+|\.map|[.-]lock(?:\.\w+)?|\.sum|\.snap|\.svg|\.pb\.go|_pb2\.pyi?|\.dist-info/.*)$""",
    TEST: r"""(?:^|/)(?:tests?|__tests__|specs?|e2e|testdata|fixtures|__mocks__|bench(?:es|marks?)?|\w+_tests?)/
        | (?:^|/)(?:test_[^/]*|conftest\.py|tests\.\w+)$ | (?:[._-](?:test|spec)|(?-i:[a-z]Tests?))\.\w+$""",
    DOCUMENT: r"""(?:^|/)(?:docs?|examples?|samples?|demos?)/ | \.(?:mdx?|markdown|rst|txt|adoc|po|pyi|d\.ts)$
        | (?:^|/)(?:licen[cs]e|copying|notice|changelog|changes|news|readme|authors)$""",
    DATA: r"\.(?:jsonl?|ya?ml|toml|ini|cfg|xml|csv|tsv|html?|log|ipynb)$",
}
_ROLE_PATTERNS = {role: re.compile(pattern, re.VERBOSE | re.IGNORECASE).search for role, pattern in _ROLES.items()}
_PROSE = re.compile(
    r'"""(.*?)"""' r"|'''(.*?)'''|/\*(.*?)\*/|(?:^|(?<=\s))(?:#+ |//+!?|-- )([^\n]*(?:\n[ \t]*(?:#|//|--)[^\n]*)*)",
    re.DOTALL,
)
_MARGIN = re.compile(r"^[ \t]*(?:\*+|#+|//+!?|--)?[ \t]*", re.MULTILINE)
_EXAMPLE = re.compile(r"```.*?```|^(?:>>>|\.\.\.|@see\b|@deprecated\b)[^\n]*", re.DOTALL | re.MULTILINE)
_BRANCH = re.compile(r"\b(?:if|for|while|try|switch)\b").search
_BODY = re.compile(r"[:{][ \t\r]*\n")


class Fields(NamedTuple):
    name: str
    place: str
    """The path, and the names of the definitions around it."""
    summary: str
    """The first paragraph of what documents it."""
    prose: str
    """The rest of that, and its comments."""
    code: str
    owner: str = ""
    """The summary of the definition around it. Only `all_fields` fills it."""


def role_of(path: str) -> str:
    return next((role for role, fits in _ROLE_PATTERNS.items() if fits(path)), SOURCE)


def all_fields(source: Source) -> list[tuple[Region, Fields]]:
    """Return each searched region with its fields.

    A method gets its class's summary as `owner`: a class often says what it is for, and its methods do not repeat it.
    """
    found = [(region, fields_of(source, region)) for region in source.regions.searched]
    summaries = {region.qualified: texts.summary for region, texts in found if region.qualified}
    with_owners = []
    for region, texts in found:
        owner = region.qualified.rpartition(".")[0]
        with_owners.append((region, texts._replace(owner=summaries.get(owner, ""))))
    return with_owners


def substance(role: str, code: str, spelled: str) -> float:
    """Return how much a region does, up to 1, going by its code and that code's `words`."""
    size = len(spelled.split())
    worth = math.pow(min((size + 5) / ENOUGH_CODE, 1), SHORTNESS)
    if role in (DOCUMENT, DATA):
        return worth
    # Wrappers and accessors have the words of the code that does the work, but little body and no branch.
    body = _BODY.search(code)
    signature = len(words(code[: body.start()]).split()) if body else size
    worth *= math.pow(ALL_SIGNATURE, signature / (size + 1))
    return worth if _BRANCH(code) else worth * NO_BRANCH


def fields_of(source: Source, region: Region) -> Fields:
    above = region.comment or region.first
    lines = [line[:LONGEST_LINE] for line in source.lines[above - 1 : region.last]]
    # A class that spoke for its methods would hide the one that is meant.
    if region.kind in HOLDERS:
        for inner in source.regions.searched:
            if region.first < inner.first and inner.last <= region.last:
                start = max(inner.comment or inner.first, region.first + 1)
                for number in range(start, inner.last + 1):
                    lines[number - above] = ""
    text = "\n".join(lines)
    name = region.name
    place = f"{source.path.rpartition('.')[0] or source.path} {region.qualified.removesuffix(name)}"
    if region.kind == SECTION:
        return Fields(name, place, "", text, "")
    code, comments = _code_and_comments(text)
    # What documents a definition stands above it, or right after its signature.
    before_comment = code[0].rstrip()
    is_documented = not before_comment or above < region.first or before_comment.endswith(":")
    summary = ""
    if is_documented and region.kind != PASSAGE:
        summary = next(filter(None, comments), "")
        summary = re.split(r"\n\s*\n|\n(?=@|:\w|Args:)", summary, maxsplit=1)[0][:SUMMARY_CHARACTERS]
    return Fields(name, place, summary, "\n".join(comments).replace(summary, "", 1), "".join(code))


def _code_and_comments(text: str) -> tuple[list[str], list[str]]:
    """Split a text into the stretches of code and the comments between them, without their marks and examples."""
    code, comments, at = [], [], 0
    for found in _PROSE.finditer(text):
        code.append(text[at : found.start()])
        comment = _MARGIN.sub("", found[found.lastindex or 0]).strip()
        comments.append(_EXAMPLE.sub("", comment).strip())
        at = found.end()
    return [*code, text[at:]], comments


def words(text: str) -> str:
    """Return what the index is given: every identifier in its parts, and whole."""
    return " ".join(map(_spelled_out, WORD.findall(spaced(text))))


@functools.lru_cache(maxsize=1 << 16)
def parts(identifier: str) -> tuple[str, ...]:
    """Return the lower-case parts of a snake_case or camelCase name."""
    found = []
    for piece in identifier.split("_"):
        split = split_identifier(piece) if piece.isascii() else ""
        found += (split or piece).lower().split()
    return tuple(found)


@functools.lru_cache(maxsize=1 << 16)
def _spelled_out(identifier: str) -> str:
    if len(identifier) > LONGEST_IDENTIFIER:
        return ""
    split = parts(identifier)
    return " ".join([*split, "".join(split)] if len(split) > 1 else split)
