"""A turn belongs to the project that it worked in, and every rule that names a project goes by that."""

import json
import re
import shutil
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest

from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.exclusions import excluded_projects
from flex.history.member import TABLES
from flex.history.readers import SOURCES
from flex.history.store.prepare import Job, prepare
from flex.history.store.writer import Writer
from flex.query import engine
from flex.query.caller import Caller
from flex.team.node import Share
from flex.team.outgoing import shared_history
from tests.cell.repositories import repository
from tests.history.histories import DAY, JANUARY_10, Transcript, build, files_holding, overwrite, rows
from tests.query.test_hidden_projects import answers, every_preset
from tests.recall.remembering import ask, fire
from tests.support import REPO

PROJECTS = "SELECT prompt, project FROM observations ORDER BY timestamp"
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def edit(session, path, text="b"):
    return session.call("Edit", {"file_path": str(path), "old_string": "a", "new_string": text}, "ok")


def visit(home):
    """A session that begins in `site`, works one turn in `billing`, and comes back."""
    site = repository(home / "code/site", remote="https://github.com/us/site")
    billing = repository(home / "code/billing", remote="https://github.com/us/billing")
    session = Transcript(home, "visit", site)
    session.ask("Make the wombat logo bigger")
    edit(session, site / "wombat.css", "wombat")
    session.reply("The wombat logo is bigger.")
    session.ask("Why does the pangolin rebate import stall?")
    session.call("Task", {"subagent_type": "pangolin-finder", "prompt": "find the pangolin"}, "agentId: pangolin1")
    session.call("Bash", {"command": "pytest pangolin"}, "pangolin timeout")
    edit(session, billing / "pangolin.py", "pangolin")
    edit(session, billing / "pangolin_test.py", "pangolin")
    session.call("Bash", {"command": f"cd {billing} && git commit -m pangolin"}, "[main 1234567] Mend pangolin")
    session.reply("The pangolin rebate import stalls on a lock.")
    session.call("Bash", {"command": "git push"})
    session.result(REFUSED + "Keep the pangolin local", is_error=True)
    session.append({"type": "pr-link", "prUrl": "https://github.com/us/pangolin/pull/7"})
    session.reply("The pangolin stays local.")
    session.title("Wombat logo and pangolin rebate")
    summary = {"role": "user", "content": "So far: the wombat logo and the pangolin rebate."}
    stamp = datetime.fromtimestamp(session.time, UTC).isoformat()
    session.append({"type": "user", "isCompactSummary": True, "uuid": "s", "timestamp": stamp, "message": summary})
    session.ask("Now make the wombat blue")
    session.reply("The wombat is blue.")
    return session, site, billing


def test_each_turn_is_placed_by_its_edits_then_its_calls_then_its_folder(home):
    site, billing = repository(home / "code/site"), repository(home / "code/billing")
    dotfiles = repository(home / ".claude")
    (home / "papers").mkdir()
    expected = []

    def turn(project, cwd, edits=(), reads=(), commands=()):
        session.cwd = str(cwd)
        expected.append((f"Request {len(expected)}", project))
        session.ask(expected[-1][0])
        for path in reads:
            session.call("Read", {"file_path": str(path)}, "text")
        for path in edits:
            edit(session, path)
        for command in commands:
            session.call("Bash", {"command": command}, "ok")
        session.reply("Done.")

    session = Transcript(home, "from a repository")
    turn("site", site)
    turn("billing", site, edits=[billing / "new/folder/a.py"], commands=["ls", "ls"])
    turn("site", site, reads=[billing / "a.py", billing / "b.py"])
    turn("site", site, edits=[billing / "a.py", site / "a.py"])
    turn("billing", site, commands=["cd ../billing && git commit", f"git -C {billing} push", "ls"])
    turn("site", site, edits=[dotfiles / "plans/plan.md", "/tmp/scratch.py"])
    turn("billing", billing / "gone")
    turn("site", billing, edits=[site / "a.py"])
    turn("papers", home / "papers")
    turn("site", "/tmp")
    session = Transcript(home, "from above", start=JANUARY_10 + DAY)
    turn("code", home / "code", commands=["ls"])
    turn("billing", home / "code", reads=[billing / "a.py"], commands=["ls", "ls"])
    turn("site", home / "code", edits=[site / "a.py", home / "code/notes.txt"], reads=[billing / "a.py"])
    session = Transcript(home, "on another machine", start=JANUARY_10 + 2 * DAY)
    turn("shop", "/Users/ann/shop", edits=["/Users/ann/shop/src/a.py"])
    turn("shop", "/Users/ann/shop/src")
    turn("shop", "/Users/ann/shop-fix")
    turn("blog", "/Users/ann/blog")
    turn("wiki", "/Users/ann/shop", edits=["/Users/ann/wiki/a.md"])
    build()
    # Only a later session shows that the lost folder was a project.
    session = Transcript(home, "later", start=JANUARY_10 + 3 * DAY)
    turn("wiki", "/Users/ann/wiki")
    build()

    assert rows(PROJECTS) == expected
    turns_in_two = """SELECT 1 FROM (SELECT project, session_id, sum(type = 'user_prompt')
        OVER (PARTITION BY session_id ORDER BY position) AS turn FROM messages)
        GROUP BY session_id, turn HAVING count(DISTINCT project) > 1"""
    assert rows(turns_in_two) == []


