"""Project scope: portable files that a teammate's clone can take over."""

import shutil

import pytest

from flex.hosts import HOSTS
from tests.install.configs import PROJECT, SKILL, env_of, install, run, run_json, servers, stamps
from tests.support import ScratchHome, move_home

TEAM = [name for name, host in HOSTS.items() if "project" in host.scopes]
HERE = ("--scope", "project")


@pytest.fixture
def project(home, monkeypatch):
    project = ScratchHome(home / "src/shop")
    project.write(".git/HEAD", "ref: refs/heads/main\n")
    project.write("AGENTS.md", "# Shop\n\nRun make.\n")
    monkeypatch.chdir(project.write("docs/index.md", "Docs\n").parent)
    return project


@pytest.fixture
def clone(project, tmp_path, monkeypatch):
    """Becomes a teammate, in a copy of the project as it is then."""

    def clone():
        shutil.copytree(project.path, tmp_path / "mate/shop", symlinks=True)
        move_home(monkeypatch, tmp_path / "mate")
        monkeypatch.chdir(tmp_path / "mate/shop")
        return ScratchHome(tmp_path / "mate/shop")

    return clone


def test_what_is_committed_is_portable_and_nothing_lands_outside(project, home, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(home / "models"))
    outside = home.snapshot(ignore=(".flex", "src/shop"))

    install(*TEAM, *HERE)

    assert home.snapshot(ignore=(".flex", "src/shop")) == outside
    assert not any(str(home.path).encode() in (held or b"") for held, _ in project.snapshot().values())
    assert (project / "AGENTS.md").read_text().count("flex:begin") == 1
    assert not (project / "CLAUDE.md").exists()
    assert (project / ".cursor/rules/flex.mdc").read_text().startswith("---\ndescription: flex\nalwaysApply: true\n")
    assert (project / ".cursor" / SKILL).exists()
    assert env_of(servers(project.path, "claude-code", PROJECT)["flex"]) == {}
    assert env_of(servers(project.path, "codex", PROJECT)["flex"]) == {"FLEX_HOST": "codex"}


@pytest.mark.parametrize(("installs_first", "end"), [(False, b"\r\n"), (True, b"\r\n"), (True, b"\n")])
def test_a_fresh_clone_can_install_over_it_and_uninstall_from_it(project, clone, installs_first, end):
    project.write(".mcp.json", '{\n  "mcpServers": {\n    "docs": {"command": "docs"}\n  }\n}\n')
    project.write("CLAUDE.md", "Be brief.\n")

    def checked_out(files):
        return {name: (held and held.replace(b"\n", end), mode) for name, (held, mode) in files.items()}

    before = checked_out(project.snapshot())
    install(*TEAM, *HERE)
    mine = clone()
    for name, (held, _) in checked_out(mine.snapshot()).items():
        if held:
            mine.write(name, held)
    if installs_first:
        written = stamps(mine.path)
        install(*TEAM, *HERE)
        assert stamps(mine.path) == written

    run("uninstall", *HERE)

    assert mine.snapshot() == before


def test_in_a_clone_one_host_can_go_while_the_others_keep_what_they_share(project, clone):
    before = project.snapshot()
    install("claude-code", "codex", "gemini", *HERE)
    mine = clone()

    assert run_json("uninstall", "codex", *HERE)["hosts"] == ["codex"]
    assert not (mine / ".codex").exists()
    assert "flex:begin" in (mine / "AGENTS.md").read_text() and (mine / ".agents" / SKILL).exists()
    assert sorted(run_json("uninstall", *HERE)["hosts"]) == ["claude-code", "gemini"]
    assert mine.snapshot() == before


def test_a_clone_leaves_what_is_not_ours(project):
    project.write(".mcp.json", '{"mcpServers": {"flex": {"command": "flextime"}}}')
    project.write(".claude/settings.json", '{"permissions": {"allow": ["mcp__flex__flex"]}}')
    project.write(f".claude/{SKILL}", "Our own.")
    project.write(".vscode/mcp.json", "{broken")
    before = project.snapshot()
    assert "nothing to undo" in run("uninstall", *HERE).stdout
    install("claude-code", *HERE, code=1)
    assert project.snapshot() == before


def test_a_block_from_another_version_is_refreshed(project):
    file = project.write("AGENTS.md", "Top\n\n<!-- flex:begin flex -->\nOld words.\n<!-- flex:end flex -->\n\nEnd\n")
    install("codex", *HERE)
    assert "Old words" not in file.read_text() and "@orient" in file.read_text()
    run("uninstall", *HERE)
    assert file.read_text() == "Top\n\nEnd\n"


@pytest.mark.parametrize(
    ("name", "text", "changed"),
    [
        ("CLAUDE.md", "Be brief.\n", "CLAUDE.md"),
        ("CLAUDE.md", "```\n@AGENTS.md\n```\n", "CLAUDE.md"),
        ("CLAUDE.md", "See @AGENTS.md.\n", None),
        ("CLAUDE.md", None, None),
        ("CLAUDE.local.md", "Mine.\n", ".claude/rules/flex.md"),
    ],
)
def test_the_block_reaches_claude_code_whatever_hides_agents_md(project, name, text, changed):
    project.write(name, text) if text else (project / name).symlink_to("AGENTS.md")
    before = project.snapshot()

    install("claude-code", *HERE, "--no-mcp", "--no-skills", "--no-hooks")

    files = {name for name, state in project.snapshot().items() if state != before.get(name) and state[0]}
    assert files == {"AGENTS.md", changed} - {None}
    assert changed != "CLAUDE.md" or "-->\n@AGENTS.md\n<!--" in (project / changed).read_text()
    assert "nothing to change" in install("claude-code", *HERE, "--no-mcp", "--no-skills", "--no-hooks").stdout
    run("uninstall", *HERE)
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("link", "target"),
    [(".mcp.json", "../../private/x.json"), (".claude", "../../private"), ("AGENTS.md", ".git/HEAD")],
)
def test_a_link_cannot_send_a_write_out_of_the_project(project, home, link, target):
    home.write("private/x.json", "{}")
    (project / link).unlink(missing_ok=True)
    (project / link).symlink_to(target)
    before = home.snapshot()
    assert "outside the project" in install("claude-code", *HERE, code=1).stderr
    run("uninstall", *HERE)
    assert home.snapshot() == before


def test_nor_can_a_link_that_appears_after_the_install(project, home):
    install("cursor", *HERE)
    (project / ".cursor").rename(home / "elsewhere")
    (project / ".cursor").symlink_to(home / "elsewhere")
    (home / "elsewhere/skills/flex-history-search/SKILL.md").unlink()
    before = home.snapshot(ignore=(".flex", "src/shop/.flex"))
    run("uninstall", *HERE)
    assert home.snapshot() == before


def test_what_cannot_be_shared_is_refused(project, home, monkeypatch):
    assert "teammates" in install("codex", *HERE, "--command", home / "bin/flex", code=1).stderr
    assert "user scope" in install("claude-desktop", *HERE, code=1).stderr
    monkeypatch.chdir(home.path)
    assert "not a project" in install("codex", *HERE, code=1).stderr


def test_the_scopes_are_undone_apart(project, home):
    install("codex", *HERE)
    install("codex")
    assert str(project.path.name) in run("uninstall").stderr
    assert "flex" in servers(project.path, "codex", PROJECT) and not (home / ".codex").exists()
