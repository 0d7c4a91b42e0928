"""Turns SQLite's errors into ones that say what to run instead."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import apsw

from flex.base.errors import FlexError, nearest
from flex.cell import store
from flex.query import cell_views, functions, guard

if TYPE_CHECKING:
    from flex.query.scope import Scope

SMALLER = "select fewer rows or columns, or a part of long values with substr(content, 1, 500)"


def explain(error: apsw.Error, scope: Scope, sql: str) -> FlexError:
    if isinstance(error, apsw.NoMemError):
        # It may be no mistake of this query's: the engine decides.
        raise error
    text = str(error)
    if scope.guard.refusal is not None:
        return scope.guard.refusal
    if isinstance(error, apsw.TooBigError):
        return FlexError(
            f"the query was stopped: a string or blob is too big, over the limit of {guard.VALUE_BYTES // 10**6} MB",
            hint=SMALLER,
        )
    if isinstance(error, apsw.ReadOnlyError) or re.search("may not be modified|cannot modify|cannot VACUUM", text):
        return guard.read_only("write")
    if isinstance(error, store.STORAGE_ERRORS):
        return store.explain(error, " or ".join(member.cell.path for member in scope.members))
    if isinstance(error, apsw.BindingsError):
        return FlexError(f"the parameters do not fit the query: {text}", hint="give a value in `params` for each")
    return FlexError(f"SQL error: {text}", hint=_advice(text, scope, sql))


def _advice(message: str, scope: Scope, sql: str) -> str:
    problem, _, name = message.partition(": ")
    name = name.split(" - ")[0].strip('"').rpartition(".")[2]
    tables = cell_views.views(scope.members[0].db)
    for function_name, function in functions.offered().items():
        tables[function_name] = function.columns
    if problem == "no such column":
        used = {table: columns for table, columns in tables.items() if re.search(rf"\b{table}\b", sql, re.I)}
        elsewhere = [table for table, columns in tables.items() if name in columns and table not in used]
        columns = [column for names in (used or tables).values() for column in names]
        moved = f"{name} is in {', '.join(elsewhere)}; " if elsewhere else ""
        return moved + nearest(name, columns, f"columns of {', '.join(used)}" if used else "columns")
    if problem == "no such table":
        if name in tables:
            return f"for another cell's, {guard.ATTACH_USAGE}"
        return nearest(name, tables, "views and table functions")
    if problem == "no such function" and name in functions.offered():
        return f"it gives a table: SELECT m.id, m.content FROM {name}('words') f JOIN messages m USING (id) LIMIT 10"
    if re.search(r"\b(bm25|snippet|highlight)\b.*context", message):
        if scope.members[0].readable:
            return "use keyword(), which has rank and snippet"
        if len(scope.members) > 1:
            return f"use keyword(), which has rank and snippet, or a single cell such as {scope.members[0].cell.name}"
    if "ambiguous column" in problem:
        return f"name its table, as in m.{name}, or join with USING ({name})"
    return "`@orient` lists the views, with examples; to search for these words, run @search WORDS"
