"""Reads and checks a preset that the user wrote."""

from __future__ import annotations

import os
import re

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.query import guard, syntax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.presets import Preset

_TAG = re.compile(r"(?im)^[ \t]*--[ \t]*@(\w+)[ \t]*:")
_FORMAT = (
    "a preset is one SELECT, after the lines `-- @description: TEXT` and `-- @params: a (required), b (default: 5)`"
)


def read(path: str) -> str:
    """Return the file's text, with its tags spelt as in a built-in preset."""
    return _TAG.sub(lambda tag: f"-- @{tag[1].lower()}:", _text(path))


def check(preset: Preset) -> None:
    if problem := _problem(preset):
        raise FlexError(f"the preset {preset.users_file} {problem}", hint=_FORMAT)


def _text(path: str) -> str:
    try:
        if not os.path.isfile(path):
            raise FlexError(f"the preset {path} is not a file", hint="remove it, or mend the link")
        with open(path, "rb") as file:
            data = file.read(guard.QUERY_BYTES + 1)
    except OSError as error:
        raise FlexError(f"cannot read the preset {path}: {error.strerror}", hint="check its permissions") from error
    if len(data) > guard.QUERY_BYTES:
        raise FlexError(f"the preset {path} is over the limit of {guard.QUERY_BYTES:,} bytes", hint=_FORMAT)
    try:
        text = decode(data)
    except NotUtf8 as error:
        raise FlexError(f"the preset {path} {error}", hint=_FORMAT) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _problem(preset: Preset) -> str | None:
    declared = [parameter.name for parameter in preset.parameters]
    if not syntax.is_preset_call(f"@{preset.name}"):
        return "needs a name of letters, digits and dashes that starts with a letter"
    if "\0" in preset.text:
        return "is not text"
    if preset.gathered or "-- @include:" in preset.text:
        return "uses @gather or @include, which only built-in presets can"
    for name in declared:
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or declared.count(name) > 1:
            return f"declares a parameter {name[:40]!r}, which is not a name, or declares it twice"
    for heading, lines in preset.parts:
        words = heading.split()
        if not syntax.is_select("\n".join(lines)):
            return f"has no SELECT in its part {heading[:40]!r}" if heading else "holds no SELECT"
        if len(words) == 3 and words[1] in ("if", "unless") and words[2] not in declared:
            return f"has a part that depends on {words[2][:40]!r}, which it does not declare"
    return None
