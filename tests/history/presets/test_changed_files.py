"""Which files count as a session's work, and how a change to one is summed up."""

from tests.cell.repositories import bash, edit, index, repository, write
from tests.history.readers.transcripts import Claude
from tests.recall.remembering import fire


def test_backups_trials_and_temporary_files_are_no_work(home, flex):
    shop = repository(home / "shop")
    session = Claude("cart", day=2, cwd=str(shop)).user("Round the prices in the cart")
    bash(session, "cp cart.py cart.py.bak")
    edit(session, shop / "cart.py", "pass", "return " + " + ".join(["rounded(price)"] * 9))
    write(session, shop / "probe.py", "print(1)\n")
    bash(session, "echo 2 > version.txt; rm old.py")
    bash(session, "pytest", "1 passed in 0.1s")
    bash(session, "rm probe.py.bak; git diff > /tmp/all.patch; cp cart.py cart.py.orig")
    bash(session, "rm probe.py")
    index(home, session.assistant("Prices are rounded."))

    def part(name, *query):
        return next(each["results"] for each in flex.json("search", *query) if each["query"] == name)

    brief = fire("session_start", session="new", source="startup", cwd=str(shop))
    work = {"cart.py", "old.py", "version.txt"}
    assert set(brief.partition("Changed: ")[2].splitlines()[0].split(", ")) == work
    assert set(part("work", "@digest", "days=9999")[0]["files"].split()) == work
    assert "cart.py." not in str(part("hot_files", "@digest", "days=9999", "whole=1"))
    assert {row["path"] for row in part("files", "@recap", session.id)} == {*work, "probe.py"}
    assert [row["files_changed_since"] for row in part("checks", "@recap", session.id)] == [1], "only probe.py went"

    (turn,) = part("timeline", "@file-history", str(shop / "cart.py"))
    assert turn["change"].startswith("return rounded(price)") and turn["change"].endswith("…")
