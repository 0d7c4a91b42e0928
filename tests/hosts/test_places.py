"""Where each host's config is, by platform and by the host's own variables."""

import runpy

import pytest

from flex.base.errors import UsageError
from flex.base.home import Home
from flex.hosts import HOSTS, find
from flex.install import installer
from flex.install.bundles import flex_bundle
from tests.install.configs import USER, install, parse, run, run_json
from tests.support import REPO

MAC = "Library/Application Support"
WINDOWS = {"APPDATA": "~/Roaming", "LOCALAPPDATA": "~/Local"}


def written(home, host, platform="linux", **variables):
    """The configs that an install makes."""
    env = {"HOME": str(home.path), "USERPROFILE": str(home.path)}
    env |= {name: value.replace("~", str(home.path)) for name, value in variables.items()}
    without = ["skills", "instructions", "approve", "hooks"]
    result = installer.install(Home(env, platform), flex_bundle.load(), [host], without=without)
    return [str(change.path.relative_to(home.path)) for change in result.changes]


@pytest.mark.parametrize(
    ("host", "platform", "variables", "path"),
    [
        ("claude-code", "linux", {"CLAUDE_CONFIG_DIR": "~/work"}, "work/.claude.json"),
        ("claude-code", "linux", {"CLAUDE_CONFIG_DIR": ""}, ".claude.json"),
        ("codex", "darwin", {"CODEX_HOME": "~/cx"}, "cx/config.toml"),
        ("gemini", "linux", {"GEMINI_CLI_HOME": "~/g"}, "g/.gemini/settings.json"),
        ("opencode", "darwin", {"XDG_CONFIG_HOME": "~/xdg"}, "xdg/opencode/opencode.json"),
        ("opencode", "linux", {"XDG_CONFIG_HOME": "relative"}, ".config/opencode/opencode.json"),
        ("opencode", "linux", {"OPENCODE_CONFIG": "~/oc.jsonc"}, "oc.jsonc"),
        ("opencode", "linux", {"OPENCODE_CONFIG_DIR": "~/oc"}, "oc/opencode.json"),
        ("copilot", "linux", {"XDG_CONFIG_HOME": "~/xdg"}, ".copilot/mcp-config.json"),
        ("copilot", "linux", {"COPILOT_HOME": "~/co"}, "co/mcp-config.json"),
        ("vscode", "darwin", {}, f"{MAC}/Code/User/mcp.json"),
        ("vscode", "win32", WINDOWS, "Roaming/Code/User/mcp.json"),
        ("claude-desktop", "darwin", {}, f"{MAC}/Claude/claude_desktop_config.json"),
        ("claude-desktop", "win32", WINDOWS, "Roaming/Claude/claude_desktop_config.json"),
        ("zed", "darwin", {"XDG_CONFIG_HOME": "~/xdg"}, ".config/zed/settings.json"),
        ("zed", "linux", {"FLATPAK_XDG_CONFIG_HOME": "~/flat"}, "flat/zed/settings.json"),
        ("zed", "win32", WINDOWS, "Roaming/Zed/settings.json"),
        ("cline", "linux", {"CLINE_DIR": "~/c"}, "c/data/settings/cline_mcp_settings.json"),
        ("cline", "linux", {"CLINE_DATA_DIR": "~/d"}, "d/settings/cline_mcp_settings.json"),
        ("cline", "linux", {"CLINE_MCP_SETTINGS_PATH": "~/m.json"}, "m.json"),
        ("goose", "darwin", {"GOOSE_PATH_ROOT": "~/g"}, "g/config/config.yaml"),
        ("goose", "win32", WINDOWS, "Roaming/Block/goose/config/config.yaml"),
        ("openclaw", "linux", {"OPENCLAW_STATE_DIR": "~/s"}, "s/openclaw.json"),
        ("openclaw", "linux", {"OPENCLAW_CONFIG_PATH": "~/o.json5"}, "o.json5"),
        ("openclaw", "linux", {"OPENCLAW_PROFILE": "work"}, ".openclaw-work/openclaw.json"),
        ("openclaw", "linux", {"OPENCLAW_PROFILE": "default"}, ".openclaw/openclaw.json"),
        ("hermes", "linux", {"HERMES_HOME": "~/h"}, "h/config.yaml"),
        ("hermes", "win32", WINDOWS, "Local/hermes/config.yaml"),
    ],
)
def test_the_entry_goes_where_the_host_reads(host, platform, variables, path, home):
    assert written(home, host, platform, **variables) == [path]


