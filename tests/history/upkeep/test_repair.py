import os
import random
import shutil
from contextlib import closing
from pathlib import Path
from unittest import mock

import apsw
import pytest

from flex.base.home import Home
from flex.cell import store
from flex.cell.damage.integrity import integrity_problem
from flex.cell.damage.repair import repair
from flex.cell.refresh import refresh
from flex.history.derive.update import enrich
from tests.history.histories import (
    Transcript,
    build,
    contents,
    everything,
    generate,
    index_of,
    killed_at,
    overwrite,
    rows,
    set_version,
)
from tests.support import ScratchHome

PAGE = 4096
MESSAGES = "SELECT id, type, content, tool_input, file_body FROM messages"


@pytest.fixture(scope="module")
def built_home(tmp_path_factory):
    home = ScratchHome(tmp_path_factory.mktemp("repair"))
    with mock.patch.dict(os.environ, home.env, clear=True):
        generate(home, 0.6)
        build()
    return home


@pytest.fixture
def cell(home, built_home):
    """The transcripts are linked, since copies would be read again."""
    shutil.copytree(built_home / ".claude", home / ".claude", copy_function=os.link)
    shutil.copytree(built_home / ".flex", home / ".flex")
    return build()


def delete_transcripts(home):
    shutil.rmtree(home / ".claude/projects")


def pages_of(cell, name, kind="leaf"):
    with closing(store.open_reader(cell.path)) as db:
        return [n for (n,) in db.execute("SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ?", (name, kind))]


def wipe(cell, pages, garbage=None):
    assert pages
    for number in pages:
        overwrite(cell.path, (number - 1) * PAGE, garbage.randbytes(PAGE) if garbage else bytes(PAGE))


def test_a_sound_cell_is_left_alone(home, flex, cell):
    before = Path(cell.path).read_bytes()
    assert integrity_problem(cell) is None
    assert flex.json("sync", "--repair")[0]["repair"] is None
    assert Path(cell.path).read_bytes() == before
    assert not (home / ".flex/backups").exists()


def kept():
    """Without the session graph, which a new session changes."""
    messages, _, events = everything()
    return messages, events, rows("SELECT session_id, title, project, primary_cwd, message_count FROM sessions")


def test_a_plain_sync_repairs_what_it_meets_and_keeps_the_damaged_file(home, flex, cell):
    before, indexed = kept(), index_of(cell.path)
    delete_transcripts(home)
    Transcript(home, "new").ask("Written since")
    wipe(cell, [1], random.Random(1))
    damaged = Path(cell.path).read_bytes()

    done = flex("sync")

    assert f"Salvaged {len(before[0]):,} messages, and read 1 from the source" in done.stderr
    assert [path.read_bytes() for path in (home / ".flex/backups").iterdir()] == [damaged]
    assert all(set(old) <= set(new) for old, new in zip(before, kept(), strict=True))
    assert all(old <= new for old, new in zip(indexed, index_of(cell.path), strict=True))
    assert [name for name in os.listdir(home / ".flex/cells") if not name.endswith(("-wal", "-shm"))] == [
        f"{cell.uuid}.db"
    ]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("_raw_chunks", "internal"), ("chunks_fts_data", "leaf"), ("content_fts_data", "leaf"), ("_sync_keys", "leaf")],
)
def test_damage_around_the_text_costs_nothing(home, cell, name, kind):
    before = everything()
    shutil.move(home / ".claude/projects", "away")
    wipe(cell, pages_of(cell, name, kind))
    assert integrity_problem(cell)

    done = repair(Home(), cell)

    assert (done.salvaged, done.partial, done.lost) == (len(before[0]), 0, 0)
    shutil.move("away", home / ".claude/projects")
    refresh(Home(), cell)
    enrich(Home())
    assert everything() == before


@pytest.mark.parametrize("name", ["_raw_sessions", "_raw_messages"])
def test_text_survives_the_loss_of_the_rows_that_describe_it(home, cell, name):
    described = "SELECT id, session_id, position, type, timestamp, content, file_body FROM messages ORDER BY id"
    before = rows(described)
    delete_transcripts(home)
    wipe(cell, pages_of(cell, name))
    repair(Home(), cell)
    assert rows(described) == before


def test_a_lost_page_costs_its_own_messages_and_says_so(home, flex, cell):
    session = Transcript(home, "prose")
    for number in range(300):
        session.ask(f"Message {number} {'of the last session ' * 5}")
    refresh(Home(), cell)
    before = set(rows(MESSAGES))
    delete_transcripts(home)
    page = pages_of(cell, "_raw_chunks")[-2]
    ((on_it,),) = rows(f"SELECT ncell FROM dbstat WHERE pageno = {page}")
    wipe(cell, [page])

    done = flex("sync", "--repair", "--json")

    assert f"Not recovered: at least {on_it} messages" in done.stderr
    assert set(rows(MESSAGES)) < before
    assert len(contents()) == len(before) - on_it


