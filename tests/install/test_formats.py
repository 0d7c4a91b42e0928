"""Configs as people save them: what is kept, what is refused, and how our entry is spelled."""

import os

import pytest

from flex.base.system import WINDOWS
from flex.bundle import Bundle, Server
from flex.bundle import install as install_bundle
from flex.bundle import uninstall as uninstall_bundle
from flex.install.formats.markdown import Markdown
from tests.install.configs import USER, install, parse, run, servers
from tests.support import move_home, posix_only

X = Bundle("x", {"x": Server(command="/x")})
ENTRY = '{"command": "/x", "args": []}'


@pytest.mark.parametrize(
    ("host", "before", "after"),
    [
        ("zed", '{"a":1}', '{"a":1,"context_servers":{"x":{"command":"/x","args":[]}}}'),
        ("zed", '{ "context_servers": { "a": {}, } }', f'{{ "context_servers": {{ "a": {{}}, "x": {ENTRY}, }} }}'),
        (
            "zed",
            '{\r\n\t"context_servers": {\r\n\t\t"a": {} // mine\r\n\t}\r\n}',
            '{\r\n\t"context_servers": {\r\n\t\t"a": {}, // mine\r\n\t\t"x": {\r\n\t\t\t"command": "/x",\r\n'
            '\t\t\t"args": []\r\n\t\t}\r\n\t}\r\n}',
        ),
        (
            "zed",
            '{\r\n "context_servers": {\n  "a": 1\n }\n}',
            '{\r\n "context_servers": {\n  "a": 1,\r\n  "x": {\r\n   "command": "/x",\r\n   "args": []\r\n  }\n }\n}',
        ),
        ("codex", "a = 1 # last", 'a = 1 # last\n\n[mcp_servers.x]\ncommand = "/x"\nargs = []\n'),
        ("codex", "mcp_servers = {}\n", 'mcp_servers = { x = { command = "/x", args = [] } }\n'),
        (
            "codex",
            "mcp_servers = {\n  a = { b = 1 }, # TOML 1.1\n}\n",
            'mcp_servers = {\n  a = { b = 1 }, # TOML 1.1\n  x = { command = "/x", args = [] },\n}\n',
        ),
        (
            "codex",
            "mcp_servers.a.b = 1\n[t]\n",
            'mcp_servers.a.b = 1\nmcp_servers.x.command = "/x"\nmcp_servers.x.args = []\n[t]\n',
        ),
        ("hermes", "mcp_servers: {}  # none\n", "mcp_servers: {x: {command: /x, args: []}}  # none\n"),
        ("hermes", "mcp_servers:  # none\nb: 1\n", "mcp_servers:  # none\n  x:\n    command: /x\n    args: []\nb: 1\n"),
        (
            "hermes",
            "a:\n    b: 1\n# end\n",
            "a:\n    b: 1\n# end\nmcp_servers:\n    x:\n        command: /x\n        args: []\n",
        ),
    ],
)
def test_the_entry_follows_the_files_own_style_and_comes_out_without_a_backup(host, before, after, home):
    file = home.write(USER[host][0], before)
    install_bundle(X, [host])
    assert file.read_bytes().decode() == after

    for backup in (home / ".flex/backups/installer").iterdir():
        backup.unlink()
    uninstall_bundle(X)
    assert file.read_bytes().decode().rstrip("\n") == before.rstrip("\n")


