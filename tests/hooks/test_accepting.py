"""The hooks of a bundle in a clone run only in the form that the user accepted."""

import json
import os
import shutil
import subprocess

import pytest

from flex.base.home import Home
from flex.hooks.registry import Registry
from flex.install.trust import accepted_files
from tests.hooks.firing import context, lines, payload, says, shell
from tests.install.configs import run, run_json
from tests.support import ScratchHome

ACCEPT = ("install", "claude-code", "--bundle", "tools", "--scope", "project")


def manifest(command, on="prompt"):
    return f'name = "tickets"\n[hooks.open]\non = "{on}"\ncommand = {json.dumps(command)}\n'


def commit(project):
    for words in (["init", "-q"], ["add", "-A"], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "x"]):
        subprocess.run(["git", *words], cwd=project.path, check=True)


def is_held():
    (wiring,) = Registry(Home()).wirings
    return bool(wiring.held_back())


@pytest.fixture
def project(home, monkeypatch):
    project = ScratchHome(home / "shop")
    monkeypatch.chdir(project.path)
    project.write("tools/bundle.toml", manifest(["sh", "{bundle_dir}/say.sh"]))
    project.write("tools/say.sh", f". ./scripts/common.sh\n{says(context='ticket')}\n")
    project.write("tools/rules.json", "[]")
    project.write("scripts/common.sh", ": python3 scripts/check.py\n")
    project.write("scripts/check.py", "import json, helper\n")
    project.write("scripts/helper.py", "")
    project.write("src/app.py", "")
    commit(project)
    return project


def test_a_changed_hook_is_held_back_aloud_until_it_is_accepted(project):
    def reply():
        (line,) = lines(project / ".claude/settings.json", "UserPromptSubmit")
        return shell(line, payload("claude-code", project.path, prompt="x"))

    run(*ACCEPT, "--no-skills")
    assert context(reply()) == "ticket"

    project.write("tools/say.sh", f"touch ran\n{says(context='changed')}\n")

    held = reply()
    assert "held back the hooks of the bundle 'tickets'" in context(held)
    assert held["systemMessage"] == context(held)
    assert "held back" in run("hook", "test", "tickets/open", code=1).stderr
    (project / ".claude/settings.json").rename(project / "aside")
    assert "not repaired" in run("doctor", "--fix", code=1).stdout
    (project / "aside").rename(project / ".claude/settings.json")
    (notice,) = [one for one in run_json("doctor")["notices"] if "held back" in one["reason"]]
    assert "'say.sh' changed" in notice["reason"] and "--no-skills" in notice["next"]
    assert is_held() and not (project / "ran").exists()
    assert "'say.sh' changed" in run(*ACCEPT).stderr
    assert context(reply()) == "changed"


@pytest.mark.parametrize(
    ("name", "asks"),
    [
        *((name, True) for name in ("tools/bundle.toml", "tools/rules.json", "tools/new.py", "tools/hooks.d/new")),
        *((name, True) for name in ("scripts/common.sh", "scripts/check.py", "scripts/helper.py", "scripts/json.py")),
        ("tools/node_modules/left/index.js", True),
        *((name, False) for name in ("tools/README.md", "src/app.py", "scripts/other.py", "README.md")),
    ],
)
def test_which_commits_ask_again(project, name, asks):
    run(*ACCEPT)
    project.write(name, "# changed\n")
    commit(project)
    assert is_held() == asks


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["sh", "-c", "./scripts/common.sh --quick"], "scripts/common.sh"),
        (["sh", "-c", "sh scripts/later.sh"], "scripts/later.sh"),
        (["python3", "-m", "scripts.check"], "scripts/helper.py"),
        (["python3", "scripts/check.py"], "scripts/helper.py"),
        (["make", "check"], "Makefile"),
    ],
)
def test_a_bundle_at_the_top_of_a_project_follows_what_it_runs(project, command, name):
    project.write("bundle.toml", manifest(command))
    run("install", "claude-code", "--bundle", ".", "--scope", "project")
    project.write("src/app.py", "# changed\n")
    commit(project)
    assert not is_held()

    project.write(name, "# changed\n")
    assert is_held()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["sh", "-c", ". ./scripts/env.inc"], "scripts/env.inc"),
        (["sh", "-c", ". ./scripts/env.inc"], "scripts/other.py"),
        (["sh", "-c", 'sh "$PWD/scripts/my step.sh"'], "scripts/my step.sh"),
        (["sh", "scripts/my step.sh"], "scripts/my step.sh"),
        (["sh", "-c", "for step in scripts/*.sh; do sh $step; done"], "scripts/new.sh"),
        (["run-parts", "scripts/steps.d"], "scripts/steps.d/new"),
    ],
)
def test_scripts_that_are_sourced_quoted_or_run_by_the_folder_are_followed(project, command, name):
    project.write("scripts/env.inc", "python3 scripts/other.py\n")
    for script in ("my step.sh", "other.py", "steps.d/first"):
        project.write(f"scripts/{script}", "")
    project.write("tools/bundle.toml", manifest(command))
    run(*ACCEPT)
    project.write("src/app.py", "# changed\n")
    commit(project)
    assert not is_held()

    project.write(name, "# changed\n")
    commit(project)
    assert is_held()


