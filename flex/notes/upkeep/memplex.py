"""Memplex's `memory.json`: facts, preferences, procedures (its "functions") and captured turns."""

from __future__ import annotations

import time
import uuid
from typing import Any

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.base.json_values import text_at
from flex.notes.files.markdown import clean_tags, moment_of
from flex.notes.files.note import Note

KINDS = {"facts": "fact", "preferences": "preference", "functions": "procedure", "observations": "observation"}
CAPTURED = "Observation from agent conversation"
"""Memplex stores each captured turn twice: as an observation, and as a function of this name."""
NO_DOMAIN = "通用"


def read(path: str) -> list[Note]:
    try:
        stored = limits.load_json(decode(limits.read_whole(path)))
    except (limits.OverLimit, NotUtf8) as error:
        raise FlexError(f"{path} {error}", hint="give Memplex's memory.json") from error
    except ValueError as error:
        raise FlexError(f"{path} is not valid JSON: {error}", hint="give Memplex's memory.json") from error
    payload = stored.get("payload", stored) if isinstance(stored, dict) else None
    if not isinstance(payload, dict) or payload.keys().isdisjoint(KINDS):
        raise FlexError(
            f"{path} has no facts, preferences, functions or observations", hint="give Memplex's memory.json"
        )
    notes = []
    slots: dict[tuple[str, str], list[tuple[Note, float | None]]] = {}
    for name, kind in KINDS.items():
        for record in _records(payload.get(name)):
            if not isinstance(record, dict):
                notes.append(Note("", origin=f"memplex:{name}", problem="has an entry that is not a record"))
            elif not (_text(record, "name").startswith(CAPTURED) and payload.get("observations")):
                note = _note(record, kind)
                notes.append(note)
                slot = (_text(record, "subject").lower() or note.id, _text(record, "predicate").lower())
                slots.setdefault(slot, []).append((note, moment_of(record.get("invalid_at"))))
    for versions in slots.values():
        _chain(sorted(versions, key=lambda version: version[0].created or 0))
    return notes


def _records(held: object) -> list[object]:
    if isinstance(held, dict):
        return list(held.values())
    return held if isinstance(held, list) else []


def _chain(versions: list[tuple[Note, float | None]]) -> None:
    """Have each invalidated fact replaced by the next about its subject, or else archive it."""
    for at, (note, ended) in enumerate(versions):
        if ended and versions[at + 1 :]:
            versions[at + 1][0].replaces = [note.id]
        elif ended:
            note.archived = ended


def _note(record: dict[str, Any], kind: str) -> Note:
    text = _body(record, kind)
    origin = f"memplex:{_text(record, 'id') or text[:200]}"
    note = Note(str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(origin))), text, kind=kind, origin=origin)
    times = (moment_of(record.get(name)) for name in ("created_at", "observed_at", "valid_from", "updated_at"))
    note.created = next(filter(None, times), None) or time.time()
    since = moment_of(record.get("valid_from"))
    if since and abs(since - note.created) > 60:
        note.valid_from = since
    until = moment_of(record.get("valid_until"))
    if until and until < time.time():
        note.archived = until
    elif until:
        note.expires = until
    confidence = record.get("confidence")
    if isinstance(confidence, int | float) and not isinstance(confidence, bool) and 0 <= confidence < 1:
        note.confidence = confidence
    domain = _text(record, "domain").replace(NO_DOMAIN, "").lower()
    tier = _text(record, "knowledge_tier")
    if tier == "team":
        note.tier = tier
    elif tier == "domain" and domain:
        note.tier, note.domain = tier, domain
    note.tags = clean_tags([domain, _text(record, "category")])
    note.project = _text(record.get("namespace"), "memplex_project_path")
    note.problem = "" if text else "has no text"
    return note


def _body(record: dict[str, Any], kind: str) -> str:
    """Return a record's text. Its `name` is the sentence that it was read from, cut short."""
    name = _text(record, "name")
    if kind == "fact":
        triple = " ".join(filter(None, (_text(record, part) for part in ("subject", "predicate", "object"))))
        whole = all(_text(record, part).rstrip(".") in name for part in ("subject", "object"))
        return name if name and whole else triple
    if kind == "preference":
        aspect, preference = _text(record, "aspect"), _text(record, "preference") or name
        if aspect.lower() in preference.lower():
            return preference
        return f"{aspect}: {preference}"
    if kind == "observation":
        # With its role's name, each captured turn would be flagged as an instruction.
        return _text(record, "context").replace("\nAssistant: ", "\nReply: ", 1) or _text(record, "event") or name
    parts = [record.get(part) for part in ("trigger", "condition", "action", "benefit")]
    steps = [_text(step, "desc") for part in parts if isinstance(part, list) for step in part if _is_active(step)]
    if not any(name in step for step in steps):
        steps.insert(0, name)
    return "\n".join(dict.fromkeys(filter(None, steps)))


def _is_active(step: object) -> bool:
    return _text(step, "status") in ("", "active")


def _text(record: object, name: str) -> str:
    return text_at(record, name).encode(errors="replace").decode().strip()
