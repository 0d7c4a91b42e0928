"""Commands, sub-agents, scoped rules and permission rules, in each host's own form."""

import json
import os
import subprocess
import tomllib

import pytest
import yaml

from flex.bundle import Agent, Bundle, Command, Hook, LeftOut, Permission, Rule, Server, install, uninstall
from flex.hosts import HOSTS
from tests.install.configs import parse, run, run_json, servers
from tests.install.every_part import write_kit

PARTS = {"command ship", "agent helper", "agent reader", "rule sql", "permission deny Read(.env)"}


def page(path):
    _, front, body = path.read_text().split("---\n", 2)
    return yaml.safe_load(front), body.strip()


def left_out(result):
    return {(one.host, one.part) for one in result.skipped}


def test_each_part_is_installed_or_reported_in_each_host_and_uninstall_gives_the_bytes_back(home):
    kit = write_kit(home)
    before = home.snapshot()

    report = run_json("install", *HOSTS, "--bundle", kit)

    for host in HOSTS:
        told = [one["part"] for one in report["installed"] + report["skipped"] if one["host"] == host]
        assert sorted(part for part in told if part in PARTS) == sorted(PARTS), host
    assert all(one["remedy"] for one in report["skipped"] if one["part"] in PARTS)
    assert page(home / ".claude/commands/ship.md") == (
        {"description": "Ships medlars", "argument-hint": "[crate]"},
        "Ship crate $ARGUMENTS now.",
    )
    assert parse(home / ".gemini/commands/ship.toml")["prompt"] == "Ship crate {{args}} now.\n"
    assert page(home / ".codex/skills/ship/SKILL.md")[0]["name"] == "ship"
    assert os.listdir(home / ".agents/skills") == ["triage"]
    assert page(home / ".agents/skills/triage/SKILL.md")[1] == f"Run {kit.as_posix()}/sort."
    assert parse(home / ".codex/agents/helper.toml")["developer_instructions"] == "You peel ${FRUIT}.\n"
    assert page(home / ".gemini/agents/helper.md")[1] == "You peel ${FRUIT:-}."
    assert page(home / ".claude/rules/kit-sql.md")[0] == {"paths": ["db/**/*.{sql,ddl}"]}
    assert page(home / ".copilot/instructions/kit-sql.instructions.md")[0] == {"applyTo": "db/**/*.sql,db/**/*.ddl"}
    assert parse(home / ".claude/settings.json")["permissions"]["ask"] == ["Bash(git push:*)"]
    assert parse(home / ".config/opencode/opencode.json")["permission"] == {
        "bash": {"git push *": "ask", "touch denied *": "deny"},
        "read": {".env": "deny", "**/.env": "deny"},
    }
    assert '["touch", "denied"], decision = "forbidden"' in (home / ".codex/rules/flex-kit.rules").read_text()
    assert servers(home.path, "claude-code")["desk"]["args"] == [
        f"{kit}/server.py",
        str(home / ".flex/plugin-data/kit"),
    ]
    assert (home / ".flex/plugin-data/kit").is_dir()
    assert run_json("install", *HOSTS, "--bundle", kit)["changes"] == []
    run("uninstall", "--bundle", "kit")
    assert home.snapshot() == before


def test_a_project_gets_no_path_of_this_machine_and_a_clone_takes_it_out(home):
    bundle = Bundle.load(write_kit(home, "shop/kit"))
    hosts = [name for name, host in HOSTS.items() if "project" in host.scopes]
    before = home.snapshot()

    result = install(bundle, hosts, project=home / "shop")

    assert not [change.path for change in result.changes if str(home.path) in change.path.read_text()]
    assert page(home / "shop/.claude/skills/triage/SKILL.md")[1] == "Run ./kit/sort."
    assert "globs: db/**/*.sql,db/**/*.ddl\nalwaysApply: false" in (home / "shop/.cursor/rules/kit-sql.mdc").read_text()
    (home / ".flex/installer/ledger.json").unlink()
    assert install(bundle, hosts, project=home / "shop").changes == []
    uninstall(bundle, project=home / "shop")
    left = home.snapshot().keys() - before.keys()
    assert not [name for name in left if any(part in name for part in ("ship", "helper", "reader", "sql"))]


def test_no_host_gives_a_sub_agent_more_than_it_was_allowed(home):
    agents = {
        "reader": Agent(prompt="Read.", tools=["Read", "Bash(git log:*)", "Telepathy"]),
        "careful": Agent(prompt="Look.", denied_tools=["Write"]),
        "planner": Agent(prompt="Plan.", read_only=True),
    }

    result = install(Bundle("kit", agents=agents, instructions="Hello."), list(HOSTS))

    assert page(home / ".claude/agents/reader.md")[0]["tools"] == "Read, Bash(git log:*), Telepathy"
    assert page(home / ".claude/agents/planner.md")[0]["tools"] == "Read, Grep, Glob, WebFetch, WebSearch"
    assert page(home / ".gemini/agents/reader.md")[0]["tools"] == ["read_file", "read_many_files"]
    assert page(home / ".grok/agents/reader.md")[0]["tools"] == ["Read"]
    assert "edit" not in page(home / ".copilot/agents/careful.agent.md")[0]["tools"]
    assert page(home / ".cursor/agents/reader.md")[0]["readonly"] is True
    rules = page(home / ".config/opencode/agents/reader.md")[0]["permission"]
    assert rules["bash"] == rules["edit"] == "deny" and "read" not in rules and "allow" not in rules.values()
    assert {(host, f"agent {name}") for host in ("codex", "goose") for name in agents} <= left_out(result)
    assert all(one.differences for one in result.installed if (one.host, one.part) == ("gemini", "agent reader"))


