import json
import os
import pty
import threading
from contextlib import closing

import apsw
import pytest

from flex import FlexError, connect
from flex.base.home import Home
from flex.cell import scrubbing, store, vector_tables
from flex.cell.refresh import refresh
from tests.history.histories import (
    DAY,
    JANUARY_10,
    Transcript,
    build,
    contents,
    everything,
    files_holding,
    generate,
    index_of,
    killed_at,
    overwrite,
    rows,
)
from tests.serve.services import running

SECRET = "zq7xwombat4417"
KEPT = ["How do refunds work?", "Through the ledger."]


@pytest.fixture
def talk(home):
    """A session with the secret in every place that a cell has for text."""
    session = Transcript(home, "talk")
    session.ask(f"The launch is called {SECRET}")
    session.title(f"Planning {SECRET}")
    session.ask(KEPT[0])
    session.reply(f"{'Filler. ' * 2000}Noted: {SECRET.upper()} 秘密の計画 parseLaunchName")
    session.call("Bash", {"command": "cat notes"}, f"name={SECRET}")
    session.call("Write", {"file_path": "/work/shop/plan.md", "content": f'a "{SECRET}"\n'}, "done")
    session.call("Read", {"file_path": f"/work/shop/{SECRET}.md"}, "empty")
    session.reply(KEPT[1])
    return session


def test_the_text_leaves_every_byte_of_the_data_folder(home, flex, talk):
    cell = build()
    store.copy_file(cell.path, f"{Home().make('backups')}/{cell.uuid}.reembed.db")
    store.copy_file(cell.path, f"{Home().make('cache', cell.uuid)}/reembed.db")
    store.copy_file(cell.path, f"{Home().make('flex-transfer')}/cell.db")
    store.copy_file(cell.path, cell.path + ".scrubbed")

    done = flex("forget", "--text", SECRET, "--yes")

    assert "forgot 5 messages in 1 session" in done.stdout
    assert "Removed the backup" in done.stdout
    assert "transcripts" in done.stderr
    assert SECRET not in done.stdout + done.stderr
    assert files_holding(home / ".flex", SECRET) == []
    assert contents() == KEPT
    assert rows("SELECT title, message_count FROM sessions") == [(KEPT[0], 2)]
    prose, calls = index_of(cell.path)
    assert {word for word, _ in prose} == {"how", "do", "refund", "work", "through", "the", "ledger"}
    assert calls == set()


def test_the_rest_of_a_large_history_and_its_index_stay(home, flex):
    generate(home, 1.5)
    cell = build()
    before, indexed = rows("SELECT id, content, file_body FROM messages"), index_of(cell.path)

    done = flex.json("forget", "--text", "timeout", "--yes")

    after = rows("SELECT id, content, file_body FROM messages")
    assert 0 < done["messages"] == len(before) - len(after)
    assert set(after) < set(before)
    assert not [row for row in after if "timeout" in f"{row[1]} {row[2]}".lower()]
    left = {chunk_id for chunk_id, *_ in after}
    assert index_of(cell.path) == [{entry for entry in index if entry[1] in left} for index in indexed]


def test_its_vectors_go_too(home, flex, talk):
    cell = build()
    with store.writing(Home(), cell) as db, db:
        vector_tables.store(db, {1: [(0, 9, 1, b"first vector"), (9, 20, 2, b"second vector")]})
        vector_tables.store(db, {2: [(0, 9, 3, b"innocent vector")]})
    flex("forget", f"{talk.id}_1", "--yes")
    assert files_holding(home / ".flex", "first vector") == files_holding(home / ".flex", "second vector") == []
    assert rows("SELECT embedding FROM _enrich_passages JOIN _raw_chunks USING (n)") == [(b"innocent vector",)]


def rewrite(home, flex, talk):
    talk.path.write_text('{"type": "queue-operation"}\n' + talk.path.read_text())


def fork(home, flex, talk):
    talk.fork(home, "fork").title(f"More on {SECRET}")


