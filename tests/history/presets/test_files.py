import json
import subprocess
import sys

import pytest

from flex.base.home import Home
from flex.query.caller import Caller
from flex.query.engine import ask as ask_as
from tests.cell.repositories import apply_patch, bash, commit, edit, git, index, read, repository, write
from tests.history.histories import build
from tests.history.readers.transcripts import CWD, Claude, Codex
from tests.support import REPO

TEXT = "".join(f"heron_{number} = {number}\n" for number in range(20))


def parts(rows):
    return {row["query"]: row["results"] for row in rows}


@pytest.fixture
def moved(home):
    first = bash(write(Claude().user("List the prices"), "prices.py", TEXT), "git mv prices.py costs.py")
    second = apply_patch(
        Codex(day=2).user("Raise the first"), "*** Update File: costs.py\n@@\n-heron_0 = 0\n+heron_0 = 9"
    )
    second.tool("exec_command", {"cmd": "sed -n 1p costs.py"}, "Process exited with code 0\nOutput:\nheron_0 = 9")
    blog = read(Claude("blog", 3, "/home/dev/blog").user("A heron?"), "notes/birds.md", "The heron waits.")
    index(home, first, second, blog)


@pytest.mark.parametrize("name", ["costs.py", "prices.py"])
def test_file_history_follows_a_file_across_names_and_hosts(moved, ask, name):
    history = parts(ask(f"@file-history {name}"))
    assert [history["summary"][0][key] for key in ("sessions", "mutations", "reads")] == [2, 3, 1]
    assert [
        (row["host"], row["operation"], (row["change"] or "")[:11], row["prompt"]) for row in history["timeline"]
    ] == [
        ("claude-code", "write", "heron_0 = 0", "List the prices"),
        ("codex", "edit", "heron_0 = 9", "Raise the first"),
    ]
    assert [row["edits"] for row in history["timeline"]] == [2, 1]
    observed = ask(f"@observed-file {name} limit=3")
    assert [row["confidence"] for row in observed] == ["inferred", "exact", "inferred"]
    assert len({row["file_uuid"] for row in observed} - {None}) == 1


def test_provenance_gives_the_origin_and_each_name(moved, ask):
    found = parts(ask("@file-provenance prices.py"))
    assert {name: " ".join(rows[0]) for name, rows in found.items()} == {
        "summary": "query current_path current_blob footprint observed_window origin_hint",
        "lineage": "step first_seen path touches mutations inferred tools blob",
        "events": "ts event tool_name path blob session",
        "origin": "ts session tool_name evidence created_or_changed_path cwd prior_prompt",
    }
    assert (found["summary"][0]["current_path"], found["summary"][0]["current_blob"]) == (f"{CWD}/costs.py", None)
    assert found["summary"][0]["origin_hint"].startswith("an agent created it")
    assert [(row["path"], row["mutations"]) for row in found["lineage"]] == [
        (f"{CWD}/prices.py", 1),
        (f"{CWD}/costs.py", 2),
    ]
    assert parts(ask("@file-provenance costs.py 1"))["origin"][0]["prior_prompt"] == "List the prices"


def test_file_takes_a_name_or_any_part_of_a_path(moved, ask):
    assert [row["tool_name"] for row in ask("@file costs.py limit=2")] == ["exec_command", "apply_patch"]
    assert [list(row.values())[1:] for row in ask("@file notes/BIR")] == [
        ["Read", "/home/dev/blog/notes/birds.md", "2026-03-03 09:00:04"]
    ]
    assert ask("@file %") == []


def test_file_search_looks_only_in_files(moved, ask):
    (row,) = ask("@file-search heron waits")
    assert (row["target_file"], row["tool_name"]) == ("/home/dev/blog/notes/birds.md", "Read")
    assert ">>>waits<<<" in row["match"]
    assert ask("@file-search Raise the first") == []
    assert ask("@file-search birds.md")


def test_an_ambiguous_name_lists_one_candidate_for_each_file(shop, ask):
    for preset in ("file", "file-history", "observed-file", "file-provenance", "why"):
        paths = [row["path"] for row in ask(f"@{preset} totals.py")]
        assert paths == ["/home/dev/blog/totals.py", f"{CWD}/src/cart/totals.py"], preset


