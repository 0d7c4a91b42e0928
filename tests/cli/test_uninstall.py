"""`flex uninstall`, and `--purge`."""

import json
import shutil

from flex.bundle import Bundle, Server
from flex.bundle import install as install_bundle
from tests.install.configs import SKILL, install, parse, run, run_json, servers
from tests.support import move_home


def test_with_nothing_installed_it_writes_nothing(home):
    assert "nothing to undo" in run("uninstall").stdout
    assert home.snapshot(ignore=()) == {}


def test_a_dry_run_shows_the_diff_and_writes_nothing(home):
    install("codex")
    before = home.snapshot(ignore=())
    assert "-[mcp_servers.flex]" in run("uninstall", "--dry-run").stdout
    assert "Would delete" in run("uninstall", "--dry-run", "--purge").stdout
    assert home.snapshot(ignore=()) == before


def test_after_the_host_has_rewritten_its_files_only_our_entries_go(home):
    install("claude-code")
    for name, added in [(".claude.json", {"numStartups": 3}), (".claude/settings.json", {"model": "opus"})]:
        home.write(name, json.dumps(added | parse(home / name), sort_keys=True, indent=2))
    home.write(".claude/skills/mine/SKILL.md", "Mine.")

    run("uninstall", "claude")

    assert (home / ".claude.json").read_text() == '{\n  "numStartups": 3\n}'
    assert parse(home / ".claude/settings.json") == {"model": "opus"}
    assert sorted(path.name for path in (home / ".claude").rglob("*")) == [
        "SKILL.md",
        "mine",
        "settings.json",
        "skills",
    ]


def test_a_server_that_the_user_has_since_put_under_our_name_stays(home):
    install("cursor")
    home.write(".cursor/mcp.json", '{"mcpServers": {"flex": {"command": "/opt/flextime", "args": ["serve"]}}}')
    assert "no longer the one flex wrote" in run("uninstall").stderr
    assert servers(home.path, "cursor")["flex"]["command"] == "/opt/flextime"


def test_files_that_the_user_deleted_are_not_made_again(home):
    home.write(".codex/config.toml", "a = 1\n")
    install("codex")
    shutil.rmtree(home / ".codex")
    run("uninstall")
    assert home.snapshot() == {}


def test_a_copied_home_undoes_its_own_files(home, tmp_path, monkeypatch):
    install("codex")
    shutil.copytree(home.path, tmp_path / "copy")
    move_home(monkeypatch, tmp_path / "copy")
    run("uninstall")
    assert [path.name for path in (tmp_path / "copy").iterdir()] == [".flex"]
    assert (home / ".agents" / SKILL).exists()


def test_cells_stay_until_a_confirmed_purge(home, flex):
    flex("install", "codex", "--no-embed")
    flex("uninstall")
    assert list((home / ".flex/cells").iterdir())
    install("codex")
    before = home.snapshot(ignore=())
    assert "--yes" in flex("uninstall", "--purge", code=1).stderr
    assert home.snapshot(ignore=()) == before

    flex("uninstall", "--purge", "--yes")

    assert home.snapshot(ignore=()) == {}


def test_a_purge_takes_only_what_is_flexs_from_a_folder_that_holds_more(home, monkeypatch):
    monkeypatch.setenv("FLEX_HOME", str(home.write("data/thesis.tex", "Mine.").parent))
    install("cursor")
    assert run_json("uninstall", "cursor", "--purge", "--yes")["purged"]
    assert list(home.snapshot()) == ["data", "data/thesis.tex"]


def test_a_purge_is_refused_while_it_would_strand_something(home):
    install("codex", "cursor")
    assert "Cursor" in run("uninstall", "codex", "--purge", "--yes", code=1).stderr
    install_bundle(Bundle("kit", {"kit": Server(command="kit")}), ["codex"])
    assert "--bundle kit" in run("uninstall", "--purge", "--yes", code=1).stderr
    run("uninstall", "--purge", "--yes", "--scope", "project", code=2)
    assert set(servers(home.path, "codex")) == {"flex", "kit"}


def test_a_purge_says_beforehand_all_that_would_go(home, flex):
    install("codex")
    run("uninstall")
    home.write(".flex/hub-key.pem", "key")
    home.write(".flex/team-server/server.db", "")
    home.write(".local/share/flexcell/lock", "")

    planned = flex("uninstall", "--purge", "--dry-run").stdout
    assert "Would delete ~/.local/share/flexcell/lock" in planned and "nothing to undo" not in planned
    asked = flex("uninstall", "--purge", code=1).stderr
    assert "signs your hub" in asked and "team server's database" in asked and "settings" not in asked
