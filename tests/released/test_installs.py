"""What every release wrote into hosts' configs still works, and comes out again."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from tests.hooks import firing
from tests.install.configs import USER, argv, env_of, parse, run, servers
from tests.released import saved, story
from tests.serve.mcp_client import Server, handshake
from tests.support import BIN, ScratchHome

EDITS = {
    ".claude.json": (b"/opt/docs", b"/opt/manuals"),
    ".claude/settings.json": (b"say done", b"say finished"),
    ".config/zed/settings.json": (b"at night", b"after dusk"),
    ".codex/config.toml": (b"o3", b"gpt-5"),
    ".config/goose/config.yaml": (b"# mine", b"# all mine"),
    ".hermes/config.yaml": (b"/opt/docs", b"/opt/manuals"),
    ".claude/CLAUDE.md": (b"Answer briefly", b"Answer at length"),
    ".codex/AGENTS.md": (b"Answer briefly", b"Answer at length"),
    "shop/AGENTS.md": (b"cents", b"euros"),
}
SHIMS = (".config/opencode/plugins/flex.js", ".openclaw/extensions/flex/index.js", ".hermes/plugins/flex/settings.json")
NOT_CONFIGS = (".flex", ".local/bin", ".local/share/flexcell")

FIRST_HOSTS = [host for host in USER if host not in ("grok", "kilo", "droid", "pi", "qwen", "kimi")]
"""Those of 0.1.0, whose record does not name them."""


def uninstall_all(home, monkeypatch):
    monkeypatch.chdir(home / "shop")
    run("uninstall", "--scope", "project")
    run("uninstall", "--bundle", "tickets")
    run("uninstall")


@pytest.mark.parametrize("since", ["nothing", "edits", "an upgrade"])
def test_uninstall_gives_back_the_original_bytes(release, home, monkeypatch, since):
    before = ScratchHome(release.folder / "before")
    for name, (old, new) in EDITS.items() if since == "edits" else ():
        for file in (home / name, before / name):
            assert old in file.read_bytes()
            file.write_bytes(file.read_bytes().replace(old, new, 1))
    if since == "an upgrade":
        run("install", "--no-service", "--no-index")
        assert str(saved.PLACE) not in json.dumps(servers(home, "codex"))

    uninstall_all(home, monkeypatch)

    assert home.snapshot(NOT_CONFIGS) == before.snapshot(NOT_CONFIGS)


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_machine_without_the_ledger_knows_what_the_release_wrote(release, home, is_upgraded):
    """If this fails for a new release, add its digests to flex/install/dotfiles/released_digests.py."""
    before = ScratchHome(release.folder / "before")
    run("uninstall", "--bundle", "tickets")
    shutil.rmtree(home / ".flex")
    if is_upgraded:
        assert (
            "kept" not in run("install", *release.record.get("hosts", FIRST_HOSTS), "--no-service", "--no-index").stderr
        )

    run("uninstall")

    def flexs(folder):
        held = folder.snapshot((*NOT_CONFIGS, "shop", ".config/systemd")).items()
        return {name for name, (text, _) in held if isinstance(text, bytes) and b"flex" in name.encode() + text}

    assert flexs(home) <= flexs(before)


def test_the_servers_in_the_configs_start(release, home):
    release.upgrade()
    entries = {
        tuple(argv(entry := servers(home, host)["flex"])): entry for host in release.record.get("hosts", FIRST_HOSTS)
    }

    for command, entry in entries.items():
        with Server(list(map(release.as_here, command)), env=env_of(entry)) as server:
            server.request("initialize", handshake())
            assert len(server.rows("SELECT id FROM keyword('checksumMismatch')")) == 1


def test_the_hook_entries_run_the_users_hooks(release, home):
    release.upgrade()
    for host, (name, on_prompt, on_tool, _) in firing.FILES.items():
        log, replies = home.write("hook.log", ""), {}

        for event in parse(home / name)["hooks"]:
            fields = {"command": "ls"} if "tool" in event.lower() else {"prompt": "Hello"}
            for line in firing.lines(home / name, event):
                replies[event] = firing.shell(release.as_here(line), firing.payload(host, home.path, **fields))

        assert {on_prompt, on_tool} < replies.keys()
        # Cursor's call `reply` only keeps the reply for the hooks at `stop`.
        silent = (home / name).read_text().count(" hook run cursor reply ")
        assert log.read_text() == "ran\n" * (len(replies) - silent), host
        assert "This hook is off" not in str(replies)
        assert ("Two tickets are open" in str(replies[on_prompt])) == (host == "claude-code")


def test_the_commands_in_the_plugins_run_the_users_hooks(release, home):
    release.upgrade()
    sent = {"session_id": "s1", "cwd": str(home.path), "prompt": "Hello", "tool_name": "bash", "tool_input": {}}
    for name in SHIMS:
        log, text = home.write("hook.log", ""), release.as_here((home / name).read_text())
        settings, _ = json.JSONDecoder().raw_decode(text, re.search(r'{\s*"id":', text).start())
        events = [event for event in settings["events"] if event in story.LOGGED_EVENTS]

        for event in events:
            firing.shell(shlex.join([*settings["command"], event, *settings["options"]]), sent)

        assert log.read_text() == "ran\n" * len(events) != "", name


@pytest.fixture
def in_place(release, home):
    """Runs flex with the files at the path where they were made, and no network."""
    mounts = f'mount -t tmpfs none {saved.PLACE.parent} && mkdir {saved.PLACE} && mount --bind "$0" {saved.PLACE}'
    prefix = ["unshare", "-rmn", "sh", "-c", f'{mounts} && cd "$HOME" && cd "$1" && shift && exec "$@"', release.folder]
    (release.folder / "user").unlink()
    home.path.rename(release.folder / "user")
    home.path.symlink_to(release.folder / "user")

    def flex(*arguments, user="user", folder=".", sent=""):
        env = home.env | {"HOME": str(saved.PLACE / user)}
        command = [*prefix, folder, BIN / "flex", *arguments]
        return subprocess.run(command, env=env, input=sent, stdout=subprocess.PIPE, text=True, check=True).stdout

    if not shutil.which("unshare") or subprocess.run([*prefix, ".", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    return flex


def test_in_place_a_transcript_is_read_on_from_its_old_cursor(release, home, in_place):
    transcript = home / release.record["transcripts"]["growing"]
    prompt = json.loads(transcript.read_text().splitlines()[0])
    prompt |= {"uuid": "one-more", "message": {"role": "user", "content": "And on Monday?"}}
    with transcript.open("a") as file:
        print(json.dumps(prompt), file=file)

    in_place("sync", "--cell", "history", "--no-embed")

    then, files = release.record["rows"], saved.cell_files(home / ".flex")
    added = [id for cell in then for id in saved.rows(files[cell]).keys() - then[cell].keys() if cell != "tools"]
    assert added == [f"{transcript.stem}_5"]


def test_in_place_notes_written_here_are_still_trusted(release, in_place):
    (line,) = firing.lines(release.folder / "user/.claude/settings.json", "UserPromptSubmit")
    arguments = line[line.index(" hook run ") :].split()[:4]
    sent = firing.payload("claude-code", saved.PLACE / "user/shop", prompt="What is the API timeout?")
    # Now only its seal speaks for a note.
    in_place("notes", "disable", folder="shop")

    assert "The API timeout is 60 s" in in_place(*arguments, sent=json.dumps(sent))


def test_in_place_an_install_that_was_killed_is_undone(release, in_place):
    in_place("uninstall", user="interrupted")

    left = ScratchHome(release.folder / "interrupted").snapshot()
    assert left.keys() == {".codex", ".codex/config.toml"}
    assert left[".codex/config.toml"][0] == (release.folder / "before/.codex/config.toml").read_bytes()