@pytest.mark.parametrize("garbage", [None, random.Random(1)])
@pytest.mark.parametrize("transcript", ["kept", "deleted"])
def test_a_long_text_keeps_its_start(home, transcript, garbage):
    text = " ".join(f"word{number}" for number in range(3000))
    Transcript(home, "long").ask(text)
    cell = build()
    if transcript == "deleted":
        delete_transcripts(home)
    wipe(cell, pages_of(cell, "_raw_chunks", "overflow")[-1:], garbage)

    done = repair(Home(), cell)

    (kept,) = contents()
    assert (done.reread, done.partial) == ((1, 0) if transcript == "kept" else (0, 1))
    assert kept == text if transcript == "kept" else text.startswith(kept) and len(kept) >= len(text) - PAGE


@pytest.mark.parametrize("seed", range(8))
def test_with_its_source_any_damage_is_made_good(cell, seed):
    before, chance = set(rows(MESSAGES)), random.Random(seed)
    pages = os.path.getsize(cell.path) // PAGE
    wipe(cell, chance.sample(range(1, pages + 1), chance.choice([3, 15, 60])), chance if seed % 2 else None)
    if seed % 3 == 0:
        os.truncate(cell.path, chance.randrange(pages * PAGE))
    assert repair(Home(), cell).lost == 0
    assert sorted(rows(MESSAGES)) == sorted(before)
    assert integrity_problem(cell, deep=True) is None


def test_a_cut_file_keeps_what_lies_before_the_cut(home, cell):
    before = set(rows(MESSAGES))
    delete_transcripts(home)
    text_pages = sorted(pages_of(cell, "_raw_chunks"))
    os.truncate(cell.path, text_pages[len(text_pages) * 2 // 3] * PAGE + 100)
    done = repair(Home(), cell)
    assert len(before & set(rows(MESSAGES))) >= done.salvaged > len(before) // 4
    assert {row[0] for row in rows(MESSAGES)} <= {row[0] for row in before}


def test_commits_still_in_the_log_are_salvaged(home):
    cell = build()
    with closing(store.open_reader(cell.path)):
        Transcript(home, "late").ask("Only in the log")
        refresh(Home(), cell)
    delete_transcripts(home)
    assert b"Only in the log" not in Path(cell.path).read_bytes()
    os.unlink(cell.path)
    repair(Home(), cell)
    assert contents() == ["Only in the log"]


def test_a_missing_cell_comes_back_from_its_backup_and_ignores_later_exclusions(home, flex, cell):
    before = everything()
    store.copy_file(cell.path, f"{Home().make('backups')}/{cell.uuid}.reembed.db")
    home.write(".flex/config.toml", '[history]\nexclude_projects = ["/home"]\n')
    delete_transcripts(home)
    store.remove_file(cell.path)
    flex("init", "--module", "claude-code", "--no-embed")
    assert everything() == before


@pytest.mark.parametrize("step", ["flex.history.upkeep.repair.rebuild:refresh", "shutil:move", "os:replace"])
def test_a_killed_repair_loses_nothing(home, flex, step):
    Transcript(home, "old").ask("The only copy")
    cell = build()
    delete_transcripts(home)
    wipe(cell, [1])
    if step == "os:replace":
        # Between setting the damaged file aside and putting the new one in its place.
        swap = "import flex.history.upkeep.repair.rebuild as r; real = r.set_aside\n"
        swap += "r.set_aside = lambda *a: (real(*a), r.drop_caches())"
        killed_at("flex.history.upkeep.repair.rebuild:drop_caches", "sync", setup=swap)
    else:
        killed_at(step, "sync")
    flex("sync")
    assert contents() == ["The only copy"]


def test_garbage_inside_the_full_text_index_is_found(cell):
    with closing(apsw.Connection(cell.path)) as db:
        db.execute("UPDATE chunks_fts_data SET block = zeroblob(length(block)) WHERE id > 10")
    assert integrity_problem(cell)


def test_a_cell_from_a_newer_flex_is_refused_untouched_by_every_command(home, flex):
    Transcript(home, "a").ask("Hello")
    cell = build()
    set_version(cell.path, 99)
    before = Path(cell.path).read_bytes()
    for command in (
        "sync",
        "sync --repair",
        "init --module claude-code",
        "search Hello",
        "forget --text Hello --yes",
        "remove claude_code --yes",
        "export out.flex",
    ):
        assert "newer flex" in flex(*command.split(), code=1).stderr, command
    assert Path(cell.path).read_bytes() == before
    assert not (home / ".flex/backups").exists()
