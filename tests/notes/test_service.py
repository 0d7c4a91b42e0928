from tests.serve.services import running, stored, until


def test_the_service_follows_and_tidies_notes_and_answers_each_caller_as_itself(shop, home):
    mine = {"CLAUDE_CODE_SESSION_ID": "s1"}
    shop.remember("Halfway through the ledger rename", "--scope", "session", env=mine)
    shop.write("a.md", "Builds need Node 20")
    shop.write("b.md", "builds need Node 20.")
    shop.listed()
    home.write(".flex/config.toml", "[notes]\nimprove_above = 1\n")

    with running("service", "run", env={"FLEX_NO_SERVICE": "0"} | mine):
        until(lambda: len(shop.files()) == 1)
        shop.write("c.md", "The logo is blue")
        until(lambda: stored("SELECT count(*) FROM notes WHERE id = 'c'", "notes"))
        assert len(shop.sql("@recall ledger", env=mine)) == 1
        assert shop.sql("@recall ledger", env={"CLAUDE_CODE_SESSION_ID": "s2"}) == shop.sql("ledger") == []
