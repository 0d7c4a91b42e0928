"""Dotfiles that a second machine reads without the first one's ledger, and a home folder that moves."""

import json
import shutil

import pytest

from flex.base.home import Home
from flex.hosts import HOSTS
from flex.install.program.layout import Layout
from tests.hooks.firing import FILES, add, context, fire, lines, says, shell
from tests.install.configs import USER, argv, install, lived_in, parse, run, run_json, servers, stamps
from tests.support import BIN, ScratchHome, move_home

MACHINE = (".flex", ".local")
LINK = ".local/bin/flexcell"


@pytest.fixture
def log_in(monkeypatch):
    """Makes a folder the home, with flex where install.sh puts it."""

    def log_in(path):
        move_home(monkeypatch, path)
        layout = Layout(Home())
        shutil.rmtree(path / ".local", ignore_errors=True)
        for link, target in ((layout.target("flexcell"), BIN / "flexcell"), (path / LINK, layout.target("flexcell"))):
            link.parent.mkdir(parents=True)
            link.symlink_to(target)
        return ScratchHome(path)

    return log_in


def files(home):
    return {name: held for name, (held, _) in home.snapshot(MACHINE).items() if held is not None}


def second_machine(first, log_in):
    path = first.path.with_name("second")
    shutil.copytree(first.path, path, symlinks=True, ignore=lambda folder, _: MACHINE * (folder == str(first.path)))
    return log_in(path)


def respell(file, old, new):
    assert str(old) in file.read_text()
    file.write_text(file.read_text().replace(str(old), json.dumps(new)[1:-1]), newline="")


def live_in(home):
    for file, key in USER.values():
        home.write(file, lived_in(file, key))
    home.write(".codex/AGENTS.md", "Answer briefly.\n")
    return files(home)


@pytest.mark.parametrize("first_step", ["install", "uninstall"])
def test_a_second_machine_installs_once_and_uninstalls_fully(home, log_in, first_step):
    before = live_in(log_in(home.path))
    install(*HOSTS)
    second = second_machine(home, log_in)

    if first_step == "install":
        install(*HOSTS)
        for file, on_prompt, _, _ in FILES.values():
            (line,) = lines(second / file, on_prompt)
            assert line.startswith(f'"$HOME/{LINK}" ')
        assert not [name for name, held in files(second).items() if bytes(home.path) in held]
        written = stamps(second.path)
        install(*HOSTS)
        assert stamps(second.path) == written
    run("uninstall")

    assert files(second) == before


def test_two_machines_with_one_set_of_dotfiles_settle_on_a_spelling_that_serves_both(home, log_in):
    hosts = ("gemini", "opencode", "hermes")
    log_in(home.path)
    install(*hosts)
    second = log_in(home.path.with_name("second"))
    for name in (".gemini", ".config", ".hermes", ".agents"):
        (second / name).symlink_to(home / name)
    install(*hosts)
    settled = files(home)

    for machine in (home, second):
        log_in(machine.path)
        assert not any(row["drifted"] for row in run_json("hosts"))
        install()
        assert files(home) == settled
    assert argv(servers(home.path, "gemini")["flex"])[0] == f"${{HOME}}/{LINK}"
    assert json.loads(settled[".hermes/plugins/flex/settings.json"])["command"][0] == f"~/{LINK}"


@pytest.mark.parametrize("has_ledger", [True, False])
@pytest.mark.parametrize("word", [f"$HOME/{LINK}", f'"${{HOME}}/{LINK}"', f"~/{LINK}", "flexcell"])
def test_a_portable_hook_is_kept_and_goes_with_the_uninstall(home, log_in, word, has_ledger):
    log_in(home.path)
    install(*FILES, "--no-skills")
    for file, *_ in FILES.values():
        text = (home / file).read_text()
        (home / file).write_text(text.replace(f'"{home / LINK} hook', json.dumps(word)[:-1] + " hook"))
    respelt = files(home)
    if not has_ledger:
        shutil.rmtree(home / ".flex")
    assert not any(row["drifted"] for row in run_json("hosts"))

    install(*FILES, "--no-skills")

    assert files(home) == respelt
    assert all(lines(home / file, on_prompt)[0].startswith(word) for file, on_prompt, *_ in FILES.values())
    run("uninstall")
    assert files(home) == {}


@pytest.mark.parametrize(
    ("host", "word", "works"),
    [
        ("claude-code", f"${{HOME}}/{LINK}", True),
        ("claude-code", f"~/{LINK}", False),
        ("gemini", f"$HOME/{LINK}", True),
        ("cursor", f"${{userHome}}/{LINK}", True),
        ("vscode", f"${{env:HOME}}/{LINK}", True),
        ("opencode", f"{{env:HOME}}/{LINK}", True),
        ("codex", "flexcell", True),
        ("codex", f"$HOME/{LINK}", False),
        ("claude-desktop", "flexcell", False),
    ],
)
@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_portable_server_is_kept_where_its_host_can_start_it(home, log_in, host, word, works, has_ledger):
    log_in(home.path)
    install(host, "--no-hooks")
    respell(home / USER[host][0], home / LINK, word)
    if not has_ledger:
        shutil.rmtree(home / ".flex")
    else:
        assert any(row["drifted"] for row in run_json("hosts")) != works

    install(host, "--no-hooks")

    assert (argv(servers(home.path, host)["flex"])[0] == word) == works
    run("uninstall")
    assert files(home) == {}


