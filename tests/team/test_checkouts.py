"""What git shows in a shared repository changes the team's notes only when it is news."""

import shutil
import subprocess
import time

import pytest

from tests.history.histories import Transcript

EDIT = "The timeout is 35 s, says the gateway"
FILE = ".flex/notes/timeout.md"


class Shop:
    """Alice's repository. Its note is missing on `empty`, first worded on `first`, and reworded on `main`."""

    def __init__(self, alice, admin):
        self.alice, self.admin = alice, admin
        self.path = alice.home / "shop"
        self.path.mkdir()
        self.sh("git init -q -b main; git commit --allow-empty -m start; git branch empty")
        self.write("timeout", "The timeout is 10 s")
        self.sh("git add -A; git commit -m first; git branch first")
        self.write("timeout", "The timeout is 30 s")
        self.sh("git commit -am second")
        self.flex("team", "share", "--notes", "project")

    def sh(self, line):
        who = {f"GIT_{role}_{what}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        env = self.alice.home.env | who
        subprocess.run(["sh", "-ec", line], cwd=self.path, env=env, check=True, capture_output=True)

    def flex(self, *arguments):
        return self.alice(*arguments, cwd=self.path)

    def write(self, id, text, front=""):
        self.alice.home.write(f"shop/.flex/notes/{id}.md", f"---\ncreated: 2026-01-01\n{front}---\n{text}\n")

    def team(self, after="true"):
        self.sh(after)
        self.alice("team", "push")
        self.admin("team", "pull")
        return self.admin.texts()


@pytest.fixture
def shop(deploy, machine):
    team = deploy()
    url = team.serve().url
    alice, admin = machine("alice"), machine("admin")
    alice.join(url, team.token("alice"))
    admin.join(url, team.token("root", admin=True))
    shop = Shop(alice, admin)
    assert shop.team() == {"timeout": "The timeout is 30 s"}
    return shop


def test_no_older_state_deletes_or_reverts_a_note(shop):
    shop.admin("team", "edit", "timeout", EDIT)
    shop.admin.sync()
    for away, back in [
        ("git checkout empty", "git checkout main"),
        ("git checkout first", "git checkout main"),
        ("git checkout HEAD~1", "git checkout main"),
        ("git switch --orphan pages", "git checkout main"),
        ("git reset --hard empty", "git reset --hard ORIG_HEAD"),
        ("GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -i empty", "git rebase --continue"),
        ("git sparse-checkout set src", "git sparse-checkout disable"),
        (
            f"git clone -q . ../theirs; cd ../theirs; git rm {FILE}; git commit -m drop;"
            "cd ../shop; git fetch ../theirs main:review; git checkout review",
            "git checkout main",
        ),
    ]:
        assert shop.team(away) == {"timeout": EDIT}, away
        assert shop.team(back) == {"timeout": EDIT}, back


@pytest.mark.parametrize("branch", ["empty", "first"])
def test_nor_does_a_new_clone_of_an_older_branch_in_the_same_place(shop, branch):
    later = f"GIT_COMMITTER_DATE='{int(time.time()) + 60} +0000'"
    clone = f"cd ..; mv shop old; {later} git clone -q --depth 1 -b {branch} file://$PWD/old shop"
    assert shop.team(clone) == {"timeout": "The timeout is 30 s"}


def test_a_stash_takes_nothing_away_and_a_discarded_edit_is_undone(shop):
    shop.write("timeout", "The timeout is 40 s")
    shop.write("retries", "Retry twice")
    edited = {"timeout": "The timeout is 40 s", "retries": "Retry twice"}
    assert shop.team() == shop.team("git stash -u") == shop.team("git stash pop") == edited
    assert shop.team(f"git restore {FILE}; git clean -f") == {"timeout": "The timeout is 30 s"}


def test_newer_commits_arrive_however_they_were_made(shop):
    assert shop.team(f"sed -i s/30/31/ {FILE}; git commit -a --amend -m again") == {"timeout": "The timeout is 31 s"}
    assert shop.team("git revert --no-edit HEAD") == {"timeout": "The timeout is 10 s"}
    shop.sh("git checkout empty")
    shop.write("retries", "Retry twice")
    assert shop.team("git add -A; git commit -m more") == {"timeout": "The timeout is 10 s", "retries": "Retry twice"}


@pytest.mark.parametrize(
    "deletion",
    [f"rm {FILE}", f"git rm {FILE}; git commit -m gone", f"git switch -c tidy; git rm {FILE}; git commit -m gone"],
)
def test_a_deleted_note_leaves_and_an_older_branch_does_not_bring_it_back(shop, deletion):
    assert shop.team(deletion) == {}
    assert shop.team("git checkout first") == {}


def test_a_file_that_is_restored_returns_unless_it_was_forgotten(shop):
    assert shop.team(f"rm {FILE}") == {}
    assert shop.team(f"git restore {FILE}") == {"timeout": "The timeout is 30 s"}
    shop.flex("forget", "timeout")
    assert shop.team() == shop.team("git checkout -f empty; git checkout main") == {}


def test_a_replaced_note_stays_replaced_on_a_branch_without_its_successor(shop):
    shop.sh("git branch before")
    shop.write("later", "There is no timeout", "replaces: [timeout]\n")
    replaced = {"later": "There is no timeout"}
    assert shop.team("git add -A; git commit -m replace") == shop.team("git checkout before") == replaced


def test_a_folder_that_is_out_of_reach_deletes_nothing(shop):
    alice = shop.alice
    alice.note("mine", "I like tabs")
    shop.flex("team", "share", "--notes", "user")
    shop.flex("team", "share", "--notes", "project", "--stop")
    shop.sh("git worktree add ../tree -b tree")
    alice("team", "share", "--notes", "project", cwd=alice.home / "tree")
    both = {"mine": "I like tabs", "timeout": "The timeout is 30 s"}
    assert shop.team() == both

    alice.home.write(".flex/config.toml", '[hosts.codex]\ncells = ["history"]\n')
    alice("team", "push", env={"FLEX_HOST": "codex"})
    shop.admin.sync()
    assert shop.admin.texts() == both

    shutil.move(alice.home / ".flex/notes", alice.home / "unmounted")
    shop.flex("team", "share", "--notes", "project")
    assert shop.team("git worktree remove ../tree; git checkout first") == both


def test_a_copied_home_goes_on_sharing_as_a_machine_of_its_own(shop, machine):
    old = shop.alice
    Transcript(old.home, "talk", shop.path).ask("Why the timeout?")
    old("init", "--module", "claude-code", "--no-embed")
    old("team", "share", "--history", shop.path)
    before = shop.team()
    assert "Why the timeout?" in before.values()
    shop.alice = machine("copy")
    shutil.copytree(old.home.path, shop.alice.home.path, dirs_exist_ok=True)
    shop.path = shop.alice.home / "shop"
    shop.write("retries", "Retry twice")

    assert shop.team() == before | {"retries": "Retry twice"}
    assert shop.alice.json("team", "status")["machine"] != old.json("team", "status")["machine"]