def retitle(home, flex, talk):
    talk.title(f"All about {SECRET}")


def start_over(home, flex, talk):
    flex("remove", "claude_code", "--yes")
    build()


def second_cell(home, flex, talk):
    build("second")


def lose_the_cell(home, flex, talk):
    for path in (home / ".flex/cells").iterdir():
        path.unlink()


def import_older(home, flex, talk):
    flex("import", "before.flex")


@pytest.mark.parametrize("event", [rewrite, fork, retitle, start_over, second_cell, lose_the_cell, import_older])
def test_nothing_brings_it_back(home, flex, talk, event):
    build()
    if event is import_older:
        flex("export", "before.flex")
    flex("forget", "--text", SECRET, "--yes")

    event(home, flex, talk)
    flex("sync")

    assert contents() == KEPT
    assert files_holding(home / ".flex", SECRET) == []


def test_unread_lines_late_results_and_other_cells_are_covered(home, flex, talk):
    build(), build("second")
    talk.call("Bash", {"command": f"echo {SECRET}"})

    done = flex.json("forget", "--cell", "second", "--text", SECRET, "--yes")
    talk.result(SECRET)
    talk.ask("Go on")
    flex("sync")

    assert [cell["messages"] for cell in done["cells"]] == [6, 6]
    assert contents() == contents("second") == [*KEPT, "Go on"]
    assert files_holding(home / ".flex", SECRET) == []


def test_a_title_goes_only_if_it_tells(home, flex):
    telling, harmless, alone = (Transcript(home, name) for name in ("telling", "harmless", "alone"))
    for session, title in ((telling, "Moving to Reykjavik"), (harmless, "Refunds work"), (alone, f"The {SECRET} plan")):
        session.ask(KEPT[0])
        session.reply("You said Reykjavik, for work")
        session.title(title)
    build()
    flex("forget", f"{telling.id}_2", f"{harmless.id}_2", "--yes")
    assert flex.json("forget", "--text", SECRET, "--yes")["cells"][0]["titles"] == 1
    titles = dict(rows("SELECT session_id, title FROM sessions"))
    assert titles == {telling.id: KEPT[0], harmless.id: "Refunds work", alone.id: KEPT[0]}
    assert files_holding(home / ".flex", SECRET) == []


@pytest.fixture
def three(home):
    sessions = [
        Transcript(home, "a", "/work/shop", JANUARY_10),
        Transcript(home, "b", "/work/shop", JANUARY_10 + DAY),
        Transcript(home, "c", "/work/shopping", JANUARY_10 + 2 * DAY),
    ]
    for name, session in zip("abc", sessions, strict=True):
        session.ask(f"{name}1 100% Crème\n  brûlée")
        session.reply(f"{name}2")
    sessions[2].call("Read", {"file_path": "/work/shop/c3"}, 'say "hi"')
    sessions[2].call("c4", {"content": 'C:\\new "file"'}, "")
    build()
    return sessions


@pytest.mark.parametrize(
    ("arguments", "gone"),
    [
        (["{a}_2", "{b}_1"], "a2 b1"),
        (["--session", "{b:.8}"], "b1 b2"),
        (["--project", "shop"], "a1 a2 b1 b2"),
        (["--project", "/work/shop/"], "a1 a2 b1 b2 Re"),
        (["--since", "2026-01-11", "--until", "2026-01-11"], "b1 b2"),
        (["--until", "2026-01-10T13:00:10+01:00"], "a1"),
        (["--project", "shop", "--since", "2026-01-11", "--text", "0% CRE\u0300ME brûlée"], "b1"),
        (["--text", 'c:\\new "file'], "c4"),
        (["--text", "_"], "Re"),
        (["--text", "' OR 1 --"], ""),
    ],
)
def test_choosing(flex, three, arguments, gone):
    names = dict(zip("abc", (session.id for session in three), strict=True))
    before = [text[:2] for text in contents()]
    flex("forget", *(argument.format(**names) for argument in arguments), "--yes", env={"TZ": "UTC"})
    assert [text[:2] for text in contents()] == [name for name in before if name not in gone.split()]


