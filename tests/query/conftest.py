import pytest

import flex as flex_api
from tests.history.readers.transcripts import CWD, Claude, Codex, added, ran


@pytest.fixture
def ask():
    """Queries in this process, through the public API."""

    def ask(text, params=None, cell=None):
        with flex_api.connect(cell) as connection:
            return connection.query(text, params)

    return ask


@pytest.fixture
def shop(home, flex):
    """Two hosts and three projects. Gives the sessions by name."""
    totals = f"{CWD}/src/cart/totals.py"
    first = Claude("first", day=1).user("Why is the cart total off by a cent?")
    first.tool("Read", {"file_path": totals}, "def get_total(): return round(sum(prices))")
    first.tool("Edit", {"file_path": totals, "old_string": "x", "new_string": "y"}, "String not found", error=True)
    first.tool("Edit", {"file_path": totals, "old_string": "round", "new_string": "Decimal"}, "Updated")
    first.tool("Bash", {"command": "pytest -q --maxfail=1"}, "Exit code 1\nconnection refused by heron", error=True)
    first.assistant("Floats were rounding each line, so totals now use Decimal.")
    first.tool("Write", {"file_path": f"{CWD}/docs/my notes.md", "content": "Use Decimal."}, "Created")
    blog = Claude("blog", day=2, cwd="/home/dev/blog").turn("Draft a post on the heron migration", "Drafted.")
    blog.tool("Read", {"file_path": "/home/dev/blog/totals.py"}, "visitors = 3")
    later = Codex("later", day=3).user("Add tax to the cart total")
    later.script("await tools.apply_patch(p)", added("src/tax.py"), ran("pytest", "2 passed"))
    later.assistant("Tax is added after the Decimal sum.")
    secret = Codex("secret", day=4, cwd="/home/dev/client").turn("The ocelot contract total is late", "Noted.")
    secret.records[0]["payload"]["git"]["repository_url"] = "https://example.com/client.git"
    for session in (first, blog, later, secret):
        session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    flex("init", "--module", "codex", "--no-embed")
    return {"first": first, "blog": blog, "later": later, "secret": secret}