def test_doctor_starts_a_portable_entry(home, log_in):
    log_in(home.path)
    install("claude-code")
    respell(home / ".claude.json", home / LINK, f"${{HOME}}/{LINK}")
    assert [proof["command"] for proof in run_json("doctor")["proven"]] == [str(home / LINK)]


def test_a_hook_that_was_doubled_comes_down_to_the_portable_one_for_every_bundle(home):
    home.write("tool/bundle.toml", 'name = "tool"\n[hooks.one]\non = "prompt"\ncommand = ["echo", "{}"]\n')
    install("cursor")
    install("cursor", "--bundle", home / "tool")
    config, line = parse(file := home / ".cursor/hooks.json"), "flexcell hook run cursor prompt"
    config["hooks"]["beforeSubmitPrompt"].append({"command": line})
    file.write_text(json.dumps(config))

    install()
    assert lines(file, "beforeSubmitPrompt") == [line]
    run("uninstall")
    assert lines(file, "beforeSubmitPrompt") == [line]
    run("uninstall", "--bundle", "tool")
    assert not file.exists()


def test_what_the_user_wrote_is_never_taken_for_flexs(home):
    theirs = [
        "other hook run claude-code stop 2>/dev/null || true",
        "echo 'flexcell hook run claude-code stop' >> ~/log",
        "flexcell hook capture --host mine",
    ]
    wrapped = "flexcell hook run claude-code prompt && ring-bell"
    hooks = {"Stop": theirs, "UserPromptSubmit": [wrapped]}
    settings = {
        "permissions": {"allow": ["mcp__flex__flex"]},
        "hooks": {on: [{"hooks": [{"type": "command", "command": one} for one in hooks[on]]}] for on in hooks},
    }
    file = home.write(".claude/settings.json", json.dumps(settings, indent=2))
    home.write(".claude/rules/flex.md", "Use flexbox.\n")
    home.write(".cursor/mcp.json", '{"mcpServers": {"flex": {"command": "flexcell", "args": ["serve"]}}}')
    home.write(
        ".hermes/config.yaml", "mcp_servers:\n  flex: {command: flexcell, args: [serve], env: {FLEX_HOST: hermes}}\n"
    )
    before = files(home)
    run("uninstall")
    assert files(home) == before

    assert "a hook of your own calls flex" in install("claude-code", "hermes").stderr
    assert (len(lines(file, "Stop")), lines(file, "UserPromptSubmit")) == (3, [wrapped])
    (ours,) = set(lines(file, "Stop")) - set(theirs)
    respell(file, json.dumps(ours.partition(" hook run ")[0])[1:-1], "flexcell")
    install()
    run("uninstall")

    assert files(home) == before


def test_a_second_machine_leaves_what_the_first_still_needs(home, log_in):
    log_in(home.path)
    install("codex", "gemini")
    add("guard", "pre_tool", says(deny="no"))
    second = second_machine(home, log_in)

    install("codex")
    assert len(lines(second / ".codex/hooks.json", "PreToolUse")) == 1
    run("uninstall", "codex")

    assert not [name for name in files(second) if name.startswith(".codex")]
    assert (second / ".agents/skills/flex-history-search/SKILL.md").exists()
    assert run_json("uninstall")["hosts"] == ["gemini"]
    assert files(second) == {}


def test_the_entries_of_a_flex_with_another_data_folder_stay(home, monkeypatch):
    install("codex")
    before = files(home)
    monkeypatch.setenv("FLEX_HOME", str(home / ".local/trial"))
    install("gemini")
    run("uninstall")
    assert files(home) == before


def test_links_into_a_dotfiles_repository_stay_whole(home):
    home.write(".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "ring-bell"}]}}')
    install("cursor")
    shutil.rmtree(home / ".flex")
    (home / "dotfiles").mkdir()
    for name in ("hooks.json", "mcp.json", "skills"):
        (home / ".cursor" / name).symlink_to((home / ".cursor" / name).rename(home / "dotfiles" / name))

    run("uninstall")

    assert parse(home / ".cursor/hooks.json") == {"version": 1, "hooks": {"stop": [{"command": "ring-bell"}]}}
    assert parse(home / ".cursor/mcp.json") == {}
    assert list((home / ".cursor/skills").iterdir()) == []


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_home_that_moved_with_its_ledger(home, log_in, monkeypatch, carry):
    log_in(home.path)
    monkeypatch.setenv("FLEX_HOME", "~/.flex")
    home.write("tool/say.sh", says(context="old"))
    home.write("tool/bundle.toml", 'name = "tool"\n[hooks.one]\non = "prompt"\ncommand = ["sh", "say.sh"]\n')
    install("codex", "opencode")
    install("codex", "--bundle", home / "tool")
    new = log_in(carry(home.path, home.path.with_name("new")))
    new.write("tool/say.sh", says(context="new"))
    old = home.snapshot(())

    assert run_json("doctor", "codex", code=1)["proven"] == []
    assert context(shell("flexcell hook run codex prompt", {})) == "new"
    install()
    run("doctor", "codex", "--fix")

    assert not [name for name, held in files(new).items() if bytes(home.path) in held]
    assert context(fire(new, "codex", prompt="x")) == "new"
    run("uninstall")
    run("uninstall", "--bundle", "tool")
    assert set(files(new)) == {"tool/say.sh", "tool/bundle.toml"}
    assert home.snapshot(()) == old
