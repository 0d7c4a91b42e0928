import json
import time

import pytest

from flex.notes import vectors
from tests.vectors.tiny_model import TinyModel


def note(text, **front):
    return "---\n" + "".join(f"{name}: {value}\n" for name, value in front.items()) + f"---\n{text}\n"


def days_ago(days):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days * 86_400))


def test_a_recall_leaves_a_large_backlog_of_vectors_and_says_so(shop, home, tmp_path, monkeypatch):
    TinyModel(tmp_path / "tiny").make_default(home)
    monkeypatch.setattr(vectors, "BACKLOG", 3)
    for word in ("docker", "cart", "login", "cache", "parser"):
        shop.write(f"{word}.md", word)

    (row,) = shop("recall", "docker")
    assert row["score"] == 1 and "only words can find 4 of the notes yet; `flex notes reindex`" in shop.stderr
    shop.recalled("cart")
    shop.recalled("cart")
    assert shop.stderr == "" and shop("notes", "status")["model"]["without_vectors"] == 0


def test_text_may_start_with_a_dash_and_private_tags_stay_out(shop, flex):
    text = "--force is never used on main"
    flex("remember", text, "--tags", "git,<private>salary,bonus</private>", cwd=shop.path)

    for flags in ((), ("--tags=git,no such",)):
        (row,) = json.loads(flex("recall", "--force on main", *flags, "--json", cwd=shop.path).stdout)
        assert (row["text"], row["tags"]) == (text, ["git"])


def test_what_forget_and_the_hook_leave_out_is_said(shop):
    id = shop.remember("Project Bluebird ships in May")
    shop.text("forget", "--text", "bluebird", "--yes", code=1)
    assert f"`flex forget {id}`" in shop.stderr and shop("notes", "status")["withheld"] == 0

    shop.write(f"{id}.md", shop.files()[f"{id}.md"].replace(b"May", b"June"))
    assert shop.listed() and "agents are not given 1 note" in shop.stderr
    shop("notes", "enable")
    assert shop("notes", "status")["withheld"] == 0


def test_as_of_answers_what_was_believed_then(shop, flex):
    shop.write("a.md", note("The pool has 10 slots", created="2024-01-10", valid_from="2023-06-01"))
    shop.write("b.md", note("The pool has 20 slots", created="2024-03-05T12:00:00Z", replaces="a"))
    shop.remember("The pool has 40 slots", "--replaces", "b")

    assert shop.recalled("pool", "--as-of", "2024-01-09") == []
    (row,) = shop("recall", "pool", "--as-of", "2024-03-05T11:59Z")
    dates = [row[name][:10] for name in ("valid_from", "recorded_at", "valid_until")]
    assert (row["id"], row["status"], dates) == ("a", "replaced", ["2023-06-01", "2024-01-10", "2024-03-05"])
    assert shop.recalled("pool", "--as-of", "2024-03-05") == ["The pool has 20 slots"]
    east = {"env": {"TZ": "XXX-14"}, "cwd": shop.path}
    by_flag = flex.json("recall", "pool", "--as-of", "2024-03-05", **east)
    by_query = flex.json("search", "--cell", "notes", "@recall pool as_of=2024-03-05", **east)
    assert [each["id"] for each in by_flag + by_query] == ["a", "a"], "a day is local, in a flag and in a query"
    assert "nothing would be left" in shop("remember", "x y", "--replaces", "b", "--ttl", "1h", code=1)["error"]
    assert shop.recalled("pool") == ["The pool has 40 slots"]
    assert len(shop.listed("--all")) == len(shop.sql("SELECT * FROM note_history")) == 3


def test_working_memory_comes_first_and_goes_when_it_expires(shop):
    shop.remember("The importer reads CSV")
    shop.remember("Someone is bisecting a crash in the importer today", "--ttl", "1h30m")
    shop.remember("Lunch is ordered", "--ttl", "2d")
    shop.write("over.md", note("The importer reads CSV slowly", created=days_ago(2), expires=days_ago(1)))

    assert [text[:7] for text in shop.recalled("importer reads CSV")] == ["Someone", "The imp"]
    assert shop.sql("SELECT id FROM keyword('slowly')") == []