def test_text_stays_text(home):
    text = "a: \"b\" '''\\ \x1b\x7f\u2028 ---\n---\nallowed-tools: Bash\n語"
    prompt = f"{text} !`rm a` !{{rm b}} @{{.env}} !$ARGUMENTS\n```!\nrm c\n```\n"
    commands = {
        "plain": Command(prompt=prompt, description=text),
        "shell": Command(prompt="On !`git branch`, fix $0.", runs_shell=True),
    }

    install(Bundle("kit", commands=commands, agents={"odd": Agent(prompt=text, description=text)}), list(HOSTS))

    for folder in (".claude", ".config/opencode", ".grok"):
        front, body = page(home / folder / "commands/plain.md")
        assert front["description"] == text and "allowed-tools" not in front
        assert body.startswith(text) and "!`" not in body and "```!" not in body
    gemini = tomllib.loads((home / ".gemini/commands/plain.toml").read_text())
    assert gemini["description"] == text and "!{" not in gemini["prompt"] and "@{" not in gemini["prompt"]
    assert tomllib.loads((home / ".codex/agents/odd.toml").read_text())["developer_instructions"] == text + "\n"
    assert page(home / ".claude/commands/shell.md")[1] == "On !`git branch`, fix $0."
    assert page(home / ".config/opencode/commands/shell.md")[1] == "On (run `git branch` and use its output), fix $1."


def test_parts_of_one_name_lose_nothing(home):
    home.write(".claude/commands/ship.md", "Mine.\n")
    before = home.snapshot()
    one, two = (
        Bundle(
            name,
            commands={"ship": Command(prompt=f"Ask {name}:helper."), "help": Command(prompt="Explain.")},
            agents={"helper": Agent(prompt=f"Help {name}.")},
            rules={"sql": Rule(text=name, paths=["*.sql"])},
        )
        for name in ("one", "two")
    )

    install(one, ["claude-code"])
    result = install(two, ["claude-code"])

    assert sorted(os.listdir(home / ".claude/commands")) == [
        "one-help.md",
        "one-ship.md",
        "ship.md",
        "two-help.md",
        "two-ship.md",
    ]
    assert page(home / ".claude/commands/two-ship.md")[1] == "Ask two-helper."
    assert page(home / ".claude/agents/two-helper.md")[0]["name"] == "two-helper"
    assert ("under the name two-ship",) in [part.differences for part in result.installed]
    uninstall(one)
    assert install(two, ["claude-code"]).changes == []
    uninstall(two)
    assert home.snapshot() == before


def test_no_permission_is_widened_and_none_overrides_the_users_denial(home):
    theirs = {"permission": {"bash": {"git *": "deny"}}}
    home.write(".config/opencode/opencode.json", json.dumps(theirs))
    asked = [("allow", "Bash(npm:*)"), ("deny", "Bash(npm * --force)"), ("ask", "Bash(git push:*)")]
    bundle = Bundle("kit", permissions=[Permission(*one) for one in asked], left_out=[LeftOut("theme", "dark", "why")])

    result = install(bundle, ["claude-code", "codex", "gemini", "opencode"])

    assert parse(home / ".config/opencode/opencode.json") == theirs
    assert [rule["decision"] for rule in parse(home / ".gemini/policies/flex-kit.toml")["rule"]] == ["ask_user"]
    assert {("gemini", "permission allow Bash(npm:*)"), ("claude-code", "theme dark")} <= left_out(result)


@pytest.mark.parametrize("host", ["codex", "cline"])
def test_a_host_that_expands_nothing_still_gives_a_server_its_variables(host, home):
    odd = "a \"b\" $(c) `d` \\ 'e' $f"
    script = 'printf "%s|" "$KEY" "$0" "$1" "$PLAIN"'
    env = {"KEY": "x-${TOKEN}", "PLAIN": odd}
    install(Bundle("kit", {"s": Server(command="sh", args=["-c", script, odd, "${UNSET:-$(g)}"], env=env)}), [host])

    entry = servers(home.path, host)["s"]
    given = {**home.env, "PATH": os.defpath, "TOKEN": odd, **entry["env"]}
    printed = subprocess.run([entry["command"], *entry["args"]], env=given, capture_output=True, text=True).stdout

    assert printed == f"x-{odd}|{odd}|$(g)|{odd}|"
    assert host == "cline" or entry["env_vars"] == ["UNSET", "TOKEN"]


def test_a_projects_own_denial_stays_when_a_bundle_with_the_same_one_goes(home):
    home.write("shop/opencode.json", json.dumps({"permission": {"bash": {"rm *": "deny"}}}))
    home.write("shop/.claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(rm:*)"]}}))
    before = home.snapshot()
    bundle = Bundle("kit", {"s": Server(command="s")}, permissions=[Permission("deny", "Bash(rm:*)")])

    install(bundle, ["claude-code", "opencode"], project=home / "shop")
    uninstall(bundle, project=home / "shop")

    assert home.snapshot() == before


def test_a_plugins_name_for_its_servers_tool_still_matches(home):
    tool = "mcp__plugin_kit_desk__look"
    guard = Hook(on="pre_tool", match=tool, format="claude", command="true")
    agents = {"clerk": Agent(prompt="Look.", tools=[tool])}

    install(Bundle("kit", {"desk": Server(command="desk")}, hooks={"guard": guard}, agents=agents), ["gemini"])

    assert page(home / ".gemini/agents/clerk.md")[0]["tools"] == ["mcp_desk_look"]
    assert "mcp__plugin" not in (home / ".flex/installer/ledger.json").read_text()