def test_a_project_leaves_not_even_its_name(home, flex):
    session = Transcript(home, "work", f"/work/{SECRET}")
    session.ask("Hello")
    session.title("Greetings")
    build()
    flex("forget", "--project", SECRET, "--yes")
    assert files_holding(home / ".flex", SECRET) == []
    rewrite(home, flex, session)
    flex("sync")
    assert files_holding(home / ".flex", SECRET) == files_holding(home / ".flex", "Greetings") == []


def test_a_session_that_moved_on_loses_the_folder_that_it_began_in(home, flex):
    session = Transcript(home, "work", f"/work/{SECRET}")
    session.ask("Hello")
    session.cwd = "/work/shop"
    session.ask("Elsewhere now")
    build()
    flex("forget", "--text", SECRET, "--yes")
    assert contents() == ["Elsewhere now"]
    assert files_holding(home / ".flex", SECRET) == []


def test_a_codex_session_goes_with_its_sub_agents(home, flex):
    parent, child, other = (f"019a0000-0000-7000-8000-00000000000{number}" for number in (1, 2, 3))
    spawned = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}}
    for thread, more, text in ((parent, {}, SECRET), (child, spawned, f"Look up {SECRET}"), (other, {}, "Unrelated")):
        records = [("session_meta", {"id": thread, **more}), ("event_msg", {"type": "user_message", "message": text})]
        lines = [json.dumps({"timestamp": "2026-01-10T12:00:00Z", "type": a, "payload": b}) + "\n" for a, b in records]
        home.write(f".codex/sessions/rollout-2026-01-10T12-00-00-{thread}.jsonl", "".join(lines))
    flex("init", "--module", "codex", "--no-embed")
    assert "too short" in flex("forget", "--session", "019a0000", "--yes", code=1).stderr

    flex("forget", "--session", parent, "--yes")
    (home / ".codex/sessions").rename(home / ".codex/archived_sessions")
    flex("sync")

    assert contents("codex") == ["Unrelated"]
    assert files_holding(home / ".flex", SECRET) == []


def test_nothing_goes_unless_it_is_named_and_confirmed(home, flex, talk):
    build()
    before = everything()
    for arguments, code, says in (
        (["--yes"], 2, "say what to forget"),
        (["--session", "", "--yes"], 2, "say what to forget"),
        (["--since", "last week", "--yes"], 2, "not a date"),
        (["nonsense_1", "--yes"], 1, "no message has the id"),
        (["--project", "shp", "--yes"], 1, "shop"),
        (["--text", SECRET], 1, "--yes"),
        (["--text", SECRET, "--dry-run", "--yes"], 0, "would forget 5 messages"),
    ):
        done = flex("forget", *arguments, code=code)
        assert says in done.stdout + done.stderr
        assert everything() == before, arguments
        assert not (home / ".flex/forgotten").exists()


@pytest.mark.parametrize(("answer", "left"), [(b"y\n", 2), (b"\n", 7)])
def test_a_terminal_is_asked(talk, answer, left):
    build()
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    with running("forget", "--text", SECRET, stdin=theirs, stderr=theirs) as command:
        command.wait()
    assert b"Forget this for good?" in os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert len(contents()) == left


@pytest.mark.parametrize(
    "step",
    [
        "flex.history.store.erase:erase",
        "flex.history.store.erase:drop_unused_projects",
        "flex.cell.store:replace_file",
        "flex.cell.store:shrink_log",
    ],
)
def test_a_sync_finishes_a_killed_forget(home, flex, talk, step):
    cell = build()
    killed_at(step, "forget", "--text", SECRET, "--yes")
    assert len(contents()) in (2, 7)
    index_of(cell.path)
    flex("sync")
    assert contents() == KEPT
    assert files_holding(home / ".flex", SECRET) == []