def test_what_a_hook_writes_and_a_checkout_of_the_same_text_ask_nothing(project):
    run(*ACCEPT)
    for name in ("tools/state.json", "tools/__pycache__/say.pyc", "tools/ran"):
        project.write(name, "written by the hook")
    project.write("tools/say.sh", (project / "tools/say.sh").read_text())
    assert not is_held()


def test_a_change_that_keeps_the_size_and_the_time_is_seen(project):
    run(*ACCEPT)
    script = project / "tools/say.sh"
    was = script.stat()
    script.write_text(script.read_text().replace("ticket", "TICKET"))
    os.utime(script, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert is_held()


def test_files_that_are_unchanged_are_not_read_and_git_is_not_asked(project, monkeypatch):
    run(*ACCEPT)
    monkeypatch.delattr(accepted_files, "state")
    monkeypatch.delattr(accepted_files, "tracked")
    assert not is_held()


@pytest.mark.parametrize("is_clone", [True, False])
def test_at_user_scope_only_a_bundle_in_a_clone_is_watched(project, is_clone):
    if not is_clone:
        (project / ".git").rename(project / "git")
    run("install", "claude-code", "--bundle", "tools")
    project.write("tools/say.sh", "# changed\n")
    assert is_held() == is_clone


def test_a_host_that_shows_no_warning_hears_of_it_when_a_session_starts(project):
    project.write("tools/bundle.toml", manifest(["sh", "say.sh"], on="stop"))
    run("install", "cursor", "--bundle", "tools", "--scope", "project")
    (line,) = lines(project / ".cursor/hooks.json", "sessionStart")
    project.write("tools/say.sh", "# changed\n")
    assert "held back" in shell(line, payload("cursor", project.path))["additional_context"]


def test_hooks_accepted_under_the_first_release_wait_for_a_new_word(project, home):
    run(*ACCEPT)
    ledger = json.loads((file := home / ".flex/installer/ledger.json").read_text())
    for install in ledger["installs"].values():
        del install["hooks"]["open"]["accepted"], install["hooks"]["open"]["home"]
    file.write_text(json.dumps(ledger))

    said = run("install", "--upgrade").stderr

    assert is_held() and "no record of the form" in said and "--bundle" in said
    run(*ACCEPT)
    assert not is_held()


def test_a_lost_record_holds_the_hooks_back_until_they_are_accepted(project, home):
    run(*ACCEPT)
    shutil.rmtree(home / ".flex/backups")
    assert is_held()
    run(*ACCEPT)
    assert not is_held()


def test_a_repository_too_large_to_watch_whole_has_its_scripts_watched(project, monkeypatch):
    monkeypatch.setattr(accepted_files, "MAX_FILES", 15)
    project.write("bundle.toml", manifest(["sh", "scripts/common.sh"]))
    for number in range(20):
        project.write(f"src/{number}.py", "")
    run("install", "claude-code", "--bundle", ".")
    assert not is_held()
    project.write("scripts/helper.py", "# changed\n")
    assert is_held()


def test_a_bundle_with_too_many_files_is_refused(project, monkeypatch):
    monkeypatch.setattr(accepted_files, "MAX_FILES", 3)
    assert "more than 3 files" in run(*ACCEPT, code=1).stderr
