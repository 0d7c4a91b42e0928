"""`flex mirror`."""

import json
import os
import shutil

import pytest

from flex.hosts import HOSTS
from tests.install.configs import install, parse, run, run_json

TOKEN = "ghp_" + "k3Jd9sLq0Zx7Vb2Nm5Tr8Wy1Pc4Hf6Ga0Ue3"
OPAQUE = "9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c"
GUARD = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo ran >> ~/ran; exit 2"}]}]}


def write_servers(home, servers):
    home.write(".claude.json", json.dumps({"mcpServers": servers}))


def write_skill(home, folder, name):
    home.write(f"{folder}/{name}/SKILL.md", f"---\nname: {name}\ndescription: Sorts\n---\nSort them.\n")


def installed(report, host):
    return {one["part"] for one in report["installed"] if one["host"] == host}


def reasons(report, host):
    return {one["part"]: one["reason"] for one in report["skipped"] if one["host"] == host}


def left_out(report):
    return {one["name"]: one["reason"] for one in report["left_out"]}


@pytest.fixture
def claude(home):
    write_servers(
        home, {"db": {"command": "db-mcp", "args": ["--ro"]}, "web": {"type": "http", "url": "https://a.test"}}
    )
    write_skill(home, ".claude/skills", "triage")
    home.write(".claude/commands/git/sync.md", "Sync $ARGUMENTS.\n")
    home.write(".claude/agents/helper.md", "---\nname: helper\ndescription: Helps\n---\nHelp.\n")
    home.write(".claude/settings.json", json.dumps({"hooks": GUARD}))


def test_every_part_goes_across_and_uninstall_gives_the_bytes_back(home, claude):
    home.write(".codex/config.toml", '# mine\nmodel = "o3"\n')
    others = [name for name in HOSTS if name != "claude-code"]
    before = home.snapshot()

    dry = run_json("mirror", "claude", "--to", *others, "--dry-run")
    assert home.snapshot(ignore=()) == before
    report = run_json("mirror", "claude", "--to", *others)

    assert dry["installed"] == report["installed"]
    every = {"server db", "server web", "skill triage", "command git-sync", "agent helper", "hook pre-tool-ran"}
    assert installed(report, "codex") == installed(report, "gemini") == every
    assert parse(home / ".codex/config.toml")["mcp_servers"]["db"] == {"command": "db-mcp", "args": ["--ro"]}
    assert installed(report, "grok") == set()
    assert installed(report, "cursor") == {"server db", "server web", "command git-sync"}
    after = home.snapshot()
    assert all(after[path] == content for path, content in before.items() if ".claude" in str(path))
    assert run_json("mirror", "claude")["changes"] == []
    assert "a mirror of Claude Code" in run("bundles").stdout

    run(*report["undo"].split()[1:])
    assert home.snapshot() == before


def test_a_later_run_adds_changes_and_removes(home, claude):
    home.write(".codex/config.toml", "")
    before = home.snapshot()
    assert "flex uninstall --bundle mirror-claude-code" in run("mirror", "claude").stdout
    write_servers(home, {"db": {"command": "db2"}, "new": {"command": "new"}})
    assert (home / ".codex/skills/triage/SKILL.md").exists()
    shutil.rmtree(home / ".claude/skills")

    run("mirror", "claude")

    commands = {name: one["command"] for name, one in parse(home / ".codex/config.toml")["mcp_servers"].items()}
    assert commands == {"db": "db2", "new": "new"}
    assert not (home / ".codex/skills/triage").exists()

    home.write(".claude.json", '{"mcpServers": {')
    assert "nothing was changed" in run("mirror", "claude", code=1).stderr
    write_servers(home, {})
    shutil.rmtree(home / ".claude")
    run("mirror", "claude")
    assert all(before.get(path) == content for path, content in home.snapshot().items() if ".codex" in str(path))
    assert run_json("bundles")["bundles"] == []


def test_there_and_back_makes_no_loop_and_leaves_the_targets_own(home, claude):
    home.write(".codex/config.toml", '[mcp_servers.db]\ncommand = "mine"\n[mcp_servers.site]\nurl = "https://a.test"\n')
    write_skill(home, ".codex/skills", "triage")
    write_skill(home, ".codex/skills", "sort")
    install("claude", "codex")

    there = run_json("mirror", "claude", "--to", "codex")
    back = run_json("mirror", "codex", "--to", "claude", "gemini")

    assert set(reasons(there, "codex")) == {"server db", "server web", "skill triage"}
    assert parse(home / ".codex/config.toml")["mcp_servers"]["db"] == {"command": "mine"}
    assert installed(back, "claude-code") == {"skill sort"}
    # Codex would list it twice if it were in the shared folder.
    assert (home / ".gemini/skills/sort/SKILL.md").exists()
    assert not (home / ".agents/skills/sort").exists()
    assert run_json("mirror", "claude", "--to", "codex")["changes"] == []


