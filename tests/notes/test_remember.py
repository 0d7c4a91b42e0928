"""No note is dropped or changed on a guess."""

import io
import shlex
import sys

import pytest

from flex.base.home import Home
from flex.notes import recall_rows
from flex.notes.upkeep import tidy
from tests.notes.test_recall import days_ago, note
from tests.notes.test_storage import TOKEN

REPEATS = [
    ("The daemon holds the lock file", "  the DAEMON\tholds the\nlock\u00a0file. "),
    ("Uploads stop at 10 MB, see docs/README.md", "uploads stop at 10 mb, see docs/readme.md!"),
    ("Run `ls -r` on the Straße", "RUN `LS -R` ON THE STRASSE"),
    ("Le café ouvre à neuf heures", "Le cafe\u0301 ouvre a\u0300 neuf heures !"),
    ("接口超时是30秒", "接口超时是 30 秒。"),
    ("Тесты идут ночью", "ТЕСТЫ ИДУТ НОЧЬЮ…"),
]
OTHER_FACTS = [
    ("The daemon holds the lock file", "The daemon finds the lock file"),
    ("Deploys need approval from Ana and Ben", "Deploys need approval from Ana"),
    ("Builds need Node 20", "Builds require Node 20"),
    ("30 s is the timeout", "130 s is the timeout"),
    ("5 s is the timeout", "1.5 s is the timeout"),
    ("Builds need Node 20", "Builds need Node 20.11"),
    ("The parser is written in C", "The parser is written in C++"),
    ("The tests can", "The tests can't"),
    ("Logs go to /var/log", "Logs go to /var/log/shop"),
    ("List them with ls -r", "List them with ls -R"),
    ("Dates are written as %m", "Dates are written as %M"),
    ("The link carries 10 Mb a second", "The link carries 10 MB a second"),
    ("The cart is in src/cart.py", "The cart is in src/Cart.py"),
    ("Stage with git add .", "Stage with git add"),
    ("Clean with rm -r build /tmp", "Clean with rm -r build/tmp"),
    ("if ready:\n    ship()\n    tag()", "if ready:\n    ship()\ntag()"),
    ("Die Maße stehen im Plan", "Die Masse stehen im Plan"),
    ("Die Masse stehen im Plan", "Die Maße stehen im Plan"),
    ("Die Frist beträgt 30 Tage", "Die Frist beträgt 60 Tage"),
    ("Тесты запускаются ночью", "Тесты не запускаются ночью"),
    ("可以在周五部署", "不可以在周五部署"),
    ("デプロイは火曜日に行います", "デプロイは火曜日に行いません"),
    ("배포는 화요일에 합니다", "배포는 금요일에 합니다"),
    ("ปล่อยระบบวันอังคาร", "ปล่อยระบบวันศุกร์"),
]
TEXTS = [
    "A conflict looks like\n<<<<<<< HEAD\nours\n||||||| base\n=======\ntheirs\n>>>>>>> main\nso regenerate it",
    "---\nkind: procedure\n---\nfront matter of its own",
    "\n\n    indented, between blank lines\t \n\n",
    "from echo\n",
    "Windows\r\nline ends\rand a return\r\n",
    "cafe\u0301 \x1b[31mred\x07 \x00 \x7f \u2028 \ufeff &#10; &amp; \\n \x1a",
    "```\n<<<<<<< HEAD\nquoted in a block\n>>>>>>> main\n```",
]


