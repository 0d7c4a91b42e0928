import os
import random
import subprocess

import pytest

from flex.base.encoding import NotUtf8
from flex.folders.parse.file_text import text_of
from flex.folders.walk.gitignore import Rules
from flex.folders.walk.listing import walk, why_skipped
from tests.cell.repositories import git

NAMES = ["a", "b", "ab", "a.log", "b.txt", "build", "#x", "a b", "[a]", "!b"]
STEPS = [
    "a",
    "b",
    "*",
    "**",
    "*.log",
    "a*",
    "*b*",
    "?",
    "[ab]",
    "[!a]*",
    "build",
    "\\#x",
    "a b",
    "\\[a]",
    "[[:alpha:]]b",
]


def fill(folder, chance, depth=0):
    folder.mkdir(exist_ok=True)
    for name in chance.sample(NAMES, 5):
        if depth < 2 and chance.random() < 0.4:
            fill(folder / name, chance, depth + 1)
        else:
            (folder / name).write_text("x")
    if depth == 0 or chance.random() < 0.4:
        lines = [
            chance.choice(["", "", "!"])
            + chance.choice(["", "", "/"])
            + "/".join(chance.choices(STEPS, k=chance.choice([1, 1, 2, 3])))
            + chance.choice(["", "", "/", " "])
            for _ in range(4)
        ]
        (folder / ".gitignore").write_text("\n".join(lines))


def test_the_walk_ignores_exactly_what_git_does(home):
    git(home / "repo", "init")
    chance = random.Random(9)
    for case in range(150):
        fill(home / f"repo/{case}", chance)
    listed = subprocess.check_output(["git", "ls-files", "-z", "--others", "--exclude-standard"], cwd=home / "repo")

    found = walk(str(home / "repo"))

    assert sorted(found.files) == sorted(listed.decode().split("\0")[:-1])
    for path in [*found.files, *found.skipped][::7]:
        assert why_skipped(str(home / "repo"), path.rstrip("/")) == found.skipped.get(path)


def test_a_subfolder_inherits_its_repositorys_rules_unless_they_ignore_it_whole(home):
    git(home / "repo", "init")
    home.write("repo/.gitignore", "\ufeff*.log\r\n/src/made/\r\nvendor/\r\n")
    home.write("repo/.git/info/exclude", "mine.txt\n".encode("utf-16"))
    home.write(".config/git/ignore", "*.bak\n")
    for name in ("src/a.py", "src/a.log", "src/made/b.py", "src/mine.txt", "src/a.bak", "vendor/c.log"):
        home.write(f"repo/{name}", "x")

    assert list(walk(str(home / "repo/src")).files) == ["a.py"]
    assert list(walk(str(home / "repo/vendor")).files) == ["c.log"]


def test_each_repository_in_a_folder_keeps_its_private_rules(home):
    home.write(".config/git/ignore", "*.mine\n")
    home.write("src/one/.git/info/exclude", "/local.md\n")
    home.write("src/two/.git/config", "[core]\n\texcludesFile = .hidden ; not shared\n")
    home.write("src/two/.hidden", "draft*\n")
    ignored = ["one/local.md", "one/a.mine", "two/draft.md"]
    kept = ["local.md", "one/sub/local.md", "two/local.md"]
    for name in (*ignored, *kept):
        home.write(f"src/{name}", "x")

    assert sorted(walk(str(home / "src")).files) == sorted([*kept, "two/.hidden"])
    assert [name for name in (*ignored, *kept) if why_skipped(str(home / "src"), name)] == ignored


def test_credentials_links_and_pipes_are_left_out_with_a_reason(home):
    secrets = [".env", ".env.local", "prod.env", "id_ed25519", "tls.pem", "credentials", "secrets.yaml", ".npmrc"]
    secrets += [".env~", "#.env#", ".env copy", "prod.env.bak", "tls.key.old", ".zsh_history", "ci_accessKeys.csv"]
    kept = [
        "notes.md.bak",
        ".env.example",
        "secrets.py",
        "credentials.ts",
        "token.go",
        "key",
        "id_rsa.pub",
        "passwords.md",
    ]
    for name in (*secrets, *kept, ".ssh/config", "py/pyvenv.cfg", "logo.PNG", "drafts/a.md"):
        home.write(f"root/{name}", "x")
    (home / "root/out").symlink_to(home.path)
    (home / "root/plain.txt").symlink_to(".env")
    os.mkfifo(home / "root/pipe")

    found = walk(str(home / "root"), ["drafts"])

    assert sorted(found.files) == sorted(kept)
    assert found.skipped == {
        **dict.fromkeys([*secrets, ".ssh/"], "credentials"),
        "py/": "tool folder",
        "logo.PNG": "binary",
        "drafts/": "excluded",
        "out": "link out of the folder",
        "plain.txt": "link within the folder",
        "pipe": "not a regular file",
    }
    assert why_skipped(str(home / "root"), "out/root/key") == "link out of the folder"
    assert why_skipped(str(home / "root"), "../root/key")


def test_a_pattern_of_many_stars_does_not_hang():
    assert Rules(["*a" * 30 + "b", "**/a/" * 30 + "b"]).verdict("a/" * 60 + "a" * 200, "a" * 200, False) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(encoding, end):
    text = "# Café\nnaïve “prices” in €\n"
    assert text_of(("\ufeff" + text).replace("\n", end).encode(encoding), "a.md") == text


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_is_named_and_never_guessed(encoding):
    with pytest.raises(NotUtf8, match="save it as UTF-8"):
        text_of("# Menu\nCafé prices\n".encode(encoding), "a.md")


def test_a_stray_nul_spoils_nothing_else_and_a_binary_is_no_text():
    assert text_of(b"\x7fELF\2\1\1\0\0\0" + bytes(range(256)), "a.out") is None
    assert text_of(b"G@\0\x10\0\0\xb0\r\0\1\xc1\0\0", "video.ts") is None
    assert text_of(b"", "a.md") == ""
    padded = b"An export left this\0 behind in a line."
    assert text_of(padded, "a.md") == "An export left this\ufffd behind in a line."
    assert text_of(padded, "a.dat") is None
