"""Plugins of our own in each published format, installed from a local git URL."""

import json
import os
import subprocess

import pytest

from tests.install.configs import USER, lived_in, run, run_json, servers
from tests.install.plugins import Repository, write
from tests.support import posix_only

SCHEMA = "https://agent-plugins.org/schemas/1.0.0/{}.schema.json"
TELLS = """#!/usr/bin/env python3
import json, os, sys
print(json.dumps({"args": sys.argv[1:], "cwd": os.getcwd(), "env": dict(os.environ)}))
"""


def skill(name):
    return f"---\nname: {name}\ndescription: Does {name}\n---\nDo it.\n"


def hooks(event, **handler):
    return {"hooks": {event: [{"matcher": "Bash", "hooks": [{"type": "command", **handler}]}]}}


def portable(declared, **manifest):
    return {
        "plugin.json": json.dumps({"$schema": SCHEMA.format("plugin"), "name": "acme.tools", **manifest}),
        "mcp.json": json.dumps({"$schema": SCHEMA.format("mcp"), "mcpServers": declared}),
    }


def install(source, *flags, code=0):
    return run("install", "claude-code", "--bundle", source, "--yes", *flags, code=code)


def names_in(home, folder):
    return sorted(path.stem for path in (home / ".claude" / folder).glob("*"))


def start(entry):
    env = {"PATH": os.environ["PATH"], "SECRET": "mine", **entry.get("env", {})}
    return json.loads(subprocess.check_output([entry["command"], *entry["args"]], env=env))


@posix_only("`#!` line, by which this plugin's server starts")
def test_a_claude_code_plugin_arrives_whole_or_reported_and_leaves_no_trace(home, tmp_path, flex):
    manifest = {
        "name": "shop",
        "skills": "./more",
        "agents": ["./crew/critic.md"],
        "hooks": ["./hooks/hooks.json", hooks("Stop", type="prompt", prompt="Is it done?")],
        "mcpServers": {"old": {"type": "sse", "url": "https://old.example.test"}, "odd": {"args": 1}},
        "userConfig": {"region": {"default": 'eu "1"'}, "token": {"sensitive": True}},
        "lspServers": {"go": {"command": "gopls"}},
    }
    options = ["${user_config.region}", "${user_config.token}"]
    files = {
        ".claude-plugin/plugin.json": "\ufeff" + json.dumps(manifest, indent=1).replace("\n", "\r\n"),
        ".codex-plugin/plugin.json": json.dumps({"name": "other"}),
        ".mcp.json": json.dumps({"till": {"command": "${CLAUDE_PLUGIN_ROOT}/tells", "args": options}}),
        "tells": TELLS,
        "hooks/hooks.json": json.dumps(hooks("PreToolUse", command='sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"')),
        "guard.sh": "echo not here >&2; exit 2\n",
        "commands/git/ship.md": "---\ndescription: Ship it\n---\nShip $ARGUMENTS\n",
        "agents/replaced.md": "Not named by the manifest.\n",
        "crew/critic.md": "---\nname: critic\ndescription: Finds faults\ntools: Read\n---\nBe stern.\n",
        "skills/count/SKILL.md": skill("count"),
        "more/price/SKILL.md": skill("price"),
        "more/price/.Claude-Plugin/plugin.json": json.dumps(hooks("Stop", command="unseen")),
    }
    home.write(USER["claude-code"][0], lived_in(*USER["claude-code"]))
    before = home.snapshot()

    done = install(Repository(tmp_path / "plugin", files).url)

    found = [names_in(home, folder) for folder in ("skills", "commands", "agents")]
    assert found == [["count", "price"], ["git-ship"], ["critic"]]
    assert names_in(home, "skills/price") == ["SKILL"]
    told = start(servers(home.path, "claude-code")["till"])
    assert told["args"] == ['eu "1"', "${CLAUDE_PLUGIN_OPTION_TOKEN}"]
    assert os.path.isfile(told["env"]["CLAUDE_PLUGIN_ROOT"] + "/guard.sh")
    assert [row["name"] for row in run_json("hook", "list")] == ["shop/guard"]
    call = json.dumps({"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": "/"})
    assert "not here" in flex("hook", "run", "claude-code", "pre_tool", stdin=call).stdout
    for reported in ("'sse'", "odd", "Is it done", "CLAUDE_PLUGIN_OPTION_TOKEN", "language servers"):
        assert reported in done.stdout + done.stderr

    run("uninstall", "--bundle", "shop")
    assert home.snapshot() == before