def test_the_same_command_finishes_it_too(home, flex, talk):
    build()
    killed_at("flex.cell.store:replace_file", "forget", "--session", talk.id, "--yes")
    flex("forget", "--session", talk.id, "--yes")
    assert files_holding(home / ".flex", SECRET) == []


def test_a_reader_that_never_ends_is_reported_and_outlasted(home, flex, talk, monkeypatch):
    cell = build()
    with closing(store.open_reader(cell.path)) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM messages").fetchall()
        killed_at("flex.cell.store:replace_file", "forget", "--text", SECRET, "--yes")
        monkeypatch.setattr(scrubbing, "READERS_WAIT_MS", 10)
        with pytest.raises(FlexError, match="another program reads it"):
            refresh(Home(), cell)
    flex("sync")
    assert files_holding(home / ".flex", SECRET) == []


def test_a_full_disk_says_what_is_left_to_do(home, flex, talk, monkeypatch):
    def no_room(*_):
        raise apsw.FullError

    cell = build()
    killed_at("flex.cell.store:replace_file", "forget", "--text", SECRET, "--yes")
    monkeypatch.setattr(store, "replace_file", no_room)
    with pytest.raises(FlexError, match="but its bytes stay"):
        refresh(Home(), cell)
    flex("sync")
    assert files_holding(home / ".flex", SECRET) == []


def test_readers_and_a_refresher_carry_on(home, flex, talk):
    cell = build()
    other, stop, failures = Transcript(home, "other"), threading.Event(), []

    def until_stopped(work):
        try:
            while not stop.wait(0.01):
                work()
        except Exception as error:  # noqa: BLE001 - a thread's failure must reach the test
            failures.append(error)

    def read():
        with connect("claude_code") as memory:
            assert len(memory.query("SELECT id FROM keyword('refunds')")) == 1

    def write():
        other.ask("Next")
        refresh(Home(), cell)

    threads = [threading.Thread(target=until_stopped, args=(work,)) for work in (read, read, write)]
    with closing(store.open_reader(cell.path)):
        for thread in threads:
            thread.start()
        try:
            flex("forget", "--text", SECRET, "--yes")
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        assert files_holding(home / ".flex", SECRET) == []
    assert failures == []
    assert len(contents()) == 2 + other.lines


def test_a_damaged_cell_is_repaired_first_and_the_user_told_of_its_file(home, flex, talk):
    cell = build()
    talk.path.unlink()
    overwrite(cell.path, 0, bytes(4096))
    assert "Would remove the damaged file" in flex("forget", "--text", SECRET, code=1).stderr
    flex("forget", "--text", SECRET, "--yes")
    assert contents() == KEPT
    assert files_holding(home / ".flex", SECRET) == []


def test_a_damaged_file_goes_only_if_it_holds_the_text(home, flex):
    cell = build()
    kept = home.write(f".flex/backups/{cell.uuid}.damaged-1.db", f"\0\0 {SECRET} \0")
    flex("forget", "--text", "something else", "--yes")
    assert kept.exists()
    flex("forget", "--text", SECRET, "--yes")
    assert not kept.exists()


def test_an_exclusion_stops_new_messages_and_forget_drops_stored_ones(home, flex):
    private, public = Transcript(home, "private", home / "diary/2026"), Transcript(home, "public", home / "diary-app")
    private.ask("Stored before")
    build()
    config = home.write(".flex/config.toml", '[history]\nexclude_projects = ["~/diary"]\n')
    private.ask(f"Dear {SECRET}")
    private.title(SECRET)
    public.ask("Public")
    public.call("Read", {"file_path": str(home / "diary/today.md")}, SECRET)

    flex("sync")
    assert sorted(contents()) == ["Public", "Stored before"]
    assert files_holding(home / ".flex", SECRET) == []

    flex("forget", "--project", "~/diary", "--yes")
    assert contents() == ["Public"]

    config.unlink()
    flex("sync")
    assert len(contents()) == 3
    assert "Stored before" not in contents()
