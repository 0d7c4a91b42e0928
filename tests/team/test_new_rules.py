"""What better redaction finds leaves the records that a team already has."""

from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.redaction_version import VERSION_KEY
from flex.team import team_cell
from flex.team.node import Node
from flex.team.outgoing import collect, offer
from flex.team.sync import exchanging
from tests.history.histories import files_holding

SECRET = "Zq7xwombat4417"


def test_a_record_is_sent_again_without_the_secret(deploy, machine, monkeypatch):
    team = deploy()
    team.serve()
    alice = machine("alice")
    alice.join(team.replicas[0].url, team.token("alice"))
    alice.note("db", f"minha senha é {SECRET}")
    alice("team", "share", "--notes", "user")
    home = Home(alice.home.env)
    with monkeypatch.context() as earlier, Node(home) as node:
        earlier.setattr(collect, "RULES_VERSION", 1)
        earlier.setattr(offer, "clean", lambda text: text.replace("[redacted]", SECRET))
        with node.writing():
            node.db.execute("DELETE FROM collected")
        collect.collect(node, node.servers())
        with exchanging(node) as exchange:
            exchange.with_servers(node.servers(), exchange.push, exchange.pull)
    for cell in registry.list_cells(home):
        with store.writing(home, cell) as db:
            store.set_meta(db, VERSION_KEY, None)
    assert team_cell.find_cell(home) and files_holding(alice.home / ".flex/cells", SECRET)

    alice("sync", "--no-embed")

    bob = machine("bob")
    bob.join(team.replicas[0].url, team.token("bob"))
    bob.sync()
    assert "minha senha é [redacted]" in str(bob.texts())
    assert files_holding(alice.home / ".flex/cells", SECRET) == []
    assert files_holding(alice.home / ".flex/team", SECRET) == []
