"""A note's file: YAML front matter, then the text. Whatever is wrong with the first, the second is kept."""

from __future__ import annotations

import math
import os
import re
import stat
from datetime import UTC, datetime

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.base.times import stated
from flex.folders.parse.file_text import with_plain_line_ends
from flex.notes.files import verbatim
from flex.notes.files.note import KINDS, LISTS, TIERS, TIMES, WORDS, Note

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
_FRONT = re.compile(r"(?s)\s*---[ \t]*\n((?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|$)")
_FIELD = re.compile(r"([^\W\d][\w-]*)[ \t]*:(?:[ \t]+(.*))?")
_PLAIN = re.compile(r"\w[\w./@+-]*(?:[: ][\w./@+-]+)*")
_NOT_A_STRING = re.compile(r"(?i)true|false|null|yes|no|on|off|[\d_.:+-]+(?:e[+-]?\d+)?|0[xo][\da-f]+")


def read(path: str, id: str) -> Note:
    """Never raises: a file that cannot be read is a note with a problem and no text."""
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
    front = _FRONT.match(text)
    body_start = front.end() if front else 0
    if _OUTER_MARKER.search(text, 0, body_start) or (not front and _CONFLICT_AT_START.match(text)):
        # The front matter cannot be read with them. Both sides stay, so that either is found until somebody chooses.
        text = _MARKER.sub("", text)
        note.problem = "has merge markers"
    elif _has_markers(text[body_start:], escaped=verbatim.ESCAPED in text[:body_start].split("\n")):
        # They stay in the text, which may only be quoting them.
        note.problem = "has merge markers"
    if front := _FRONT.match(text):
        note.text = text[front.end() :].strip()
        _read_front(note, front[1])
    elif text.lstrip().startswith("---\n") and _FIELD.fullmatch((lines := text.strip().split("\n")[1:] or [""])[0]):
        end = next((at for at, line in enumerate(lines) if not _is_known_field(line)), len(lines))
        note.text = "\n".join(lines[end:]).strip()
        _read_front(note, "\n".join(lines[:end]))
        note.problem = note.problem or "has front matter without a closing ---"
    else:
        note.text = text.strip()
    note.text = verbatim.from_file(note.other, note.text)
    note.other = [line for line in note.other if line not in (verbatim.ESCAPED, verbatim.FINAL_NEWLINE)]
    if not note.text and not note.forgotten:
        note.problem = note.problem or "has no text"
    return note


def render(note: Note) -> str:
    stated = note.stated()
    lines = [f"id: {_spell(note.id)}"]
    for name in dict.fromkeys([*_ORDER, *TIMES, *LISTS, "confidence", *WORDS]):
        if (value := stated.get(name)) is None:
            continue
        if name in LISTS:
            lines.append(f"{name}: [{', '.join(map(_spell, value))}]")
        else:
            lines.append(f"{name}: {stamp(value) if name in TIMES else _spell(value) if name in WORDS else value}")
    flags, body = verbatim.to_file(note.text)
    return "\n".join(["---", *lines, *flags, *note.other, "---", *filter(None, [body]), ""])


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def moment_of(value: object) -> float | None:
    """A time without a zone is UTC, so that every clone reads the same one. A note may expire in any year."""
    return stated(str(value), years_ahead=7000) or None


def _has_markers(body: str, *, escaped: bool) -> bool:
    """Tell whether git may have left a conflict. A file written by hand can quote one in a code block."""
    if not escaped:
        body = re.sub(r"(?ms)^```.*?^```", "", body)
    return bool(_OUTER_MARKER.search(body))


def _is_known_field(line: str) -> bool:
    field = _FIELD.fullmatch(line.rstrip())
    return _ALIASES.get(field[1].lower(), field[1].lower()) in _KNOWN if field else line.startswith(("  ", "- "))


def _spell(value: str) -> str:
    if _PLAIN.fullmatch(value) and not _NOT_A_STRING.fullmatch(value):
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join([char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped]) + '"'


def _read_front(note: Note, front: str) -> None:
    """Field by field, so that a broken one costs only itself."""
    for block in re.split(r"\n(?=[^\s-])", front.strip("\n")):
        field = _FIELD.fullmatch(block.partition("\n")[0].strip())
        name = _ALIASES.get(field[1].lower(), field[1].lower()) if field else ""
        if field and name in _KNOWN:
            try:
                _set(note, name, _value(block.strip(), (field[2] or "").strip()))
            except ValueError:
                note.problem = note.problem or f"has front matter whose `{name}` cannot be read"
        elif field or block.startswith("#"):
            note.other.append(block.rstrip())
        elif block.strip():
            # It may be the note itself, typed above the closing line.
            note.text = f"{block.strip()}\n{note.text}".strip()
            note.problem = note.problem or "has front matter that is not YAML"


def _value(block: str, rest: str) -> Any:
    """What flex writes is read here: a YAML library takes fifty times as long."""
    if "\n" not in block:
        if not rest or _PLAIN.fullmatch(rest):
            return "" if rest == "null" else rest
        if rest[0] + rest[-1] == "[]":
            items = [item.strip() for item in rest[1:-1].split(",") if item.strip()]
            if all(map(_PLAIN.fullmatch, items)):
                return items
    loaded = limits.load_yaml(block.expandtabs(2))
    if not isinstance(loaded, dict):
        raise ValueError
    return next(iter(loaded.values()))


def _set(note: Note, name: str, value: Any) -> None:
    if value in ("", "~", None) or name == "id":
        return
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items) or (name not in LISTS and not isinstance(value, str)):
        raise ValueError
    items = [item.encode(errors="replace").decode() for item in items]
    if name in LISTS:
        items = [item.strip() for item in (items if isinstance(value, list) else items[0].split(",")) if item.strip()]
        items = clean_tags(items) if name == "tags" else items
        setattr(note, name, items if name == "digests" else list(dict.fromkeys([*getattr(note, name), *items])))
    elif name in TIMES:
        if (moment := moment_of(value)) is None:
            raise ValueError
        setattr(note, name, moment)
    elif name == "confidence":
        if not math.isfinite(number := float(value)):
            raise ValueError
        note.confidence = min(1.0, max(0.0, number))
    elif name in ("kind", "tier"):
        if value.lower() not in (KINDS if name == "kind" else TIERS):
            raise ValueError
        setattr(note, name, value.lower())
    else:
        setattr(note, name, items[0].lower() if name == "domain" else items[0])


def clean_tags(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, [" ".join(tag.strip().lstrip("#").lower().split()) for tag in tags])))
