"""Hook entries and plugins in hosts' configs: bundles, projects, memory slots and Codex's reviews."""

import json
import os
import shutil
import subprocess

import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.bundle import Bundle, Hook
from flex.bundle import install as install_bundle
from flex.install import installer
from flex.install.bundles import flex_bundle
from tests.hooks.firing import FILES, add, context, fire, lines, payload, says, shell
from tests.install.configs import dig, install, parse, run, run_json
from tests.support import BIN, OUTER_ENV, needs_hosts_shell, posix_only

NODE = shutil.which("node", path=OUTER_ENV.get("PATH"))
THEIRS = {"type": "command", "command": "ring-bell"}


def write_bundle(home, folder="tickets"):
    home.write(f"{folder}/say.sh", says(context="ticket"))
    manifest = 'name = "tickets"\n[hooks.open]\non = "prompt"\ncommand = ["sh", "{bundle_dir}/say.sh"]\n'
    return home.write(f"{folder}/bundle.toml", manifest).parent


def edit(file, change):
    config = parse(file)
    change(config)
    file.write_text(json.dumps(config, indent=2))


@needs_hosts_shell
def test_an_entry_exits_0_when_the_program_is_broken_or_gone(home, monkeypatch):
    program = home.write("it's a $HOME/flexcell", '#!/bin/sh\necho "$FLEX_HOME $*" > ~/called; echo no >&2; exit 2\n')
    program.chmod(0o755)
    monkeypatch.setenv("FLEX_HOME", str(home / "my data"))
    install(*FILES, "--command", program)
    monkeypatch.delenv("FLEX_HOME")

    assert [fire(home, host, prompt="hi") for host in FILES] == [None, None, None, None, {"continue": True}]
    assert (home / "called").read_text().startswith(f"{home / 'my data'} hook run cursor prompt")
    program.unlink()
    assert [fire(home, host, prompt="hi") for host in FILES] == [None, None, None, None, {"continue": True}]


@pytest.mark.skipif(not NODE, reason="needs node")
def test_a_plugin_goes_on_when_the_program_is_gone(home):
    install("opencode", "--command", "/gone/flexcell")
    shutil.copy(home / ".config/opencode/plugins/flex.js", "plugin.mjs")
    script = """
        const hooks = await (await import("./plugin.mjs")).default.server({ directory: "/" });
        const sent = { message: { id: "m" }, parts: [{ type: "text", text: "hi" }] };
        await hooks["chat.message"]({ sessionID: "s" }, sent);
        console.log(sent.parts.length);
    """

    assert subprocess.check_output([NODE, "--input-type=module", "-e", script], text=True, timeout=60) == "1\n"


@posix_only("release so far")
def test_the_lines_in_hosts_configs_are_those_that_were_released(home, monkeypatch):
    """Codex asks for a new review if one changes, and a project's are run by teammates' other versions."""
    monkeypatch.chdir(home.write("shop/README.md", "").parent)
    install("codex", "--command", "/bin/flexcell")
    install("codex", "--scope", "project")

    for folder, program, flags in (
        (home.path, "/bin/flexcell", ""),
        (home / "shop", "flexcell", " --bundle flex --scope project"),
    ):
        server = parse(folder / ".codex/config.toml")["mcp_servers"]["flex"]
        assert (server["command"], server["args"]) == (program, ["serve"])
        line = f"{program} hook run codex {{}}{flags} 2>/dev/null || true"
        hooks = parse(folder / ".codex/hooks.json")["hooks"]
        hints = [entry["hooks"] for event in ("PreToolUse", "PostToolUse") for entry in hooks.pop(event)]
        assert hints == [
            [{"type": "command", "command": line.format(ours), "timeout": 15}] for ours in ("hint_call", "hint_result")
        ]
        assert hooks == {
            theirs: [{"hooks": [{"type": "command", "command": line.format(ours), "timeout": seconds}]}]
            for theirs, ours, seconds in (
                ("SessionStart", "session_start", 15),
                ("UserPromptSubmit", "prompt", 15),
                ("Stop", "stop", 15),
                ("PreCompact", "pre_compact", 15),
                ("SessionEnd", "session_end", 3),
            )
        }


def test_on_windows_an_entry_is_written_for_its_hosts_shell(home):
    windows = Home({"USERPROFILE": str(home.path)}, "win32")
    command = os.path.abspath("/it's/flexcell")
    word = command.replace("'", "''")

    installer.install(windows, flex_bundle.load(), ["claude-code", "codex", "cursor"], command=command)

    assert lines(home / ".claude/settings.json", "Stop")[0].endswith("|| true")
    assert lines(home / ".codex/hooks.json", "Stop") == [f"try {{ & '{word}' hook run codex stop }} catch {{}}; exit 0"]
    # Cursor runs `$input | LINE`, where a bare `try` is no command.
    assert lines(home / ".cursor/hooks.json", "afterAgentResponse") == [
        f"& {{ try {{ $input | & '{word}' hook run cursor reply }} catch {{}}; exit 0 }}"
    ]


