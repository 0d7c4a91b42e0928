"""Where a plain entry would change what the user's own settings do."""

import json
import subprocess

from flex.base.home import Home
from flex.hosts import identity
from flex.hosts.tools import kind_of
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

    install("kilo", "--scope", "project", "--bundle", kit)

    config = (project / ".kilo/kilo.json").read_text()
    assert "${KIT_TOKEN}" in config
    assert "{env:" not in config


def test_neither_is_taken_for_opencode():
    assert identity.host_of(Home({"HOME": "/h", "OPENCODE": "1", "KILO_PID": "7"})) == "kilo"
    assert [kind_of(tool) for tool in ("Execute", "execute", "background_process")] == ["shell", "other", "shell"]
