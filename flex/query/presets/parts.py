"""Runs the statements of a preset that is written in SQL, and finds out which rows their limits kept back."""

from __future__ import annotations

import re

import apsw

from flex.base.errors import FlexError
from flex.query import run
from flex.query.answer import Answer
from flex.query.cuts import WHOLE, Cuts
from flex.query.run import run_sql

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.presets import Preset
    from flex.query.scope import Scope

    Rows = list[dict[str, Any]]

COUNTED_ROWS = 1_000
"""Rows are counted up to this, or to five times the limit. All of them could cost far more than the answer did."""
OFFERED_HITS = 50
"""A search has hundreds of weak hits for any question. They are not counted, and its notice offers this many."""
SEARCHED_ROWS = 500
_FIXED_LIMIT = rf"LIMIT iif\(:{WHOLE}, -1, (\d+)\)"


def answer(scope: Scope, preset: Preset, values: dict[str, Any]) -> Answer:
    cuts = Cuts()
    _define_functions(scope, preset, values, cuts)
    _gather(scope, preset.gathered, values)
    statements = []
    for heading, lines in preset.parts:
        if _applies(heading, values):
            statements.append((heading.partition(" ")[0], "\n".join(lines)))
    parts: Rows = [{"query": name, "results": _rows(scope, preset, sql, values)} for name, sql in statements]
    # Counting runs the statements again, and the lists inside their values must not be noted twice.
    _define_functions(scope, preset, values, Cuts())
    counter = _Counter(scope, preset, values)
    for (name, sql), part in zip(statements, parts, strict=True):
        counter.note_cut(cuts, name, sql, len(part["results"]))
        if len(part["results"]) >= SEARCHED_ROWS and _searches(sql):
            scope.notice(f"search ranks only the best {SEARCHED_ROWS}; in SQL, keyword() gives every match")
    # getflex gives @stats and @coverage as one named part.
    if len(parts) != 1 or (len(preset.parts) == 1 and parts[0]["query"]):
        return Answer(parts, in_parts=True, cuts=cuts)
    return Answer(parts[0]["results"], cuts=cuts)


class _Counter:
    """Counts the rows that a statement gives when its limits are wider."""

    def __init__(self, scope: Scope, preset: Preset, values: dict[str, Any]) -> None:
        self._scope = scope
        self._preset = preset
        self._values = values
        self._has_gathered = False
        declared = [parameter.name for parameter in preset.parameters]
        # A user's preset may call its limit anything.
        named = ["limit", *re.findall(r"(?i)\bLIMIT\s+[:@$](\w+)", preset.text)]
        self._limits = [name for name in declared if name in named and isinstance(values[name], int)]
        self._is_ranked = re.search(r"(?i)\b(?:search|keyword|vec_ops)\s*\(", preset.text) is not None
        highest_limit = max((values[name] for name in self._limits), default=0)
        self._most = min(max(COUNTED_ROWS, 5 * highest_limit), 1 << 62)
        self._wider = {**values, **dict.fromkeys(self._limits, self._most)}
        self._may_be_whole = WHOLE in declared and not preset.users_file and not values[WHOLE]
        if self._may_be_whole:
            self._wider[WHOLE] = 1

    def note_cut(self, cuts: Cuts, part: str, sql: str, shown: int) -> None:
        limits = [name for name in self._limits if re.search(rf"[:@$]{name}\b", sql)]
        # A user's statement may filter or group after its LIMIT, and so be cut although it has room left.
        is_plain = not self._preset.users_file or _ends_with_its_only_limit(sql, limits)
        if limits:
            if is_plain and shown < self._values[limits[0]]:
                return
        else:
            fixed = re.search(_FIXED_LIMIT, sql)
            if not (self._may_be_whole and fixed and shown >= int(fixed[1])):
                return
        what = f"rows of {part}" if part else "rows"
        try:
            if self._is_ranked and is_plain:
                one_more = {**self._wider, **dict.fromkeys(limits, shown + 1)}
                total = self._count(re.sub(_FIXED_LIMIT, f"LIMIT {shown + 1}", sql), one_more)
                offer = dict.fromkeys(limits, max(OFFERED_HITS, 5 * shown)) or {WHOLE: 1}
                cuts.add(what, shown, total, offer, or_more=True)
                return
            total = self._count(sql, self._wider)
            if total <= shown:
                return
            if not limits:
                cuts.add(what, shown, total, {WHOLE: 1})
                return
            enough = total
            if not is_plain and self._count(sql, {**self._wider, **dict.fromkeys(limits, total)}) < total:
                enough = self._most
        except (FlexError, apsw.Error, MemoryError):
            # The answer that is ready is worth more than the count of what follows it.
            wider = f"{limits[0]}={self._most}" if limits else f"{WHOLE}=1"
            self._scope.notice(f"there may be more {what}, which could not be counted; {wider} asks for them")
            return
        cuts.add(what, shown, total, dict.fromkeys(limits, enough), or_more=total >= self._most)

    def _count(self, sql: str, values: dict[str, Any]) -> int:
        if not self._has_gathered:
            limited = [(table, lines) for table, lines in self._preset.gathered if ":limit" in "\n".join(lines)]
            _gather(self._scope, limited, self._wider)
            self._has_gathered = True
        select, _ = run.inspect(self._scope.db, sql, values)
        return int(run_sql(self._scope, f"SELECT count(*) AS n FROM (\n{select}\n)", values)[0]["n"])