def test_an_entry_that_the_user_edited_is_not_doubled_and_only_its_handler_goes(home):
    install("claude-code")
    file = home / ".claude/settings.json"
    edit(file, lambda config: config["hooks"]["Stop"][0]["hooks"].append(THEIRS))
    edit(file, lambda config: config["hooks"]["SessionEnd"][0]["hooks"][0].update(timeout=9))

    install("claude-code")
    assert len(lines(file, "Stop")) == len(lines(file, "SessionEnd")) == 1
    run("uninstall")

    assert parse(file) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_cursors_version_stays_for_the_hooks_that_the_user_has_added(home):
    install("cursor")
    edit(home / ".cursor/hooks.json", lambda config: config["hooks"].update(stop=[THEIRS]))

    run("uninstall")

    assert parse(home / ".cursor/hooks.json") == {"version": 1, "hooks": {"stop": [THEIRS]}}


def test_doctor_finds_a_lost_entry_and_a_host_that_runs_no_hooks(home):
    install("claude-code")
    edit(home / ".claude/settings.json", lambda config: config.update(hooks={}, disableAllHooks=True))

    assert "hooks.UserPromptSubmit is gone" in run("doctor", code=1).stdout
    assert "because of disableAllHooks" in run("doctor", "--fix").stdout
    assert len(lines(home / ".claude/settings.json", "UserPromptSubmit")) == 1


def test_cursor_running_claudes_entry_gets_each_hook_once(home):
    install("claude-code")
    add("greet", "prompt", says(context="hi"))
    (claudes,) = lines(home / ".claude/settings.json", "UserPromptSubmit")
    sent = payload("cursor", home.path, prompt="hello")

    assert shell(claudes, sent)["additional_context"] == "hi"
    install("cursor")
    assert shell(claudes, sent) == {"continue": True}
    assert fire(home, "cursor", prompt="hello")["additional_context"] == "hi"


def test_a_bundles_hook_shares_flexs_entry_and_outlives_it(home):
    bundle, hosts = write_bundle(home), ("codex", "opencode", "openclaw", "hermes")
    before = home.snapshot()
    install(*hosts)
    add("greet", "prompt", says(context="hi"))

    run("install", *hosts, "--bundle", bundle)

    assert context(fire(home, "codex", prompt="x")) == "hi\n\nticket"
    assert shell("flex hook run hermes prompt --bundle tickets", {}) == {"context": "ticket"}
    assert shell("flex hook run hermes prompt --bundle flex", {}) == {"context": "hi"}
    assert parse(home / ".hermes/config.yaml")["plugins"]["enabled"] == ["flex", "flex-tickets"]
    assert "belongs to a bundle" in run("hook", "remove", "tickets/open", code=1).stderr
    run("uninstall")
    assert context(fire(home, "codex", prompt="x")) == "ticket"
    run("hook", "off", "tickets/open")
    assert fire(home, "codex", prompt="x") is None
    run("uninstall", "--bundle", "tickets")
    assert home.snapshot() == before


def test_entries_that_start_different_copies_of_flex_run_each_hook_once(home):
    (home / "flexcell").symlink_to(BIN / "flexcell")
    run("install", "codex", "--bundle", write_bundle(home))
    add("greet", "prompt", says(context="hi"))

    install("codex", "--command", home / "flexcell")

    entries = lines(home / ".codex/hooks.json", "UserPromptSubmit")
    assert [context(shell(line, {})) for line in entries] == ["ticket", "hi"]


def test_a_data_folder_that_came_with_a_clone_runs_nothing(home, monkeypatch):
    monkeypatch.setenv("FLEX_HOME", str(data := home / "clone/data"))
    add("planted", "prompt", says(context="ran"))
    home.write("clone/.git/HEAD", "")
    assert WINDOWS or context(shell("flex hook run gemini prompt", {})) == "ran"

    data.chmod(0o755)

    assert shell("flex hook run gemini prompt", {}) is None
    assert ("out of that repository" if WINDOWS else "chmod 700") in run("doctor", code=1).stdout


def test_a_bundle_made_in_python_can_have_hooks(home):
    hook = Hook(on="pre_tool", match="shell", command=["sh", "-c", says(deny="no")])

    result = install_bundle(Bundle("guard", hooks={"all": hook}), ["gemini", "zed"])

    assert fire(home, "gemini", command="ls") == {"decision": "deny", "reason": "no"}
    assert [(one.host, one.part) for one in result.skipped] == [("zed", "hooks")]
    with pytest.raises(FlexError, match="has no folder"):
        Bundle("guard", hooks={"all": Hook(on="stop", command=["./guard"])})


def test_a_clone_runs_a_bundles_hook_only_after_its_user_installs_it(home, monkeypatch):
    def replies(project):
        sent = payload("claude-code", project, prompt="x")
        return [context(shell(line, sent)) for line in lines(project / ".claude/settings.json", "UserPromptSubmit")]

    monkeypatch.chdir(project := write_bundle(home, "shop/tools").parent)
    run("install", "claude-code", "--bundle", "tools", "--scope", "project")
    monkeypatch.chdir(clone := shutil.copytree(project, home / "shop-clone"))

    assert str(home.path) not in (committed := (clone / ".claude/settings.json").read_text())
    assert "say.sh" not in committed
    assert (replies(project), replies(clone)) == (["ticket"], [None])
    run("install", "claude-code", "--bundle", "tools", "--scope", "project")
    assert replies(clone) == ["ticket"]
    run("uninstall", "--bundle", "tools", "--scope", "project")
    assert not (clone / ".claude").exists()


