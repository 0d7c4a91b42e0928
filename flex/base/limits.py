"""How large, how deep and how tightly packed an input may be. `docs/reference/limits.md` states these figures.

Each is far above real use. Input past one raises `OverLimit` before it has cost much time or memory.
"""

from __future__ import annotations

import os
import stat

from flex.base.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

DEPTH = 100
"""Lists and maps within each other. Python's stack takes several times as many, so later code may recurse."""
CODE_DEPTH = 1_000
"""The depth of a source file's syntax tree, where each link of a chain of calls or of `else if` is a level too."""
JSON_BYTES = 256_000_000
"""A JSON file that is read whole. Claude Code's state file has been seen at tens of megabytes."""
TOML_BYTES = 4_000_000
YAML_BYTES = 1_000_000
ALIASED_CHARACTERS = 1_000_000
"""What all the aliases of one YAML document may stand for. A value counts for one more than its length."""
RECORD_BYTES = 256_000_000
"""One line of a transcript."""
RECORD_VALUES = 10_000_000
"""The values in one record of a transcript. Decoded, a value takes up to thirty times its bytes."""
DOCUMENT_BYTES = 600_000_000
"""A transcript that is one JSON value. Hosts write it from one string, which Node ends at 537 million characters."""
EXPANSION = 1_000
"""How many times its own size compressed data may unpack to, beyond `FREELY_UNPACKED_BYTES`."""
GZIP_EXPANSION = 100
"""gzip itself cannot get much past 1,000."""
FREELY_UNPACKED_BYTES = 128_000_000

_TOML_STRING_OR_COMMENT = (
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*"{0,5}'
    r"|'''(?:[^']|'(?!''))*'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*"?'
    r"|'[^'\n]*'?"
    r"|#.*"
)


class OverLimit(ValueError):
    """The message is what follows the file's name in a sentence, and never quotes the file."""


def too_deep(most: int = DEPTH) -> OverLimit:
    return OverLimit(f"is nested more than {most:,} levels deep")


def too_large(most: int) -> OverLimit:
    return OverLimit(f"is over the limit of {most / 10**6:g} MB")


def too_packed(most: int) -> OverLimit:
    return OverLimit(f"unpacks to more than {most:,} times its size")


def read_whole(path: str | os.PathLike[str], most: int = JSON_BYTES) -> bytes:
    """Return a file's bytes. A pipe or a device is refused, since it may never end; a link to /dev/null is empty."""
    with open(path, "rb", opener=files.open_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) and not os.path.samestat(status, os.stat(os.devnull)):
            raise OverLimit("is not an ordinary file")
        if status.st_size > most:
            raise too_large(most)
        return file.read()


def check_depth(value: object) -> None:
    """Refuse parsed data that is nested too deeply. YAML is checked by `checked_yaml_events` instead."""
    level: list[Any] = [value]
    for _ in range(DEPTH + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        if not holders:
            return
        level = []
        for holder in holders:
            level.extend(holder.values() if isinstance(holder, dict) else holder)
    raise too_deep()


def check_expansion(unpacked: int, packed: int) -> None:
    """Refuse compressed data of `packed` bytes that has given, or says that it will give, `unpacked` bytes."""
    if unpacked > FREELY_UNPACKED_BYTES + EXPANSION * packed:
        raise too_packed(EXPANSION)


def load_json(text: str | bytes) -> Any:
    """Parse JSON. Every fault is a `ValueError`."""
    import json

    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep() from None
    check_depth(value)
    return value


def check_toml(text: str) -> None:
    """Refuse, before it is parsed, TOML that is too large or has a key of too many parts, which costs their square."""
    if len(text) > TOML_BYTES:
        raise too_large(TOML_BYTES)
    if any(line.count(".") >= DEPTH for line in text.split("\n")):
        import re

        bare = re.sub(_TOML_STRING_OR_COMMENT, "s", text)
        if any(run.count(".") >= DEPTH for run in re.split(r"[\n,=]", bare)):
            raise too_deep()


def load_toml(text: str) -> dict[str, Any]:
    """Parse TOML. Every fault is a `ValueError`."""
    import tomllib

    check_toml(text)
    try:
        value = tomllib.loads(text)
    except RecursionError:
        raise too_deep() from None
    check_depth(value)
    return value


def checked_yaml_events(events: Iterable[Any]) -> Iterator[Any]:
    """Pass on the events of `YAML().parse`, as long as the data keeps the limits with its aliases written out."""
    from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

    anchored: dict[str, _Extent] = {}
    unclosed = [_Extent(None, 0, 0)]
    aliased = 0
    for event in events:
        ended = None
        if isinstance(event, CollectionStartEvent):
            unclosed.append(_Extent(event.anchor, 1, 1))
        elif isinstance(event, CollectionEndEvent):
            ended = unclosed.pop()
        elif isinstance(event, ScalarEvent):
            ended = _Extent(event.anchor, 1 + len(event.value), 0)
        elif isinstance(event, AliasEvent):
            if any(holder.anchor == event.anchor for holder in unclosed):
                raise OverLimit("has an alias inside the value that it stands for")
            # The caller's parser reports an alias that has no anchor.
            if target := anchored.get(event.anchor):
                ended = _Extent(None, target.characters, target.depth)
                aliased += target.characters
        if ended:
            unclosed[-1].characters += ended.characters
            unclosed[-1].depth = max(unclosed[-1].depth, ended.depth + 1)
            if ended.anchor:
                anchored[ended.anchor] = ended
        if len(unclosed) - 1 + (ended.depth if ended else 0) > DEPTH:
            raise too_deep()
        if aliased > ALIASED_CHARACTERS:
            raise OverLimit(f"has aliases that stand for more than {ALIASED_CHARACTERS:,} characters")
        yield event


def load_yaml(text: str) -> Any:
    """Parse YAML with every value as text, so that dates, `no` and `1.10` stay. Every fault is a `ValueError`."""
    import warnings

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) > YAML_BYTES:
        raise too_large(YAML_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Each level takes one of these marks, and an alias a star. Most texts have too few to need a first pass.
            if "*" in text or sum(map(text.count, "[{-:?")) > DEPTH // 2:
                for _ in checked_yaml_events(YAML(typ="base", pure=True).parse(text)):
                    pass
            return YAML(typ="base", pure=True).load(text)
    except (YAMLError, TypeError, AssertionError) as error:
        raise ValueError("is not valid YAML") from error


class _Extent:
    """The size and the depth of one YAML value, with its aliases written out."""

    def __init__(self, anchor: str | None, characters: int, depth: int) -> None:
        self.anchor = anchor
        self.characters = characters
        self.depth = depth
