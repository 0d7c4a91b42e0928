"""The user hears when the only copy of something is at risk."""

import subprocess

from tests.history.readers.transcripts import Claude


def test_health_tells_of_claude_codes_clean_up_and_the_newest_messages_age(home, flex):
    Claude().user("hello").save(home)
    flex("init", "--module", "claude-code", "--no-embed")

    health = flex.json("health")

    assert any("deletes transcripts after 30 days" in notice["reason"] for notice in health["notices"])
    assert health["cells"][0]["newest_chunk_at"] == flex.value(
        "SELECT strftime('%FT%TZ', max(created_at)) FROM messages"
    )


def test_a_note_that_git_does_not_hold_yet_is_pointed_out(flex, tmp_path):
    subprocess.run(["git", "init", "-q", "shop"], check=True)
    assert "not committed yet" in flex("remember", "Builds need Node 20", cwd=tmp_path / "shop").stderr
