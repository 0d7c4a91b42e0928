"""Redacts decoded JSON, where a key can say what the text of its value does not."""

import functools
from typing import Any

from flex.text.redact import names, other_languages, values
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import REDACTED
from flex.text.redact.text import redact


def redact_value(value: object) -> object:
    """Return a copy with every string and key redacted, and without the values of secret-named keys."""
    if isinstance(value, str):
        return redact(value)
    root = [value]
    # A stack of places still to clean: recursion would fail on deep nesting.
    places: list[tuple[Any, Any]] = [(root, 0)]
    while places:
        parent, slot = places.pop()
        item = parent[slot]
        if isinstance(item, str):
            parent[slot] = redact(item)
        elif isinstance(item, dict):
            parent[slot] = fields = _fields(item)
            places.extend([(fields, key) for key in fields])
        elif isinstance(item, list | tuple):
            parent[slot] = items = _items(item)
            places.extend([(items, index) for index in range(len(items))])
    return root[0]


def _fields(fields: dict[object, object]) -> dict[object, object]:
    cleaned: dict[object, object] = {}
    for key, value in fields.items():
        if isinstance(key, str):
            if len(key) <= names.LONGEST:
                key, level = _short_key(key)
            else:
                key, level = redact(key), Secrecy.NONE
            if key in ("value", "Value"):
                label = fields.get("name") or fields.get("Name") or fields.get("key") or fields.get("Key")
                if isinstance(label, str):
                    _, level = _short_key(label[-names.LONGEST :].rpartition("/")[2])
            if key in ("value", "text") and _names_a_password_field(fields):
                level = Secrecy.CERTAIN
            if level and _is_secret(value, level):
                value = REDACTED
            while key in cleaned:
                key = f"{key} {len(cleaned)}"
        cleaned[key] = value
    return cleaned


def _names_a_password_field(fields: dict[object, object]) -> bool:
    """Return whether a browser tool types into a password field. One argument says where, and another what."""
    return any(
        "password" in other_languages.in_english(str(fields[key])).lower()
        for key in ("selector", "element")
        if key in fields
    )


@functools.lru_cache(maxsize=1024)
def _short_key(key: str) -> tuple[str, Secrecy]:
    # A question or a file's path may end in "password" without naming one.
    name = other_languages.in_english(key)
    is_name = name.count(" ") < 3 and "/" not in name
    return redact(key), names.secrecy(name) if is_name else Secrecy.NONE


def _is_secret(value: object, level: Secrecy) -> bool:
    if level == Secrecy.POSSIBLE:
        return isinstance(value, str) and values.is_secret(value[: values.SAMPLE], level)
    if isinstance(value, int | float):
        return level == Secrecy.CERTAIN and not isinstance(value, bool)
    return bool(value) and not (isinstance(value, str) and values.is_label(value[: values.SAMPLE]))


def _items(items: list[object] | tuple[object, ...]) -> list[object]:
    """Return a list without the items that their neighbours give away, as a flag does the word after it."""
    cleaned = list(items)
    if len(items) == 2 and all(isinstance(item, str) and len(item) <= values.SAMPLE for item in items):
        # Headers and variables also come as pairs, but so do lists of names: `["password", "email"]`.
        name, value = map(str, items)
        if not values.reads_as_words(value):
            line = redact(f"{name}: {value}")
            if line.startswith(f"{name}: "):
                cleaned[1] = line.removeprefix(f"{name}: ")
    for index in range(1, len(items)):
        flag, word = items[index - 1], items[index]
        if not isinstance(word, str) or not isinstance(flag, str):
            continue
        if len(word) > values.SAMPLE or " " in word:
            continue
        if flag.startswith("-") or word.startswith("-"):
            program = [part for part in items[: min(2, index - 1)] if isinstance(part, str)]
            lead = redact(" ".join(part[:60] for part in (*program, flag))) + " "
            if (line := redact(lead + word)).startswith(lead):
                cleaned[index] = line[len(lead) :]
    return cleaned