@pytest.mark.parametrize(
    ("host", "content"),
    [
        ("cursor", b""),
        ("cursor", b" \n"),
        ("cursor", b"null\n"),
        ("cursor", b"\xef\xbb\xbf"),
        ("cursor", b'{"mcpServers": {"flex": null}}'),
        ("cursor", b'{"a": 1, "a": 2, "caf\xe9": 1e999, "mcp\\u0053ervers": {"flex2": {}, "Flex": {}}}'),
        ("cursor", b'{\r  "a": 1\r}\r'),
        ("cursor", b'{\n  "a": 1\n  , "mcpServers": { "b": {}\n  }\n}'),
        ("zed", b"// nothing yet"),
        ("zed", b'{"context_servers": { // none\n}}'),
        ("zed", b'{"context_servers": {/* a */"b"/* c */:/* d */{}/* e */,/* f */}}'),
        ("openclaw", b"{a: +0x1F, b: .5, c: 5., d: -Infinity, e: 'x\\\ny', 'mcp': {servers: {\\u0061b: {}}},}"),
        ("codex", b'\xef\xbb\xbfa = """\n[mcp_servers.flex]\n""""\nb = \'\'\'\\\'\'\'\r\n'),
        (
            "codex",
            b"[ 'mcp_servers' . \"a.b\" ]\nwhen = 1979-05-27 07:32:00Z\nn = nan\n[[list]]\n[[list]]\n[mcp_servers]",
        ),
        ("codex", b"[profiles.a.mcp_servers.flex]\ncommand = 'theirs'\n"),
        ("hermes", b"# only a comment"),
        ("hermes", b"---\n"),
        ("hermes", b"%YAML 1.1\n---\na: 1\n...\n"),
        ("hermes", b"  a: 1\n  mcp_servers: ~\n"),
        ("hermes", b"prompt: |\n  no line end"),
        ("hermes", b"mcp_servers:\n  a:\n    b: |+\n      kept\n\n\nz: 1\n"),
        ("hermes", b'{"mcp_servers": {"a": {"b": 1}},\n "c": 2}\n'),
        ("hermes", b"base: &b {x: 1}\nmcp_servers:\n  a: *b\n1: 2\n1: 3\nwhen: 2026-01-01\n"),
        ("hermes", b"mcp_servers: &unused\n  a:\n    b:\n"),
        ("hermes", b"\xef\xbb\xbfa: \xf0\x9f\x99\x82\r\nmcp_servers:\r\n  a: {}\r\n"),
        ("hermes", b"all: &all\n  a: {x: 1}\nmcp_servers: *all # shared\n"),
    ],
)
def test_an_odd_but_valid_config_is_accepted_and_restored(host, content, home):
    file = home.write(USER[host][0], content)
    install(host)
    assert servers(home.path, host)["flex"]["args"] == ["serve"]
    run("uninstall", host)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("host", "content", "cause"),
    [
        ("cursor", '{\n// a\n"b": 1}', "line 2 has a comment"),
        ("cursor", '{"a": NaN}', "line 1 should have a value"),
        ("cursor", '{"a": 1} {"b": 2}', "the end of the file"),
        ("cursor", '{"token": "hunter2', "should have a value"),
        ("cursor", "[]", "does not hold a map"),
        ("cursor", '{"mcpServers": []}', "mcpServers that is not a map"),
        ("cursor", '{"mcpServers": {"flex": {}, "flex": null}}', "mcpServers.flex twice"),
        ("cursor", "[" * 5000, "is nested more than"),
        ("cursor", "{}".encode("utf-16"), "UTF-16"),
        ("cursor", b"\0" * 40, "is not valid JSON"),
        ("gemini", '{"a": 1,\n}', "line 1 has a trailing comma"),
        ("gemini", "\ufeff{}", "byte-order mark"),
        ("zed", "{a: 1}", "a key in double quotes"),
        ("zed", "{/* open", "is not valid JSONC"),
        pytest.param("codex", "a." * 1500 + "a = 1\n", "is nested more than", id="deep keys"),
        ("codex", "[a]\n[a]\n", "is not valid TOML"),
        ("codex", "[[mcp_servers]]\n", "not a map"),
        ("codex", b"# caf\xe9\n", "not saved as UTF-8"),
        ("hermes", "? " * 40 + "a\n", "a list as a key"),
        ("hermes", "mcp_servers:\n    a: {}\n   \x85b: {}\n", "U+0085 in the indent of line 3"),
        ("hermes", "mcp_servers:\n    a\u2028b:\n        c: 1\n", "U+2028 outside quotes on line 2"),
        ("hermes", "&a: {b: 1}", "a colon in an anchor's name"),
        ("hermes", "a: [1\n", "is not valid YAML"),
        ("hermes", "a: 1\n---\nb: 2\n", "more than one YAML document"),
        ("hermes", "mcp_servers: {}\nmcp_servers: {}\n", "twice"),
        ("hermes", "mcp_servers: &all\n  a: {}\ncopy: *all\n", "without changing other values"),
    ],
)
def test_a_config_that_cannot_be_edited_safely_is_refused_by_name(host, content, cause, home):
    home.write(USER[host][0], content)
    before = home.snapshot(ignore=())

    said = install("claude-code", host, code=1).stderr

    assert str(home / USER[host][0]) in said and cause in said and "hunter2" not in said
    assert home.snapshot(ignore=()) == before


