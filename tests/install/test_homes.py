"""The awkward homes of the public sample data."""

import json

import pytest

from tests.install.configs import USER, dig, holds_all_of, install, parse, run, stamps
from tests.support import SHARED

CASES = SHARED / "homes" / "cases.json"


@pytest.mark.parametrize("case", json.loads(CASES.read_text()) if CASES.exists() else [], ids=lambda case: case["name"])
def test_an_awkward_home(case, home, shared):
    home.copy(shared / "homes" / case["name"] / "home")
    for link, target in case.get("symlinks", {}).items():
        (home / link).parent.mkdir(exist_ok=True)
        (home / link).symlink_to(target)
    for name, mode in case.get("modes", {}).items():
        (home / name).chmod(int(mode, 8))
    host, file, before = case["host"], home / case["file"], home.snapshot()
    if case["expect"] == "refuse":
        assert str(file) in install(host, code=1).stderr
        assert home.snapshot() == before
        return
    values = parse(file, host)

    install(host)

    config = file if host == "opencode" else home / USER[host][0]
    assert "flex" in dig(parse(config, host), USER[host][1])
    assert holds_all_of(parse(file, host), values)
    assert all(text.encode() in file.read_bytes() for text in case.get("keep", ()))
    assert not any((home / name).exists() for name in case.get("never_create", ()))
    assert all(home.snapshot()[name][1] == mode for name, (_, mode) in before.items())
    written = stamps(home.path)
    install(host)
    assert stamps(home.path) == written
    run("uninstall", host)
    assert home.snapshot() == before