@posix_only("`#!` line, by which this plugin's server starts")
def test_a_codex_plugins_server_starts_in_its_folder(home, tmp_path):
    declared = {
        "till": {"command": "./tells", "cwd": ".", "env_vars": ["SECRET"]},
        "far": {"url": "https://far.example.test", "bearer_token_env_var": "FAR"},
    }
    files = {
        ".codex-plugin/plugin.json": json.dumps({"name": "till", "mcpServers": "./servers.json"}),
        "servers.json": json.dumps({"mcpServers": declared}),
        "tells": TELLS,
    }
    install(Repository(tmp_path / "plugin", files).url)

    entries = servers(home.path, "claude-code")
    assert os.path.isfile(start(entries["till"])["cwd"] + "/servers.json")
    assert entries["far"]["headers"] == {"Authorization": "Bearer ${FAR}"}


@posix_only("`#!` line, by which this plugin's server starts")
def test_an_agent_plugins_servers_get_their_folders_and_no_other_expansion(home, tmp_path):
    literal = ["${SECRET}", "$SECRET {env:SECRET} it's {bundle_dir}"]
    declared = {
        "plain": {"type": "stdio", "command": "./bin/tells", "args": ["${PLUGIN_DATA}/db"], "env": {"A": "b c"}},
        "literal": {
            "type": "stdio",
            "command": "./bin/tells",
            "args": [*literal, "${PLUGIN_ROOT}/x"],
            "env": {"A": "${SECRET}"},
            "cwd": "${PLUGIN_DATA}",
        },
        "near": {"type": "streamable-http", "url": "http://[::1]:8000/mcp", "headers": {"X-Team": "a"}},
    }
    files = portable(declared, extensions={"com.example": 7}) | {"bin/tells": TELLS, "skills/a/SKILL.md": skill("a")}
    install(Repository(tmp_path / "plugin", files).url)

    entries = servers(home.path, "claude-code")
    plain, kept = start(entries["plain"]), start(entries["literal"])
    root, data = plain["env"]["PLUGIN_ROOT"], plain["env"]["PLUGIN_DATA"]
    assert (plain["cwd"], plain["args"], plain["env"]["A"]) == (root, [f"{data}/db"], "b c")
    assert (kept["cwd"], kept["args"], kept["env"]["A"]) == (data, [*literal, f"{root}/x"], "${SECRET}")
    assert "${SECRET}" not in json.dumps(entries["literal"])
    assert entries["near"]["headers"] == {"X-Team": "a"}
    run("uninstall", "--bundle", "acme.tools")
    assert names_in(home, "skills") == []


def test_each_invalid_part_of_an_agent_plugin_is_reported_and_costs_no_other(home, tmp_path):
    def stdio(**fields):
        return {"type": "stdio", "command": "node", **fields}

    def http(url="https://a.example.test", **headers):
        return {"type": "streamable-http", "url": url, "headers": headers}

    invalid = [
        {"command": "node"},
        {"type": "sse", "url": "https://a.example.test"},
        stdio(url="https://a.example.test"),
        *(stdio(command=one) for one in ("../x", "./a/../../x", "/bin/sh", "node x.js", "${PLUGIN_ROOT}/x", "")),
        *(stdio(cwd=one) for one in ("data", "/tmp", "${PLUGIN_ROOT}/..", "${PLUGIN_DATA}/../x", "${PLUGIN_ROOT}x")),
        stdio(env={"PLUGIN_DATA": "x"}),
        *map(http, ("http://a.example.test", "https://me@a.example.test", "https://a.example.test/#x", "/mcp")),
        http(A="1", a="2"),
        http(A="1\r\nB: 2"),
        http(A="${SECRET}"),
    ]
    declared = {f"bad{number:02}": one for number, one in enumerate(invalid)}
    files = portable(declared | {"good": stdio()}, commands="./commands", extensions=[]) | {
        "skills/good/SKILL.md": skill("good"),
        "skills/misnamed/SKILL.md": skill("other"),
        "skills/deep/down/SKILL.md": skill("down"),
        "commands/no.md": "Not in this format.\n",
    }

    skipped = json.loads(install(write(tmp_path / "plugin", files), "--json").stdout)["skipped"]

    assert list(servers(home.path, "claude-code")) == ["good"]
    assert (names_in(home, "skills"), names_in(home, "commands")) == (["good"], [])
    assert {one["part"].split()[-1] for one in skipped} == {*declared, "misnamed", "commands", "extensions"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (portable({}, name="Has--Double"), "`name`"),
        (portable({}, author={"twitter": "a"}), "twitter"),
        (portable({}, version=1), "version"),
        (portable({}, **{"$schema": SCHEMA.format("plugin").replace("1.0.0", "2.0.0")}), "2.0.0"),
        ({"plugin.json": '{"name": "a"}'}, "$schema"),
        ({".claude-plugin/plugin.json": "{"}, "not valid JSON"),
        ({".claude-plugin/plugin.json": '{"name": "a", "commands": "../../.ssh"}'}, "leads outside"),
        ({".claude-plugin/plugin.json": '{"name": "a", "mcpServers": "/etc/passwd"}'}, "leads outside"),
        ({"README.md": "Nothing here."}, "holds no bundle.toml, plugin, marketplace or skill"),
    ],
)
def test_what_is_no_valid_plugin_is_refused_whole(home, tmp_path, files, cause):
    assert cause in install(write(tmp_path / "plugin", files), code=1).stderr
    assert home.snapshot() == {}


