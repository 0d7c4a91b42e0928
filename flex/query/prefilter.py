"""A short cut for the usual prefilter, `SELECT id FROM messages WHERE ...`.

Run as written it would read each row's id from the wide table of texts and vectors, only to look its number up again.
A condition on nothing but the row itself can instead be put to each member, for the numbers directly.
"""

from __future__ import annotations

import re

import apsw

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]""")
_PLAIN = re.compile(r"(?is)\s*SELECT\s+(?:\w+\.)?id\s+FROM\s+(messages|chunks)\s+((?:AS\s+)?\w+\s+)?WHERE\b(.*)")
# Whatever could reach another row or table, which must be read through the scope's guarded front; and comments.
_BEYOND_THE_ROW = re.compile(
    r"(?i)\b(?:select|values|with|union|intersect|except|group|having|window|order|limit|main|in(?!\s*\())\b|--|/\*|;"
)
_TEXT_JOIN = "\nJOIN _raw_chunks c USING (n)"


def by_number(db: apsw.Connection, prefilter: str) -> str | None:
    """Return a statement that gives the eligible numbers as a JSON array, or None unless the prefilter is a plain one.

    The prefilter has been checked to be one valid statement that the guard allows. The caller must be free to read the
    whole cell: SQLite may try the condition on any row, and an error from it can quote that row.
    """
    plain = _PLAIN.fullmatch(prefilter)
    if plain is None or _BEYOND_THE_ROW.search(_QUOTED.sub("''", plain[3])):
        return None
    view, alias, condition = plain[1], plain[2] or "", plain[3]
    views = dict(db.execute("SELECT name, sql FROM sqlite_schema WHERE name IN ('messages', 'chunks')"))
    messages, chunks = (views.get(name, "").partition("\nSELECT ")[2] for name in ("messages", "chunks"))
    if _TEXT_JOIN not in messages or not chunks.endswith("FROM messages"):
        return None
    if not re.search(r"(?i)\b(?:id|content)\b", condition):
        # SQLite skips an outer join whose columns are not used, as long as the LIMIT keeps it out of the aggregate.
        messages = messages.replace(_TEXT_JOIN, "\nLEFT" + _TEXT_JOIN)
    return f"""WITH messages AS NOT MATERIALIZED (SELECT m.n AS _n, {messages}),
        chunks AS NOT MATERIALIZED (SELECT _n, {chunks})
        SELECT json_group_array(_n) FROM (SELECT _n FROM {view} {alias} WHERE ({condition}) LIMIT -1)"""
