"""What is the user's is never shown, respelled or deleted."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from flex import bundle
from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.install import purge
from flex.install.formats.document import Document
from flex.install.planning import server_entries
from flex.install.program.layout import stable_command
from tests.install.configs import SKILL, USER, install, parse, run, run_json

ONLY_THE_ENTRY = ("--no-skills", "--no-instructions", "--no-hooks")
SECRETS = [
    ("claude-code", '{\n  "primaryApiKey": "hush1"\n}\n'),
    ("cursor", '{"mcpServers":{"db":{"args":["-p","hush1"],"env":{"GH":"hush\\"2"},"url":"https://x.example/hush3"}}}'),
    ("zed", '{\n  "pin": 7654321 // was hush1, and isn\'t hush2\n}\n'),
    ("openclaw", "{gateway:{auth:'hush1'}}"),
    ("codex", "[mcp_servers.z]\nurl = 'https://x.example/hush1/sse' # hush2\n"),
    ("codex", 'key = """\nhush1="""\n'),
    ("hermes", "db: postgres://hush1:hush2@hush3/x\n"),
    ("goose", "key: |\n  hush1==\n"),
]


def assert_private(text):
    assert "hush" not in text and "7654321" not in text


@pytest.mark.parametrize(("host", "text"), SECRETS)
def test_no_diff_shows_a_value_of_the_users(home, host, text):
    file = home.write(USER[host][0], text)
    command = os.path.abspath("/opt/my flex/flexcell")
    arguments = (host, *ONLY_THE_ENTRY, "--command", command)
    planned = install(*arguments, "--dry-run").stdout
    file.chmod(0o400)
    by_hand = install(*arguments, code=1).stderr
    file.chmod(0o600)
    install(*arguments)
    for said in (planned, by_hand, run("uninstall", "--dry-run").stdout):
        assert_private(said)
        assert json.dumps(command) in said and "FLEX_HOST" in said and "serve" in said


def test_nor_does_the_diff_of_an_entry_that_force_replaces_or_brings_back(home):
    home.write(".cursor/mcp.json", json.dumps({"mcpServers": {"flex": {"command": "x", "args": ["hush"]}}}, indent=2))
    assert_private(install("cursor", "--force", "--dry-run").stdout)
    install("cursor", "--force")
    assert_private(run("uninstall", "--dry-run").stdout)


def test_nor_does_a_refusal_of_a_password_that_reads_as_an_alias(home):
    home.write(".hermes/config.yaml", "password: *hush\n")
    assert_private(install("hermes", code=1).stderr)


@pytest.mark.parametrize("value", ["on", "No", "1.10", "0755", "1e3", "1_000", "2024-01-01", "12:30", ".inf", '"on"'])
def test_a_yaml_value_keeps_its_spelling_when_its_entry_is_written_again(home, value):
    file = home.write(".hermes/config.yaml", f"mcp_servers:\n  flex:\n    command: other\n    theirs: {value}\n")
    before = parse(file)
    install("hermes", "--force", *ONLY_THE_ENTRY)
    file.write_text(file.read_text() + f"    added: {value}\nlater: 1\n")

    install("hermes", "--command", "/opt/flexcell", *ONLY_THE_ENTRY)
    assert f"added: {value}\n" in file.read_text()
    run("uninstall")
    assert f"theirs: {value}\n" in file.read_text() and parse(file) == before | {"later": 1}


@pytest.mark.parametrize(("word", "enabled"), [("false", False), ("no", False), ("Off", False), ("yes", True)])
def test_an_entry_can_be_switched_off_in_any_of_yamls_words(word, enabled):
    assert server_entries.launch_of(Document("yaml", f"command: x\nenabled: {word}".encode()).data).enabled is enabled


def test_lines_in_a_second_copy_of_the_block_stay(home):
    install("codex")
    file = home / ".codex/AGENTS.md"
    block = file.read_text()
    file.write_text(block + block.replace("<!-- flex:end", "My line.\n<!-- flex:end"))
    run("uninstall")
    assert file.read_text() == "My line.\n"


def test_a_config_that_moved_into_a_dotfiles_checkout_leaves_no_dangling_link(home):
    install("cursor")
    file = home / ".cursor/mcp.json"
    file.symlink_to(file.rename(home / "mcp.json"))
    run("uninstall")
    assert file.is_symlink() and parse(file) == {}


@pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can make a file of another user's")
def test_a_file_keeps_an_owner_that_this_user_could_not_give_it(home, monkeypatch):
    def refuse(*_):
        raise PermissionError

    file = home.write(".cursor/mcp.json", "{}")
    os.chown(file, 1234, 5678)
    monkeypatch.setattr(os, "chown", refuse)
    install("cursor")
    assert "flex" in parse(file)["mcpServers"] and (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)


def test_a_clone_is_told_what_uninstall_had_to_leave(home, monkeypatch):
    monkeypatch.chdir(home.write("shop/README.md", "Shop\n").parent)
    install("cursor", "--scope", "project")
    shutil.rmtree(home / ".flex")
    skill = home.write(f"shop/.cursor/{SKILL}", "From an older flex.\n")
    (note,) = run_json("uninstall", "--scope", "project")["notices"]
    assert skill.exists() and str(skill) in note


def test_a_flex_from_another_home_writes_a_command_that_exists(home, tmp_path, monkeypatch):
    root = tmp_path / "admin/.local/share/flexcell"
    (root / "env.abcdef/command").mkdir(parents=True)
    (root / "env.abcdef/command/flexcell").touch()
    (root / "current").symlink_to("env.abcdef")
    monkeypatch.setattr(sys, "prefix", str(root / "env.abcdef"))
    assert stable_command(Home()) == str(root / "current/command/flexcell")


def test_a_purge_spares_the_users_own_folders_of_the_same_names(home, monkeypatch):
    for name in ("backups/photos.tar", "logs/build.log", "cache/pip/wheel"):
        os.utime(home.write(f"data/{name}", "Mine."), (0, 0))
    os.utime(home / "data/cache/pip", (0, 0))
    home.write(".cursor/mcp.json", "{}")
    before = home.snapshot()
    monkeypatch.setenv("FLEX_HOME", str(home / "data"))
    install("cursor")
    home.write("data/backups/0b5e6c1a-7f3d-4e2b-9a10-5c4d3e2f1a0b.format-1.db", "History.")
    home.write("data/logs/service.log", "Started.")

    run("uninstall", "--purge", "--yes")

    assert {name: held for name, (held, _) in home.snapshot().items()} == {
        name: held for name, (held, _) in before.items()
    }


def test_a_purge_is_refused_while_it_holds_the_only_copy_of_a_projects_entry(home, monkeypatch):
    file = home.write("shop/.mcp.json", '{"mcpServers": {"flex": {"command": "mine"}}}')
    monkeypatch.chdir(file.parent)
    install("claude-code", "--scope", "project", "--force")
    assert ".mcp.json" in run("uninstall", "--purge", "--yes", code=1).stderr
    run("uninstall", "--scope", "project")
    run("uninstall", "--purge", "--yes")
    assert parse(file) == {"mcpServers": {"flex": {"command": "mine"}}}


def test_a_skill_of_the_same_name_is_given_none_of_a_bundles_files(home):
    home.write("kit/triage/run.sh", "true\n")
    kit = bundle.Bundle("kit", skills=[home.write("kit/triage/SKILL.md", "Ours.\n").parent])
    home.write(".agents/skills/triage/SKILL.md", "Mine.\n")
    before = home.snapshot()
    result = bundle.install(kit, ["codex"])
    assert home.snapshot() == before and "did not write it" in result.notices[0]
    assert len(bundle.install(kit, ["codex"], force=True).changes) == 2
    bundle.uninstall(kit)
    assert home.snapshot() == before


def test_a_purge_knows_every_name_that_flex_makes_in_its_folder():
    source = "".join(file.read_text() for file in Path(purge.__file__).parents[1].rglob("*.py"))
    names = {"flex-transfer", *re.findall(r'(?i)home(?:\(\))?\.(?:make|path)\("([^"]+)"', source)}
    names -= {"presets", "notes"}  # The user writes those.
    home = Home()
    for name in names:
        home.make(name)
    assert names - set(map(os.path.basename, purge.data_paths(home))) == set(), "add these to flex/install/purge.py"
