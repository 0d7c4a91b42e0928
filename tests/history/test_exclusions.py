"""An exclusion follows the project through worktrees, clones, moves and spellings, and takes no stranger with it."""

import hashlib
import json
import shutil
import unicodedata

import pytest
import zstandard

from flex.base.home import Home
from flex.cell import registry
from flex.cell.belonging import Projects
from flex.cell.belonging.verdict import DOUBT, NO, YES
from flex.cell.refresh import refresh
from flex.history import setup as history_setup
from flex.recall import switches
from flex.serve import health
from tests.cell.repositories import bash, commit, git, index, repository
from tests.history.histories import Transcript, build, contents, files_holding
from tests.history.readers import hosts
from tests.history.readers.transcripts import Claude, Codex

SECRET = "pangolin"
REMOTE = "git@git.example.com:acme/ledger.git"


@pytest.fixture
def ledger(home):
    return repository(home / "clients/ledger", remote=REMOTE)


def exclude(home, *folders, more=""):
    home.write(".flex/config.toml", f"[history]\nexclude_projects = {json.dumps(list(map(str, folders)))}\n{more}")


def claude(cwd, text=SECRET, day=1):
    return Claude(f"{cwd} {text}", day, cwd=str(cwd)).turn(text, "Done.")


def codex(cwd, text=SECRET, remote=None, day=1, **meta):
    thread = Codex(f"{cwd} {text}", day, cwd=str(cwd), **meta)
    thread.records[0]["payload"]["git"] = {"repository_url": remote}
    return thread.turn(text, "Done.")


def sync():
    for cell in registry.list_cells(Home()):
        refresh(Home(), cell)


def prompts():
    said = [text for cell in registry.list_cells(Home()) for text in contents(cell.name)]
    return sorted(text for text in said if text != "Done.")


def is_out(home):
    return files_holding(home / ".flex", SECRET) == []


def notices():
    return "\n".join(notice["reason"] for notice in health.check(Home()).notices)


def answer(folder, path, *recorded, **options):
    return Projects(Home(), [str(folder)], **options).judge(str(path), *recorded).answer


@pytest.mark.parametrize("kind", hosts.EVERY)
def test_no_host_stores_a_worktree_that_was_removed_before_its_history_was_read(home, ledger, kind, monkeypatch):
    tree = home / "elsewhere/payout"
    git(ledger, "worktree", "add", "--detach", tree)
    exclude(home, "~/clients/ledger")
    build()
    git(ledger, "worktree", "remove", tree)
    monkeypatch.setattr(hosts, "CWD", str(tree))
    if issubclass(kind, hosts.Replayed):
        monkeypatch.setattr(kind, "make", staticmethod(lambda make=kind.make: make(cwd=str(tree))))
    host = kind(home)
    host.turn(SECRET, "Done.")
    host.close()

    cell = history_setup.set_up(Home(), history_setup.find_module(host.host), embed=False)
    refresh(Home(), cell)
    assert is_out(home)

    exclude(home)
    refresh(Home(), cell)
    assert SECRET in contents(cell.name)


@pytest.mark.parametrize(
    "tree",
    [
        ".codex/worktrees/9f2c/ledger",
        ".cursor/worktrees/ledger/abc/src",
        "clients/ledger/.claude/worktrees/payout",
        "clients/ledger-payout/src",
        "clients/ledger.worktrees/payout",
        "conductor/workspaces/ledger/oslo",
    ],
)
def test_a_worktree_that_flex_never_saw_is_known_by_its_place(home, ledger, tree):
    exclude(home, ledger)
    (home / "clients/ledger-docs").mkdir()
    strangers = claude(home / "hobby/ledger", "gone"), claude(home / "clients/ledger-docs", "there")
    index(home, claude(home / tree), *strangers)
    assert is_out(home) and prompts() == ["gone", "there"]


def test_a_worktree_that_flex_never_saw_is_known_by_its_branch(home, ledger):
    git(ledger, "branch", "payout-rounding")
    exclude(home, ledger)
    session = Claude("a", cwd=str(home / "tmp/x"))
    session.common["gitBranch"] = "payout-rounding"
    index(home, session.turn(SECRET, "Done."), claude(home / "tmp/y", "other"))
    assert is_out(home) and prompts() == ["other"]
    assert "kept out 1 session, since ~/tmp/x is gone" in notices()