def test_a_file_of_very_many_blocks_is_read_in_one_pass():
    document = Markdown(b"<!-- flex:begin a -->\n```\n<!-- flex:end a -->\n" * 20_000)
    assert document.copies("a") == [["```"]] * 20_000


def test_uninstall_refuses_a_file_that_has_been_broken_since_and_works_once_it_is_mended(home):
    before = home.snapshot()
    install("claude-code", "codex")
    config = home / ".codex/config.toml"
    sound = config.read_text()
    config.write_text(sound + "[oops")
    broken = home.snapshot()

    assert "config.toml" in run("uninstall", code=1).stderr
    assert home.snapshot() == broken
    config.write_text(sound)
    run("uninstall")
    assert home.snapshot() == before


def test_a_comment_below_our_yaml_entry_does_not_fall_into_the_text_above_it(home):
    file = home.write(USER["hermes"][0], "prompt: |+\n  Be brief.\n")
    install("hermes")
    file.write_text(file.read_text() + "\n    # more later\nz: 1\n")
    run("uninstall")
    assert file.read_text() == "prompt: |+\n  Be brief.\n# more later\nz: 1\n"


def test_what_codex_adds_to_our_table_goes_with_it_and_its_other_tables_stay(home):
    config = home.write(".codex/config.toml", 'model = "o3"\n')
    install("codex", "--no-approve")
    config.write_text(
        config.read_text() + '\n[tui]\na = 1\n\n[mcp_servers.flex.tools.flex] # why\napproval_mode = "auto"\n'
    )

    said = run("uninstall").stderr

    assert config.read_text() == 'model = "o3"\n\n[tui]\na = 1\n\n# why\n'
    assert "tools.flex.approval_mode" in said
    assert "approval_mode" in next((home / ".flex/backups/kept").iterdir()).read_text()


@pytest.mark.parametrize(
    "blocked", [".claude/settings.json", pytest.param(".claude", marks=posix_only("read-only mark on folders"))]
)
def test_a_read_only_config_is_refused_with_what_to_add_by_hand(blocked, home):
    home.write(".claude/settings.json", '{"model": "opus"}\n')
    (home / blocked).chmod(0o555)
    before = home.snapshot()

    said = install("claude-code", code=1).stderr

    assert "read-only" in said and "mcp__flex__flex" in said
    assert home.snapshot() == before
    (home / blocked).chmod(0o755)


@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_a_rule_that_the_user_already_had_needs_no_write_and_stays(flags, home):
    home.write(".claude/settings.json", '{"permissions": {"allow": ["mcp__flex__flex"]}}').chmod(0o444)
    before = home.snapshot()
    install("claude-code", "--no-hooks", *flags)
    run("uninstall")
    assert home.snapshot() == before


@pytest.mark.parametrize(
    "make", [os.mkdir, os.mkfifo, lambda path: os.symlink(path, path), lambda path: os.symlink("/gone/x/y", path)]
)
def test_something_that_is_not_a_file_is_refused(make, home):
    make(home / ".claude.json")
    assert ".claude.json" in install("claude-code", code=1).stderr
    assert os.listdir(home.path) == [".claude.json"]


