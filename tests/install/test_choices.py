"""What the user turned off stays off through a plain upgrade."""

import json
import shutil

import pytest

from flex.install.program.layout import ENDING
from tests.install.configs import SKILL, install, run, run_json


def test_a_plain_second_run_keeps_the_earlier_choices(home, monkeypatch):
    run(
        "install",
        "claude-code",
        "--no-approve",
        "--no-hooks",
        "--no-embed",
        "--no-service",
        "--command",
        "/opt/flexcell",
    )
    before = home.snapshot()
    with monkeypatch.context() as patch:
        patch.delenv("FLEX_NO_SERVICE")
        patch.setattr("flex.serve.service.control.start", lambda home: 1 / 0)
        assert run_json("install")["service"] is None
    assert home.snapshot() == before
    assert run_json("status")[0]["model"] is None

    run("install", "claude-code")
    assert "mcp__flex__flex" in (home / ".claude/settings.json").read_text()
    assert run_json("status")[0]["model"] == "minilm"


def test_doctor_does_not_print_the_secrets_in_another_servers_command(home):
    for command in ("TOKEN=hush npx other", "/nowhere/other --key hush", "other hush"):
        home.write(".cursor/mcp.json", json.dumps({"mcpServers": {"flex": {"command": command}}}))
        shown = run("doctor", "cursor", code=1).stdout
        assert "hush" not in shown
        assert "npx" in shown or "other" in shown


def test_a_variable_with_a_default_is_reported_where_it_would_stay_literal(home):
    home.write("tool/bundle.toml", 'name = "tool"\n[servers.tool]\ncommand = "tool"\nargs = ["${LEVEL:-info}"]\n')
    done = install("claude-code", "zed", "--bundle", home / "tool")
    assert "${LEVEL:-info}" in (home / ".claude.json").read_text()
    assert "variable with a default" in done.stdout + done.stderr
    assert not (home / ".config/zed/settings.json").exists()


def connected():
    return [row["name"] for row in run_json("hosts") if row["installed"]]


@pytest.mark.parametrize("flags", [(), ("--upgrade",)])
def test_an_upgrade_connects_no_new_host_and_says_how_to(home, flags):
    install("claude-code", "codex")
    run("uninstall", "codex")
    home.write(".codex/config.toml", "")
    home.write(".cursor/mcp.json", "{}")
    skill = home / ".claude" / SKILL
    skill.unlink()

    assert "`flex install codex cursor`" in install(*flags).stderr

    assert connected() == ["claude-code"] and skill.exists()
    install("all")
    assert connected() == ["claude-code", "codex", "cursor"]


def test_an_upgrade_brings_back_no_host_that_was_taken_out(home):
    install("cursor", "codex")
    run("uninstall", "codex")
    shutil.rmtree(home / ".cursor")
    home.write(".codex/config.toml", "")
    before = home.snapshot()
    install("--upgrade")
    assert home.snapshot() == before


def test_an_upgrade_keeps_the_choices_of_a_host_that_it_names_and_each_hosts_folder(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CODEX_HOME", str(home / "work-codex"))
        install("claude-code", "codex", "--no-hooks", "--no-approve")
    before = home.snapshot()

    assert run_json("install", "--upgrade", "claude-code", "--no-index")["hosts"] == ["claude-code", "codex"]

    assert home.snapshot() == before


def test_a_command_of_the_users_that_an_install_replaces_is_kept_in_a_copy(home):
    install("cursor")
    file = home / ".cursor/mcp.json"
    file.write_text(file.read_text().replace(f'flexcell{ENDING}"', 'sandboxed"'))

    assert "kept at" in install().stderr

    (copy,) = (home / ".flex/backups/kept").iterdir()
    assert "sandboxed" in copy.read_text()


def test_the_block_pushes_none_of_the_users_instructions_past_what_codex_reads(home):
    file = home.write(".codex/AGENTS.md", text := "A rule.\n" * 4090)
    install("codex")
    assert file.read_text().startswith(text)


def test_vs_code_is_told_where_its_hooks_come_from():
    assert "left out hooks for VS Code: it runs those of the host `copilot`" in install("vscode").stderr
