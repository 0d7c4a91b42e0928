"""Plugins, lock files and mirrored configs with what no host can take; and rules that a user may have written."""

import json
import shutil

import pytest

from flex.base.errors import FlexError
from flex.bundle import Bundle, Permission, Server, install, uninstall
from tests.install.configs import parse, run, run_json, servers

SKILL = "---\nname: sort\ndescription: Sorts cafés\n---\nSort ${CLAUDE_SKILL_DIR}.\n"


def test_a_part_that_is_no_text_costs_only_itself(home):
    declared = {"nul": {"command": "a\0"}, "half": {"command": "a", "\ud83d": "a"}, "sound": {"command": "a"}}
    guards = [{"matcher": matcher, "hooks": [{"command": line}]} for matcher, line in (("", "\0"), ("(?a)(?u)", "a"))]
    manifest = {"mcpServers": declared, "commands": {"go": {"content": "\ud83d"}}, "hooks": {"PreToolUse": guards}}
    home.write("kit/.claude-plugin/plugin.json", json.dumps(manifest))

    report = run_json("install", "claude-code", "--bundle", home / "kit", "--yes")

    assert list(servers(home / ".", "claude-code")) == ["sound"]
    reasons = {one["part"]: one["reason"] for one in report["skipped"]}
    assert reasons["server nul"] == reasons["hook PreToolUse: \0"] == "it holds a NUL character"
    assert reasons["server half"] == reasons["command go"] == "it holds text that is not valid UTF-8"
    assert "no regular expression" in reasons["hook PreToolUse: a"]


def test_a_bundles_file_with_a_nul_is_named(home):
    home.write("kit/commands/go.md", '---\ndescription: "\\0"\n---\nGo.\n')
    for manifest, named in (('name = "kit"', "go.md"), ('name = "kit"\ninstructions = "\\u0000"', "bundle.toml")):
        home.write("kit/bundle.toml", manifest)

        assert f"{named} holds a NUL" in run("install", "codex", "--bundle", home / "kit", code=1).stderr


def test_a_mirror_takes_no_stray_byte_for_a_secret(home):
    home.write(".claude.json", '{"mcpServers": {"a": {"command": "a", "args": ["café"]}}}'.encode("cp1252"))

    (server,) = run_json("mirror", "claude", "--to", "codex")["left_out"]

    assert server["reason"] == "it holds text that is not valid UTF-8"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_skill_arrives_as_plain_utf_8(home, encoding):
    home.write("sort/SKILL.md", SKILL.encode(encoding))

    run("install", "codex", "--bundle", home / "sort", "--yes")

    installed = home / ".agents/skills/sort/SKILL.md"
    assert installed.read_bytes() == SKILL.replace("${CLAUDE_SKILL_DIR}", installed.parent.as_posix()).encode()


def test_a_bundle_of_too_many_servers_is_refused():
    with pytest.raises(FlexError, match="over the limit of 200 servers"):
        Bundle("kit", {f"s{number}": Server(command="a") for number in range(201)})


def test_a_damaged_lock_file_is_named(home):
    home.write("shop/.git/HEAD", "ref: refs/heads/main\n")
    for fields, cause in [
        ({"source": "./\0"}, "cannot be printed"),
        ({"source": "./gone"}, "no folder of the project"),
        ({"source": ".", "ref": "main"}, "has no ref or commit"),
        ({"source": "a b"}, "no git URL"),
    ]:
        pin = fields | {"digest": "sha256:" + "0" * 64}
        home.write("shop/flex.lock", json.dumps({"version": 1, "bundles": {"kit": pin}}))
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(home / "shop")
            message = run("install", "--check", code=1).stderr
        assert cause in message
        assert "lock" in message
        assert "hint: " in message


@pytest.mark.parametrize(("folder", "installs_first"), [("shop", False), ("shop", True), (".", True)])
def test_without_the_ledger_an_uninstall_takes_no_permission_rule(home, folder, installs_first):
    settings = home.write(f"{folder}/.claude/settings.json", '{"permissions": {"deny": ["Read(.env)"]}}')
    desk = Server(command="desk", approve=["look"])
    kit = Bundle("kit", {"desk": desk}, instructions="Hello.", permissions=[Permission("deny", "Read(.env)")])
    project = home / folder if folder == "shop" else None
    install(kit, ["claude-code", "codex"], project=project)
    shutil.rmtree(home / ".flex")
    if installs_first:
        install(kit, ["claude-code"], project=project, force=True)

    result = uninstall(kit, project=project)

    assert parse(settings)["permissions"]["deny"] == ["Read(.env)"]
    assert "desk" not in settings.read_text()
    assert any("left the rule `deny Read(.env)`" in notice for notice in result.notices)
