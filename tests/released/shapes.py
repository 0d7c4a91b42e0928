"""Each stored format as today's code writes it: its version, and a digest or spelling of each of its parts."""

import json
import re
from contextlib import closing

import apsw
from msgspec import inspect

from flex.cell import kinds, registry, schema
from flex.cell.cell import Cell
from flex.hub import hubs, manifest
from flex.install.apply import transaction
from flex.install.planning import lock_file
from flex.install.storage import ledger
from flex.serve.service.relay import state
from flex.team import node
from flex.team.server import backup, store
from tests.released.saved import digest


def today(home):
    """`home` is an empty one."""
    settings = " ".join(json.loads(Cell(path="", uuid="", name="", module="").to_json()))
    found = {}
    for kind in kinds.table():
        with closing(apsw.Connection(":memory:")) as db:
            schema.create(db, kind)
            found[f"{kind} cell"] = schema.current_version(), _objects(db) | {"settings": settings}
    found["registry"] = registry.VERSION, {"cells": _sql(registry.SCHEMA), "settings": settings}
    with node.Node(home) as client:
        found["team client"] = node.VERSION, _objects(client.db)
    for dialect in ("sqlite", "postgres"):
        scripts = store.migrations(dialect)
        found[f"team server on {dialect}"] = len(scripts), {str(n): _sql(one) for n, one in enumerate(scripts, 1)}
    for name, version, kind in (
        ("ledger", ledger.VERSION, ledger.Ledger),
        ("journal", ledger.VERSION, transaction._Journal),
        ("lock file", lock_file.VERSION, lock_file._Stored),
        ("hubs", hubs.VERSION, hubs.Hub),
        ("hub manifest", manifest.VERSION, manifest.Entry),
        ("relay", state.VERSION, state.Settings),
        ("team backup", backup.FORMAT, backup.Line),
    ):
        found[name] = version, dict(_fields(inspect.type_info(kind), ""))
    return {name: {"version": version, "parts": parts} for name, (version, parts) in found.items()}


def _objects(db):
    """Without the tables that SQLite makes for itself, which may differ between its versions."""
    listed = db.execute(
        "SELECT name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'"
        " AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')"
    )
    return {name: _sql(sql) for name, sql in listed}


def _sql(text):
    """Comments and layout are free to change."""
    tokens = re.findall(r"--[^\n]*|'[^']*'|\w+|\S", text)
    return digest(" ".join(token for token in tokens if not token.startswith("--")).encode())


def _fields(kind, at):
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield from _fields(field.type, f"{at}{kind.tag or ''}.{field.encode_name}")
    elif isinstance(kind, inspect.UnionType | inspect.TupleType):
        for number, one in enumerate(getattr(kind, "types", None) or kind.item_types):
            yield from _fields(one, f"{at}[{number}]")
    elif inner := getattr(kind, "item_type", None) or getattr(kind, "value_type", None):
        yield from _fields(inner, f"{at}[]")
    else:
        yield at, " ".join([type(kind).__name__, *map(str, getattr(kind, "values", ()))])
