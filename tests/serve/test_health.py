import json
import shlex
from datetime import UTC, datetime, timedelta

from tests.history.readers.transcripts import Claude, encode


def reasons(findings):
    assert all(finding["next"] or "nothing needs doing" in finding["reason"] for finding in findings)
    return "\n".join(finding["reason"] for finding in findings)


def test_nothing_installed_is_not_ok(home, flex):
    health = flex.json("health", code=1)
    assert (health["status"], health["problems"][0]["next"]) == ("degraded", "flex install")
    assert flex.json("status") == []
    assert home.snapshot(ignore=()) == {}


def test_no_history_and_no_model_still_make_a_good_install(home, flex):
    Claude().turn("hello", "there").save(home)
    installed = flex("install", "claude-code", "codex")
    assert "keywords alone" in installed.stderr
    assert "Claude Code and Codex can now read your Claude Code and Codex history" in installed.stdout
    health = flex.json("health")
    assert (health["status"], health["problems"]) == ("ok", [])
    for normal in ("no history yet", "keywords alone", "service is off", "deletes transcripts"):
        assert normal in reasons(health["notices"])
    assert flex("health").stdout.startswith("ok: 2 cells answering, 2 hosts")


def test_skipped_lines_and_unknown_records_are_reported(home, flex):
    session = Claude().user("hello").add("hologram")
    home.write(session.path, encode(session.records) + b"{broken\n" + encode(Claude("b").user("more").records))
    assert "Skipped 1 unreadable line" in flex("init", "--module", "claude-code", "--no-embed").stdout
    notices = reasons(flex.json("health")["notices"])
    assert f"{session.id}.jsonl, line 3" in notices
    assert "hologram (1)" in notices
    assert [one["next"] for one in flex.json("health")["notices"] if "unreadable" in one["reason"]] == ["flex status"]


def test_a_format_that_yields_nothing_is_a_problem(home, flex):
    home.write(".codex/sessions/2027/rollout-x.jsonl", encode([{"type": "utterance", "payload": {"text": "hi"}}] * 3))
    flex("init", "--module", "codex", "--no-embed")
    assert "found no message" in reasons(flex.json("health", code=1)["problems"])


def test_a_lost_host_entry_comes_with_the_command_that_fixes_it(home, flex):
    flex("install", "claude-code", "--no-embed")
    home.write(".claude.json", json.dumps({"numStartups": 3}))
    (problem,) = flex.json("health", code=1)["problems"]
    flex(*shlex.split(problem["next"])[1:])
    flex("health")


def test_damage_deep_in_a_cell_is_an_error_that_its_advice_repairs(home, flex):
    session = Claude()
    for number in range(300):
        session.turn(f"prompt {number}", f"reply {number} " * 100)
    session.save(home)
    built = flex.json("init", "--module", "claude-code", "--no-embed")
    with open(built["path"], "r+b") as file:
        file.seek(60 * 4096)
        file.write(bytes(4096))
    health = flex.json("health", code=1)
    assert health["status"] == "error"
    flex(*shlex.split(health["problems"][0]["next"])[1:])
    assert flex.json("health")["cells"][0]["chunks"] == 600


def test_a_broken_config_is_named(home, flex):
    flex("init", "--module", "codex", "--no-embed")
    home.write(".flex/config.toml", "[history]\nexclude_projects = 3\n")
    assert "exclude_projects must be a list" in reasons(flex.json("health", code=1)["problems"])


def test_status_shows_size_age_and_activity(home, flex):
    session = Claude()
    session.clock = datetime.now(UTC) - timedelta(days=2, hours=12)
    session.turn("one", "two").turn("three", "four")
    session.clock += timedelta(days=2)
    session.user("five").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    shown = flex("status").stdout
    assert "claude_code: 5 messages in 1 session" in shown
    assert "11 hours ago" in shown
    assert "▁█▁▃ 5" in shown
    (cell,) = flex.json("status")
    assert (cell["name"], cell["cell_type"], cell["chunks"], cell["sources"]) == ("claude_code", "claude-code", 5, 1)
