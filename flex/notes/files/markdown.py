"""A note's file: YAML front matter, then the text. Whatever is wrong with the first, the second is kept."""

from __future__ import annotations

import math
import os
import re
import stat

from flex.base import times
from flex.base.encoding import NotUtf8, decode
from flex.base.times import stated
from flex.folders.parse.file_text import with_plain_line_ends
from flex.notes.files import verbatim
from flex.notes.files.note import KINDS, LISTS, TIERS, TIMES, WORDS, Note
from flex.text import front_matter
from flex.text.front_matter import yaml_string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_BYTES = 1_000_000
STRAY_NULS = 3

_ORDER = ("kind", "tags", "paths", "created", "updated", "valid_from", "expires", "replaces")
_ALIASES = {"created_at": "created", "date": "created", "updated_at": "updated", "tag": "tags", "path": "paths"}
_KNOWN = frozenset((*WORDS, *LISTS, *TIMES, "confidence", "id"))
_MARKER = re.compile(r"(?m)^(?:<{7}|>{7}|\|{7})(?: .*)?$\n?|^={7}$\n?")
_OUTER_MARKER = re.compile(r"(?m)^(?:<{7}|>{7}) ")
_CONFLICT_AT_START = re.compile(r"<{7} .*\n---")


def read(path: str, id: str) -> Note:
    """Return the file's note. It never raises: a file that cannot be read is a note with a problem and no text."""
    try:
        state = os.lstat(path)
        if not stat.S_ISREG(state.st_mode):
            return Note(id, problem="is not an ordinary file, and is not read")
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        return Note(id, problem=f"cannot be read: {error.strerror}")
    try:
        text = with_plain_line_ends(decode(data[:MOST_BYTES], is_whole=len(data) <= MOST_BYTES))
    except NotUtf8 as error:
        return Note(id, problem=str(error))
    if text.count("\0") > STRAY_NULS:
        return Note(id, problem="is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
    note = parse(text.replace("\0", ""), id)
    if len(data) > MOST_BYTES:
        note.problem = f"is over {MOST_BYTES:,} bytes, and only its start is read"
    if note.created is None:
        note.created = note.updated or state.st_mtime
    return note


def parse(text: str, id: str) -> Note:
    note = Note(id)
    header, body = _split(text)
    if _OUTER_MARKER.search("\n".join(header or [])) or (header is None and _CONFLICT_AT_START.match(text)):
        # The front matter cannot be read with them. Both sides stay, so that either is found until somebody chooses.
        header, body = _split(_MARKER.sub("", text))
        note.problem = "has merge markers"
    elif _has_markers(body, escaped=verbatim.ESCAPED in (header or [])):
        # They stay in the text, which may only be quoting them.
        note.problem = "has merge markers"
    note.text = body.strip()
    if header is not None:
        _read_header(note, header)
    else:
        _read_unclosed_header(note)
    note.text = verbatim.from_file(note.other, note.text)
    note.other = [line for line in note.other if line not in (verbatim.ESCAPED, verbatim.FINAL_NEWLINE)]
    if not note.text and not note.forgotten:
        note.problem = note.problem or "has no text"
    return note


def render(note: Note) -> str:
    fields = note.stated()
    lines = ["---", f"id: {yaml_string(note.id)}"]
    for name in dict.fromkeys([*_ORDER, *TIMES, *LISTS, "confidence", *WORDS]):
        if name in fields:
            lines.append(f"{name}: {_as_yaml(name, fields[name])}")
    flags, body = verbatim.to_file(note.text)
    lines += [*flags, *note.other, "---"]
    if body:
        lines.append(body)
    return "\n".join(lines) + "\n"


def stamp(moment: float) -> str:
    return times.in_utc_precisely(moment, "milliseconds")


def moment_of(value: object) -> float | None:
    """Parse a time of any year. One without a zone is UTC, so that every clone reads the same one."""
    return stated(str(value), years_ahead=7000) or None


def _has_markers(body: str, *, escaped: bool) -> bool:
    """Tell whether git may have left a conflict. A file written by hand can quote one in a code block."""
    if not escaped:
        body = re.sub(r"(?ms)^```.*?^```", "", body)
    return bool(_OUTER_MARKER.search(body))


def clean_tags(tags: list[str]) -> list[str]:
    """Return each tag once, in lower case, without `#` and with single spaces."""
    cleaned = [" ".join(tag.strip().lstrip("#").lower().split()) for tag in tags]
    return list(dict.fromkeys(tag for tag in cleaned if tag))


def _split(text: str) -> tuple[list[str] | None, str]:
    """Return the lines of the YAML front matter, or None, and the rest."""
    lines = text.lstrip().split("\n")
    header = front_matter.find_header(lines)
    if header is None or header.is_toml:
        return None, text
    return header.lines, "\n".join(lines[header.end :])


def _as_yaml(name: str, value: Any) -> str:
    if name in LISTS:
        return f"[{', '.join(map(yaml_string, value))}]"
    if name in TIMES:
        return stamp(value)
    if name in WORDS:
        return yaml_string(value)
    return str(value)


def _field_name(line: str) -> str | None:
    """Return the key that the line begins with, under the name that `Note` has for it."""
    field = front_matter.FIELD.fullmatch(line.rstrip())
    if field is None:
        return None
    key = field[1].lower()
    return _ALIASES.get(key, key)


def _read_unclosed_header(note: Note) -> None:
    """Read front matter that has no closing fence, as far as its lines are fields that flex knows."""
    opener, *lines = note.text.split("\n")
    if opener != "---" or not lines or _field_name(lines[0]) is None:
        return
    end = 0
    while end < len(lines) and (_field_name(lines[end]) in _KNOWN or lines[end].startswith(("  ", "- "))):
        end += 1
    note.text = "\n".join(lines[end:]).strip()
    _read_header(note, lines[:end])
    note.problem = note.problem or "has front matter without a closing ---"


def _read_header(note: Note, lines: list[str]) -> None:
    for entry in front_matter.split_entries("\n".join(lines)):
        name = _field_name(entry.partition("\n")[0].strip())
        if name and name in _KNOWN:
            try:
                _set(note, name, front_matter.entry_value(entry.strip()))
            except ValueError:
                note.problem = note.problem or f"has front matter whose `{name}` cannot be read"
        elif name or entry.startswith("#"):
            note.other.append(entry.rstrip())
        elif entry.strip():
            # It may be the note itself, typed above the closing line.
            note.text = f"{entry.strip()}\n{note.text}".strip()
            note.problem = note.problem or "has front matter that is not YAML"


def _set(note: Note, name: str, value: Any) -> None:
    """Raise ValueError if the value does not fit the field."""
    if value in ("", "~", None) or name == "id":
        return
    if name in LISTS:
        _add_items(note, name, value)
        return
    text = _as_text(value)
    if name in TIMES:
        moment = moment_of(text)
        if moment is None:
            raise ValueError
        setattr(note, name, moment)
    elif name == "confidence":
        number = float(text)
        if not math.isfinite(number):
            raise ValueError
        note.confidence = min(1.0, max(0.0, number))
    elif name in ("kind", "tier"):
        allowed = KINDS if name == "kind" else TIERS
        if text.lower() not in allowed:
            raise ValueError
        setattr(note, name, text.lower())
    elif name == "domain":
        note.domain = text.lower()
    else:
        setattr(note, name, text)


def _add_items(note: Note, name: str, value: Any) -> None:
    """Add the items of a list, or of a text with commas, to one of the note's fields."""
    given = value if isinstance(value, list) else _as_text(value).split(",")
    items = [_as_text(item).strip() for item in given]
    items = [item for item in items if item]
    if name == "digests":
        # They pair up with the paths, so equal ones all stay.
        note.digests = items
        return
    if name == "tags":
        items = clean_tags(items)
    setattr(note, name, list(dict.fromkeys([*getattr(note, name), *items])))


def _as_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError
    return value.encode(errors="replace").decode()