def test_a_turn_moves_as_soon_as_its_edit_is_stored(home):
    billing = repository(home / "code/billing")
    session = Transcript(home, "parent", home / "code")
    session.ask("Mend the rebate")
    build()
    assert rows("SELECT project FROM sessions") == [("code",)]

    edit(session, billing / "rebate.py")
    caller = Caller("codex", str(billing), confined_to=[str(billing)])
    seen = engine.ask(Home(), "SELECT title, project, message_count FROM sessions", caller=caller).rows
    assert seen == [{"title": "Mend the rebate", "project": "billing", "message_count": 2}]
    assert rows("SELECT project, project_root FROM sessions") == [("billing", str(billing))]


def test_a_caller_in_either_project_sees_no_trace_of_the_other(home):
    session, site, billing = visit(home)
    build()
    assert rows("SELECT project FROM messages WHERE type = 'summary'") == [("billing",)]
    queries = [
        *every_preset(session),
        "logo rebate",
        "@digest days=9999",
        "@why pangolin.py",
        "@file-history wombat.css",
    ]
    queries += [f"SELECT * FROM {table}" for table in TABLES]

    for folder, own, other in ((site, "wombat", "pangolin|billing"), (billing, "pangolin", "wombat")):
        said = answers(folder, queries)
        told = {query: text for query, text in said.items() if not re.search(other, query)}
        assert {query: text for query, text in told.items() if re.search(other, text, re.IGNORECASE)} == {}
        assert [query for query, text in said.items() if "no such" in text] == []
        for query in ("SELECT * FROM sessions", "@digest days=9999", f"@recap {session.id}", "logo rebate"):
            assert own in said[query], query
        brief = fire("session_start", cwd=folder)
        assert own in brief and not re.search(other, brief, re.IGNORECASE)

    question = "why did the pangolin rebate import stall?"
    assert "on a lock" in ask(question, cwd=billing) and ask(question, cwd=site) == ""
    digest = json.dumps(engine.ask(Home(), "@digest days=9999 project=billing").for_json().rows)
    assert "pangolin" in digest and "wombat" not in digest.lower()

    for limit in ("billing", billing):
        home.write(".flex/config.toml", f'[hosts.codex]\nprojects = ["{limit}"]')
        seen = engine.ask(Home(), "SELECT prompt FROM observations", caller=Caller("codex")).rows
        assert seen == [{"prompt": "Why does the pangolin rebate import stall?"}, {"prompt": "Keep the pangolin local"}]


def test_no_statement_names_an_index_of_the_table_that_a_view_may_stand_in_for():
    sources = [path for suffix in ("py", "sql") for path in (REPO / "flex").rglob(f"*.{suffix}")]
    assert [path.name for path in sources if re.search(r"_raw_messages( \w+)? INDEXED BY", path.read_text())] == []


@pytest.mark.parametrize(
    ("project", "kept"),
    [("billing", "wombat"), ("~/code/billing", "wombat"), ("site", "pangolin"), ("~/code/site", "pangolin")],
)
def test_forgetting_a_project_takes_its_turns_and_no_others(home, flex, project, kept):
    visit(home)
    build()
    flex("forget", "--project", project, "--yes")

    said = [text for (text,) in rows("SELECT content FROM messages WHERE type IN ('user_prompt', 'assistant')")]
    assert len(said) == {"wombat": 4, "pangolin": 4}[kept] and all(kept in text for text in said)
    assert rows("SELECT project FROM sessions") == [({"wombat": "site", "pangolin": "billing"}[kept],)]
    assert files_holding(home / ".flex", {"wombat": "pangolin", "pangolin": "wombat"}[kept]) == []


def test_a_share_sends_the_turns_of_its_project(home):
    session, site, billing = visit(home)
    build()
    for folder, word, count in ((site, "wombat", 4), (billing, "pangolin", 4)):
        with ExitStack() as stack:
            offers = shared_history.offers(Home(), [Share(1, "history", "", str(folder))], stack)
            entries = offers[f"session:{session.id}"].entries().values()
        assert [(word in entry.text, entry.project) for entry in entries] == [(True, folder.name)] * count