def piped(shop, monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    return shop("remember", "-")


@pytest.mark.parametrize(("old", "new"), REPEATS)
def test_only_case_spacing_and_final_punctuation_make_a_repeat(shop, old, new):
    id = shop.remember(old)
    before = shop.files()
    assert shop("remember", new).items() >= {"id": id, "action": "skipped", "text": old}.items()
    assert shop.files() == before


@pytest.mark.parametrize(("old", "new"), OTHER_FACTS)
def test_any_other_text_is_kept_marked_and_never_tidied_away(shop, old, new):
    first = shop.remember(old)
    done = shop("remember", new)
    assert done["action"] == "conflict" and [other["id"] for other in done["conflicts_with"]] == [first]

    tidy.tidy(Home(), print)
    assert [step["action"] for step in shop("notes", "improve", "--yes")["plan"]] == ["conflict"]
    assert sorted(shop.listed()) == sorted([old, new])

    # As if they had come from two branches, and had never been compared.
    shop.write(f"{done['id']}.md", new)
    marked = {row["id"]: row["conflicts_with"] for row in shop("recall", old)}
    assert marked == {first: [done["id"]], done["id"]: [first]}


def test_with_the_model_other_words_for_one_subject_are_marked_and_other_subjects_are_not(model, shop):
    texts = {
        "never": "Do not edit generated files by hand",
        "always": "Always manually modify the generated files",
        "thirty": "接口超时是30秒",
        "sixty": "接口超时是60秒",
        "logo": "标志是蓝色的",
    }
    for id, text in texts.items():
        shop.write(f"{id}.md", text)
    marked = {row["id"]: row.get("conflicts_with") for row in shop("recall", "files", "--min-score", "0")}
    assert marked == {"never": ["always"], "always": ["never"], "thirty": ["sixty"], "sixty": ["thirty"], "logo": None}


def test_a_teammates_note_is_marked_too_but_not_a_message_of_theirs():
    def row(id, kind, seconds, **more):
        return {"id": id, "kind": kind, "text": f"The API timeout is {seconds} s", "score": 0.5, **more}

    theirs = [row("theirs", "fact", 60, author="ana"), row("message", "assistant", 90, author="ana")]
    rows = recall_rows.merged([row("mine", "fact", 30)], theirs, recall_rows.Question("timeout"))
    assert [each.get("conflicts_with") for each in rows] == [["theirs"], ["mine"], None]


def test_the_reply_gives_the_call_that_replaces_a_near_note(shop):
    old = shop.remember("Ana's API timeout is 30 s", "--tags", "http")
    shop.remember("The logo is blue")
    mine = shop.remember("Ana's API timeout is 90 s", "--scope", "user")
    shown = shop.text("remember", "Ana's API timeout is $60 s")
    assert old in shown and mine in shown and "logo" not in shown

    (call,) = [line.partition("To replace it: ")[2] for line in shown.splitlines() if "--replaces" in line]
    assert shop(*shlex.split(call)[1:])["action"] == "replaced"
    rows = {row["text"]: row for row in shop("notes", "list", "--scope", "project")}
    assert rows.keys() == {"Ana's API timeout is $60 s", "The logo is blue"}
    assert rows["Ana's API timeout is $60 s"]["tags"] == ["http"] and mine.encode() not in b"".join(
        shop.files().values()
    )
    assert shop(*shlex.split(call)[1:])["action"] == "skipped"


def test_a_repeat_loses_no_tag_path_kind_scope_or_time(shop):
    text = "This file is generated"
    id = shop.remember(text, "--tags", "a", "--paths", "a.py", "--ttl", "1h")
    done = shop("remember", text, "--tags", "b", "--paths", "b.py", "--kind", "observation")
    assert (done["id"], done["changed"]) == (id, ["expires", "kind", "paths", "tags"])
    assert "not shortened" in shop("remember", text, "--ttl", "1h")["notices"][-1]
    (row,) = shop("notes", "list")
    assert (row["tags"], row["paths"], row["kind"]) == (["a", "b"], ["a.py", "b.py"], "observation")
    assert "expires_at" not in row

    for flags in (("--kind", "procedure"), ("--scope", "user"), ("--scope", "session"), ("--domain", "ops")):
        assert shop("remember", text, *flags)["action"] == "added"
    assert shop("notes", "improve")["plan"] == []


def test_a_repeat_is_found_among_many_notes_that_are_as_close(shop):
    shop.write("old.md", note("It is on", created=days_ago(9)))
    for number in range(60):
        shop.write(f"{number}.md", f"On it is, {'it is ' * (number + 1)}")
    assert shop("remember", "it is on.")["id"] == "old"


def test_a_text_that_holds_notes_whole_supersedes_them_and_keeps_their_history(shop):
    shop.write("a.md", note("The API timeout is 30 s.", created="2024-01-10", tags="[http]", ticket="SHOP-7"))
    shop.write("b.md", note("接口会重试", created="2024-02-10", paths="[retry.py]", kind="procedure"))
    before = shop.files()
    longer = "In staging the API timeout is 30 s, so：接口会重试，最多三次"

    passing = shop("remember", f"{longer}, today", "--ttl", "1h")
    assert "replaces" not in passing
    shop("forget", passing["id"])
    done = shop("remember", longer, "--tags", "staging")

    assert (done["action"], done["replaces"]) == ("updated", ["a", "b"]) and "conflicts_with" not in done
    (row,) = shop("notes", "list")
    assert (row["text"], row["tags"], row["paths"], row["kind"]) == (
        longer,
        ["http", "staging"],
        ["retry.py"],
        "procedure",
    )
    assert shop.recalled("timeout", "--as-of", "2024-06-01") == ["The API timeout is 30 s."]
    assert shop.files().items() >= before.items() and b"ticket: SHOP-7" in shop.files()[f"{done['id']}.md"]

    shop("forget", "b")
    assert done["id"] in shop.stderr
    assert [each["id"] for each in shop("forget", done["id"])["notes"]] == [done["id"], "a"]
    assert not shop.files()


@pytest.mark.parametrize("text", TEXTS)
def test_a_text_comes_back_exactly(shop, repo, monkeypatch, text):
    assert piped(shop, monkeypatch, text)["text"] == text
    assert piped(shop, monkeypatch, text)["action"] == "skipped"
    assert shop("notes", "status")["withheld"] == 0
    shop("notes", "promote", next(iter(shop.files())), "--tags", "retagged")
    shop.commit()
    shop.git("show", "--check")

    clone = repo("clone", clone_of=shop)
    assert clone.listed() == [text] and "warning" not in clone.stderr
    assert clone.sql("SELECT text FROM notes") == [{"text": text}]


@pytest.mark.parametrize("text", ["--force is never used", " - an indented item", "---\nkind: x\n---\ntext"])
def test_an_argument_that_looks_like_a_flag_comes_back_exactly(shop, text):
    shop.remember(text)
    assert shop.listed() == [text]


def test_what_is_taken_out_of_a_text_is_said(shop, monkeypatch):
    done = piped(shop, monkeypatch, f"  CI pushes with {TOKEN}\r\n")
    assert done["text"].startswith("  CI") and done["text"].endswith("]\r\n") and "secret" in done["notices"][0]
    assert "UTF-8" in shop("remember", "caf\udce9 opens")["notices"][0]


@pytest.mark.parametrize("text", [TEXTS[0] + "\n\n\nport 1", "Run it so:\n```\nserve\nport 1\n```"])
def test_a_conflict_that_git_leaves_is_reported_with_both_sides(shop, text):
    path = shop.folder / f"{shop.remember(text)}.md"
    shop.commit()
    for branch, port in (("topic", "2"), ("other", "3")):
        shop.git("switch", "-qc", branch, "main")
        path.write_text(path.read_text().replace("port 1", f"port {port}"))
        shop.commit()
    with pytest.raises(AssertionError, match="CONFLICT"):
        shop.git("merge", "topic")

    (row,) = shop("notes", "list")
    assert row["problem"] == "has merge markers" and "port 2" in row["text"] and "port 3" in row["text"]


def test_an_edit_by_flex_leaves_the_users_own_text_in_the_file(shop, home):
    text = "Ask <private>Mallory</private> about deploys"
    mine = home.write(".flex/notes/mine.md", text)
    home.write(".flex/notes/first.md", note(text.replace("Mallory", "Trent"), created=days_ago(3)))
    shop("notes", "share", "mine", "codex")
    shop("notes", "improve", "--yes")
    assert "would lose" in shop("notes", "promote", "mine", code=1)["error"]
    assert text in mine.read_text()


def test_improve_asks_about_each_pair_on_a_terminal(shop, monkeypatch):
    texts = ["The pool has 10 slots", "The pool has 20 slots", "Ana owns the billing", "Ben owns the billing"]
    for age, (id, text) in enumerate(zip("abcd", texts, strict=True)):
        shop.write(f"{id}.md", note(text, created=days_ago(9 - age), tags=f"[{id}]"))
    keyboard = io.StringIO("2\nb\n")
    monkeypatch.setattr(keyboard, "isatty", lambda: True, raising=False)
    monkeypatch.setattr(sys, "stdin", keyboard)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    shop("notes", "improve")

    rows = {row["text"]: row for row in shop("notes", "list")}
    assert rows.keys() == set(texts[1:]) and rows[texts[1]]["tags"] == ["a", "b"]
    assert shop("notes", "status")["conflicts"] == [] and texts[0] in shop.listed("--all")
