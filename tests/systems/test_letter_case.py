"""The main story on a disk that ignores letter case, where a shell's `cd` keeps whatever spelling was typed."""

import json

import pytest

from tests.cell.repositories import repository
from tests.history.histories import files_holding
from tests.history.readers.transcripts import Claude, Codex
from tests.serve.mcp_client import Server


@pytest.fixture(autouse=True)
def caseless(home):
    if not (home.path.parent / "HOME").exists():
        pytest.skip("needs a disk that ignores letter case: bash scripts/caseless.sh")


def test_install_search_recall_and_uninstall(home, flex):
    shop = repository(home / "Code/Shop")
    asked = "Why does the marmalade importer drop rows of the invoice export?"
    Claude("one", cwd=str(shop)).turn(asked, "The marmalade importer skips rows with an empty sku.").save(home)
    Codex("two", cwd=str(home / "code/shop")).turn("And the quince importer?", "It is fine.").save(home)
    before = home.snapshot()

    flex("install", "claude-code", "codex", "--no-embed")

    assert flex.json("health")["status"] == "ok"
    assert flex.value("SELECT count(DISTINCT project) FROM sessions") == 1
    for spelling in ("Code/Shop", "CODE/shop"):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": spelling[:4] + "-new", "prompt": asked}
        event["cwd"] = str(home / spelling)
        assert "empty sku" in flex("hook", "run", "claude-code", "prompt", stdin=json.dumps(event)).stdout
    with Server(cwd=shop, env={"FLEX_HOST": "claude-code"}) as server:
        assert "quince" in server.text(server.start_call("quince importer"))
    flex("uninstall")
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("excluded", "worked_in"),
    [("clients/acme", "Clients/Acme"), ("Clients/Acme", "CLIENTS/acme/api"), ("clients/ACME", "Clients/Acme/gone")],
)
def test_an_exclusion_holds_in_another_case(excluded, worked_in, home, flex):
    (home / "Clients/Acme/api").mkdir(parents=True)
    home.write(".flex/config.toml", f'[history]\nexclude_projects = ["~/{excluded}"]\n')
    Claude("secret", cwd=str(home / worked_in)).turn("the pangolin merger", "Done.").save(home)
    Claude("open", cwd=str(home / "Clients/Acme2")).turn("the heron", "Done.").save(home)

    flex("install", "claude-code", "--no-embed")

    assert flex.value("SELECT title FROM sessions") == "the heron"
    assert files_holding(home / ".flex", "pangolin") == []


def test_a_folder_that_a_host_may_not_read_is_withheld_in_any_case(home, flex):
    home.write("Diary/today.md", "# The pangolin\n")
    flex("init", "--module", "filesystem", "--path", home / "Diary", "--name", "diary", "--no-embed")
    home.write(".flex/config.toml", '[hosts.codex]\ncells = ["history"]\n')

    done = flex("locate", "pangolin", "--repo", home / "DIARY", env={"FLEX_HOST": "codex"}, code=1)

    assert "does not let this agent read" in done.stderr


def test_the_data_folder_is_no_source_in_any_case(home, flex):
    flex("init", "--module", "claude-code", "--no-embed")
    assert "flex's own data" in flex("init", "--module", "filesystem", "--path", home / ".FLEX", code=1).stderr
