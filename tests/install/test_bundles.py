"""Other tools' bundles, and the Python API."""

import itertools
import shutil

import pytest

from flex import FlexError
from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.bundle import Bundle, Server, Skipped, install, uninstall
from flex.hosts import HOSTS
from flex.install import owned_files
from flex.install.apply.transaction import transact
from flex.install.planning.edits import Item
from flex.install.storage.ledger import Install
from tests.install.configs import PROJECT, USER, lived_in, parse, run, run_json, servers
from tests.support import program

MANIFEST = """\
name = "tickets"
instructions = "instructions.md"

[servers.tickets]
command = "{bundle_dir}/serve"
env = { TOKEN = "${TOKEN}", BOARD = "s3cret-board" }
approve = ["search"]

[servers.wiki]
url = "https://wiki.example.test/mcp"
headers = { Authorization = "Bearer ${WIKI}" }
"""


@pytest.fixture
def folder(home):
    home.write("shop/kit/instructions.md", "Look tickets up first.\n")
    home.write("shop/kit/skills/triage/SKILL.md", "---\nname: triage\n---\n")
    home.write("shop/kit/skills/triage/bin/run", b"\0\xff").chmod(0o755)
    return home.write("shop/kit/bundle.toml", MANIFEST).parent


def test_each_host_gets_a_bundle_in_its_own_words_and_what_it_cannot_take_is_reported(home, folder):
    before = home.snapshot()

    report = run_json("install", *HOSTS, "--bundle", folder)

    assert servers(home.path, "codex") == {
        "tickets": {
            "command": f"{folder}/serve",
            "args": [],
            "env": {"BOARD": "s3cret-board"},
            "env_vars": ["TOKEN"],
            "tools": {"search": {"approval_mode": "approve"}},
        },
        "wiki": {"url": "https://wiki.example.test/mcp", "bearer_token_env_var": "WIKI"},
    }
    assert servers(home.path, "opencode")["tickets"]["environment"]["TOKEN"] == "{env:TOKEN}"
    assert servers(home.path, "vscode")["wiki"]["headers"] == {"Authorization": "Bearer ${env:WIKI}"}
    assert servers(home.path, "gemini")["wiki"]["httpUrl"] == "https://wiki.example.test/mcp"
    assert parse(home / ".claude/settings.json") == {"permissions": {"allow": ["mcp__tickets__search"]}}
    assert WINDOWS or (home / ".claude/skills/triage/bin/run").stat().st_mode & 0o100
    skipped = {(one["host"], one["part"]) for one in report["skipped"]}
    for host, name in itertools.product(HOSTS, ["tickets", "wiki"]):
        is_written = (home / USER[host][0]).exists() and name in servers(home.path, host)
        assert is_written != ((host, f"server {name}") in skipped)
    assert {("claude-desktop", "skills"), ("hermes", "instructions")} <= skipped
    assert "s3cret" not in (home / ".flex/installer/ledger.json").read_text()
    assert not (home / ".flex/cells").exists()
    run("uninstall", "--bundle", folder)
    assert home.snapshot() == before


@pytest.mark.parametrize("order", list(itertools.permutations(["one", "two", "three"])))
def test_bundles_go_in_any_order(order, home):
    hosts = ["claude-code", "codex", "hermes", "openclaw"]
    home.write(USER["codex"][0], lived_in(*USER["codex"]))
    home.write(".codex/AGENTS.md", "No line end")
    home.write(USER["hermes"][0], "mcp_servers: ~")
    before, names = home.snapshot(), {"one", "two", "three"}
    for name in sorted(names):
        install(Bundle(name, {name: Server(command=name, approve=["t"])}, instructions=f"Use {name}."), hosts)
    for name in order:
        assert all(set(servers(home.path, host)) - {"docs"} == names for host in hosts)
        uninstall(name)
        names.remove(name)
    assert home.snapshot() == before


def test_an_upgrade_refreshes_our_files_and_keeps_the_users_changes(home, folder):
    install(Bundle.load(folder), ["claude-code", "codex"])
    edited = home.write(".claude/skills/triage/SKILL.md", "My way.")
    state = home / ".claude.json"
    state.write_text(state.read_text().replace('"BOARD"', '"MINE": "1", "BOARD"'))
    (folder / "skills/triage/SKILL.md").write_text("Version two.")
    shutil.rmtree(folder / "skills/triage/bin")
    (folder / "instructions.md").write_text("New words.")
    (folder / "bundle.toml").write_text(MANIFEST.partition("[servers.wiki]")[0].replace("/serve", "/serve2"))

    result = install(Bundle.load(folder), ["claude-code", "codex"])

    assert edited.read_text() == "My way." and any(str(edited) in note for note in result.notices)
    assert (home / ".agents/skills/triage/SKILL.md").read_text() == "Version two."
    assert not (home / ".agents/skills/triage/bin").exists()
    assert "New words." in (home / ".codex/AGENTS.md").read_text()
    (entry,) = servers(home.path, "claude-code").values()
    assert (entry["command"], entry["env"]["MINE"]) == (f"{folder}/serve2", "1")
    assert install(Bundle.load(folder), ["claude-code", "codex"]).changes == []
    uninstall("tickets")
    assert edited.read_text() == "My way." and not state.exists()


