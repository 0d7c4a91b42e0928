"""An import loses nothing, and revives nothing."""

import json
import shutil

from tests.notes.test_recall import note


def memex(place, home, name, text, **front):
    return home.write(place.path / f".memex/notes/{name}.md", note(text, **{"created_at": "2025-01-01"} | front))


def test_a_forgotten_note_stays_forgotten_in_any_scope_and_clone(shop, repo, home):
    memex(shop, home, "one", "Tax is rounded last")
    memex(shop, home, "two", "The logo is blue")
    shop("notes", "import")
    shop("forget", shop("recall", "tax")[0]["id"])

    for flags in ((), ("--scope", "user"), ("--dry-run",)):
        assert shop("notes", "import", *flags)["imported"] == 0 and "was forgotten" in shop.stderr
    shop.commit()
    teammate = repo("teammate", clone_of=shop)
    assert teammate("notes", "import", env={"FLEX_HOME": home / "theirs"})["imported"] == 0

    other = repo("other")
    memex(other, home, "one", "Tax is rounded last")
    assert other("notes", "import")["imported"] == 1


def test_a_text_that_was_forgotten_under_another_id_stays_forgotten(shop, home):
    id = shop.remember("Tax is rounded last", "--tags", "mine")
    memex(shop, home, "one", "tax is rounded last.", tags="[tax]", paths="[tax.py]")
    assert shop("notes", "import")["imported"] == 0
    (row,) = shop("notes", "list")
    assert (row["tags"], row["paths"]) == (["mine", "tax"], ["tax.py"])

    shop("forget", id)
    shop("remove", "notes", "--yes")
    assert shop("notes", "import")["imported"] == 0


def test_forgetting_a_fuller_wording_or_a_replacement_revives_no_older_note(shop, repo, home):
    memex(shop, home, "one", "Tax is rounded last")
    shop("notes", "import")
    shop("forget", shop.remember("Tax is rounded last, in the cart"))
    shop("forget", shop.remember("The logo is red", "--replaces", shop.remember("The logo is blue")))
    shutil.copytree(shop.folder, home / "backup/notes")

    shop("notes", "import")
    other = repo("other")
    other("notes", "import", home / "backup")
    assert shop.listed() == other.listed() == []


def test_a_note_that_changed_at_its_source_is_added_and_one_that_was_edited_here_is_not(shop, home):
    memex(shop, home, "one", "The pool has 10 slots")
    shop("notes", "import")
    (path,) = shop.folder.glob("*.md")
    path.write_text(path.read_text().replace("10 slots", "15 slots"))
    assert shop("notes", "import")["imported"] == 0 and "differs" in shop.stderr

    memex(shop, home, "one", "The pool has 20 slots", updated_at="2025-06-01")
    assert [shop("notes", "import")["imported"] for _ in range(2)] == [1, 0]
    assert sorted(shop.listed()) == ["The pool has 15 slots", "The pool has 20 slots"]


def test_memplex_keeps_every_step_and_what_working_memory_also_says(shop, home):
    steps = [{"desc": "run make"}, {"desc": "run make test"}]
    payload = {"functions": [{"id": "f", "name": "To ship", "action": steps}], "preferences": [{"name": "Tabs"}]}
    home.write(".memplex/memory.json", json.dumps(payload))
    shop.remember("Tabs", "--scope", "user", "--ttl", "1h", "--kind", "preference")

    assert shop("notes", "import")["imported"] == 2
    assert "To ship\nrun make\nrun make test" in shop.listed()
