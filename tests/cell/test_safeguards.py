"""What the user is told, or protected from, must hold also after a typing mistake, a rewrite or damage."""

import json
from pathlib import Path

import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.belonging import spelling
from flex.query.caller import Access
from flex.serve.service import control, managers, state
from tests.history.histories import Transcript, build, contents, files_holding, overwrite, rows


def configure(text):
    Path(Home().make(), "config.toml").write_text(text)


@pytest.mark.parametrize(
    "text",
    [
        'exclude_projects = ["/work"]',
        '[history]\nexclude_project = ["/work"]',
        '[history]\nexcluded-projects = ["/work"]',
        '[histroy]\nexclude_projects = ["/work"]',
    ],
)
def test_a_mistyped_exclusion_stores_nothing(home, flex, text):
    build()
    configure(text)
    Transcript(home, "a").ask("For the client only")

    assert "did you mean history.exclude_projects?" in flex("sync", code=1).stderr
    assert contents() == []


def test_an_exclusion_with_a_variable_stores_nothing(home, flex, monkeypatch):
    monkeypatch.setenv("WORK", "/work")
    build()
    Transcript(home, "a").ask("For the client only")
    configure("[history]\nexclude_projects = ['$WORK/secret']")

    assert "does not expand $WORK" in flex("sync", code=1).stderr
    assert contents() == []
    home.write("shop/$id/page.ts", "")
    for written, variable in {
        r"%OneDrive%\client": "%OneDrive%",
        r"C:\Users\%USERNAME%\a": "%USERNAME%",
        r"$env:WORK\a": "$env:WORK",
        "~/${CLIENT}/a": "${CLIENT}",
        "$HOMEWORK/a": "$HOMEWORK",
        "$HOME/a": "",
        r"%UserProfile%\a": "",
        r"\\wsl$\Debian\a": "",
        "file:///caf%C3%A9": "",
        "~/shop/$id": "",
    }.items():
        assert spelling.unexpanded(written, Home()) == variable, written


@pytest.mark.parametrize(
    "text", ["[host.codex]\ncells = []", "[Hosts.codex]\ncells = []", "[hosts.claude-code]\n[hosts.claude_code]"]
)
def test_a_mistyped_limit_is_not_lifted(text):
    configure(text)
    with pytest.raises(FlexError, match=r"no setting|same host"):
        Access(Home(), "claude-code")


@pytest.mark.parametrize(
    ("until", "count"),
    [("2026-01-10T12:00:10Z", 1), ("2026-01-10T12:00Z", 5), ("2026-01-10T12Z", 7), ("9999-12-31", 7)],
)
def test_a_range_takes_in_the_whole_of_its_end(home, flex, until, count):
    session = Transcript(home, "a")
    for number in range(7):
        session.ask(f"Ten seconds later, {number}")
    build()

    assert flex.json("forget", "--since", "0001-01-01", "--until", until, "--dry-run")["messages"] == count


def test_a_forgotten_project_takes_its_empty_sessions_along(home, flex):
    folder = home / ".codex/sessions"
    folder.mkdir(parents=True)
    meta = {"id": "s1", "cwd": "/work/bluebird", "git": {"repository_url": "https://example.test/bluebird"}}
    (folder / "rollout-s1.jsonl").write_text(json.dumps({"type": "session_meta", "payload": meta}) + "\n")
    Transcript(home, "a", cwd="/work/bluebird").ask("Hello")
    build()
    flex("init", "--module", "codex", "--no-embed")
    assert rows("SELECT primary_cwd FROM _raw_sessions", "codex") == [("/work/bluebird",)]

    flex("forget", "--project", "bluebird", "--yes")

    assert files_holding(Home().data, "bluebird") == []


def test_a_session_whose_transcript_was_cut_exists_only_in_the_cell(home, flex):
    session = Transcript(home, "a")
    session.ask("First")
    first_line = session.path.read_text()
    session.reply("Second")
    build()
    assert flex.json("remove", "claude_code", "--dry-run")["sessions_only_here"] == 0

    session.path.write_text(first_line)
    assert flex.json("remove", "claude_code", "--dry-run")["sessions_only_here"] == 1
    build()
    assert flex.json("remove", "claude_code", "--dry-run")["sessions_only_here"] == 1


def test_forgetting_repairs_a_garbled_text_first(home, flex):
    session = Transcript(home, "a")
    session.ask("Project bluebird")
    session.reply("Quite Another Reply")
    cell = build()
    overwrite(cell.path, Path(cell.path).read_bytes().index(b"Quite Another"), b"\xff\xfe")

    assert "is damaged" in flex("forget", "--text", "bluebird", "--dry-run", code=1).stderr
    flex("forget", "--text", "bluebird", "--yes")

    assert contents() == ["Quite Another Reply"]
    assert files_holding(Home().data, "bluebird") == []


def test_status_names_a_cell_whose_vector_tables_are_damaged(home, flex):
    Transcript(home, "a").ask("Hello")
    cell = build()
    ((size,),) = rows("PRAGMA page_size")
    for (page,) in rows("SELECT rootpage FROM sqlite_schema WHERE rootpage AND tbl_name = '_enrich_backlog'"):
        overwrite(cell.path, (page - 1) * size, b"\xff" * 16)

    assert "is damaged" in flex.json("status")[0]["error"]


def test_a_service_that_cannot_start_says_why(monkeypatch):
    monkeypatch.setattr(managers, "stable_command", lambda home: "/nowhere/flexcell")
    place = Home({"HOME": Home().user, "PATH": ""})

    with pytest.raises(FlexError, match=r"detached: .*/nowhere/flexcell"):
        control.start(place)

    assert state.set_up(place) is None


def test_orient_names_the_damage_that_it_meets(home, flex):
    Transcript(home, "a").ask("Hello")
    cell = build()
    ((size,),) = rows("PRAGMA page_size")
    for (page,) in rows("SELECT rootpage FROM sqlite_schema WHERE rootpage AND tbl_name GLOB '_[re]*'"):
        overwrite(cell.path, (page - 1) * size, b"\xff" * 16)

    assert "is damaged" in flex("search", "@orient", code=1).stderr
