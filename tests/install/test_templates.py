"""What flex tells agents to run does run."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.cell.repositories import commit
from tests.history.readers.transcripts import Claude
from tests.install.configs import run, run_json
from tests.support import REPO

SPANS = [
    span
    for path in sorted((REPO / "templates").rglob("*.md"))
    for span in re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", path.read_text(), flags=re.S))
]
FILE = "src/cart/totals.py"


@pytest.fixture
def shop(home, monkeypatch):
    folder = home.write(
        f"shop/{FILE}", "class Cart:\n    def total(self):\n        return round(self.tax)\n" * 20
    ).parents[2]
    subprocess.run(["git", "init", "-q", folder], check=True)
    monkeypatch.chdir(folder)
    session = Claude(cwd=str(folder)).turn("Round the tax", "Done.")
    session.tool("Bash", {"command": "gh pr create --fill"}, "https://github.com/acme/shop/pull/7")
    session.tool("Edit", {"file_path": str(folder / FILE), "old_string": "a", "new_string": "round"}, "ok").save(home)
    run("init", "--module", "claude-code", "--no-embed")


def test_no_template_calls_the_name_that_may_be_the_lexer():
    assert [span for span in SPANS if span.startswith("flex ")] == []


def test_every_command_runs(shop):
    commands = [shlex.split(span)[1:] for span in SPANS if span.startswith("flexcell ")]
    facts = iter(["Prices are in cents", "Deploys go out on Tuesdays", "Tests need Redis", "Logs rotate", "Use tabs"])
    assert len(commands) > 10

    def filled(word):
        if set(word.split(",")) == {"ID"}:
            return ",".join(run_json("remember", next(facts))["id"] for _ in word.split(","))
        return {"FILE": FILE, "YOUR_HOST": "zed"}.get(word, word)

    for words in commands:
        run(*map(filled, words))


def test_every_preset_runs(shop):
    (row,) = run_json("search", "SELECT id, session_id FROM messages LIMIT 1")
    queries = [span for span in SPANS if span.startswith("@") and span != "@recall"]
    assert len(queries) > 10
    values = {
        "ID": row["id"],
        "SESSION": row["session_id"][:8],
        "COMMIT": commit(Path.cwd(), "Round", {}),
        "NUMBER": "7",
    }

    for query in queries:
        run("search", re.sub(r"\b[A-Z]+\b", lambda word: values.get(word[0], word[0]), query))
    run("search", "@digest days=7 until=2026-03-08")
