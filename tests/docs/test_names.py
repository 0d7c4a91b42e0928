"""What the manual names exists, and what exists is in the manual."""

import re
import shlex
import tomllib
from fnmatch import fnmatchcase

import pytest

from flex.base.home import Home
from flex.cli.app import build
from flex.kinds import KINDS
from flex.query import presets
from tests.docs import manual
from tests.support import REPO

ROOT = build()
SOURCES = sorted((REPO / "flex").rglob("*.py"))
SETTINGS = "docs/reference/settings.md"
FOR_THE_LEXER = {"flex scan.l", "flex -V", "flex < scan.l"}
NOT_COMMANDS = {"flex hub 1", "flex COMMAND --help", *FOR_THE_LEXER}
OTHERS_FLAGS = {"--seed", "--seconds"}


def commands(group=ROOT, above=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*above, name))
        else:
            yield " ".join((*above, name)), command


def flags(command):
    return {"-h", "--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}


def resolved(words):
    """The command that these words name, and the words that are left for it."""
    command = ROOT
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def check_mention(mention):
    if found := re.match(r"(?:flex|flexcell|\S*/flexcell) (.*)", mention, re.S):
        # Up to the end of this command, without quoted text and what follows `--`.
        words = re.split(r"\s(?:--|\||&&)\s|;", re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", found[1]) + " ")[0].split()
        command, words = resolved(words)
        named = {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}
        assert named <= flags(command), mention


def shell_lines(page):
    for block in manual.blocks(page):
        if block.language in ("sh", "powershell", "console"):
            lines = re.findall(r"(?m)^\$ (.*)", block.code) if block.language == "console" else block.code.splitlines()
            for line in lines:
                line = re.sub(r"^(\w+=\S*\s)+", "", line)
                yield re.sub(r"^(bash install\.sh|curl .* \| bash -s --|.* install\.ps1)", "flex install", line)


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_commands_in_blocks_parse(page):
    for line in shell_lines(page):
        if line.startswith("flex "):
            command, words = resolved(shlex.split(line, comments=True)[1:])
            command.make_context("flex", words)


def test_few_blocks_are_left_unrun():
    unrun = [page for page in manual.PAGES for block in manual.blocks(page) if not block.runs]
    assert len(unrun) <= 10, unrun


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_commands_and_flags_in_prose_exist(page):
    known = OTHERS_FLAGS.union(*(flags(command) for _, command in commands()))
    prompts = [span for block in manual.blocks(page) for span in re.findall(r"`([^`]+)`", block.code)]
    for span in {*manual.spans(page), *prompts} - NOT_COMMANDS:
        check_mention(span.replace("bash install.sh", "flex install"))
        if span.startswith("--"):
            assert set(re.findall(r"--[a-z][a-z-]*", span)) <= known, span


def test_the_commands_that_hints_and_skills_name_exist():
    texts = [path.read_text() for path in (REPO / "templates").rglob("*.md")]
    texts += [path.read_text() for path in (*SOURCES, REPO / "install.sh") if path.name != "lexer.py"]
    mentions = {span for text in texts for span in re.findall(r"`(flex(?:cell)? [a-z][^`{$\"\n]*)[`{$]", text)}
    assert mentions
    for mention in mentions - NOT_COMMANDS:
        check_mention(mention)


def test_every_command_is_documented():
    shown = [line for page in manual.PAGES for line in (*manual.spans(page), *shell_lines(page))]
    assert [name for name, _ in commands() if not any(f"{line} ".startswith(f"flex {name} ") for line in shown)] == []


def test_every_preset_is_documented_and_none_is_invented():
    real = {preset.name for kind in KINDS for preset in presets.load_all(kind, Home())[0]}
    named = {page: set(re.findall(r"(?m)^@([a-z-]+)", "\n".join(manual.spans(page)))) for page in manual.PAGES}
    assert named["docs/reference/views-and-presets.md"] == real
    assert set().union(*named.values()) <= real


def promised(name):
    """tests/surface holds these lists to the code."""
    return re.sub(r"(?m)^\+ ", "", (REPO / "tests/surface/snapshots" / f"{name}.txt").read_text())


def test_the_views_and_columns_that_are_named_exist():
    rows = re.findall(r"(?m)^\| `\w.*", manual.text("docs/reference/views-and-presets.md"))
    assert rows
    assert set(re.findall(r"`(\w+)`", "".join(rows))) <= set(re.findall(r"\w+", promised("views")))


def keys(table, above=()):
    for name, value in table.items():
        yield from keys(value, (*above, name)) if isinstance(value, dict) else [".".join((*above, name))]


def test_every_setting_is_documented_and_none_is_invented():
    rows = re.findall(r"(?m)^\| (`[a-z].*?) \|", manual.text(SETTINGS))
    documented = {
        re.sub(r"NAME|MODEL", "*", re.sub(r"(?<=MODEL\.).*", "*", name))
        for row in rows
        for name in re.findall(r"`(.*?)`", row)
    }
    assert documented == set(re.findall(r"(.*): ", promised("settings")))
    for block in (block for page in manual.PAGES for block in manual.blocks(page) if block.file == "config.toml"):
        for key in keys(tomllib.loads(block.code)):
            assert any(fnmatchcase(key, name) for name in documented), key


def test_every_variable_is_documented_and_none_is_invented():
    # FLEX_UNSET is never set: its default stands for a dollar sign in Gemini CLI's settings.
    real = set(promised("environment").split()) - {"FLEX_UNSET"}
    named = {page: set(re.findall(r"\bFLEX_[A-Z_]+", manual.text(page))) for page in manual.PAGES}
    assert named[SETTINGS] == real == set().union(*named.values())