def _define_functions(scope: Scope, preset: Preset, values: dict[str, Any], cuts: Cuts) -> None:
    def clip(*arguments: Any) -> str | None:
        from flex.text.excerpts import excerpt

        text, length = arguments
        if not isinstance(length, int | float):
            length = 0
        return excerpt(None if text is None else str(text), int(length))

    def left_out(*arguments: Any) -> int | None:
        what, shown, total = arguments
        if values[WHOLE] or shown >= total:
            return None
        cuts.add(what, shown, total, {WHOLE: 1})
        return int(total - shown)

    if "excerpt(" in preset.text:
        scope.db.create_scalar_function("excerpt", clip, 2, deterministic=True)
    if "is_go_ahead(" in preset.text or "asks_for_work(" in preset.text:
        _define_tests_of_prompts(scope)
    if "is_scratch(" in preset.text:
        _define_is_scratch(scope)
    if "left_out(" in preset.text and not preset.users_file:
        scope.db.create_scalar_function("left_out", left_out, 3)


def _define_tests_of_prompts(scope: Scope) -> None:
    """Define them in each cell too, since that is where rows are gathered."""
    from flex.text.go_aheads import is_go_ahead
    from flex.text.prompts.commands import asks_for_work

    for db in {scope.db, *(member.db for member in scope.members)}:
        db.create_scalar_function("is_go_ahead", lambda *text: is_go_ahead(str(*text)), 1, deterministic=True)
        db.create_scalar_function("asks_for_work", lambda *text: asks_for_work(str(*text)), 1, deterministic=True)


def _define_is_scratch(scope: Scope) -> None:
    """Give SQL the function `is_scratch(path, root)`, in each cell too."""
    from flex.text.scratch_files import is_scratch

    def of_values(*values: Any) -> bool:
        return is_scratch(*values)

    for db in {scope.db, *(member.db for member in scope.members)}:
        db.create_scalar_function("is_scratch", of_values, 2, deterministic=True)


def _gather(scope: Scope, tables: list[tuple[str, list[str]]], values: dict[str, Any]) -> None:
    for table, lines in tables:
        from flex.query.presets.temporary_tables import gather

        gather(scope, table, "\n".join(lines), values)


def _rows(scope: Scope, preset: Preset, sql: str, values: dict[str, Any]) -> Rows:
    try:
        return run_sql(scope, sql, values)
    except FlexError as error:
        if preset.users_file is None:
            raise
        raise FlexError(f"in the preset {preset.users_file}: {error.message}", hint=error.hint) from error


def _ends_with_its_only_limit(sql: str, limits: list[str]) -> bool:
    uses = [use for name in limits for use in re.findall(rf"[:@$]{name}\b", sql)]
    if len(uses) != 1:
        return False
    return sql.rstrip("; \t\n").lower().endswith(f"limit {uses[0].lower()}")


def _searches(sql: str) -> bool:
    return re.search(r"(?i)\bsearch\s*\(", sql) is not None


def _applies(heading: str, values: dict[str, Any]) -> bool:
    match heading.split():
        case [_, "if", parameter]:
            return bool(values[parameter])
        case [_, "unless", parameter]:
            return not values[parameter]
    return True
