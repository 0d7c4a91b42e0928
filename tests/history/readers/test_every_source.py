"""What holds for every host's history, in each format that it has had."""

import copy
import json
import os
import random
import shutil

import pytest

from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.history.readers import SOURCES
from flex.history.readers.records import Checkpoint, Message
from flex.history.readers.storage import jsonl, tables
from tests.history.readers.editors import EDITORS, Cowork
from tests.history.readers.hosts import DATABASES, EVERY, FILES, INJECTED
from tests.history.readers.test_reading import SAVED, places
from tests.history.readers.transcripts import CWD, encode
from tests.support import place

TOKEN = "ghp_" + "Zq8vN2kLx4Tb7RwY1mHc9JdF5sGa3PeU6oVi"
ODD = [None, True, -(10**30), 1e308, "", "x", "{", [], [None, 1, [{}]], {}, {"a": {"type": []}}, [{"text": {}}]]
TABLES = ("messages ORDER BY id", "file_events ORDER BY chunk_id, path", "sessions ORDER BY session_id")


def each(*kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def work(host):
    host.prompt("Why is the total wrong?")
    host.run("make test", "1 failed", code=2)
    host.edit("src/cart.py", failed=True)
    host.edit("src/cart.py")
    host.recall("an axolotl")
    host.run("flex search total", "an axolotl")
    host.reply("It rounded twice.", thought="Look at the rounding.")
    host.turn("yes", "Done.")
    host.turn("yes", "Done.")


def read(host, cursor=None):
    return list(SOURCES[host.host].reader().read(str(host.file), cursor))


def said(host):
    return [record.text for record in read(host) if isinstance(record, Message)]


def test_every_source_has_a_stand_in():
    assert {kind.host for kind in (*EVERY, *EDITORS, Cowork)} == set(SOURCES)


@each(*FILES, *DATABASES)
def test_a_session_becomes_the_same_rows(start, follow, written, kind):
    work(start(kind))

    cell = follow(kind.host)

    assert cell.messages(where="type != 'tool_call'") == [
        ("user_prompt", "Why is the total wrong?"),
        *[("thinking", "Look at the rounding.")] * kind.has_thinking,
        ("assistant", "It rounded twice."),
        *[("user_prompt", "yes"), ("assistant", "Done.")] * 2,
    ]
    shell, edit, path, _ = kind.tools
    assert cell.calls("content, tool_input")[:2] == [
        (f"{shell} make test", '{"command":"make test"}'),
        (f"{edit} {CWD}/src/cart.py", f'{{"{path}":"src/cart.py"}}'),
    ]
    outcomes = [(0, 2, "1 failed"), (0, None, "no match"), (1, None, "edited")] if kind.has_results else []
    outcomes += [(None, None, None)] * (5 - len(outcomes))
    assert cell.calls("success, exit_status, replace(file_body, char(10) || 'Exit Code: 2', '')") == outcomes
    assert cell.rows("SELECT path, operation FROM file_events") == [(f"{CWD}/src/cart.py", "edit")] * 2
    assert cell.rows("SELECT session_id, title, primary_cwd FROM sessions") == [("s1", "Why is the total wrong?", CWD)]
    assert cell.messages("DISTINCT cwd, host, substr(created_at, 1, 4)") == [(CWD, kind.host, "2026")]
    reading = cell.reading()
    assert (reading.skipped_lines, reading.unknown_types, reading.failed) == (0, {}, {})
    assert INJECTED.encode() not in written()
    assert b"axolotl" not in written()


@each(*EVERY)
def test_secrets_and_private_text_reach_no_file(start, follow, written, kind):
    host = start(kind)
    host.turn(f"heron {TOKEN} <private>wombat</private>", f"egret {TOKEN}")
    host.run(f"ibis --token {TOKEN}", f"stork GITHUB_TOKEN={TOKEN}")

    cell = follow(kind.host)

    assert [cell.hits(word) for word in ("heron", "egret", "ibis", "stork")] == [1, 1, 1, kind.has_results]
    assert TOKEN[4:].lower().encode() not in written()
    assert b"wombat" not in written()


@each(*EVERY)
def test_history_outlives_its_source(home, start, follow, kind):
    host = start(kind)
    host.turn("heron", "egret")
    cell = follow(kind.host)
    before = cell.messages("*")
    host.close()

    shutil.rmtree(home / place(host.path).partition("/")[0])

    assert len(before) == 2
    assert follow(kind.host).messages("*") == before
    assert cell.reading().gone == 1


@each(*EVERY)
@pytest.mark.parametrize("share", [1, 0.3])
def test_refreshing_at_any_moment_equals_one_build(start, follow, kind, share):
    cell, chance = follow(kind.host), random.Random(1)
    host = start(kind, pause=lambda: chance.random() < share and cell.sync())
    if kind in FILES + DATABASES:
        work(host)
    else:
        host.turn("Why is the total wrong?", "It rounded twice.")
        host.run("make", "broken", code=1)
    host.run("make", "ok")

    rebuilt = follow(kind.host, "rebuilt")

    assert cell.hits("twice") == 1
    for table in TABLES:
        assert cell.rows(f"SELECT * FROM {table}") == rebuilt.rows(f"SELECT * FROM {table}")


@each(*FILES, *DATABASES)
def test_each_checkpoint_resumes_with_what_follows_and_holds_no_text(start, monkeypatch, kind):
    monkeypatch.setattr(jsonl, "CHECKPOINT_BYTES", 1)
    monkeypatch.setattr(tables, "CHECKPOINT_BYTES", 1)
    work(host := start(kind))
    records = read(host)

    checkpoints = [(at, record.cursor) for at, record in enumerate(records) if isinstance(record, Checkpoint)]
    assert len(checkpoints) > 10
    for at, cursor in checkpoints:
        resumed = [record for record in read(host, cursor) if isinstance(record, Message)]
        assert resumed == [record for record in records[at:] if isinstance(record, Message)]
        assert not any(word in cursor for word in (b"total", b"/home/dev", b"make", b"Done", b".py"))


@each(*EVERY)
def test_a_bad_record_is_reported_and_costs_nothing_else(start, follow, kind):
    host = start(kind)
    host.turn("heron", "one")
    host.run("make", "ok")
    if host.db:
        table, column = kind.cells
        last = f"(SELECT max(rowid) FROM {table} WHERE {column} LIKE '%make%')"
        host.db.execute(f"UPDATE {table} SET {column} = CAST(x'7b22ff' AS TEXT) WHERE rowid = {last}")
    else:
        with host.file.open("ab") as file:
            file.write(b'{"cut \xff\n')
    host.turn("egret", "two")

    cell = follow(kind.host)

    assert cell.messages("content", "type != 'tool_call'") == [("heron",), ("one",), ("egret",), ("two",)]
    assert cell.reading().skipped_lines == 1


@each(*EVERY)
def test_an_unknown_format_is_a_problem_for_health(home, start, flex, follow, kind):
    host = start(kind)
    if host.db:
        host.db.execute(f"ALTER TABLE {kind.cells[0]} RENAME TO messages_v9")
    else:
        host.file.write_bytes(encode([{"type": "turn.v9", "role": "turn.v9", "words": "heron"}] * 3))
    follow(kind.host)

    health = flex("health", code=None)

    assert health.returncode
    assert ("does not know its schema" if host.db else "turn.v9") in health.stdout


@each(*FILES, *DATABASES)
def test_any_value_in_any_field_costs_at_most_its_own_turn(start, kind):
    host, chance = start(kind), random.Random(1)
    host.prompt("heron")
    host.run("make", "broken", code=1)
    host.reply("egret", thought="ibis")
    if host.db:
        table, column = kind.cells
        rows = dict(host.db.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL"))
    else:
        rows = dict(enumerate(host.file.read_text().splitlines()))
    host.turn("still here", "Yes.")
    lines = [] if host.db else host.file.read_text().splitlines()

    def save(number, text):
        if host.db:
            host.db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (text, number))
        else:
            host.file.write_text("\n".join([*lines[:number], text, *lines[number + 1 :], ""]))

    for number, text in rows.items():
        for *above, last in places(sound := [json.loads(text)]):
            for value in chance.sample(ODD, 2):
                holder = record = copy.deepcopy(sound)
                for key in above:
                    holder = holder[key]
                holder[last] = value
                save(number, json.dumps(record[0]))

                assert said(host)[-2:] == ["still here", "Yes."], (above, last, value)
        save(number, text)


@each(*FILES)
def test_how_a_file_was_saved_changes_no_message(start, kind):
    work(host := start(kind))
    text, expected = host.file.read_text(), said(host)

    for name, save in SAVED.items():
        host.file.write_bytes(save(text))

        assert said(host) == expected, name


@each(*DATABASES)
def test_half_an_emoji_in_a_database_is_replaced(start, follow, kind):
    start(kind).run("echo \ud83d", "ok")

    assert follow(kind.host).calls("tool_input") == [('{"command":"echo \ufffd"}',)]


@pytest.mark.parametrize(
    ("host", "platform", "env", "roots"),
    [
        ("goose", "darwin", {}, ["/h/.local/share/goose"]),
        ("goose", "linux", {"XDG_DATA_HOME": "/d", "XDG_CONFIG_HOME": "/c"}, ["/d/goose"]),
        ("goose", "linux", {"XDG_DATA_HOME": "/d", "GOOSE_PATH_ROOT": "/g"}, ["/g/data"]),
        ("goose", "win32", {"APPDATA": "/a"}, ["/a/Block/goose/data"]),
        ("opencode", "win32", {"OPENCODE_CONFIG_DIR": "/c", "OPENCODE_DB": ":memory:"}, ["/h/.local/share/opencode"]),
        ("opencode", "linux", {"XDG_DATA_HOME": "/d", "OPENCODE_DB": "w.db"}, ["/d/opencode", "/d/opencode/w.db"]),
        ("opencode", "linux", {"XDG_DATA_HOME": "/d", "OPENCODE_DB": "/w.db"}, ["/d/opencode", "/w.db"]),
        ("gemini", "linux", {"GEMINI_CLI_HOME": "/g"}, ["/g/.gemini"]),
        ("pi", "linux", {"PI_CODING_AGENT_DIR": "/p", "PI_CODING_AGENT_SESSION_DIR": "/s"}, ["/s"]),
        ("qwen", "linux", {"QWEN_HOME": "/q", "QWEN_RUNTIME_DIR": "/r"}, ["/r"]),
        ("kimi", "linux", {"KIMI_CODE_HOME": "/k"}, ["/k"]),
        ("copilot", "linux", {"COPILOT_HOME": "/c"}, ["/c"]),
        ("openclaw", "linux", {"OPENCLAW_STATE_DIR": "/o"}, ["/o"]),
        ("hermes", "win32", {"LOCALAPPDATA": "/l"}, ["/l/hermes"]),
    ],
)
def test_history_is_looked_for_where_the_host_keeps_it(host, platform, env, roots):
    found = SOURCES[host].usual_roots(Home({"HOME": "/h", "USERPROFILE": "/h", **env}, platform))
    assert list(map(os.path.normpath, found)) == list(map(os.path.abspath, roots))


def test_install_builds_each_hosts_cell(start, flex):
    kinds = {kind.host: kind for kind in FILES + DATABASES}
    for name, kind in kinds.items():
        start(kind).turn(f"heron of {name}", "egret")

    flex("install", *kinds, "--no-embed")

    # Unlike real hosts, the stand-ins share their ids.
    prompts = "SELECT host, content FROM keyword('heron') JOIN messages USING (id) WHERE type = 'user_prompt'"
    found = flex.query(prompts, "history")
    assert {row["host"]: row["content"] for row in found} == {name: f"heron of {name}" for name in kinds}


@pytest.mark.parametrize("named", ["", "sessions", "sessions/sessions.db", "copy"])
def test_init_takes_a_path_to_the_history(home, start, flex, named):
    host = start(DATABASES[0])
    host.turn("heron", "egret")
    host.close()
    moved = shutil.move(home / ".local/share/goose", home / ("old #1 50%" if WINDOWS else "old #1? 50%"))
    os.renames(shutil.copy(moved / "sessions/sessions.db", moved), moved / "copy/sessions.db")

    assert flex.json("init", "--module", "goose", "--path", moved / named, "--no-embed")["chunks"] == 2