def test_a_limited_host_sees_nothing_of_another_project(home, moved):
    home.write(".flex/config.toml", '[hosts.codex]\nprojects = ["blog"]\n')
    for call in (
        "@file costs.py",
        "@file cost",
        "@file-history costs.py",
        "@file-history costs.py full=1",
        "@observed-file costs.py",
        "@file-provenance costs.py",
        "@file-search heron_0",
    ):
        assert CWD in json.dumps(ask_as(Home(), call).rows), call
        answer = ask_as(Home(), call, caller=Caller("codex"))
        assert CWD not in json.dumps([answer.rows, answer.notices]), call


def test_a_persons_rename_is_followed_before_any_refresh_and_from_a_new_clone(home):
    shop = repository(home / "shop")
    commit(shop, "Add", {"prices.py": TEXT})
    index(home, write(Claude(cwd=str(shop)).user("List the prices"), "prices.py", TEXT))
    git(shop, "mv", "prices.py", "costs.py")
    commit(shop, "Rename")
    git(home.path, "clone", shop, "fresh")
    for cwd in (shop, home / "fresh"):
        history = parts(ask_as(Home(), "@file-history costs.py", caller=Caller(cwd=str(cwd))).rows)
        assert [row["path"] for row in history["timeline"]] == [str(shop / "prices.py")]


def test_file_history_matches_the_ground_truth_and_is_short(home, ask):
    command = [sys.executable, REPO / "tests/make_history.py", "--home", home.path, "--mb", "3"]
    truth = json.loads(subprocess.check_output(command))
    build()
    for file in (truth["chosen_file"], *(decoy for decoy in truth["decoy_files"] if decoy["sessions"])):
        history = parts(ask("@file-history", {"path": file["path"], "limit": 1000}))
        assert [history["summary"][0][key] for key in ("reads", "mutations", "failed", "sessions")] == [
            *(file["reads"], file["edits"] + file["writes"], file["failed_edits"], file["sessions"])
        ]
    (busiest,) = ask("SELECT path FROM file_events GROUP BY path ORDER BY count(*) DESC LIMIT 1")
    turns = parts(ask("@file-history", busiest))["timeline"]
    assert len(json.dumps(turns)) < 450 * len(turns)


def history_in(folder, name):
    timeline = parts(ask_as(Home(), f"@file-history {name}", caller=Caller(cwd=str(folder))).rows)["timeline"]
    return [row["prompt"] for row in timeline]


@pytest.mark.parametrize("refreshed", [0, 1, 2], ids=["before any refresh", "after one rename", "after both"])
def test_a_persons_renames_are_followed_whenever_the_refresh_comes(home, refreshed):
    shop = repository(home / "shop")
    commit(shop, "Add", {"prices.py": TEXT})
    session = edit(Claude(cwd=str(shop)).user("Raise one"), shop / "prices.py", "heron_3 = 0", "heron_3 = 3")
    index(home, session)
    for number, (old, new) in enumerate([("prices.py", "costs.py"), ("costs.py", "fees.py")]):
        git(shop, "mv", old, new)
        commit(shop, "Rename", date="2026-03-02T10:00:00Z")
        if number < refreshed:
            index(home, session)
    git(home.path, "clone", shop, "fresh")
    for folder in (shop, home / "fresh"):
        assert history_in(folder, "fees.py") == ["Raise one"]
        answer = parts(ask_as(Home(), "@why fees.py:4", caller=Caller(cwd=str(folder))).rows)
        assert [row["prompt"] for row in answer["origins"]] == ["Raise one"]


