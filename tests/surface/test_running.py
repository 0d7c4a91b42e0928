"""What shows only when flex runs: each command's JSON, and the views and presets of each kind of cell."""

import re
from contextlib import closing

import flex as flex_api
from tests.surface import snapshot
from tests.surface.command_line import commands
from tests.surface.tour import Tour
from tests.team.nodes import Machine

SPEAK_NO_JSON = {"serve", "service run"}
"""They run until they are stopped, and only the first prints anything: MCP."""
PASSED_THROUGH = {"search", "hook run"}
"""Their keys are a query's columns, and a host's dialect."""
OPEN_MAPS = ("tags", "kinds", "payload", "reply", "failed_files", "unknown_types")
QUOTE_ROWS = {"sessions", "show", "why", "forget"}
"""Their times are spelt as the views spell them."""
CELLS = {"history": "history", "folder": "folder", "web": "github", "tools": "tools", "team": "team", "notes": "notes"}
COLUMNS = "SELECT m.name AS view, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'view'"
TO_GET_ROWS = {
    "cost": [{"days": 36_500}],
    "digest": [{"days": 36_500}],
    "file-history": [{"full": 1}],
    "fix": [{"query": "ConnectionError: dropped call"}, {"query": "cannot find -lheron"}],
    "genealogy": [{"concept": "invoice"}, {"concept": "tomato"}],
    "file-search": [{"query": "pause"}],
    "recall": [{"query": "payment timeout"}],
    "search": [{"query": "words refunds deploy"}],
}


def test_json_keys_views_and_presets(home, tmp_path, monkeypatch):
    """One test, since the tour is most of the cost."""
    with closing(Tour(Machine(home.path))) as tour:
        tour.build()
        monkeypatch.chdir(tour.shop)
        views = [fact for kind, cell in CELLS.items() for fact in view_facts(kind, cell)]
        presets = [fact for kind, cell in CELLS.items() for fact in preset_facts(kind, cell, tour)]
        tour.run_in_the_background()
        tour.take_down()

    assert commands().keys() - tour.printed.keys() == SPEAK_NO_JSON, "a new command needs a stop on the tour"
    for report in tour.printed["health"] + tour.printed["doctor"]:
        assert all(each["reason"] and each["next"] for each in report["problems"] + report["notices"])
    snapshot.check(json=json_facts(tour.printed), json_types=type_facts(tour.printed), views=views, presets=presets)
    assert without_columns(presets) == [], "to pin their columns, give these a row on the tour or in TO_GET_ROWS"
    assert misspelt_times(tour.printed) == [], "docs/reference/commands.md says how times are spelt"


def printed_values(printed):
    for name in printed.keys() - PASSED_THROUGH:
        for whole in printed[name]:
            yield from ((name, path, value) for path, value in snapshot.values(whole, OPEN_MAPS) if value is not None)


def type_facts(printed):
    return [f"{name}: {path} is {snapshot.TYPES[type(value)]}" for name, path, value in printed_values(printed)]


def misspelt_times(printed):
    def fits(name, value):
        return re.fullmatch(r"[\d-]{10} [\d:]{8}" if name in QUOTE_ROWS else r"[\d-]{10}T[\d:.]+Z", str(value))

    return [each for each in printed_values(printed) if each[1].endswith("_at") and not fits(each[0], each[2])]


def without_columns(facts):
    named = {fact for fact in facts if re.fullmatch(r"\S+ \S+( part \S+)?", fact)}
    columns = [fact for fact in facts if " column " in fact]
    return sorted(name for name in named if not any(column.startswith(f"{name} ") for column in columns))


def json_facts(printed):
    for name in printed.keys() - PASSED_THROUGH:
        for value in printed[name]:
            yield f"{name}: {'an array' if isinstance(value, list) else 'an object'}"
            yield from (f"{name}: {path}" for path, _ in snapshot.values(value, OPEN_MAPS) if not path.endswith("]"))


def view_facts(kind, cell):
    with flex_api.connect(cell) as connection:
        return [f"{kind} {row['view']}.{row['name']}" for row in connection.query(COLUMNS)]


def preset_facts(kind, cell, tour):
    """Parameters in their order, since values may be given alone; and the columns of the parts that have rows."""
    with flex_api.connect(cell) as connection:
        (first,) = connection.query("SELECT min(id) AS id FROM chunks")
        values = {"session": tour.session, "path": "retry.py", "symbol": "pause", "root": "Cart", "id": first["id"]}
        values |= {"query": "payment retry", "concept": "retry", "tag": "bug", "name": "user1"}
        for preset in connection.query("SELECT name, params FROM _presets"):
            name = f"{kind} @{preset['name']}"
            declared = [item.split() for item in preset["params"].split(",") if item.strip()]
            yield name
            for at, (parameter, *rest) in enumerate(declared, 1):
                yield f"{name} parameter {at}: {parameter}{' (required)' * ('(required)' in rest)}"
            given = {parameter: values[parameter] for parameter, *rest in declared if "(required)" in rest}
            for more in ({}, *TO_GET_ROWS.get(preset["name"], ())):
                for row in connection.query(f"@{preset['name']}", given | more):
                    if row.keys() != {"query", "results"}:
                        yield from (f"{name} column {column}" for column in row)
                        continue
                    yield f"{name} part {row['query']}"
                    yield from (f"{name} part {row['query']} column {key}" for each in row["results"] for key in each)