def test_a_stranger_with_the_same_name_is_stored(home, ledger):
    exclude(home, ledger)
    tree = home / ".codex/worktrees/1/ledger"
    theirs = codex(tree, "by remote", "https://github.com/me/ledger")
    theirs.tool("exec_command", {"cmd": f"cat {tree}/a.py"}, "text")
    index(home, theirs, claude(repository(home / "hobby/ledger"), "by commit"))
    assert {"by commit", "by remote"} < set(prompts())


def test_it_holds_for_later_lines_an_archived_file_a_fork_and_a_rebuilt_cell(home, ledger, flex):
    exclude(home, ledger)
    thread = codex(home / "tmp/x", remote="https://git.example.com/acme/ledger")
    index(home, thread)
    index(home, thread.turn(f"more {SECRET}", "Done."))
    index(home, codex(home / "blog", f"forked {SECRET}", day=2, forked_from_id=thread.id))
    (home / ".codex/archived_sessions").mkdir()
    shutil.move(home / thread.path, home / ".codex/archived_sessions")
    sync()
    assert is_out(home)

    flex("remove", "codex", "--yes")
    shutil.rmtree(ledger)
    index(home, claude(home / "tmp/x"), codex(home / "blog", "mine", day=3))
    assert is_out(home) and prompts() == ["mine"]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (REMOTE, "https://me:token@Git.Example.com/Acme/ledger/", YES),
        (REMOTE, "ssh://git@git.example.com:2222/acme/ledger.git", YES),
        ("git@ssh.dev.azure.com:v3/acme/books/ledger", "https://acme@dev.azure.com/acme/books/_git/ledger", YES),
        ("ssh://git@bb.example.com:7999/acme/ledger.git", "https://bb.example.com/scm/acme/ledger.git", YES),
        ("/srv/git/ledger.git", "file:///srv/git/ledger.git/", YES),
        (REMOTE, "git@work-alias:acme/ledger.git", DOUBT),
        (REMOTE, "git@git.example.com:me/ledger.git", NO),
        (REMOTE, "git@git.example.com:acme/ledger-ui.git", NO),
    ],
)
def test_a_remote_is_known_in_any_form(home, ours, theirs, expected):
    assert answer(repository(home / "a", remote=ours), "/gone/copy", "/gone/copy", theirs) == expected


@pytest.mark.parametrize("packed", [False, True])
def test_a_clone_is_known_by_its_first_commit_but_a_templates_other_child_is_not(home, packed):
    ours = repository(home / "clients/ledger")
    git(home / "w", "clone", *(["--no-local"] if packed else []), ours, "copy")
    assert answer(ours, home / "w/copy/src/a.py") == YES
    git(home / "w/copy", "remote", "remove", "origin")
    assert answer(ours, home / "w/copy") == YES
    assert answer(ours, home / "w/copy", clones=False) == DOUBT

    git(ours, "remote", "add", "origin", REMOTE)
    git(home / "w/copy", "remote", "add", "origin", "git@github.com:me/ledger.git")
    assert answer(ours, home / "w/copy") == DOUBT
    git(home / "w/copy", "remote", "set-url", "origin", "git@github.com:me/blog.git")
    assert answer(ours, home / "w/copy") == NO


@pytest.mark.parametrize("fate", ["stays", "deleted", "moved"])
def test_a_folder_of_repositories_covers_each_ones_clones(home, ledger, fate):
    second = repository(home / "clients/beta/api")
    git(home / "w", "clone", second, "copy")
    git(home / "w/copy", "remote", "remove", "origin")
    (home / "clients/papers").mkdir()
    exclude(home, "~/clients")
    build()
    sessions = [claude(home / "w/copy"), codex("/gone/x", remote=REMOTE), claude(repository(home / "w/api"), "mine")]
    if fate == "deleted":
        shutil.rmtree(home / "clients")
    elif fate == "moved":
        (home / "clients").rename(home / "archive")
        sessions += [claude(home / "archive/ledger"), claude(home / "archive/papers")]
    index(home, *sessions)
    assert is_out(home) and prompts() == ["mine"]


def test_a_repository_inside_an_excluded_one_is_excluded_too(home, ledger):
    repository(ledger / "services/pay", remote="git@git.example.com:acme/pay.git")
    exclude(home, ledger)
    index(home, codex("/gone/x", remote="https://git.example.com/acme/pay"))
    assert is_out(home)


