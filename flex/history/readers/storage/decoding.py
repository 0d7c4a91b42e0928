"""One line of JSON to typed entries: fast when the line is sound, and saving what can be saved when it is not."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from flex.base.times import IMPOSSIBLE, stated

Entry = TypeVar("Entry")

# Each retry reads the line again, so these keep the cost of a hopeless line linear.
MAX_FALSE_STARTS = 64
MAX_MISFITS = 32
TOO_DEEP = "it is nested too deeply"

_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_PADDING = re.compile(r"[\s\0\ufeff\x1a]*")
_OBJECT_START = re.compile(r'\{\s*"')
_MISFIT_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")
# Escaped backslashes and whole pairs are matched only to step over them.
_SURROGATE_ESCAPE = re.compile(
    rb"\\(?:\\|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


class LineDecoder(Generic[Entry]):
    def __init__(self, shape: type[Entry], is_whole: Callable[[dict[str, Any]], bool]) -> None:
        """`is_whole` tells one of the host's records from an object nested in the fragment of one."""
        self._shape = shape
        self._is_whole = is_whole
        self._decode = msgspec.json.Decoder(shape).decode

    def entries(self, line: bytes | bytearray) -> tuple[list[Entry], str | None]:
        """Return the entries on the line, and what was wrong with the rest of it, if anything."""
        try:
            return [self._decode(line)], None
        except (ValueError, RecursionError):
            pass
        if mended := _without_lone_surrogates(line):
            try:
                return [self._decode(mended)], None
            except (ValueError, RecursionError):
                pass
        text = (mended or line).decode(errors="replace")
        del mended
        values, problem = self._scan(text)
        del text
        entries = [entry for value in values if (entry := self._fit(value)) is not None]
        if len(entries) != len(values):
            problem = "a record of an unexpected shape"
        return entries, problem

    def _scan(self, text: str) -> tuple[list[dict[str, Any]], str | None]:
        """Pick the records out of a torn line. Racing writers join them, or put one after a fragment or NULs."""
        values: list[dict[str, Any]] = []
        problem = None
        at = false_starts = 0
        in_fragment = False
        while false_starts < MAX_FALSE_STARTS:
            padding = _PADDING.match(text, at)
            at = padding.end() if padding else at
            if at == len(text):
                break
            try:
                value, at = _LENIENT.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                if isinstance(error, RecursionError):
                    problem = TOO_DEEP
                elif problem != TOO_DEEP:
                    problem = "not valid JSON"
                false_starts += 1
                at += 1
            else:
                if isinstance(value, dict) and (not in_fragment or self._is_whole(value)):
                    values.append(value)
                    in_fragment = False
                    continue
                problem = problem or "not a JSON object"
            in_fragment = True
            start = _OBJECT_START.search(text, at)
            if not start:
                break
            at = start.start()
        return values, problem

    def _fit(self, value: dict[str, Any]) -> Entry | None:
        """Convert a record to its shape. A field of the wrong type is left out, so as not to lose the whole record."""
        for _ in range(MAX_MISFITS):
            try:
                return msgspec.convert(value, self._shape)
            except msgspec.ValidationError as error:
                # The error names no key of a mapping, so the whole mapping goes.
                where = str(error).partition("`$")[2].partition("[...]")[0]
                steps = [name or int(index) for name, index in _MISFIT_STEP.findall(where)]
            except RecursionError:
                return None
            if not steps:
                return None
            parent: Any = value
            for step in steps[:-1]:
                parent = parent[step]
            del parent[steps[-1]]
        return None


def _without_lone_surrogates(line: bytes | bytearray) -> bytearray | None:
    """Replace each half of an emoji, which is valid JSON that no UTF-8 can hold. Return None if there is none."""
    mended = None
    if b"\\ud" in line or b"\\uD" in line:
        for escape in _SURROGATE_ESCAPE.finditer(line):
            if escape.lastindex:
                mended = mended or bytearray(line)
                mended[escape.start() : escape.end()] = b"\\ufffd"
    return mended


def embedded_json(text: str) -> Any:
    """Return the value of JSON that a host stored inside a string, or None if it is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        mended = _without_lone_surrogates(text.encode(errors="replace"))
        return _LENIENT.decode(mended.decode() if mended else text)
    except (ValueError, RecursionError):
        return None


def seconds(stamp: object) -> float | None:
    """Return Unix time from an ISO date or a count of seconds or milliseconds, or else None or `IMPOSSIBLE`."""
    moment = stated(stamp, milliseconds=True)
    return IMPOSSIBLE if moment and moment < 0 else moment
