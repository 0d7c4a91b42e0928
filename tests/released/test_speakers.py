"""A released cell learns who spoke: from its rows, and from the transcripts that are left."""

from contextlib import closing

import apsw
import pytest

from tests.history.readers.test_speakers import QUESTIONS, command
from tests.history.readers.transcripts import Claude, encode
from tests.install.configs import run
from tests.released import saved
from tests.text.test_prompts import PLAN, TEAMMATE

SAID = """SELECT type, content FROM messages WHERE session_id = '{}'
    AND type IN ('user_prompt', 'agent_prompt', 'command') ORDER BY position"""
ABOUT = "SELECT title, kind FROM sessions WHERE session_id = '{}'"


@pytest.fixture
def version():
    """Later releases stored these facts from the start."""
    return "0.1.0"


def test_stored_rows_alone_correct_types_and_titles(release, home):
    path, gone = saved.cell_files(home / ".flex")["claude_code"], Claude("gone").id
    # The session's two messages, as that release would have stored these texts.
    with closing(apsw.Connection(str(path))) as db:
        for position, text in enumerate((TEAMMATE.format("Done."), PLAN), 1):
            n = db.execute("SELECT n FROM _raw_chunks WHERE id = ?", (f"{gone}_{position}",)).get
            db.execute("UPDATE _raw_chunks SET content = ? WHERE n = ?", (text, n))
            db.execute("UPDATE _raw_messages SET type = 'user_prompt', position = ? WHERE n = ?", (3 - position, n))

    run("sync", "--cell", "claude_code", "--no-embed")

    assert saved.select(path, SAID.format(gone)) == [("user_prompt", PLAN), ("agent_prompt", TEAMMATE.format("Done."))]
    assert saved.select(path, ABOUT.format(gone)) == [("# Refunds Add them.", "interactive")]


def test_a_second_read_corrects_and_adds_and_brings_back_nothing_forgotten(release, home):
    path = saved.cell_files(home / ".flex")["claude_code"]
    kept = Claude("kept", 3).turn("Deploy on Friday?", "No.").turn("The bluebird plan is secret", "Noted.")
    # The same four records, as if they had held what that release misread or passed over.
    first, reply, forgotten, _ = kept.records
    first["message"] = {"content": command("model", "opus")}
    first["entrypoint"] = forgotten["entrypoint"] = "sdk-cli"

    def answer(text):
        outcome = {"questions": QUESTIONS, "answers": {"Which?": text}}
        return kept.result("toolu_asked", "ok", **outcome).records[-1]

    home.write(kept.path, encode([first, reply, answer("NATS"), forgotten, answer("bluebird")]))

    run("sync", "--cell", "claude_code", "--no-embed")
    run("sync", "--cell", "claude_code", "--no-embed")

    assert saved.select(path, SAID.format(kept.id)) == [("command", "Deploy on Friday?"), ("user_prompt", "NATS")]
    assert [kind for _, kind in saved.select(path, ABOUT.format(kept.id))] == ["scripted"]