def test_a_folder_that_was_gone_before_flex_came_is_known_from_its_sessions(home):
    exclude(home, "~/clients/ledger")
    index(home, codex(home / "clients/ledger", remote=REMOTE), codex(home / "tmp/copy", remote=REMOTE, day=2))
    assert is_out(home)


def test_a_part_of_a_repository_is_kept_out_of_its_worktrees_and_the_rest_is_not(home, ledger):
    commit(ledger, "Add", {"hr/pay.txt": "1", "web/a.txt": "1"})
    git(ledger, "worktree", "add", home / "tree")
    exclude(home, ledger / "hr")
    gone = ledger / ".claude/worktrees/x"
    out = claude(home / "tree/hr"), claude(gone / "hr"), codex("/gone/ledger/hr", remote=REMOTE)
    index(home, *out, claude(home / "tree/web", "web"), claude(gone, "top"), codex("/gone/ledger", "all", REMOTE))
    assert is_out(home) and prompts() == ["all", "top", "web"]


@pytest.mark.parametrize(
    ("folder", "path", "expected"),
    [
        ("C:\\Work\\Acme", "c:/work/acme/src", YES),
        ("C:\\Work\\Acme", "/mnt/c/work/ACME", YES),
        ("/mnt/c/Work/Acme", "\\\\?\\C:\\Work\\Acme\\a.py", YES),
        ("C:/Work/Acme/", "/c/Work/Acme", YES),
        ("C:\\Work\\My Acme", "file:///c%3A/Work/My%20Acme/a.py", YES),
        ("C:\\Work\\Acme", "D:\\Work\\Acme", NO),
        ("C:\\Work\\Acme", "C:\\Work\\Acme2", NO),
        ("/srv/acme", "\\\\wsl.localhost\\Ubuntu\\srv\\acme\\src", YES),
        ("/srv/acme/*", "/srv/blog/../acme/a.py", YES),
        ("/srv/acme", "/srv/acme/../blog", NO),
        ("/tmp/acme", "/private/tmp/acme", YES),
        ("/srv/café", unicodedata.normalize("NFD", "/srv/café/src"), YES),
        ("/srv/Acme", "/srv/acme", DOUBT),
        ("~/clients/acme", "/Users/ann/clients/acme/src", DOUBT),
        ("$HOME/acme", "C:\\Users\\Ann\\Acme", DOUBT),
        ("/Users/ann/acme", "/home/ann/acme", DOUBT),
        ("~/acme", "/home/ann/hobby/acme", NO),
        ("clients/acme", "/srv/clients/acme/src", DOUBT),
        ("/srv/acme", "/srv/\0/\ud800", NO),
    ],
)
def test_spellings(folder, path, expected):
    assert answer(folder, path) == expected


def test_case_counts_only_where_the_disk_has_both_folders(home):
    (home / "acme").mkdir()
    assert Projects(Home(platform="darwin"), ["~/Acme"]).holds(str(home / "acme"))
    if not (home / "Acme").exists():
        assert answer("~/Acme", home / "acme") == DOUBT
        (home / "Acme").mkdir()
        assert answer("~/Acme", home / "acme") == NO


def test_links_lead_in_from_either_side(home, ledger):
    (home / "short").symlink_to(ledger)
    assert answer(ledger, home / "short/gone/a.py") == answer(home / "short", ledger) == YES


@pytest.mark.parametrize("written", ["~/diary", "{old}/diary"])
def test_it_survives_a_move_of_the_home(home, tmp_path, monkeypatch, written):
    (home / "diary").mkdir()
    exclude(home, written.format(old=home.path))
    build()
    switches.turn(Home(), ("recall",), on=False, project=str(home / "diary"))
    Transcript(home, "before", home / "diary").ask(SECRET)
    new = tmp_path / "disk/new"
    new.parent.mkdir()
    shutil.copytree(home.path, new)
    shutil.rmtree(home.path)
    monkeypatch.setenv("HOME", str(new))
    Transcript(new, "after", new / "diary").ask(SECRET)
    Transcript(new, "blog", new / "blog").ask("mine")

    build("moved")
    assert is_out(new) and contents("moved") == ["mine"]
    assert "recall" not in switches.hooks_on(Home(), "s", str(new / "diary"))