def test_a_renamed_file_is_not_mixed_up_with_those_that_take_its_old_names(home):
    shop = repository(home / "shop")
    commit(shop, "Add", {"prices.py": TEXT})
    first = write(Claude(cwd=str(shop)).user("List the prices"), shop / "prices.py", TEXT)
    git(shop, "mv", "prices.py", "costs.py")
    commit(shop, "Rename", date="2026-03-02T10:00:00Z")
    git(shop, "mv", "costs.py", "fees.py")
    commit(shop, "Rename again", date="2026-03-02T11:00:00Z")
    commit(shop, "Others", {"prices.py": "anew = 1\n", "costs.py": "by_hand = 1\n"})
    index(home, first, write(Claude("new", 3, str(shop)).user("Start anew"), shop / "prices.py", "anew = 1\n"))
    found = {name: history_in(shop, name) for name in ("fees.py", "prices.py", "costs.py")}
    assert found == {"fees.py": ["List the prices"], "prices.py": ["Start anew"], "costs.py": []}


def test_two_clones_may_rename_one_file_differently(home):
    shop = repository(home / "shop")
    commit(shop, "Add", {"prices.py": TEXT})
    git(home.path, "clone", shop, "other")
    git(shop, "mv", "prices.py", "fees.py")
    commit(shop, "Rename")
    first = write(Claude(cwd=str(shop)).user("List the prices"), shop / "prices.py", TEXT)
    index(home, first, bash(Claude("other", 2, str(home / "other")).user("Rename it"), "git mv prices.py costs.py"))
    assert history_in(shop, "fees.py") == history_in(shop, "prices.py") == ["List the prices", "Rename it"]


def test_a_slash_command_is_the_prompt_unless_it_only_tends_the_host(home, ask):
    def typed(name, arguments=""):
        return f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"

    session = Claude().turn("Explain how the herons are counted here", "One by one.").user(typed("init"))
    session.assistant("Looking.").user(typed("model", "opus")).user(typed("compact"))
    index(home, write(session, "NOTES.md", TEXT).assistant("Written."))
    assert ask("SELECT count(*) AS n FROM messages WHERE type = 'command'") == [{"n": 3}]
    assert parts(ask("@file-history NOTES.md"))["timeline"][0]["prompt"] == "/init"
    assert parts(ask("@file-provenance NOTES.md"))["origin"][0]["prior_prompt"] == "/init"
    (origin,) = parts(ask("@why NOTES.md"))["origins"]
    assert (origin["prompt"], origin["earlier_prompt"]) == ("/init", None)
    (work,) = parts(ask("@digest until=2026-03-01"))["work"]
    assert (work["prompts"], work["asked"]) == (2, "Explain how the herons are counted here | /init")
    story = parts(ask(f"@story {session.id}"))["timeline"]
    assert [row["target"] for row in story][1:] == ["One by one.", "/init", f"{CWD}/NOTES.md", "Written."]


def test_a_session_is_named_by_enough_of_its_id_to_open_it(home, ask):
    index(home, *(apply_patch(Codex(name).user(name), "*** Add File: a.py\n+a") for name in ("one", "two")))
    for rows in (ask("@file a.py"), parts(ask("@file-provenance a.py"))["events"]):
        assert {parts(ask(f"@story {row['session']}"))["meta"][0]["title"] for row in rows} == {"one", "two"}


def test_a_files_history_has_a_row_for_each_turn_and_keeps_its_creation_when_cut(home):
    session = write(Claude().user("List the prices"), "prices.py", TEXT)
    read(session.user("What is the first price?"), "prices.py", TEXT)
    for prompt in ("yes, do that", "Raise the last price"):
        for new in ("9", "10"):
            session = edit(session.user(prompt) if new == "9" else session, "prices.py", "= 0", f"= {new}")
    index(home, session)

    def rows(call):
        answer = ask_as(Home(), call)
        timeline = parts(answer.rows)["timeline"]
        return [(row["edits"], row["prompt"], row["follow_up"]) for row in timeline], answer.notices

    created, agreed, raised = (
        (1, "List the prices", None),
        (2, "What is the first price?", "yes, do that"),
        (2, "Raise the last price", None),
    )
    assert rows("@file-history prices.py") == ([created, agreed, raised], [])
    assert rows("@file-history prices.py limit=2") == (
        [created, raised],
        ["cut short: 2 of 3 rows of timeline; for the rest: `@file-history prices.py limit=3`"],
    )