def test_no_secret_is_copied_or_shown(home):
    servers = {
        "gh": {"command": "gh-mcp", "env": {"API_KEY": TOKEN, "LEVEL": "debug", "MY_TOKEN": "${MY_TOKEN}"}},
        "pg": {"command": "pg", "args": ["postgres://me:hunter2pw@db/x", "--token", OPAQUE], "env": {"X": OPAQUE}},
        "web": {"type": "http", "url": "https://a.test", "headers": {"Authorization": "Bearer hunter2pw"}},
        "zap": {"type": "http", "url": f"https://a.test/s/{OPAQUE}/mcp"},
        "alt": {"command": "alt", "env": {"TOKEN": f"${{TOKEN:-{TOKEN}}}"}},
    }
    write_servers(home, servers)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": f"notify --token {TOKEN}"}]}]}
    home.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    write_skill(home, ".claude/skills", "deploy")
    home.write(".claude/skills/deploy/.env", f"TOKEN={TOKEN}\n")
    sources = {path for path in home.path.rglob("*") if path.is_file()}

    flags = (["--dry-run"], ["--dry-run", "--json"], [], ["--json"])
    runs = [run("mirror", "claude", "--to", "cursor", "codex", "goose", *more) for more in flags]

    written = [path.read_text() for path in home.path.rglob("*") if path.is_file() and path not in sources]
    everything = "".join(written + [done.stdout + done.stderr for done in runs])
    assert [secret for secret in (TOKEN, OPAQUE, "hunter2pw") if secret in everything] == []
    cursor = parse(home / ".cursor/mcp.json")["mcpServers"]
    assert cursor["gh"]["env"] == {"API_KEY": "${env:GH_API_KEY}", "LEVEL": "debug", "MY_TOKEN": "${env:MY_TOKEN}"}
    assert cursor["pg"]["args"] == ["postgres://me:${env:PG_SECRET}@db/x", "--token", "${env:PG_SECRET_2}"]
    assert cursor["web"]["headers"] == {"Authorization": "Bearer ${env:WEB_AUTHORIZATION}"}
    assert cursor["zap"]["url"] == "https://a.test/s/${env:ZAP_URL_SECRET}/mcp"
    assert "GH_API_KEY: the secret in the variable API_KEY" in runs[2].stdout


@pytest.mark.parametrize("host", HOSTS)
def test_a_server_reads_back_from_each_hosts_own_spelling(home, host):
    from flex.bundle import Bundle, Server, install

    env = {"MODE": "fast", "KEY": "${KEY}"} if HOSTS[host].variable and host != "cline" else {"MODE": "fast"}
    install(Bundle("kit", servers={"db": Server(command="db", args=["-v"], env=env)}), [host])
    target = "codex" if host == "claude-code" else "claude-code"
    assert run_json("mirror", host, "--to", target)["installed"] == []
    shutil.rmtree(home / ".flex")

    assert installed(run_json("mirror", host, "--to", target), target) == {"server db"}
    if target == "claude-code":
        entry = parse(home / ".claude.json")["mcpServers"]["db"]
        assert entry == {"type": "stdio", "command": "db", "args": ["-v"], "env": env}


def test_what_is_switched_off_or_limited_stays_behind(home):
    write_skill(home, ".codex/skills", "old")
    home.write(".codex/hooks.json", json.dumps({"hooks": GUARD}))
    config = f"""
        [mcp_servers.off]
        command = "a"
        enabled = false
        [mcp_servers.narrow]
        command = "a"
        disabled_tools = ["drop"]
        [[skills.config]]
        path = '{home / ".codex/skills/old/SKILL.md"}'
        enabled = false
        [hooks.state.'{home / ".codex/hooks.json"}:pre_tool_use:0:0']
        enabled = false
    """
    home.write(".codex/config.toml", config)

    report = run_json("mirror", "codex", "--to", "claude")

    assert report["changes"] == []
    assert ["switched off" in reason for reason in left_out(report).values()] == [True] * 4


def test_commands_and_sub_agents_get_the_targets_spelling_and_keep_their_limits(home):
    home.write(".gemini/commands/fix.toml", 'prompt = "Fix {{args}} after !{git diff} (!{pwd}), not !`ls`"\n')
    home.write(".gemini/agents/reader.md", "---\nname: reader\ndescription: Reads\ntools: [read_file]\n---\nRead.\n")
    home.write(".config/opencode/commands/pick.md", "Pick $1.\n")
    home.write(".config/opencode/agents/safe.md", "---\ndescription: Safe\npermission:\n  edit: deny\n---\nLook.\n")

    run("mirror", "gemini", "--to", "claude")
    run("mirror", "opencode", "--to", "claude")

    assert "Fix $ARGUMENTS after !`git diff` ( !`pwd`), not ! `ls`" in (home / ".claude/commands/fix.md").read_text()
    assert "Pick $0." in (home / ".claude/commands/pick.md").read_text()
    assert 'tools: "Read"' in (home / ".claude/agents/reader.md").read_text()
    assert 'disallowedTools: "Edit, Write"' in (home / ".claude/agents/safe.md").read_text()


def test_a_folder_that_is_linked_to_the_source_gets_nothing(home, claude):
    os.mkdir(home / ".codex")
    os.symlink(home / ".claude/skills", home / ".codex/skills")

    report = run_json("mirror", "claude")

    assert set(reasons(report, "codex")) == {"skill triage", "command git-sync"}
    assert os.listdir(home / ".claude/skills") == ["triage"]


@pytest.mark.parametrize("order", [("mirror claude", "hook import"), ("hook import", "mirror claude")])
def test_a_hook_that_is_imported_too_runs_once(home, claude, flex, order):
    install("codex")
    for line in order:
        run(*line.split())
    event = {"session_id": "s", "cwd": str(home.path), "tool_name": "Bash", "tool_input": {"command": "ls"}}

    done = flex("hook", "run", "codex", "pre_tool", stdin=json.dumps(event))

    assert "deny" in done.stdout
    assert (home / "ran").read_text() == "ran\n"


def test_an_input_of_vs_code_becomes_a_variable(home):
    entry = {"type": "http", "url": "https://a.test", "headers": {"Authorization": "Bearer ${input:api-key}"}}
    home.write(".config/Code/User/mcp.json", json.dumps({"servers": {"web": entry}}))

    report = run_json("mirror", "vscode", "--to", "codex")

    assert parse(home / ".codex/config.toml")["mcp_servers"]["web"]["bearer_token_env_var"] == "WEB_API_KEY"
    assert [one["variable"] for one in report["secrets"]] == ["WEB_API_KEY"]