def test_a_repaired_or_published_cell_keeps_each_turns_project(home, flex, tmp_path):
    session, *_ = visit(home)
    build()
    placed = rows(PROJECTS)
    flex("hub", "publish", "claude_code", "--to", tmp_path / "site", "--allow-private")
    session.path.unlink()
    shutil.rmtree(home / "code")
    overwrite(registry.find_cell(Home(), "claude_code").path, 0, b"damaged")
    flex("sync", "--repair", "--no-embed")
    assert rows(PROJECTS) == placed

    flex("hub", "add", tmp_path / "site")
    flex("hub", "pull", "claude_code", "--name", "pulled")
    assert rows(PROJECTS, "pulled") == placed
    assert str(home.path) not in str(rows("SELECT * FROM _parts", "pulled"))


def test_turns_keep_their_projects_on_another_machine_and_excluded_ones_stay_behind(home, flex, tmp_path):
    visit(home)
    build()
    placed = rows(PROJECTS)
    flex("export", "--cell", "claude_code", tmp_path / "all.flex")
    home.write(".flex/config.toml", '[history]\nexclude_projects = ["~/code/billing"]')
    flex("export", "--cell", "claude_code", tmp_path / "part.flex")

    for folder in (".claude", "code", ".flex"):
        shutil.rmtree(home / folder)
    flex("import", tmp_path / "part.flex")
    assert files_holding(home / ".flex", "pangolin") == [] and rows(PROJECTS) == [placed[0], placed[3]]
    shutil.rmtree(home / ".flex")
    flex("import", tmp_path / "all.flex")
    assert rows(PROJECTS) == placed
    assert "pangolin" in fire("session_start", cwd=clone_of_billing(home))


def clone_of_billing(home):
    """The same first commit and remote in another folder."""
    return repository(home / "code/billing", remote="git@github.com:us/billing.git").rename(home / "bills")


def test_a_turn_in_an_excluded_project_is_kept_out_whole_however_it_arrives(home):
    session, _, billing = visit(home)
    home.write(".flex/config.toml", '[history]\nexclude_projects = ["~/code/billing"]')
    session.append({"type": "pr-link", "prUrl": "https://github.com/us/pangolin/pull/7"})
    build()
    for step in (
        lambda: session.ask("Back to the pangolin"),
        lambda: edit(session, billing / "rebate.py"),
        lambda: session.call("Bash", {"command": "git push"}),
        lambda: session.result(REFUSED + "Not the pangolin", is_error=True),
        lambda: sub_agent_says(session, "The pangolin has a lock."),
        lambda: session.reply("The pangolin is done."),
        lambda: session.ask("And the wombat?"),
        lambda: sub_agent_says(session, "The wombat has a hat."),
    ):
        step()
        build()

    said = [text for (text,) in rows("SELECT content FROM messages")]
    assert len(said) == 7 and all("wombat" in text for text in said)
    assert rows("SELECT title FROM sessions") == [("Make the wombat logo bigger",)]

    home.write(".flex/config.toml", "")
    build()
    assert rows("SELECT title FROM sessions") == [("Wombat logo and pangolin rebate",)]
    assert len(rows("SELECT 1 FROM messages WHERE type = 'summary' OR agent_id NOT NULL")) == 3


def sub_agent_says(session, text):
    stamp = datetime.fromtimestamp(session.time, UTC).isoformat()
    record = {"type": "assistant", "isSidechain": True, "agentId": "helper", "uuid": text, "timestamp": stamp}
    session.append(record | {"cwd": session.cwd, "message": {"role": "assistant", "content": text}})


def test_a_late_find_in_an_earlier_turn_takes_no_later_turn_back(home):
    """As when a file is read again, and a load begins with a call that was kept out."""
    session, _, billing = visit(home)
    home.write(".flex/config.toml", '[history]\nexclude_projects = ["~/code/billing"]')
    cell = build()
    before = rows("SELECT id FROM messages")
    (load,) = prepare(SOURCES[cell.module].reader(), [Job(bytes(session.path), 0, 0, None)])
    load.rows = [row for row in load.rows if row.target_file == str(billing / "pangolin.py")]

    with closing(store.open_writer(cell.path)) as db:
        Writer(db, Home(), cell.module, excluded_projects(Home())).store(load)

    assert load.rows and rows("SELECT id FROM messages") == before


def test_a_cell_of_the_earlier_format_gains_the_places_without_its_transcripts(home):
    session, *_ = visit(home)
    build()
    placed = rows(PROJECTS)
    session.path.unlink()
    with closing(store.open_writer(registry.find_cell(Home(), "claude_code").path)) as db:
        db.execute("UPDATE _raw_messages SET worked_in = NULL; DELETE FROM _enrich_parts")
        store.set_meta(db, "unplaced_sessions", "1")
        store.set_meta(db, store.SECOND_READ_KEY, "")

    assert [tuple(row.values()) for row in engine.ask(Home(), PROJECTS).rows] == placed
