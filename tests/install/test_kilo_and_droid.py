"""Where a plain entry would change what the user's own settings do."""

import json
import subprocess

import pytest

from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.hosts import identity
from flex.hosts.tools import kind_of
from flex.install import status
from tests.install.configs import install, parse, run

OWN = {"hooks": [{"type": "command", "command": "echo mine"}]}


def test_droids_entries_hide_none_of_the_users_hooks_and_are_hidden_by_none(home):
    """For each event, a list in `hooks.json` takes the place of the one in `settings.json`."""
    hooks = home.write(".factory/hooks.json", json.dumps({"Stop": [OWN]}))
    settings = home.write(".factory/settings.json", json.dumps({"hooks": {"Stop": [OWN], "SessionStart": [OWN]}}))
    before = home.snapshot()

    for _ in range(2):
        install("droid")

        read = parse(settings)["hooks"] | parse(hooks)
        for event, users in (("Stop", [OWN]), ("SessionStart", [OWN]), ("UserPromptSubmit", [])):
            assert read[event][:-1] == users
            assert "hook run droid" in read[event][-1]["hooks"][0]["command"]
    run("uninstall")
    assert home.snapshot() == before


def test_doctor_brings_droids_entry_to_the_hooks_that_the_user_added_later(home, flex):
    settings = home.write(".factory/settings.json", json.dumps({"hooks": {"SessionStart": [OWN]}}))
    hooks = home / ".factory/hooks.json"
    install("droid")
    settings.write_text(json.dumps({"hooks": parse(settings)["hooks"] | {"Stop": [OWN]}}))
    hooks.write_text(json.dumps(parse(hooks) | {"SessionStart": [OWN]}))

    found = [finding.reason for finding in status.check(Home())]
    flex("doctor", "droid", "--fix")

    assert ["runs only one of the two lists" in reason for reason in found] == [True, True]
    read = parse(settings)["hooks"] | parse(hooks)
    for event in ("Stop", "SessionStart"):
        assert read[event][:-1] == [OWN]
        assert "hook run droid" in read[event][-1]["hooks"][0]["command"]
    assert status.check(Home()) == []


@pytest.mark.parametrize(
    "listed", ["[OWN]", "[ OWN, OWN ]", "[ // first\r\n    // mine\r\n    OWN\r\n  ]", "[/* a\n b */\n  OWN]"]
)
def test_droids_guard_comes_before_a_hook_that_could_allow_the_call(home, flex, listed):
    mine = '{"model": "a", "hooks": {"PreToolUse": ' + listed.replace("OWN", json.dumps(OWN)) + "}}"
    settings = home.write(".factory/settings.json", "")
    settings.write_bytes(mine.encode())
    install("droid")
    flex("hook", "add", "--builtin", "destructive")

    guarded = settings.read_bytes().decode()
    assert guarded.index("hook run droid pre_tool") < guarded.index("echo mine")

    settings.write_bytes(guarded.replace('"a"', '"b"').encode())
    run("uninstall")
    assert settings.read_bytes().decode() == mine.replace('"a"', '"b"')


def test_kilo_gets_no_config_that_would_make_it_allow_every_command(home):
    install("kilo")
    assert not list(home.path.glob(".config/kilo/*.json*"))

    # Kilo's first start makes one.
    made = home.write(".config/kilo/kilo.jsonc", "{}")
    install("kilo")

    assert made.read_text() == "{}"
    assert list(parse(home / ".kilo/kilo.json")["mcp"]) == ["flex"]


def test_a_projects_config_for_kilo_names_no_variable(home, monkeypatch):
    project = home.write("shop/README.md", "").parent
    subprocess.run(["git", "init", "-q", project], check=True)
    monkeypatch.chdir(project)
    server = '[servers.desk]\ncommand = "desk"\nenv = { DESK_KEY = "${KIT_TOKEN}" }\n'
    kit = home.write("kit/bundle.toml", f'name = "kit"\n{server}').parent

    done = install("kilo", "--scope", "project", "--bundle", kit, code=1 if WINDOWS else 0)

    if WINDOWS:
        # A project's entry cannot name the `sh` that would expand it.
        assert "install it at user scope" in done.stderr and not (project / ".kilo").exists()
        return
    config = (project / ".kilo/kilo.json").read_text()
    assert "${KIT_TOKEN}" in config
    assert "{env:" not in config


def test_neither_is_taken_for_opencode():
    assert identity.host_of(Home({"HOME": "/h", "OPENCODE": "1", "KILO_PID": "7"})) == "kilo"
    assert [kind_of(tool) for tool in ("Execute", "execute", "background_process")] == ["shell", "other", "shell"]