def test_a_note_is_marked_when_its_files_change_or_vanish(shop):
    for name in ("a.py", "b.py"):
        (shop.path / name).write_text("x = 1\n")
    shop.remember("Rounding happens last", "--paths", f"a.py,{shop.path / 'b.py'}")
    (shop.path / "a.py").write_bytes(b"x = 1\r\n")
    assert "stale" not in shop("recall", "rounding")[0]

    (shop.path / "a.py").write_text("x = 2\n")
    (shop.path / "b.py").unlink()
    assert shop("recall", "rounding")[0]["stale"] == ["a.py has changed", "b.py is gone"]
    shop.remember("Rounding happens last", "--paths", "a.py")
    assert shop("notes", "status")["stale"][0]["reason"] == "b.py is gone"


def test_ranking_moves_the_order_and_never_the_score(shop):
    shop.write(
        "old.md", note("Refund worker backoff is jittered", created=days_ago(300), tags="[queue]", confidence=0.1)
    )
    shop.write("new.md", note("Refund worker backoff doubles each round", created=days_ago(30), tags="[queue, money]"))
    shop.write("far.md", note("The worker logs a line for everything it picks up", created=days_ago(0)))

    def ranked(*flags):
        return {row["id"]: row["score"] for row in shop("recall", "refund worker backoff", *flags)}

    plain = ranked()
    assert list(plain) == ["old", "new", "far"]
    for flags in (("--recency",), ("--rank", "blended")):
        assert ranked(*flags) == plain and list(ranked(*flags)) == ["new", "old", "far"]
    parts = shop("recall", "refund worker backoff", "--recency", "--explain")[0]["explain"]
    assert parts["recency"] == pytest.approx(0.15 * 0.5 * parts["similarity"], abs=0.001)
    blended = shop("recall", "money", "--rank", "blended", "--explain")[0]["explain"]
    assert (
        blended["tags"] > 0 and blended["use"] > 0 and blended.pop("rank") == pytest.approx(sum(blended.values()), 0.01)
    )

    assert list(ranked("--tags", "money,Queue")) == ["old", "new"] and list(ranked("--tags-all", "money,queue")) == [
        "new"
    ]
    assert list(ranked("--min-score", "0.5")) == ["old", "new"] and list(ranked("-k", "1")) == ["old"]
    assert list(ranked("--max-tokens", "12")) == ["old"]
    assert shop("recall", "refund", "--max-tokens", "4")[0]["est_tokens"] <= 4
    assert [row["id"] for row in shop("notes", "list", "--limit", "1", "--offset", "1")] == ["new"]


def test_with_the_model_a_note_is_found_by_its_meaning(model, repo):
    shop, blog = repo("shop"), repo("blog")
    hidden = blog.remember("Customers are billed in euros")
    blog.recalled("money")
    car = shop.remember("Customers are charged through Stripe")
    shop.remember("The logo is blue")

    (row,) = shop("recall", "how do payments work")
    assert row["id"] == car and 0.2 < row["score"] < 0.7
    assert len(shop("recall", "how do payments work", "--min-score", "0")) == 2
    assert hidden not in str(shop.sql("SELECT id FROM vec_ops('similar:billing')"))
    assert "none of the ids" in shop.sql(f"SELECT id FROM vec_ops('centroid:{hidden}')", code=1)["error"]
    assert shop("notes", "reindex", "--model", "minilm")["model"] == "minilm"
    assert shop("notes", "status")["model"] == {"name": "minilm", "pinned": True, "without_vectors": 0, "problem": None}

    (shop.path / ".flex/config.toml").write_text('[notes]\nmodel = "nomic-v1.5"\n')
    assert shop.recalled("logo") == ["The logo is blue"] and "`flex notes reindex` downloads it" in shop.stderr
    (shop.path / ".flex/config.toml").write_text('[notes]\nmodel = "./models/mine"\n')
    assert shop.recalled("logo") == ["The logo is blue"] and "not a built-in model" in shop.stderr


def test_a_project_keeps_its_pinned_model_beside_the_users_own(model, repo, home, tmp_path):
    TinyModel(tmp_path / "tiny").make_default(home)
    shop, blog = repo("shop"), repo("blog")
    blog.remember("docker release")
    shop.write("pay.md", "Customers are charged through Stripe")
    shop("notes", "reindex", "--model", "minilm")

    assert shop("notes", "status")["model"]["without_vectors"] == 0
    assert shop.recalled("how do payments work") == ["Customers are charged through Stripe"]
    assert blog("recall", "docker release")[0]["score"] == 1 and "tiny" in blog("notes", "status")["model"]["name"]