def test_a_link_to_a_file_that_does_not_exist_yet_stays_a_link(home):
    (home / "dotfiles").mkdir()
    (home / ".claude.json").symlink_to("dotfiles/claude.json")
    before = home.snapshot()
    install("claude-code")
    assert "flex" in parse(home / "dotfiles/claude.json")["mcpServers"]
    run("uninstall")
    assert home.snapshot() == before


def test_a_config_that_moves_into_dotfiles_or_loses_its_link_is_still_undone(home):
    home.write(".cursor/mcp.json", "{}")
    home.write("dotfiles/codex.toml", "a = 1\n")
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").symlink_to("../dotfiles/codex.toml")
    install("cursor", "codex")
    (home / ".cursor/mcp.json").rename(home / "dotfiles/mcp.json")
    (home / ".cursor/mcp.json").symlink_to("../dotfiles/mcp.json")
    home.write("copy", (home / ".codex/config.toml").read_bytes()).replace(home / ".codex/config.toml")

    run("uninstall")

    assert (home / ".cursor/mcp.json").is_symlink()
    names = ["dotfiles/mcp.json", "dotfiles/codex.toml", ".codex/config.toml"]
    assert [(home / name).read_text() for name in names] == ["{}", "a = 1\n", "a = 1\n"]


def test_two_hosts_linked_to_one_file_share_an_entry(home):
    file = home.write(".cursor/mcp.json", "{}")
    (home / ".gemini/config").mkdir(parents=True)
    (home / ".gemini/config/mcp_config.json").symlink_to(file)
    assert "share" in install("cursor", "antigravity").stderr
    assert "nothing to change" in install("cursor", "antigravity").stdout
    run("uninstall", "cursor")
    assert "flex" in servers(home.path, "antigravity")
    run("uninstall", "antigravity")
    assert file.read_text() == "{}"


@pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can write another user's file")
def test_the_owner_of_a_config_is_kept(home):
    file = home.write(".claude.json", "{}")
    os.chown(file, 1234, 5678)
    install("claude-code")
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)


def test_a_block_ignores_markers_in_code_and_goes_where_codex_will_read_it(home):
    text = "---\na: 1\n---\n```\n<!-- flex:begin flex -->\n```\n" + "A long file.\n" * 3000
    file = home.write(".codex/AGENTS.md", text)
    install("codex")
    assert file.read_text().startswith("---\na: 1\n---\n<!-- flex:begin flex -->\n## Earlier sessions")
    file.write_text(file.read_text() + "More.\n")
    run("uninstall")
    assert file.read_text() == text + "More.\n"


def test_a_block_that_lost_a_marker_is_refused(home):
    install("codex")
    file = home / ".codex/AGENTS.md"
    file.write_text(file.read_text().replace("<!-- flex:end flex -->", "My own notes."))
    assert "flex:end" in run("uninstall", code=1).stderr
    assert "My own notes." in file.read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_instructions_keep_their_encoding(encoding, home):
    file = home.write(".codex/AGENTS.md", "Grüße\r\n".encode(encoding))
    install("codex")
    text = file.read_bytes().decode(encoding)
    assert text.startswith("Grüße\r\n\r\n<!-- flex:begin flex -->\r\n")
    file.write_bytes((text + "Mehr").encode(encoding))
    run("uninstall")
    assert file.read_bytes() == "Grüße\r\n\r\nMehr".encode(encoding)


@posix_only("read-only mark on folders")
def test_a_read_only_skills_folder_names_the_way_round_it(home):
    (home / ".agents/skills").mkdir(parents=True, mode=0o555)
    assert "--no-skills" in install("codex", code=1).stderr
    install("codex", "--no-skills")


def test_a_home_that_is_reached_through_a_link_round_trips(home, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(home.path)
    move_home(monkeypatch, tmp_path / "link")
    install("claude-code", "codex")
    assert "nothing to change" in install("claude-code", "codex").stdout
    move_home(monkeypatch, home.path)
    run("uninstall")
    assert home.snapshot() == {}