def test_a_skill_of_the_users_is_kept_unless_forced_and_then_comes_back(home, folder):
    mine = home.write(".claude/skills/triage/SKILL.md", "Mine.")
    before = home.snapshot()
    install(Bundle.load(folder), ["claude-code"])
    assert mine.read_text() == "Mine."
    install(Bundle.load(folder), ["claude-code"], force=True)
    assert "name: triage" in mine.read_text()
    uninstall("tickets")
    assert home.snapshot() == before


def test_one_bundle_cannot_take_anothers_name(home):
    install(Bundle("one", {"docs": Server(command="a")}), ["cursor"])
    with pytest.raises(FlexError, match="belongs to the bundle 'one'"):
        install(Bundle("two", {"docs": Server(command="b")}), ["cursor"], force=True)
    with pytest.raises(FlexError, match="flex's own"):
        install(Bundle("flex", {"x": Server(command="b")}), ["cursor"])


def test_a_bundle_can_be_removed_after_its_folder_has_gone(home, folder):
    run("install", "cursor", "--bundle", folder)
    shutil.rmtree(folder)
    run("uninstall", "--bundle", folder)
    assert not (home / ".cursor").exists()


def test_in_a_project_a_bundles_folder_is_relative(home, folder):
    result = install(Bundle.load(folder), ["claude-code", "hermes"], project=home / "shop")
    assert servers(home / "shop", "claude-code", PROJECT)["tickets"]["command"] == "./kit/serve"
    assert result.skipped == [Skipped("hermes", "everything", "it reads nothing from a project")]
    with pytest.raises(FlexError, match="outside the project"):
        install(Bundle.load(folder), ["cursor"], project=home.write("other/x", "").parent)


def test_a_bundle_that_lies_where_the_host_looks_keeps_its_files(home):
    skill = home.write("shop/.agents/skills/triage/SKILL.md", "Source.")
    bundle = Bundle("kit", skills=[skill.parent], instructions="Hi.")
    install(bundle, ["codex"], project=home / "shop")
    uninstall(bundle, project=home / "shop")
    assert skill.read_text() == "Source."


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("name = ", "bundle.toml"),
        ('instructions = "instructions.md"', "name"),
        ('name = "../up"', "only letters"),
        ('name = "a"\nserver = {}', "server"),
        ('name = "a"\n[servers.a]\ncommand = "x"\narg = []', "'arg'"),
        ('name = "a"\n[servers.a]\ncommand = "x"\nargs = "y"', "args"),
        ('name = "a"\n[servers.a]\ncommand = "x"\nurl = "https://y"', "either a command or a url"),
        ('name = "a"\nskills = ["nowhere"]', "SKILL.md"),
        ('name = "a"\nskills = []', "declares no"),
        ('name = "a"\ninstructions = "../../.ssh/id"', "outside the bundle"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_cause(manifest, cause, folder):
    (folder / "bundle.toml").write_text(manifest)
    assert cause in run("install", "cursor", "--bundle", folder, code=1).stderr


def test_a_skill_cannot_bring_in_files_from_outside_its_bundle(home, folder):
    (folder / "skills/triage/key").symlink_to(home.write(".ssh/id", "private"))
    assert "outside the bundle" in run("install", "cursor", "--bundle", folder, code=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_loads(encoding, folder):
    plain = Bundle.load(folder)
    (folder / "bundle.toml").write_text(MANIFEST, encoding=encoding, newline="\r\n")
    assert Bundle.load(folder) == plain


def test_whole_files_can_be_owned_and_released_by_name(home):
    before, unit = home.snapshot(), home / ".config/systemd/user/flex.service"
    assert [change.action for change in owned_files.own_files(Home(), "service", {str(unit): b"1"}).changes] == [
        "created"
    ]
    assert owned_files.own_files(Home(), "service", {str(unit): b"1"}).changes == []
    owned_files.own_files(Home(), "service", {str(unit): b"2"})
    assert unit.read_bytes() == b"2"
    owned_files.release_files(Home(), "service")
    assert home.snapshot() == before


def test_a_group_is_appended_to_a_list_and_exactly_that_is_removed(home):
    file = home.write("hooks.json", '{"hooks": {"Stop": [\n  {"hooks": [{"command": "flexbox"}]}\n]}}')
    group, owner = {"hooks": [{"command": "flex"}]}, Install("hooks")
    transact(Home(), lambda plan: plan.require(owner, [Item(str(file), "json", ("hooks", "Stop"), group)]))
    assert parse(file)["hooks"]["Stop"][1] == group
    file.write_text(file.read_text().replace("\n]", ',\n  {"later": 1}\n]'))
    transact(Home(), lambda plan: plan.release(owner))
    assert file.read_text() == '{"hooks": {"Stop": [\n  {"hooks": [{"command": "flexbox"}]},\n  {"later": 1}\n]}}'


def test_a_server_that_cannot_be_started_is_named_at_the_install(home):
    manifest = home.write("desk/bundle.toml", 'name = "desk"\n[servers.desk]\ncommand = "{bundle_dir}/serve"\n')
    assert "desk/serve, which does not exist" in run("install", "codex", "--bundle", manifest).stderr

    home.write(program("desk/serve"), "#!/bin/sh\n").chmod(0o755)
    assert "does not exist" not in run("install", "codex", "--bundle", manifest).stderr
