"""A config or bundle past a limit is refused by name, and nothing is written."""

import os

import pytest

from flex.base import limits
from tests.install.configs import FORMATS, USER, install, run, servers, stamps

ALIASES = "a0: &a0 [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"a{level}: &a{level} [{','.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)


def nested(file, depth):
    value = "[" * depth + "]" * depth
    return f"deep = {value}\n" if file.endswith(".toml") else f'{{"deep": {value}}}\n'


def is_refused(home, host, reason):
    # Not a snapshot, which would read a file that is too large.
    before = stamps(home.path)
    assert f"{home / USER[host][0]} {reason}" in install(host, code=1).stderr
    assert f"{USER[host][0]} {reason}" in run("doctor", host, code=1).stdout
    return stamps(home.path) == before


@pytest.mark.parametrize(
    ("host", "depth"), [(host, limits.DEPTH + 1) for host in USER] + [(host, 100_000) for host in FORMATS]
)
def test_a_config_that_is_nested_too_deeply(home, host, depth):
    home.write(USER[host][0], nested(USER[host][0], depth))
    assert is_refused(home, host, "is nested more than 100 levels deep")


@pytest.mark.parametrize("host", ["cursor", "openclaw", "codex", "goose"])
def test_a_config_just_below_the_limit_is_edited(home, host):
    home.write(USER[host][0], nested(USER[host][0], limits.DEPTH - 1))
    install(host)
    assert '"flex"' in (home / USER[host][0]).read_text() or "flex" in servers(home.path, host)


@pytest.mark.parametrize("host", FORMATS)
def test_a_config_that_is_too_large(home, host):
    os.truncate(home.write(USER[host][0], ""), limits.JSON_BYTES + 1)
    assert is_refused(home, host, "is over the limit of")


@pytest.mark.parametrize("host", ["goose", "hermes"])
def test_aliases_that_multiply(home, host):
    home.write(USER[host][0], ALIASES)
    assert is_refused(home, host, "has aliases that stand for more than")


def test_a_long_json5_file_keeps_its_values(home):
    members = ",\n".join(f"k{number}: {{text: 'it\\'s', list: [\"a\\n\", true,]}}" for number in range(400))
    file = home.write(USER["openclaw"][0], text := f"{{\n{members}\n}}\n")
    install("openclaw")
    assert members in file.read_text()
    run("uninstall")
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("name", "spoil", "reason"),
    [
        ("bundle.toml", lambda file: file.write_text(nested(".toml", 100_000)), "is nested more than"),
        ("bundle.toml", lambda file: file.write_text("a" + ".a" * 100_000 + " = 1"), "is nested more than"),
        ("rules.md", lambda file: os.truncate(file, 10**9), "is over the limit of 4 MB"),
        ("rules.md", lambda file: (file.unlink(), os.mkfifo(file)), "is not an ordinary file"),
        ("skills/one/data", lambda file: os.truncate(file, 10**9), "takes the bundle's skills over the limit"),
        ("skills/one/data", lambda file: (file.unlink(), os.mkfifo(file)), "is not an ordinary file"),
    ],
)
def test_a_bundles_file(home, name, spoil, reason):
    home.write("tool/bundle.toml", 'name = "tool"\ninstructions = "rules.md"\n')
    for file in ("rules.md", "skills/one/SKILL.md", "skills/one/data"):
        home.write(f"tool/{file}", "Text\n")
    spoil(home / "tool" / name)

    assert f"{os.path.normpath(name)} {reason}" in install("codex", "--bundle", home / "tool", code=1).stderr
    assert not (home / ".codex").exists()
