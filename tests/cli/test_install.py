"""`flex install`: which hosts, which parts, and what it says."""

import json
import shutil

import pytest

from flex.base.system import WINDOWS
from tests.install.configs import SKILL, argv, env_of, install, parse, run, run_json, servers, stamps
from tests.support import posix_only, program

AUDIT = ".claude/skills/flex-notes-audit"


def test_it_lists_the_files_and_says_what_to_do_next(home, flex):
    said = flex("install", "claude", "--no-embed").stdout
    for text in ("~/.claude.json", "~/.claude/settings.json", "can now read", "new agent session", "Use flex to"):
        assert text in said
    assert "only that one unless you agree to more" in said and "all projects" not in said
    assert parse(home / ".claude/settings.json")["permissions"] == {"allow": ["mcp__flex__flex"]}
    assert WINDOWS or (home / ".claude.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("names", [(), ("all",)])
def test_without_names_it_takes_the_detected_hosts_but_not_those_that_others_chat_with(names, home, monkeypatch):
    for folder in (".codex", ".hermes", ".openclaw"):
        (home / folder).mkdir(parents=True)
    monkeypatch.setenv("PATH", str(home.write(program("bin/gemini"), "").parent))
    (home / program("bin/gemini")).chmod(0o755)
    assert run_json("install", *names, "--no-index")["hosts"] == ["codex", "gemini"]
    assert run_json("install", *names, "all", "hermes", "--no-index")["hosts"] == ["codex", "gemini", "hermes"]


def test_with_no_host_anywhere_it_says_so_and_writes_nothing(home):
    assert "flex install HOST" in install().stderr
    assert home.snapshot(ignore=()) == {}


def test_an_unknown_host_is_a_usage_error(home):
    assert "cursor" in install("codex", "curser", code=2).stderr
    assert home.snapshot(ignore=()) == {}


@pytest.mark.parametrize(
    ("flag", "gone"),
    [
        ("--no-hooks", {"hooks"}),
        ("--no-mcp", {".claude.json", "permissions"}),
        ("--no-approve", {"permissions"}),
        ("--no-skills", {f".claude/{SKILL}", f"{AUDIT}/SKILL.md", f"{AUDIT}/agents/openai.yaml"}),
        ("--no-instructions", {".claude/rules/flex.md"}),
    ],
)
def test_each_flag_leaves_its_part_out_also_on_a_second_run(flag, gone, home):
    def files():
        names = {name for name, (held, _) in home.snapshot().items() if held is not None}
        return names | parse(home / ".claude/settings.json").keys()

    install("claude-code", flag)
    some = files()
    install("claude-code")
    assert files() - some == gone
    install("claude-code", flag)
    assert files() == some


def test_the_command_can_be_chosen_and_changed(home, tmp_path):
    install("opencode", "--command", "bin/flex")
    assert argv(servers(home.path, "opencode")["flex"]) == [str(tmp_path / "bin/flex"), "serve"]
    install("opencode", "--command", "flexcell")
    assert argv(servers(home.path, "opencode")["flex"]) == ["flexcell", "serve"]


def test_the_entry_carries_where_the_data_and_model_are_but_no_token(home, monkeypatch):
    for name, value in {"FLEX_HOME": "~/data", "HF_HOME": "~/hf", "HF_TOKEN": "hf_secret"}.items():
        monkeypatch.setenv(name, value)
    install("codex")
    entry = servers(home.path, "codex")["flex"]
    assert env_of(entry) == {"FLEX_HOST": "codex", "FLEX_HOME": str(home / "data"), "HF_HOME": str(home / "hf")}
    assert entry["omit_tools_from"] == ["deferred"]


def test_a_dry_run_shows_the_diff_without_the_users_tokens(home):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    home.write(".cursor/mcp.json", json.dumps({"mcpServers": {"gh": {"env": {"GITHUB_TOKEN": token}}}}))
    change, *_ = run_json("install", "cursor", "--dry-run")["changes"]
    assert change["action"] == "changed" and "FLEX_HOST" in change["diff"] and token not in change["diff"]


def test_what_a_host_or_user_adds_to_our_entry_is_no_reason_to_write(home):
    install("cline")
    file = home / ".cline/data/settings/cline_mcp_settings.json"
    config = parse(file)
    config["mcpServers"]["flex"] |= {"timeout": 60, "autoApprove": []}
    file.write_text(json.dumps(config))
    written = stamps(home.path)
    install("cline")
    assert stamps(home.path) == written


def test_two_profiles_of_one_host_each_keep_their_install(home, monkeypatch):
    before = home.snapshot()
    for profile in ("work", "play"):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / profile))
        install("claude-code")
    assert all("flex" in parse(home / profile / ".claude.json")["mcpServers"] for profile in ("work", "play"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    run("uninstall", "claude-code")
    assert home.snapshot() == before


@posix_only("mode bits; a file is as private as the user's profile")
def test_backups_are_private(home):
    home.write(".claude.json", '{"key": "secret"}').chmod(0o644)
    install("claude-code")
    made = [*(home / ".flex/backups").rglob("*"), *(home / ".flex/installer").iterdir()]
    assert len(made) > 2 and not any(path.stat().st_mode & 0o077 for path in made)


@pytest.mark.parametrize(("content", "cause"), [("{", "damaged"), ("[]", "damaged"), ('{"version": 99}', "newer flex")])
def test_a_ledger_that_cannot_be_read_stops_everything(content, cause, home):
    install("cursor")
    home.write(".flex/installer/ledger.json", content)
    before = home.snapshot(ignore=())
    assert cause in install("codex", code=1).stderr
    assert cause in run("uninstall", code=1).stderr
    assert home.snapshot(ignore=()) == before


def test_after_the_data_folder_is_lost_install_still_works_and_takes_the_entries_back(home):
    install("claude-code", "codex")
    shutil.rmtree(home / ".flex")
    written = home.snapshot()
    install("claude-code", "codex")
    assert home.snapshot() == written
    run("uninstall")
    assert not any(b"flex" in (held or b"") for held, _ in home.snapshot().values())


def test_a_host_that_gets_no_history_is_not_told_where_it_is_kept(home, flex):
    flex("init", "--module", "claude-code", "--path", home.write("empty/projects/.keep", "").parent, "--no-embed")
    home.write(".flex/config.toml", "[hosts.zed]\ncells = []\n")
    said = flex("install", "zed", "--no-embed").stdout
    assert "Zed can read no history." in said and "that history" not in said


def test_a_hosts_quirks_and_gaps_are_told_only_when_there_is_something_to_do(home):
    first = install("claude-desktop").stderr
    assert "Quit it" in first and "left out hooks" in first
    assert "Claude Desktop" not in install().stderr
    assert "Quit it" not in install("claude-desktop").stderr

    # As Claude Desktop does when it was running.
    (config,) = home.path.rglob("claude_desktop_config.json")
    config.write_text("{}")
    assert "Quit it" in install().stderr
