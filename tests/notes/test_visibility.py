import pytest

from tests.history.readers.transcripts import Claude
from tests.recall.remembering import ANSWER, QUESTION, ask, build, items

CLAUDE = {"CLAUDE_CODE_SESSION_ID": "s1"}
CODEX = {"CODEX_THREAD_ID": "t1"}
WAYS_IN = (
    "SELECT text FROM notes",
    "SELECT text FROM note_history",
    "SELECT content AS text FROM chunks",
    "SELECT replace(replace(snippet, '>>>', ''), '<<<', '') AS text FROM keyword('otter')",
    "SELECT replace(replace(snippet, '>>>', ''), '<<<', '') AS text FROM search('otter')",
    "SELECT replace(replace(snippet, '>>>', ''), '<<<', '') AS text FROM keyword('otter', 'VALUES_OF_ALL')",
    "ATTACH 'notes' AS x; SELECT text FROM x.notes",
    "ATTACH 'notes' AS x; SELECT replace(replace(snippet, '>>>', ''), '<<<', '') AS text FROM x.keyword('otter')",
    "@notes",
    "@recall otter limit=20",
    "otter",
)


def seen(place, ids, env=None):
    """The second word of each note, which every way of reading must agree on."""
    named = " UNION ".join(f"SELECT ''{id}''" for id in ids)
    answers = [[row["text"] for row in place.sql(way.replace("VALUES_OF_ALL", named), env=env)] for way in WAYS_IN]
    answers += [place.listed(env=env), place.recalled("otter", "-k", "20", env=env)]
    assert all(sorted(answer) == sorted(answers[0]) for answer in answers), answers
    return {text.split()[1] for text in answers[0]}


def test_scopes_domains_and_limits_hold_for_every_way_of_reading(repo, home):
    shop, blog = repo("shop"), repo("blog")
    ids = [
        shop.remember("otter shop sells hats"),
        blog.remember("otter blog prints essays"),
        shop.remember("otter user drinks tea", "--scope", "user"),
        shop.remember("otter session waits", "--scope", "session", env=CLAUDE),
    ]
    shop.write("pay.md", "---\ndomain: payments\n---\notter payments settle")
    shop.write("sec.md", "---\ndomain: security\n---\notter security rotates")
    shop.write("lent.md", "---\ndomain: security\nshared_with: [codex]\n---\notter lent audits")
    ids += ["pay", "sec", "lent"]
    domains = {"payments", "security", "lent"}

    assert seen(shop, ids, CLAUDE) == {"shop", "user", "session", *domains}
    assert seen(blog, ids) == {"blog", "user"}
    home.write(".flex/config.toml", '[notes.domains]\ncodex = ["payments"]\n')
    assert seen(shop, ids, CODEX) == {"shop", "user", "payments", "lent"}
    shop("forget", "sec", env=CODEX, code=1)
    home.write(".flex/config.toml", f'[hosts.codex]\nprojects = ["{blog.path}"]\n')
    assert (seen(shop, ids, CODEX), seen(blog, ids, CODEX)) == (set(), {"blog"})
    home.write(".flex/config.toml", '[hosts.codex]\ncells = ["history"]\n')
    assert seen(shop, ids, CODEX) == set()
    assert "config.toml" in shop.sql("@notes", env={"FLEX_HOST": "codex"}, code=1)["error"]


def test_a_note_out_of_sight_moves_no_score(repo):
    shop, blog = repo("shop"), repo("blog")
    for name, text in {"a": "otter sells hats", "b": "heron sells boots"}.items():
        shop.write(f"{name}.md", text)
    blog.write("c.md", "otter prints essays")
    blog.listed()

    assert [row["score"] for row in shop.sql("SELECT score FROM search('otter heron')")] == [1, pytest.approx(1, 0.02)]


@pytest.mark.parametrize("table", ["_raw_chunks", "_raw_notes", "chunks_fts", "_raw_folders", "_edges_notes"])
def test_the_tables_behind_the_views_are_out_of_reach(shop, table):
    shop.remember("otter shop sells hats")
    for query in (f"SELECT * FROM {table}", f"ATTACH 'notes' AS x; SELECT * FROM x.{table}"):
        assert "no such table" in shop.sql(query, code=1)["error"]


def test_the_hook_puts_a_note_before_history_and_only_in_its_project(repo, home):
    shop, blog = repo("shop"), repo("blog")
    build(Claude("invoices", cwd=str(shop.path)).turn("The invoice export hangs", ANSWER), home=home)
    id = shop.remember("The invoice export must stream rows, or it will time out", env=CLAUDE)

    first, second, *_ = items(ask(QUESTION, cwd=shop.path, session="one"))

    assert f"project note {id}: The invoice export must stream" in first and "note" not in second
    assert "must stream rows" in shop.text("hook", "log")
    assert ask(QUESTION, cwd=shop.path, session="one") == ""
    assert ask(QUESTION, cwd=blog.path) == ""
    assert ask("rename the login button and center the export icon on the settings page", cwd=shop.path) == ""
    assert [row["type"] for row in shop("search", f"@recall {QUESTION}")][:2] == ["note", "assistant"]


def test_a_clones_notes_are_injected_only_once_the_user_says_so(repo):
    origin = repo("origin")
    origin.remember("Deploys go through the blue pipeline")
    origin.commit()
    clone = repo("clone", clone_of=origin)
    mine = clone.remember("Rollbacks are done with the revert script")
    clone.remember("Deploys go through the blue pipeline", "--tags", "ops")
    assert "flex notes enable" in clone.stderr

    assert ask("how do deploys work?", cwd=clone.path) == ""
    assert mine in ask("how do rollbacks work?", cwd=clone.path)
    (clone.folder / f"{mine}.md").write_text((clone.folder / f"{mine}.md").read_text() + "Rollbacks need curl")
    assert ask("how do rollbacks work?", cwd=clone.path) == ""
    assert clone.recalled("deploys")

    clone("notes", "enable")
    assert "blue pipeline" in ask("how do deploys work?", cwd=clone.path)
    clone("notes", "disable")
    assert ask("how do deploys work?", cwd=clone.path) == ""


def test_the_preset_shares_one_budget_says_what_it_left_out_and_gives_a_clones_notes(repo, home):
    origin = repo("origin")
    for part in ("rows", "totals", "headers", "footers", "images"):
        origin.remember(f"The invoice export must stream its {part}, or it will time out. " + f"See {part}. " * 70)
    origin.commit()
    clone = repo("clone", clone_of=origin)
    build(Claude("invoices", cwd=str(clone.path)).turn("The invoice export hangs", ANSWER), home=home)

    rows = clone("search", f"@recall {QUESTION}")

    assert [row["type"] for row in rows][:3] == ["note", "note", "assistant"]
    assert sum(len(row["text"]) for row in rows) <= 2000 and "whole=1" in clone.stderr
    assert rows[0]["more"] == f"@notes id={rows[0]['id']}"
    assert [row["type"] for row in clone("search", f"@recall {QUESTION} whole=1")].count("note") == 5
    assert " note " not in ask(QUESTION, cwd=clone.path)