@pytest.mark.parametrize(
    ("files", "bundle", "installed"),
    [
        ({"SKILL.md": skill("solo"), "agents/grader.md": "Notes."}, "solo", ["solo"]),
        ({"skills/a/SKILL.md": skill("a"), "skills/.more/b/SKILL.md": skill("b")}, "some-skills", ["a", "b"]),
        (
            {"a/SKILL.md": skill("a"), "a/example/SKILL.md": skill("x"), "b/SKILL.md": skill("b")},
            "some-skills",
            ["a", "b"],
        ),
    ],
)
def test_bare_skills(home, tmp_path, files, bundle, installed):
    install(Repository(tmp_path / "some.skills", files).url)

    assert (names_in(home, "skills"), names_in(home, "agents")) == (installed, [])
    run("uninstall", "--bundle", bundle)
    assert home.snapshot() == {}


def test_marketplaces_list_their_plugins_and_lead_to_each(home, tmp_path):
    far = Repository(tmp_path / "far", {"in/here/skills/far/SKILL.md": skill("far")})
    far.commit({"in/here/skills/newer/SKILL.md": skill("newer")})
    claude = [
        {"name": "near", "source": "near", "description": "Lies here"},
        {"name": "picked", "source": "./", "strict": False, "skills": ["./skills/one"]},
        {"name": "far", "source": {"source": "git-subdir", "url": far.url, "path": "in/here", "sha": far.first}},
        {"name": "packed", "source": {"source": "npm", "package": "packed"}},
        {"name": "out", "source": "../far"},
    ]
    codex = [{"name": "codexs", "source": {"source": "local", "path": "./plugins/codexs"}}]
    files = {
        ".claude-plugin/marketplace.json": json.dumps({"metadata": {"pluginRoot": "./plugins"}, "plugins": claude}),
        ".agents/plugins/marketplace.json": json.dumps({"plugins": codex}),
        "plugins/near/commands/near.md": "Come near.\n",
        "plugins/codexs/skills/codexs/SKILL.md": skill("codexs"),
        "skills/one/SKILL.md": skill("one"),
        "skills/two/SKILL.md": skill("two"),
    }
    market = Repository(tmp_path / "market", files).url

    listing = install(market, code=None)
    assert all(word in listing.stdout for word in ("near", "Lies here", "far", "codexs"))
    assert home.snapshot() == {}
    for name in ("near", "picked", "far", "codexs"):
        install(market, "--plugin", name)

    assert (names_in(home, "skills"), names_in(home, "commands")) == (["codexs", "far", "one"], ["near"])
    for name, cause in (("packed", "npm"), ("out", "outside"), ("naer", "did you mean near")):
        assert cause in install(market, "--plugin", name, code=1).stderr


def test_a_plugin_of_which_nothing_can_be_carried_is_only_reported(home, tmp_path):
    done = install(write(tmp_path / "plugin", {".claude-plugin/plugin.json": '{"name": "go"}', ".lsp.json": "{}"}))

    assert "nothing was installed" in done.stdout and "language servers" in done.stderr
    assert "not installed" in run("uninstall", "--bundle", "go").stdout
    assert home.snapshot() == {}


def test_a_plugin_that_is_its_own_marketplace_needs_no_choice(home, tmp_path):
    files = {
        ".claude-plugin/marketplace.json": json.dumps({"plugins": [{"name": "powers", "source": "./"}]}),
        ".claude-plugin/plugin.json": json.dumps({"name": "powers"}),
        "skills/plan/SKILL.md": skill("plan"),
    }
    install(Repository(tmp_path / "repo", files).url)

    assert names_in(home, "skills") == ["plan"]
