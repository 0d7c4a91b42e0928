"""A format changes only with its version, and one that is newer than ours is refused and left as it is."""

import gzip
import json
import re
from contextlib import closing

import apsw
import pytest

import flex as flex_api
from flex.base.home import Home
from flex.hooks import registry as hooks
from flex.install.storage import ledger
from tests.install.configs import run
from tests.released import saved, shapes
from tests.support import REPO


def test_no_format_has_changed_without_its_version(home):
    released, today = saved.record(saved.VERSIONS[-1])["formats"], shapes.today(Home())

    for name, then in released.items():
        assert today[name]["version"] >= then["version"], name
        if today[name]["version"] == then["version"]:
            how = f"{name}: raise its version, and add a migration where docs/contributing.md says"
            assert today[name]["parts"] == then["parts"], how
        elif name.startswith("team server"):
            assert then["parts"].items() <= today[name]["parts"].items(), f"{name}: a released script has changed"


def test_every_release_in_the_changelog_was_saved():
    headings = re.findall(r"^## (\S+)( \(unreleased\))?$", (REPO / "CHANGELOG.md").read_text(), re.MULTILINE)

    assert headings[0][0] == flex_api.__version__
    released = [version for version, unreleased in reversed(headings) if not unreleased]
    assert released == saved.VERSIONS, "run `python -m tests.released` for each release"


def test_hooks_read_todays_ledger():
    assert hooks.LEDGER_VERSION == ledger.VERSION, "teach flex/hooks/registry.py the new ledger, then raise its version"


def newer_json(path):
    path.write_text(json.dumps({"version": 99, "changed": "beyond recognition"}))


def newer_database(path):
    with closing(apsw.Connection(str(path))) as db:
        db.pragma("user_version", 99)


def newer_backup(path):
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"format":', b'"format":9', 1)))


NEWER = [
    (".flex/registry.db", newer_database, "status"),
    (".flex/installer/ledger.json", newer_json, "uninstall"),
    (".flex/installer/journal.json", newer_json, "uninstall"),
    (".flex/hooks.json", newer_json, "hook add more --on stop true"),
    (".flex/hubs.json", newer_json, "hub add ../saved/out/hub"),
    (".flex/run/relay-settings.json", newer_json, "relay start --cell codex --port 0 --foreground"),
    (".flex/team/node.db", newer_database, "team status"),
    (".flex/team-server/server.db", newer_database, "team token create eve"),
    ("../saved/out/team.backup", newer_backup, "team restore ../saved/out/team.backup --database new.db"),
]


def test_a_newer_format_is_refused_untouched(release, home, monkeypatch):
    monkeypatch.chdir(home.path)
    configs = home.snapshot((".flex", "new.db"))
    for name, change, command in NEWER:
        ours = (home / name).exists() and (home / name).read_bytes()
        change(home / name)
        newer = (home / name).read_bytes()

        assert "newer flex" in run(*command.split(), code=1).stderr, name
        assert (home / name).read_bytes() == newer, name

        (home / name).unlink()
        if ours:
            home.write(name, ours)
    assert home.snapshot((".flex", "new.db")) == configs


@pytest.mark.parametrize("name", ["hooks.json", "installer/ledger.json"])
def test_no_hook_of_a_newer_format_runs(release, home, name):
    file = home / ".flex" / name
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 99}))

    registry = hooks.Registry(Home())

    assert ("logger" if name == "hooks.json" else "tickets/open") not in registry.handlers()
    assert "newer flex" in str(registry.problems)
