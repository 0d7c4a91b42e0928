"""Seeded stories: bundles come and go in a generated config while its user edits it."""

import copy
import json
import random
import re

import pytest
import yaml

from flex.bundle import Bundle, Server, install, uninstall
from tests.install.configs import FORMATS, USER, dig, parse_text
from tests.install.every_part import with_parts
from tests.install.generated import Writer
from tests.support import rounds

SEEDS = rounds(8)
BUNDLES = [
    Bundle("one", {"one": Server(command="/opt/one", args=["--x", "a b"], env={"K": "yes"}, approve=["t"])}),
    Bundle("two", {"two": Server(url="https://two.example.test/mcp#x", headers={"X-Team": "1.0"})}),
    Bundle("three", {"three": Server(command="/opt/thrée: #3"), "four": Server(command="four")}),
]
OURS = [name for bundle in BUNDLES for name in bundle.servers]


def split(text, file, key, host):
    """The user's values and ours. A map on the way that is empty or null counts as absent."""
    users = copy.deepcopy(parse_text(text.removeprefix("\ufeff"), file.suffix, host))
    held = dig(users, key) or {}
    ours = {name: held.pop(name) for name in OURS if name in held}
    names = key.split(".")
    while names:
        parent = dig(users, ".".join(names[:-1])) if names[:-1] else users
        if parent and not parent.get(names[-1]):
            parent.pop(names[-1], None)
        names.pop()
    return users, ours


@pytest.mark.parametrize("host", FORMATS)
@pytest.mark.parametrize("edits", [False, True], ids=["untouched", "edited"])
def test_no_value_or_comment_is_lost(host, edits, home):
    name, key = USER[host]
    for seed in range(SEEDS):
        rng = random.Random(f"{host} {edits} {seed}")
        writer = Writer(rng, host)
        original = text = writer.config(key)
        file = home.write(name, text)
        users, comments = split(text, file, key, host)[0], list(writer.comments)
        installed = []
        for bundle in [*rng.choices(BUNDLES, k=4), None, None, None]:
            if bundle is None and not installed:
                break
            bundle = bundle or rng.choice(installed)
            if bundle in installed:
                uninstall(bundle, [host])
                installed.remove(bundle)
            else:
                install(bundle, [host])
                installed.append(bundle)
            earlier, text = text, file.read_bytes().decode()
            story = f"seed {seed}:\n{earlier}\n--- became ---\n{text}"
            now, ours = split(text, file, key, host)
            assert now == users, story
            assert set(ours) == {name for one in installed for name in one.servers}, story
            assert all(text.count(comment) == 1 for comment in comments), story
            assert "\r\n" not in original or "\n" not in text.replace("\r\n", "") or edits, story
            for _ in range(3 * edits):
                attempt = writer.edited(text)
                try:
                    theirs, still_ours = split(attempt, file, key, host)
                except (ValueError, AttributeError, TypeError, yaml.YAMLError):
                    continue
                is_strict_enough = host != "gemini" or not has_trailing_comma(attempt)
                if still_ours == ours and is_strict_enough and isinstance(theirs, dict):
                    users, text = theirs, attempt
                    comments = [comment for comment in writer.comments if comment in text]
                    file.write_bytes(text.encode())
        assert edits or file.read_bytes() == original.encode(), f"seed {seed}"


def test_what_the_user_writes_in_a_parts_file_or_beside_its_rules_stays(home):
    hosts, rng = ["claude-code", "opencode"], random.Random(0)
    bundles = [with_parts(bundle) for bundle in BUNDLES[:2]]
    settings, mine, edited = home.write(".claude/settings.json", '{"permissions": {"deny": []}}'), [], {}
    for step in range(12):
        rng.choice([install, install, uninstall])(rng.choice(bundles), hosts)
        if files := sorted(home.path.glob(".c*/**/*.md")):
            file = rng.choice(files)
            edited[file] = f"{file.read_text()}mine {step}\n"
            file.write_text(edited[file])
        held = json.loads(settings.read_text())
        mine.append(f"Bash(mine {step})")
        held["permissions"]["deny"].insert(rng.randint(0, len(held["permissions"]["deny"])), mine[-1])
        settings.write_text(json.dumps(held))
    for bundle in bundles:
        uninstall(bundle, hosts)

    assert {file: file.read_text() for file in home.path.glob(".c*/**/*.md")} == edited
    assert sorted(json.loads(settings.read_text())["permissions"]["deny"]) == sorted(mine)


def has_trailing_comma(text):
    bare = re.sub(r'"(?:[^"\\]|\\.)*"|//.*|/\*.*?\*/', lambda found: "0" * found.group().startswith('"'), text)
    return re.search(r",\s*[\]}]", bare)


def test_markdown_keeps_every_line_of_the_user(home):
    pieces = [
        "# Title",
        "",
        "text  ",
        "```",
        "~~~",
        "<!-- a remark -->",
        "- item",
        "---",
        "grüße",
        "    code",
        "\x0c\u2028",
    ]
    bundles = [Bundle(name, instructions=f"Use {name}.\n\n```sh\n{name} --help\n```") for name in ("one", "two")]
    for seed in range(SEEDS * 3):
        rng = random.Random(seed)
        end, edits = rng.choice(["\n", "\r\n"]), seed % 2
        original = end.join(rng.choices(pieces, k=rng.randrange(8))) + rng.choice(["", end])
        file, added = home.write(".codex/AGENTS.md", original), []
        for act, bundle in [
            *((install, one) for one in bundles),
            *((uninstall, one) for one in rng.sample(bundles, 2)),
        ]:
            act(bundle, ["codex"])
            lines = file.read_bytes().decode().split("\n")
            assert (f"Use {bundle.name}." in "".join(lines)) == (act is install), f"seed {seed}"
            if edits:
                added.append(f"mine {len(added)}")
                lines.insert(rng.randint(0, len(lines)), added[-1])
                file.write_bytes("\n".join(lines).encode())
        words = file.read_bytes().decode()
        assert all(line in words for line in added), f"seed {seed}"
        for line in added:
            words = words.replace(line, "")
        assert words.split() == original.split() if edits else words == original, f"seed {seed}"
