"""Settings, archives, replies and source files that are past a limit are refused by name, and cost nothing else."""

import gzip
import hashlib
import os

import pytest
import zstandard

from flex.base import limits
from flex.cell.transfer import archive
from flex.notes.files import markdown
from tests.history.readers.transcripts import Claude
from tests.loopback import Reply
from tests.web.cells import build
from tests.web.services import Arxiv, HackerNews

DEEP = "is nested more than 100 levels deep"
LAUGHS = "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40))


def nest(depth):
    return "[" * depth + "]" * depth


NESTINGS = {
    "json": (limits.load_json, nest),
    "toml lists": (limits.load_toml, lambda depth: f"a = {nest(depth - 1)}"),
    "toml keys": (limits.load_toml, lambda depth: '"a" . ' * (depth - 1) + "a = 1"),
    "toml headers": (limits.load_toml, lambda depth: "[" + "a." * (depth - 2) + "a]"),
    "yaml flow": (limits.load_yaml, nest),
    "yaml block": (limits.load_yaml, lambda depth: "- " * depth + "a"),
    "yaml aliases": (
        limits.load_yaml,
        lambda depth: "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(depth - 1)),
    ),
}


@pytest.mark.parametrize("name", NESTINGS)
def test_every_way_to_nest_has_the_same_limit(name):
    load, text = NESTINGS[name]
    assert load(text(100))
    for depth in (101, 20_000):
        with pytest.raises(limits.OverLimit, match=DEEP):
            load(text(depth))


def test_what_only_looks_nested_is_read():
    dots = "a." * 500
    text = f'a = \'{dots}\'\nb = """\n{dots}\\""""\nc = [{"1.5, " * 500}] # {dots}'
    assert limits.load_toml(text) == {"a": dots, "b": f'{dots}"', "c": [1.5] * 500}
    assert limits.load_yaml(f"a: &a '{nest(500)}'\nb: *a") == {"a": nest(500), "b": nest(500)}


@pytest.mark.parametrize("text", [LAUGHS, "a: &a [*a]", f"a: &a {'x' * 10_000}\nb: [{'*a,' * 200}]"], ids=len)
def test_aliases_cannot_multiply(text):
    with pytest.raises(limits.OverLimit, match="alias"):
        limits.load_yaml(text)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: path.write_text(f"a = {nest(5000)}"), DEEP),
        (lambda path: path.write_text("#" * 5_000_000), "is over the limit of 4 MB"),
        (os.mkfifo, "is not an ordinary file"),
        (lambda path: path.symlink_to("/dev/zero"), "is not an ordinary file"),
        (lambda path: path.symlink_to("gone.toml"), "is a link to gone.toml, which does not exist"),
    ],
)
def test_settings_that_cannot_be_read_are_never_taken_for_none(home, flex, make, said):
    Claude("s").turn("a walrus", "Yes.").save(home)
    (home / ".flex").mkdir(exist_ok=True)
    make(home / ".flex/config.toml")

    assert f"config.toml {said}" in flex("init", "--module", "claude-code", "--no-embed", code=1).stderr


def test_an_export_that_unpacks_without_end_is_refused_before_it_is_written(home, flex):
    packer = zstandard.ZstdCompressor().compressobj(size=300 << 20)
    frame = b"".join(packer.compress(bytes(1 << 20)) for _ in range(300)) + packer.flush()
    bomb = home.write("bomb.flex", frame + archive.DIGEST_FRAME + hashlib.sha256(frame).digest())

    assert f"{bomb} unpacks to more than 1,000 times its size" in flex("import", bomb, code=1).stderr


def test_a_team_backup_that_unpacks_without_end_restores_nothing(home, flex):
    bomb = home.write("team.gz", gzip.compress(bytes(10**7)) * 100)

    refusal = flex("team", "restore", bomb, "--revoke-tokens", "--database", home / "new.db", code=1).stderr

    assert f"{bomb} unpacks to more than 100 times its size; nothing was changed" in refusal


def test_a_folder_keeps_the_text_of_files_that_are_too_deep_to_parse(home, flex):
    files = {
        "nested.js": "function a() {\n" * 20_000 + "}\n" * 20_000,
        "unclosed.py": "x = " + "[\n" * 100_000,
        "aliases.md": f"---\ntags: [kept]\n{LAUGHS}---\n",
        "keys.md": "+++\nb = 1\n" + "a." * 20_000 + "a = 1\n+++\n",
        "tables.md": ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 20,
    }
    for name, text in {**files, "tsconfig.json": f'{{"compilerOptions": {{"a": {nest(990)}}}}}'}.items():
        home.write(f"work/{name}", text + "\nwalrus\n" * (name in files))
    home.write("work/sound.ts", 'import { b } from "lib/b";\nexport function sound() { b(); }\n')

    flex("init", "--module", "filesystem", "--path", home / "work", "--name", "work", "--no-embed")

    problems = flex.query("SELECT source_id, problem FROM _raw_files WHERE problem IS NOT NULL", "work")
    assert {row["source_id"]: row["problem"] for row in problems} == {
        "nested.js": "not parsed, since it is nested more than 1,000 levels deep",
        "unclosed.py": "not parsed, since it is nested more than 1,000 levels deep",
        "aliases.md": "front matter has aliases that stand for more than 1,000,000 characters",
        "keys.md": f"front matter {DEEP}",
        "tables.md": "not parsed, since it has too many blocks and table cells",
    }
    assert flex.value("SELECT count(*) FROM keyword('walrus')", "work") == len(files)
    assert flex.value("SELECT tags FROM notes WHERE title = 'aliases'", "work") == "kept"
    assert "sound" in flex("search", "--cell", "work", "@callers b").stdout
    assert "sound.ts" in flex("locate", "sound", cwd=home / "work").stdout


def test_a_note_keeps_its_text_when_its_front_matter_is_past_a_limit():
    note = markdown.parse(f"---\ntags: {'[' * 900_000}\nkind: fact\n---\nA walrus.\n", "n")

    assert (note.text, note.kind, note.problem) == ("A walrus.", "fact", "has front matter whose `tags` cannot be read")


def test_the_catalogue_of_tools_names_a_file_past_a_limit_and_reads_the_others(home, flex):
    home.write(".hermes/config.yaml", LAUGHS)
    home.write(".cursor/mcp.json", f'{{"mcpServers": {nest(5000)}}}')
    home.write(".codex/config.toml", '[mcp_servers.walrus]\ncommand = "walrus"\n')

    flex("init", "--module", "tools", "--no-embed", code=None)

    assert flex.value("SELECT name FROM tools WHERE kind = 'mcp_server'", "tools") == "walrus"
    errors = flex.query("SELECT error FROM _sync_files WHERE error IS NOT NULL ORDER BY path", "tools")
    assert [row["error"] for row in errors] == [
        f"it {DEEP}",
        "it has aliases that stand for more than 1,000,000 characters",
    ]


ENTITIES = b'<!DOCTYPE feed [<!ENTITY a "aaaa">]><feed xmlns="http://www.w3.org/2005/Atom">&a;</feed>'


@pytest.mark.parametrize(
    ("kind", "body", "said"),
    [(Arxiv, ENTITIES, "did not answer with a feed"), (HackerNews, nest(500).encode(), DEEP)],
    ids=["xml", "json"],
)
def test_a_web_reply_past_a_limit_fails_its_fetch(home, kind, body, said):
    with kind().fill(2) as service:
        home.write(".flex/config.toml", service.config())
        service.fault = lambda request: Reply(body=body)

        assert said in build(service, "c")