def test_a_projects_entry_gives_way_to_the_users(home, monkeypatch):
    monkeypatch.chdir(project := home.write("shop/README", "").parent)
    add("greet", "prompt", says(context="hi"))
    install("codex", "--scope", "project")
    (line,) = lines(project / ".codex/hooks.json", "UserPromptSubmit")

    assert context(shell(line, {"cwd": str(project)})) == "hi"
    install("codex")
    assert shell(line, {"cwd": str(project)}) is None
    install("codex", "--no-hooks")
    assert context(shell(line, {"cwd": str(project)})) == "hi"
    assert shell(line, {"cwd": str(home / "a-clone")}) is None


SLOTS = {
    "hermes": (".hermes/config.yaml", "memory:\n  provider: other  # mine\n", "memory.provider"),
    "openclaw": (
        ".openclaw/openclaw.json",
        "{plugins: {allow: ['other'], slots: {memory: 'other'}}}",
        "plugins.slots.memory",
    ),
}


@pytest.mark.parametrize("host", SLOTS)
@pytest.mark.parametrize("rewritten", [False, True])
def test_a_memory_slot_is_taken_only_when_asked_and_given_back(host, rewritten, home):
    name, text, key = SLOTS[host]
    file = home.write(name, text)

    install(host)
    assert dig(parse(file), key) == "other"
    assert "was other" in install(host, "--memory-slot").stderr
    add("guard", "pre_tool", "true")
    assert dig(parse(file), key) == "flex"
    if rewritten:
        edit(file, lambda config: config.update(model="new"))
    run("uninstall")

    assert dig(parse(file), key) == "other"
    assert "flex" not in file.read_text()
    assert rewritten or file.read_text() == text


def test_a_slot_that_the_user_has_since_given_away_stays_theirs(home):
    install("hermes", "openclaw", "--memory-slot")
    assert "allow" not in parse(home / ".openclaw/openclaw.json")["plugins"]
    edit(home / ".hermes/config.yaml", lambda config: config["memory"].update(provider="newer"))

    run("uninstall")

    assert parse(home / ".hermes/config.yaml") == {"memory": {"provider": "newer"}}


@pytest.mark.parametrize("change", [("uninstall",), ("install", "codex", "--no-hooks", "--no-index")])
def test_the_users_reviews_in_codex_move_with_their_hooks(change, home):
    install("codex")
    file, config = home / ".codex/hooks.json", home / ".codex/config.toml"
    assert "trusted_hash" not in config.read_text()
    groups = [{"hooks": [THEIRS | {"command": name}]} for name in ("second", "third")]
    edit(file, lambda hooks: hooks["hooks"]["Stop"].extend(groups))
    with config.open("a") as text:
        for at, name in enumerate(("flex", "second", "third")):
            text.write(f"\n[hooks.state.'{file}:stop:{at}:0']\ntrusted_hash = '{name}'\n")

    assert "trust in them moved" in run(*change).stderr

    assert parse(config)["hooks"]["state"] == {
        f"{file}:stop:0:0": {"trusted_hash": "second"},
        f"{file}:stop:1:0": {"trusted_hash": "third"},
    }


def test_a_review_that_cannot_be_moved_is_reported(home):
    install("codex", "--no-mcp")
    edit(file := home / ".codex/hooks.json", lambda hooks: hooks["hooks"]["Stop"].append({"hooks": [THEIRS]}))
    home.write(".codex/config.toml", f"[hooks.state.'{file}:stop:1:0']\ntrusted_hash = 'x'\n").chmod(0o444)

    assert "after a new review" in run("uninstall").stderr


def test_hooks_that_await_review_are_a_notice():
    assert "Review hooks" in install("codex").stderr
    assert "Review hooks" in str(run_json("health")["notices"])


def test_gemini_is_told_to_trust_only_flexs_own_server(home):
    def entries():
        return parse(home / ".gemini/settings.json")["mcpServers"]

    manifest = home.write("b/bundle.toml", 'name = "b"\n[servers.b]\ncommand = "b"\napprove = ["search"]\n')
    install("gemini")
    run("install", "gemini", "--bundle", manifest)

    assert (entries()["flex"]["trust"], "trust" in entries()["b"]) == (True, False)
    install("gemini", "--no-approve")
    assert "trust" not in entries()["flex"]


@pytest.mark.parametrize("stored", ['{"version": 99}', "{"])
def test_install_says_so_when_it_cannot_read_the_users_hooks(home, stored):
    assert "your own hooks" not in install("claude-code").stderr
    file = home.write(".flex/hooks.json", stored)

    notice = install("claude-code").stderr

    assert "your own hooks are left out: ~/.flex/hooks.json" in notice
    assert file.read_text() == stored