def test_a_host_that_records_no_folder(home):
    exclude(home, "~/clients/ledger")
    said = {"role": "user", "message": {"content": [{"type": "text", "text": SECRET}]}}
    label = str(home / "clients/ledger").strip("/").replace("/", "-")
    home.write(f".cursor/projects/{label}/agent-transcripts/s1/s1.jsonl", json.dumps(said) + "\n")
    digest = hashlib.sha256(str(home / "clients/ledger").encode()).hexdigest()
    chat = {
        "sessionId": "abcd1234-1",
        "projectHash": digest,
        "messages": [{"id": "1", "type": "user", "content": SECRET}],
    }
    home.write(f".gemini/tmp/{digest}/chats/session-2026-03-01T09-00-abcd1234.json", json.dumps(chat))
    for host in ("cursor", "gemini"):
        refresh(Home(), history_setup.set_up(Home(), history_setup.find_module(host), embed=False))
    assert is_out(home)
    exclude(home)
    sync()
    assert prompts() == [SECRET, SECRET]


def test_other_sessions_calls_on_it_stay_out(home, ledger):
    git(ledger, "worktree", "add", home / "tree")
    exclude(home, ledger)
    session = claude(home / "blog", "mine")
    session.tool("Read", {"file_path": str(home / "tree/a.py")}, SECRET)
    session.tool("Grep", {"pattern": "x", "path": str(ledger)}, SECRET)
    for line in ("grep -r x ~/clients/ledger", "cd ../clients/ledger && git log", f"bash -c 'git -C {ledger} diff'"):
        bash(session, line, SECRET)
    index(home, bash(session, "ls ~/clients/other ledger", "fine"))
    assert is_out(home) and len(prompts()) == 2


def test_calls_that_reach_it_in_roundabout_ways_stay_out_and_their_neighbours_do_not(home, ledger):
    (home / "clients/other").mkdir()
    exclude(home, ledger)
    session = claude(home / "blog", "mine")
    session.tool("Glob", {"pattern": f"{ledger}/**/*.py"}, SECRET)
    session.tool("Grep", {"pattern": "x", "path": str(home.path)}, SECRET)
    session.tool("PowerShell", {"command": f"Get-Content {ledger}/a.py"}, SECRET)
    for line in (
        'git -C "${HOME}"/clients/ledger log',
        f"""python -c "print(open('{ledger}/a.py').read())\"""",
        "cd ~/clients && git -C ledger log",
        "head ~/clients/*/README.md",
        "grep -n -ri x ~/clients",
        "cd .. && rg -g '*.py' x",
    ):
        bash(session, line, SECRET)
    fine = ("ls ~/clients", "cd ~/clients && rg x other", "rg 'a / b'", "cat ~/clients/*.md", "cd ~ && ps | rg x")
    for line in fine:
        bash(session, line, "fine")
    index(home, session)
    assert is_out(home) and len(prompts()) == 1 + len(fine)


@pytest.mark.parametrize("written", ["~/clients/led*", "~/*/ledger", "~/**/ledger", "led*r"])
def test_an_entry_with_a_wildcard_keeps_out_what_fits_it(home, ledger, written):
    git(ledger, "worktree", "add", home / "tree")
    exclude(home, written)
    index(home, claude(ledger / "src"), claude(home / "tree"), claude(home / "clients/other", "mine"))
    assert is_out(home) and prompts() == ["mine"]
    assert f"fits the wildcard in {written}" in notices() and "matches no folder" not in notices()


def test_clones_of_two_folders_with_a_space_in_their_path_are_strangers(home):
    for name in ("ledger", "blog"):
        repository(home / "w" / name, remote=str(repository(home / "My Projects" / name)))
    assert answer(home / "w/ledger", home / "w/blog") != YES
    assert answer(home / "My Projects/ledger", home / "w/ledger") == YES


def test_health_names_every_folder_that_a_doubt_kept_out(home, ledger):
    exclude(home, ledger)
    index(home, *(claude(home / f"clients/ledger-{n}") for n in range(8)))
    said = notices()
    assert all(f"~/clients/ledger-{n}" in said for n in range(8))


