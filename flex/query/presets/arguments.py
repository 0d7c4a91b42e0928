"""The arguments of a preset call: `name=value` or values in declared order, quoted or not."""

from __future__ import annotations

import contextlib
import re

from flex.base.errors import FlexError
from flex.query.presets import Parameter, Preset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

FREE_TEXT = ("query", "concept")
"""Parameters that take all the words they are given, numbers and `a=b` included."""
ALWAYS_TEXT = (*FREE_TEXT, "session", "id", "path", "project", "until")

LONGEST_CALL = 400
"""A notice has little room, and the caller still has the text that it sent."""

_TRUTH_VALUES = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")
_WORD = re.compile(r"""(?:([A-Za-z_]\w*)=)?("[^"]*"(?!\S)|'(?:[^']|'')*'(?!\S)|\S*)""")


def read_arguments(preset: Preset, text: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a value for each parameter. Those in the call's text win over those `given` beside it."""
    declared = {parameter.name: parameter for parameter in preset.parameters}
    named, loose = _split(preset, text)
    values = {name: value for name, value in given.items() if value is not None}
    values |= {name: _unquoted(value) for name, value in named.items()}
    if unknown := [name for name in values if name not in declared]:
        raise _misuse(preset, f"has no parameter {unknown[0]!r}")
    values |= _place(preset, [p for p in preset.parameters if p.name not in values], loose, text)
    return {name: _typed(preset, parameter, values.get(name)) for name, parameter in declared.items()}


def write_call(preset: Preset, values: Mapping[str, Any]) -> str | None:
    """Return the plainest call that `read_arguments` reads as these values, or None if a notice cannot hold one."""
    given = [each for each in preset.parameters if values[each.name] != each.default]
    named = [f"{each.name}={_quoted(str(values[each.name]))}" for each in given]
    spellings = [named]
    if given and given[0] is preset.parameters[0] and not given[0].is_number:
        first = str(values[given[0].name])
        plain = first if given[0].name in FREE_TEXT else _quoted(first)
        spellings = [[plain, *named[1:]], named]
    for words in spellings:
        call = " ".join([f"@{preset.name}", *words])
        if not _fits_a_notice(call):
            continue
        with contextlib.suppress(FlexError):
            if read_arguments(preset, " ".join(words), {}) == values:
                return call
    return None


def _fits_a_notice(call: str) -> bool:
    """Tell whether the call fits in a notice, which is one short line and shows it between backticks."""
    is_one_line = call.isprintable() and call == " ".join(call.split())
    return is_one_line and "`" not in call and len(call.encode()) <= LONGEST_CALL


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w/.:@~+,-]+", value):
        return value
    return "'" + value.replace("'", "''") + "'"


def _split(preset: Preset, text: str) -> tuple[dict[str, str], list[re.Match[str]]]:
    """Return the named values, and the words that have no name."""
    declared = {parameter.name: parameter for parameter in preset.parameters}
    takes_text = any(name in FREE_TEXT for name in declared)
    named: dict[str, str] = {}
    loose: list[re.Match[str]] = []
    growing: re.Match[str] | None = None
    for word in _WORD.finditer(text):
        if not word[0]:
            continue
        name, value = word[1], word[2]
        if name and (name in declared or not (takes_text or "/" in value)):
            named[name] = value
            is_text = name in declared and not declared[name].is_number
            may_grow = name in FREE_TEXT or _unquoted(value) == value
            growing = word if is_text and may_grow else None
        elif growing is not None:
            # An unquoted value runs up to the next name, so a path may hold spaces.
            named[growing[1]] = text[growing.start(2) : word.end()]
        else:
            loose.append(word)
    return named, loose


def _place(preset: Preset, free: list[Parameter], loose: list[re.Match[str]], text: str) -> dict[str, str]:
    if not loose:
        return {}
    if not free:
        raise _misuse(preset, f"does not know what to do with {loose[0][0]!r}")
    if not _NUMBER.fullmatch(loose[0][0]):
        # `@digest shop` names the project, although the number of days is declared first.
        free = next((free[at:] for at, parameter in enumerate(free) if not parameter.is_number), free)
    fit = len(loose) <= len(free) and all(
        _NUMBER.fullmatch(word[0]) or not parameter.is_number for word, parameter in zip(loose, free, strict=False)
    )
    if (fit and free[0].name not in FREE_TEXT) or len(loose) == 1:
        return {parameter.name: _unquoted(word[0]) for word, parameter in zip(loose, free, strict=False)}
    pieces = [loose[0][0]]
    for before, word in zip(loose, loose[1:], strict=False):  # noqa: RUF007
        gap = text[before.end() : word.start()]
        pieces += [gap if gap.isspace() else " ", word[0]]
    return {free[0].name: "".join(pieces)}


def _unquoted(value: str) -> str:
    if re.fullmatch('"[^"]*"', value):
        return value[1:-1]
    if re.fullmatch("'(?:[^']|'')*'", value):
        return value[1:-1].replace("''", "'")
    return value


def _typed(preset: Preset, parameter: Parameter, value: Any) -> Any:
    if value is None or value == "":
        if parameter.required:
            raise _misuse(preset, f"needs {parameter.name}")
        return parameter.default
    if not parameter.is_number:
        # Nothing says what type a user's parameter without a default has, and SQLite sorts all text after all numbers.
        untyped = preset.users_file and parameter.default is None and parameter.name not in ALWAYS_TEXT
        if untyped and re.fullmatch("0|-?[1-9][0-9]{0,14}", str(value)):
            return int(value)
        return str(value)
    number = _TRUTH_VALUES.get(str(value).lower(), str(value))
    if not _NUMBER.fullmatch(number):
        raise _misuse(preset, f"needs a number for {parameter.name}, not {value!r}")
    amount = float(number)
    if amount.is_integer() or parameter.name == "limit":
        return int(amount)
    return amount


def _misuse(preset: Preset, problem: str) -> FlexError:
    return FlexError(f"@{preset.name} {problem}", hint=f"use {preset.usage}")
