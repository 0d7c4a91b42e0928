"""Answers one query: SQL, a preset or plain words. The tool, the CLI and `flex.connect` all come through here."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.cell import registry, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.kinds import ambient
from flex.query import guard, kinds, memory_limit, syntax
from flex.query.answer import Answer
from flex.query.caller import Access, Caller
from flex.query.freshness import catch_up
from flex.query.run import run_sql
from flex.query.scope import Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from flex.base.home import Home
    from flex.query.freshness import Readers

    Params = Mapping[str, object] | Sequence[object] | None
    Value = str | float | bytes | None


def ask(
    home: Home,
    text: str,
    *,
    cell: str | None = None,
    params: Params = None,
    caller: Caller | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Answer:
    """Answer words, a preset or SQL. A query that runs out of memory beside others is tried again alone."""
    text = _checked(text)
    caller = caller or Caller()
    with memory_limit.Attempt() as attempt:
        try:
            return _ask_here(home, text, cell, params, caller, cancelled)
        except memory_limit.SHORTAGES:
            if not attempt.had_company:
                raise memory_limit.OutOfMemoryError from None
    from functools import partial

    from flex.query import own_process

    apart = partial(ask, home, text, cell=cell, params=_bindings(params), caller=caller)
    return own_process.ask(apart, lambda: _ask_here(home, text, cell, params, caller, cancelled), cancelled)


def _ask_here(
    home: Home, text: str, cell: str | None, params: Params, caller: Caller, cancelled: Callable[[], bool] | None
) -> Answer:
    if syntax.is_preset_call(text):
        from flex.query.presets import call

        preset = syntax.preset_name(text).lower()
        found = kinds.coded_presets(None).get(preset)
        if found and not found.needs_cell and not caller.is_remote:
            return call.run_without_cell(home, text, _by_name(params), caller, cancelled)
        if cell in (None, "", HISTORY):
            cell = _ambient_cell_for(home, preset, caller) or cell
    attached: dict[str, str] = {}
    if syntax.first_word(text).lower() == "attach" and syntax.is_sql(text):
        from flex.query import attach

        attached, text = attach.split(text)
    return within(home, lambda scope: _answer(scope, text, params), cell, caller, attached, cancelled)


def within(
    home: Home,
    work: Callable[[Scope], Answer],
    cell: str | None,
    caller: Caller | None,
    attached: Mapping[str, str] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Answer:
    """Do `work` on a cell that has caught up. `attached` gives the names of further cells, by their aliases."""
    caller = caller or Caller()
    access = Access(home, caller.host)
    chosen = [choose_cells(home, name, access) for name in (cell, *(attached or {}).values())]
    readers: Readers = {}
    scopes: list[Scope] = []
    try:
        distinct = {each.uuid: each for _, cells in chosen for each in cells if not ambient(each)}
        # History first: a folder takes its files' identities from it.
        ordered = sorted(distinct.values(), key=lambda each: not each.in_history)
        notices = catch_up(home, ordered, readers, counts=caller.confined_to is None and access.projects is None)
        for name, cells in chosen:
            scopes.append(Scope(home, name, caller, notices, cancelled))
            scopes[-1].open(cells, access, readers)
        if attached:
            from flex.query import attach

            attach.join(scopes[0], dict(zip(attached, scopes[1:], strict=True)))
        answer = work(scopes[0])
    except memory_limit.SHORTAGES as error:
        raise memory_limit.OutOfMemoryError from error
    except store.STORAGE_ERRORS as error:
        # A preset written in Python reads its cells directly.
        raise store.explain(error, " or ".join(each.path for _, cells in chosen for each in cells)) from error
    finally:
        for scope in scopes:
            scope.close()
        for unused in readers.values():
            unused.close()
    answer.notices = notices
    return answer


def choose_cells(home: Home, name: str | None, access: Access) -> tuple[str, list[Cell]]:
    """Return the name that is queried, and the cells behind it."""
    every = registry.list_cells(home)
    kind = kinds.table().get(name or "")
    placeholder = kind.placeholder_cell() if kind else None
    if placeholder and all(cell.name != name for cell in every):
        every.append(placeholder)
    cells = [cell for cell in every if access.allows(cell)]
    if access.is_remote:
        # Even the name of another cell is not its business.
        every = cells
    histories = [cell for cell in cells if cell.in_history and cell.module]
    if histories and name in (None, "", HISTORY):
        return HISTORY, histories
    # An ambient cell comes into being by itself, and must not take the default from the only other one.
    only = [cell for cell in cells if not ambient(cell)] or cells
    if not name and len(only) == 1:
        return only[0].name, only
    spellings = (name, (name or "").replace("-", "_"))
    if chosen := [cell for cell in cells if cell.name in spellings]:
        return chosen[0].name, chosen[:1]
    if (every and not cells) or any(cell.name in spellings for cell in every):
        raise FlexError(
            f"config.toml does not let this agent read {name or 'any of the cells'}",
            hint=f"it may read: {', '.join(cell.name for cell in cells)}" if cells else "only the user can change that",
        )
    names = [cell.name for cell in cells]
    if histories:
        names.insert(0, HISTORY)
    raise registry.no_such_cell(name, names)


def _ambient_cell_for(home: Home, preset: str, caller: Caller) -> str | None:
    """Return the ambient cell that answers a preset of its own in place of the default one."""
    for name, kind in kinds.table().items():
        if kind.ambient and preset in kind.coded_presets() and kind.answers_by_default(home, preset, caller.cwd):
            return name
    return None


def _checked(text: str) -> str:
    encoded = text.encode(errors="replace")
    if len(encoded) > guard.QUERY_BYTES:
        raise FlexError(
            f"the query is too long: {len(encoded):,} bytes, over the limit of {guard.QUERY_BYTES:,}",
            hint="send a shorter one; a few telling words search better than a whole text",
        )
    text = encoded.decode().replace("\0", " ").strip().removeprefix("\ufeff")
    if not text:
        raise FlexError("the query is empty", hint="give plain words, SQL or a preset; start with @orient")
    return text


def _answer(scope: Scope, text: str, params: Params) -> Answer:
    if syntax.is_sql(text):
        if "_presets" in text.lower():
            from flex.query.presets import temporary_tables

            temporary_tables.list_presets(scope)
        return Answer(run_sql(scope, text, _bindings(params)))
    from flex.query.presets import call

    values = _by_name(params)
    if syntax.is_preset_call(text):
        return call.run(scope, text, values)
    return call.run(scope, "@search", {**values, "query": text})


def _by_name(params: Params) -> Mapping[str, object]:
    values = _bindings(params) or {}
    if not isinstance(values, dict):
        raise FlexError("a preset takes its parameters by name", hint='give them as an object: {"days": 7}')
    return values


def _bindings(params: Params) -> dict[str, Value] | list[Value] | None:
    if params is None:
        return None
    if hasattr(params, "items"):
        return _Named((str(name), _bindable(value)) for name, value in params.items())
    return [_bindable(value) for value in params]


class _Named(dict[str, "Value"]):
    def __missing__(self, name: str) -> None:
        raise FlexError(f"the query uses :{name}, which has no value", hint="give it in `params`")


def _bindable(value: object) -> Value:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, int) and abs(value) >= 1 << 63:
        return str(value)
    if value is None or isinstance(value, int | float | bytes):
        return value
    import json

    # A list or an object is bound as JSON, ready for json_each(); a path or a date as its text.
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str)
    return str(value)
