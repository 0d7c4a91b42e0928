"""The native plugin's files and its server. tests/hosts_live/ installs it into the real hosts."""

import json

import pytest

import flex as package
from flex.base.home import Home
from flex.hosts import HOSTS
from flex.serve.mcp.clients import HOSTS_BY_WORD, host_of
from tests.serve.mcp_client import STATELESS, Server, handshake
from tests.support import BIN, REPO

PLUGIN = REPO / "integrations" / "plugin"
OURS = {"mcpServers": {"flex": {"command": str(BIN / "flex"), "args": ["serve"]}}}
PORTABLE = {"mcpServers": {"flex": {"command": "flexcell", "args": ["serve"]}}}
FOREIGN = {"mcpServers": {"flex": {"type": "http", "url": "http://localhost:7134/mcp/"}}}
DEAD = {"mcpServers": {"flex": {"command": "/gone/flex", "args": ["serve"]}}}


def plugin_server(cwd=None, **env):
    entry = json.loads((PLUGIN / ".mcp.json").read_text())["mcpServers"]["flex"]
    return Server([entry["command"], *entry["args"]], env={**entry["env"], **env}, cwd=cwd)


def offer(client="claude-code", **options):
    with plugin_server(**options) as server:
        about = server.request("initialize", handshake(client=client))["result"]
        tools = server.request("tools/list")["result"]["tools"]
    assert ("instructions" in about) == bool(tools)
    return [tool["name"] for tool in tools]


def test_the_plugins_skill_is_the_installers():
    def files(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    # A copy, because Codex leaves links out when it installs a plugin.
    assert files(PLUGIN / "skills") == files(REPO / "templates/skills"), "cp -R templates/skills integrations/plugin/"


@pytest.mark.parametrize("folder", [REPO, REPO / "integrations"], ids=["repository", "integrations"])
def test_each_marketplace_lists_the_plugin_at_this_version(folder):
    (listed,) = json.loads((folder / ".claude-plugin/marketplace.json").read_text())["plugins"]
    manifest = json.loads((folder / listed["source"] / ".claude-plugin/plugin.json").read_text())

    assert (manifest["name"], manifest["description"]) == (listed["name"], listed["description"])
    assert manifest["version"] == package.__version__


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ["flex"]),
        ({".claude.json": OURS}, []),
        ({".claude/.config.json": OURS}, []),
        ({"shop/.mcp.json": PORTABLE}, []),
        (
            {"shop/.mcp.json": PORTABLE, "shop/.claude/settings.local.json": {"disabledMcpjsonServers": ["flex"]}},
            ["flex"],
        ),
        ({"shop/.mcp.json": FOREIGN, ".claude.json": OURS}, ["flex"]),
        ({".claude.json": FOREIGN}, ["flex"]),
        ({".claude.json": DEAD}, ["flex"]),
        ({".claude.json": {"mcpServers": None, "projects": []}}, ["flex"]),
    ],
)
def test_it_stands_down_only_where_claude_code_starts_flex_itself(home, files, expected):
    home.write("shop/.git/HEAD", "")
    home.write("shop/src/main.py", "")
    for path, content in files.items():
        home.write(path, json.dumps(content))

    assert offer(cwd=home / "shop/src") == expected


def test_it_follows_claude_config_dir(home):
    home.write("elsewhere/.claude.json", json.dumps(OURS))

    assert offer(CLAUDE_CONFIG_DIR=str(home / "elsewhere")) == []


def test_claude_codes_entry_means_nothing_to_codex(home):
    home.write(".claude.json", json.dumps(OURS))

    assert offer("codex-mcp-client") == ["flex"]


def test_it_finds_a_flexcell_that_is_not_on_path(home):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/flexcell").symlink_to(BIN / "flexcell")

    with plugin_server(PATH="/usr/bin:/bin") as server:
        assert server.request("initialize", handshake())["result"]["serverInfo"]["version"] == package.__version__


def test_without_flexcell_it_says_how_to_install_it():
    with plugin_server(PATH="/usr/bin:/bin") as server:
        assert server.request("server/discover", {"_meta": STATELESS})["error"]["code"] == -32601
        assert "install.sh" in server.request("initialize", handshake())["result"]["instructions"]
        server.notify("notifications/initialized")
        assert "install.sh" in server.request("tools/list")["result"]["tools"][0]["description"]
        assert "install.sh" in server.reply(server.start_call("@orient"))["error"]["message"]


@pytest.mark.parametrize(
    ("client", "host"),
    [
        ("claude-code", "claude-code"),
        ("claude-ai", "claude-desktop"),
        ("codex-mcp-client", "codex"),
        ("gemini-cli-mcp-client", "gemini"),
        ("cursor-vscode", "cursor"),
        ("Visual Studio Code - Insiders", "vscode"),
        ("Zed", "zed"),
        ("customized", None),
        ("", None),
    ],
)
def test_a_client_is_known_by_its_name(client, host):
    assert host_of(Home(), client) == host


def test_every_host_can_be_known_by_name():
    assert {host for _, host in HOSTS_BY_WORD} == set(HOSTS)