@pytest.mark.parametrize(
    ("host", "platform", "present", "paths"),
    [
        ("claude-code", "linux", ".claude/.config.json", [".claude/.config.json"]),
        ("opencode", "linux", ".config/opencode/opencode.jsonc", [".config/opencode/opencode.jsonc"]),
        ("windsurf", "linux", ".config/devin/x", [".config/devin/mcp_config.json"]),
        ("windsurf", "linux", ".codeium/windsurf/x", [USER["windsurf"][0]]),
        ("windsurf", "win32", "x", [USER["windsurf"][0], "Roaming/devin/mcp_config.json"]),
        (
            "cline",
            "darwin",
            f"{MAC}/Code/User/globalStorage/saoudrizwan.claude-dev/x",
            [f"{MAC}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"],
        ),
        (
            "vscode",
            "linux",
            ".config/Code/User/profiles/-1a/mcp.json",
            [USER["vscode"][0], ".config/Code/User/profiles/-1a/mcp.json"],
        ),
        (
            "claude-desktop",
            "win32",
            "Local/Packages/Claude_pz8/LocalCache/Roaming/Claude/x",
            ["Local/Packages/Claude_pz8/LocalCache/Roaming/Claude/claude_desktop_config.json"],
        ),
    ],
)
def test_what_exists_already_decides(host, platform, present, paths, home):
    home.write(present, "")
    assert sorted(written(home, host, platform, **WINDOWS)) == sorted(paths)


def test_opencode_keeps_the_map_that_its_file_uses_and_sees_a_clash_in_its_other_file(home):
    file = home.write(".config/opencode/opencode.jsonc", '{"mcp": {"servers": {"docs": {"type": "local"}}}}')
    install("opencode")
    assert list(parse(file)["mcp"]["servers"]) == ["docs", "flex"]
    run("uninstall")
    home.write(".config/opencode/opencode.json", '{"mcp": {"flex": {"command": ["flextime"]}}}')
    assert "opencode.json already has" in install("opencode", code=1).stderr


def test_opencode_is_not_made_to_ignore_the_users_claude_md(home):
    home.write(".claude/CLAUDE.md", "Be brief.")
    assert "CLAUDE.md" in install("opencode").stderr
    assert not (home / ".config/opencode/AGENTS.md").exists()


@pytest.mark.parametrize("host", HOSTS)
def test_a_hosts_config_shows_that_host_and_no_other(host, home):
    home.write(USER[host][0], "")
    assert [row["name"] for row in run_json("hosts") if row["detected"]] == [host]


def test_a_host_is_found_by_alias_and_a_typo_gets_the_near_match():
    assert find("claude") is find("Claude_Code") is HOSTS["claude-code"]
    with pytest.raises(UsageError, match="did you mean codex"):
        find("codx")


def test_the_table_in_the_docs_is_current():
    generator = runpy.run_path(str(REPO / "scripts/hosts_table.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run: python scripts/hosts_table.py"


@pytest.mark.parametrize(("override", "gets_block"), [("Mine.", "AGENTS.override.md"), ("", "AGENTS.md")])
def test_codex_gets_the_block_in_the_file_that_it_reads(override, gets_block, home):
    home.write(".codex/AGENTS.override.md", override)
    install("codex")
    assert [path.name for path in (home / ".codex").glob("*.md") if "flex:begin" in path.read_text()] == [gets_block]
