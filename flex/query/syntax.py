"""Tells SQL, a preset call and plain words apart."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    pass

READ_VERBS = ("select", "with", "values", "explain", "pragma")
OTHER_VERBS = (
    *("insert", "update", "delete", "replace", "create", "drop", "alter", "attach", "detach"),
    *("vacuum", "reindex", "analyze", "begin", "commit", "rollback", "savepoint", "release", "end"),
)
# Most of those verbs also start ordinary requests, so in lower case they need the next words of SQL too.
SQL_SHAPE = (
    r"(?is)(insert|replace)(\s+or\s+\w+)?\s+into\s|update\s+\S+\s+set\s|delete\s+from\s+\w+\s*(;|$|where\s)"
    r"|(create|drop|alter)\s+(temp\w*\s+|virtual\s+|unique\s+)?(table|view|index|trigger)\s+(if\s|\S+\s*(;|$|\(|\b(as|on|add|rename|using)\s))"
    r"|attach\s+(database\s+)?(['\"]|\w+\s+as\s+\w+\s*;)|vacuum\s+(\w+\s+)?into\s|\w+\s*;"
    r"|with\s+(recursive\s+)?[\w\"]+\s*(\([^()]*\)\s*)?as\s*((not\s+)?materialized\s*)?\("
    r"|explain\s+(query\s+plan\s+)?(select|with)\s|pragma\s+[\w.]+\s*(;|$|[(=])|values\s*\("
    r"|select\b(\s*[\d'(*@:?-]|.*[*=(]|.*\sfrom\s+(messages|sessions|chunks|files|file_events|_\w+|sqlite_\w+)\b"
    r"|\s+\w+\s*,.*\sfrom\s|\s+\w+\s+from\s+\w+\s*(;|$|\b(where|limit|order|group)\s))"
)


def without_comments(text: str) -> str:
    """Return `text` from its first word that is not in a SQL comment."""
    while True:
        text = text.lstrip().removeprefix("\ufeff")
        if text.startswith("--") and "\n" in text:
            text = text.partition("\n")[2]
        elif text.startswith("/*") and "*/" in text:
            text = text.partition("*/")[2]
        else:
            return text


def first_word(text: str) -> str:
    code = without_comments(text)[:12]
    for at, char in enumerate(code):
        if not (char.isalnum() or char == "_"):
            return code[:at]
    return code


def is_select(text: str) -> bool:
    return first_word(text).lower() in ("select", "with", "values")


def is_sql(text: str) -> bool:
    verb = first_word(text)
    if verb.lower() not in (*READ_VERBS, *OTHER_VERBS):
        return False
    if verb.isupper():
        return True
    import re

    return re.match(SQL_SHAPE, without_comments(text)[:20_000]) is not None


def is_preset_call(text: str) -> bool:
    """Tell whether the text calls a preset. `@types/node` and `@pytest.fixture` are words to search for."""
    return text.startswith("@") and preset_name(text).replace("-", "_").isidentifier()


def preset_name(call: str) -> str:
    """Return the first word of a call, without its `@`."""
    return call.split(maxsplit=1)[0][1:]
