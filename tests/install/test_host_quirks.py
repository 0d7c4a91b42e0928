"""What other tools' installers got wrong about one host."""

import pytest

from tests.install.configs import install, parse, run, run_json
from tests.support import place


def test_hermes_gets_no_toolset_which_would_hide_its_other_servers(home):
    config = home.write(".hermes/config.yaml", "platform_toolsets:\n  cli: [hermes-cli]\n")

    install("hermes")

    after = parse(config)
    assert after.keys() == {"platform_toolsets", "mcp_servers", "plugins"}
    assert after["platform_toolsets"] == {"cli": ["hermes-cli"]}


def test_geminis_user_hears_of_folder_trust():
    done = install("gemini")
    assert "folder that it does not trust" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("host", "file", "unit"),
    [
        ("claude-code", ".claude/settings.json", 1),
        ("codex", ".codex/hooks.json", 1),
        ("gemini", ".gemini/settings.json", 1000),
    ],
)
def test_each_hook_has_a_short_timeout_in_its_hosts_unit(host, file, unit, home):
    install(host)

    groups = [group for event in parse(home / file)["hooks"].values() for group in event]
    assert {hook["timeout"] / unit for group in groups for hook in group["hooks"]} == {3, 15}


@pytest.mark.parametrize("text", ['{"model": "opus"} // mine', '{"model": "opus",}'])
def test_settings_that_claude_code_would_drop_whole_are_refused(text, home):
    file = home.write(".claude/settings.json", text)

    assert "settings.json" in install("claude-code", code=1).stderr
    assert file.read_text() == text


def test_health_notices_the_entry_that_a_running_session_wrote_over(home):
    install("claude-code")
    home.write(".claude.json", '{"numStartups": 2}')

    problems = run_json("health", code=1)["problems"]

    assert [problem["next"] for problem in problems if "mcpServers.flex is gone" in problem["reason"]] == [
        "flex doctor claude-code --fix"
    ]


def blocks(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".flex" not in path.parts)
    return [path.relative_to(folder).as_posix() for path in files if b"flex:begin" in path.read_bytes()]


@pytest.mark.parametrize(
    ("editions", "file"),
    [
        ([], ".config/devin/AGENTS.md"),
        ([".config/devin"], ".config/devin/AGENTS.md"),
        ([".config/devin", ".codeium/windsurf"], ".config/devin/AGENTS.md"),
        ([".codeium/windsurf"], ".codeium/windsurf/memories/global_rules.md"),
    ],
)
def test_windsurfs_instructions_go_to_its_newest_edition_and_stay_there(editions, file, home):
    for edition in editions:
        home.write(f"{edition}/state", "")

    install("windsurf")

    assert blocks(home.path) == [place(file)]
    assert "nothing to change" in install("windsurf").stdout


def test_vs_code_and_copilot_cli_share_the_instructions_that_both_read(home):
    install("vscode")
    assert [row["name"] for row in run_json("hosts") if row["detected"]] == ["vscode"]

    install("copilot")
    run("uninstall", "copilot")

    assert blocks(home.path) == [".copilot/copilot-instructions.md"]


@pytest.mark.parametrize(("rules", "file"), [(".clinerules", ".clinerules"), (".clinerules/style.md", "AGENTS.md")])
def test_zed_gets_the_block_in_clines_rules_only_if_they_are_one_file(rules, file, home, monkeypatch):
    home.write(f"shop/{rules}", "Be brief.\n")
    monkeypatch.chdir(home / "shop")

    install("zed", "--scope", "project")

    assert blocks(home / "shop") == [file]
