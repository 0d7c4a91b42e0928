"""The promises that every host and scope inherits."""

import pytest

from flex.base.system import WINDOWS
from flex.hosts import HOSTS
from flex.install.program.layout import ENDING
from tests.install.configs import PROJECT, USER, argv, env_of, install, lived_in, run, run_json, servers, stamps
from tests.support import BIN, ScratchHome, move_home

ODD = "Zoë O'Neil & 日本 #1; {x}" if WINDOWS else """Zoë O'Neil "日本" #1: {x}\\"""
EVERY = [(name, scope) for name, host in HOSTS.items() for scope in host.scopes]
CONFIGS_ALONE = ("--no-skills",)
"""Skills are files of their own, and half of the cost."""


@pytest.fixture(params=["empty", "lived in"])
def place(request, tmp_path, monkeypatch, host, scope):
    """The folder that gets the files, in a HOME with an odd name."""
    home = ScratchHome(tmp_path / ODD)
    move_home(monkeypatch, home.path)
    monkeypatch.setenv("FLEX_HOME", str(home / ".flex"))
    place = home if scope == "user" else ScratchHome(home / "src/shop")
    monkeypatch.chdir(place.path)
    if request.param == "lived in" and (config := (USER if scope == "user" else PROJECT).get(host)):
        place.write(config[0], lived_in(*config)).chmod(0o640)
    place.home = home
    place.flags = ("--scope", scope, *(CONFIGS_ALONE if request.param == "lived in" else ()))
    return place


@pytest.mark.parametrize(("host", "scope"), EVERY)
def test_install_works_changes_nothing_the_second_time_and_leaves_no_trace(host, scope, place):
    before = place.home.snapshot(ignore=())
    assert "+++ " in install(host, *place.flags, "--dry-run").stdout
    assert place.home.snapshot(ignore=()) == before

    install(host, *place.flags)

    if scope == "user":
        entry = servers(place.path, host)["flex"]
        assert argv(entry) == [str(BIN / f"flexcell{ENDING}"), "serve"]
        assert env_of(entry) == {"FLEX_HOST": host, "FLEX_HOME": str(place / ".flex")}
    elif host in PROJECT:
        assert argv(servers(place.path, host, PROJECT)["flex"]) == ["flexcell", "serve"]
    written = stamps(place.home.path)
    install(host, *place.flags)
    assert stamps(place.home.path) == written
    assert [(row["name"], row["drifted"]) for row in run_json("hosts") if row["installed"]] == [(host, False)]
    run("uninstall", host, "--scope", scope)
    assert place.home.snapshot() == before
    assert not list((place.home / ".flex").glob("backups/*/*"))


@pytest.mark.parametrize("host", HOSTS)
def test_uninstall_keeps_what_was_written_meanwhile(host, home):
    file, key = USER[host]
    config = home.write(file, lived_in(file, key))
    install(host, *CONFIGS_ALONE)
    config.write_text(config.read_text().replace("/opt/docs", "/srv/handbook"))

    run("uninstall", host)

    assert config.read_text() == lived_in(file, key).replace("/opt/docs", "/srv/handbook")


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("edited", [False, True])
def test_force_replaces_a_foreign_entry_and_uninstall_brings_it_back(host, edited, home):
    file, key = USER[host]
    config = home.write(file, lived_in(file, key).replace("docs", "flex"))
    before, theirs = home.snapshot(), servers(home.path, host)
    assert "--force" in install(host, code=1).stderr
    assert home.snapshot() == before

    install(host, "--force", *CONFIGS_ALONE)
    assert argv(servers(home.path, host)["flex"])[1:] == ["serve"]
    install(host, *CONFIGS_ALONE)
    if edited:
        config.write_text(config.read_text() + "\n")
    run("uninstall", host)

    assert servers(home.path, host) == theirs
    assert edited or home.snapshot() == before


def test_hosts_come_and_go_in_any_order_and_shared_skills_stay_until_the_last(home):
    before = home.snapshot()
    install(*HOSTS)
    for host in sorted(set(HOSTS) - {"zed"}):
        run("uninstall", host)
    assert (home / ".agents/skills/flex-history-search/SKILL.md").exists()
    run("uninstall", "zed")
    assert home.snapshot() == before