def test_a_doubt_is_said_and_the_user_can_clear_it(home, ledger):
    exclude(home, "~/clients/ledger", "~/cleints/beta")
    index(home, claude(home / "clients/ledger-notes", "mine"))
    said = notices()
    assert "~/clients/ledger-notes is gone, and may have been a worktree of ~/clients/ledger" in said
    assert "'~/cleints/beta', which matches no folder" in said and "'~/clients/ledger', which" not in said

    exclude(home, "~/clients/ledger", "~/cleints/beta", more='[projects]\nnotes = ["~/clients/ledger-notes"]\n')
    sync()
    assert prompts() == ["mine"]


@pytest.fixture
def stored_past(home, ledger):
    """Of the project: its folder, a clone, a removed worktree and a call on it. And a doubt, and a stranger."""
    clone = repository(home / "w/copy", remote=REMOTE)
    blog = claude(home / "blog", "mine").tool("Read", {"file_path": str(ledger / "a.py")}, SECRET)
    worktree = codex(home / ".codex/worktrees/1/ledger", remote=REMOTE)
    index(home, claude(ledger), claude(clone), worktree, claude(home / "clients/ledger-old", "unsure"), blog)


def test_forget_takes_the_project_and_names_what_it_is_unsure_of(home, flex, stored_past):
    done = flex("forget", "--project", "~/clients/ledger", "--yes")
    assert is_out(home) and prompts() == ["mine", "unsure"]
    assert "~/w/copy is in a clone of" in done.stderr
    assert f"flex forget --project {home / 'clients/ledger-old'}" in done.stderr


@pytest.mark.parametrize("folder", ["~/w", "~/w/copy", "~/clients/ledger/*", "~/.codex/worktrees/1/ledger"])
def test_to_forget_one_copy_spares_the_others(flex, stored_past, folder):
    flex("forget", "--project", folder, "--yes")
    assert prompts().count(SECRET) == (1 if "*" in folder else 2)


def test_its_stored_past_reaches_no_export_or_hub(home, flex, stored_past, tmp_path):
    exclude(home, "~/clients/ledger")
    assert "~/w/copy is excluded, but" in notices()
    assert "Left out 7 messages" in flex("export", "all.flex", "--cell", "claude_code").stderr
    assert "Left out 7" in flex("hub", "publish", "claude_code", "--to", "site", "--allow-private").stderr
    for packed in (tmp_path / "all.flex", *tmp_path.glob("site/*.zst")):
        plain = unpacked(packed)
        assert b"mine" in plain and not any(word in plain for word in (b"angolin", b"ledger", b"unsure"))
    assert prompts().count(SECRET) == 3

    # What was left out is not marked as forgotten.
    flex("export", "whole.flex", "--cell", "claude_code", "--with-excluded")
    elsewhere = {"FLEX_HOME": str(tmp_path / "other")}
    flex("import", "all.flex", env=elsewhere)
    flex("import", "whole.flex", env=elsewhere)
    assert contents(env=elsewhere).count(SECRET) == 2


def unpacked(path):
    return zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes())


def test_an_import_knows_another_machines_clone(home, flex, ledger, tmp_path):
    index(home, codex("D:\\src\\books", remote="https://git.example.com/acme/ledger"), codex("/w/blog", "mine"))
    flex("export", "all.flex")
    flex("remove", "codex", "--yes")
    shutil.rmtree(home / ".codex")
    exclude(home, ledger)
    assert flex.json("import", "all.flex")["excluded"] == 2
    assert is_out(home)


def test_hooks_are_off_in_clones_too_and_come_on_from_either(home, ledger):
    clone, stranger = repository(home / "w/copy", remote=REMOTE), repository(home / "w/ledger")
    switches.turn(Home(), switches.HOOKS, on=False, project=str(ledger))
    assert not switches.hooks_on(Home(), "s", str(clone)) and switches.hooks_on(Home(), "s", str(stranger))
    switches.turn(Home(), switches.HOOKS, on=True, project=str(clone))
    assert switches.hooks_on(Home(), "s", str(ledger)) and not list(home.path.glob(".flex/known-projects/*"))


def test_a_stranger_at_a_reused_path_is_not_let_in(home, ledger):
    earlier = (str(ledger), "git@github.com:other/thing.git", "1" * 40)
    assert answer(ledger, ledger, *earlier, trust_path=False) == DOUBT
    assert answer(ledger, ledger, str(ledger), REMOTE, trust_path=False) == YES
