"""An agent that is kept to its project, or to some domains, reads only those of a team's records."""

from flex.base.home import Home
from flex.query import engine
from flex.query.caller import Caller
from tests.cell.repositories import repository

QUERIES = (
    "SELECT content FROM chunks",
    "coupons mergers staging salaries",
    "SELECT snippet, matched_tokens FROM keyword('coupons OR mergers OR staging OR salaries')",
    "ATTACH 'team' AS t; SELECT content FROM t.chunks",
)


def test_team_records_of_other_projects_and_domains_are_absent(deploy, machine):
    team = deploy()
    url = team.serve().url
    alice, bob = machine("alice"), machine("bob")
    alice.join(url, team.token("alice")), bob.join(url, team.token("bob"))
    for name, text in (("shop", "Coupons come before tax"), ("acme", "Mergers close in May")):
        folder = repository(alice.home / name, remote=f"https://example.com/us/{name}")
        alice("remember", text, cwd=folder)
        alice("team", "share", "--notes", "project", cwd=folder)
    alice.note("staging", "Staging listens on port 6543")
    alice.note("pay", "Salaries are paid monthly", "domain: payroll\n")
    alice("team", "share", "--notes", "user")
    alice.sync(), bob.sync()
    bob.home.write(".flex/config.toml", '[notes.domains]\ncodex = ["web"]\n')

    def seen(folder, query, cell="team"):
        caller = Caller("codex", str(folder), confined_to=[str(folder)])
        text = str(engine.ask(Home(bob.home.env), query, cell=cell, caller=caller).rows)
        return {word for word in ("Coupons", "Mergers", "Staging", "Salaries") if word in text}

    clone = repository(bob.home / "copy", remote="git@example.com:us/shop.git")
    for query in QUERIES:
        assert seen(clone, query) == {"Coupons", "Staging"}, query
    assert seen(clone, "@recall when do mergers close, and do coupons come before tax?") == {"Coupons"}
    assert "acme" not in str(engine.ask(Home(bob.home.env), "@orient", caller=Caller(confined_to=[str(clone)])).rows)
    for stranger in (repository(bob.home / "a/shop", remote="https://example.com/x/shop"), bob.home / "b/shop"):
        assert seen(stranger, QUERIES[0]) == {"Staging"}
    assert len(bob.texts()) == 4
