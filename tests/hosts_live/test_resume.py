"""`flex resume` starts the hosts' interactive forms, so these run it in a pseudo-terminal."""

import json
import sys
from dataclasses import replace

import pytest

from tests import terminal
from tests.cell.repositories import index
from tests.history.readers.transcripts import Claude
from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import CLAUDE_CODE, CODEX, GEMINI, PI, QWEN

pytestmark = [pytest.mark.live, pytest.mark.live_slow]

GOAL = "Move the carts from Redis to SQLite, as @private.txt says"
STATE = "The store is written. Expiry is not yet handled."
ANSWER = "Ω"
"""One character, since a host may draw a longer reply in pieces."""
SECRET = "the heron's password"


@pytest.fixture
def hosts(start, home, flex):
    """Both hosts, past their first-run questions, and a person at a terminal who has both."""
    agents = {host.name: start(host) for host in (CLAUDE_CODE, CODEX)}
    both = {"packages": CLAUDE_CODE.packages + CODEX.packages, "env": CLAUDE_CODE.env | CODEX.env}
    person = start(replace(CODEX, program=sys.executable, files={}, **both))
    folders = [str(person.project), str(home / "moved")]
    settled = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {folder: {"hasTrustDialogAccepted": True} for folder in folders},
    }
    home.write(".claude.json", json.dumps(settled))
    with (home / ".codex/config.toml").open("a") as config:
        config.writelines(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n' for folder in folders)
    # Not `flex install`: recall could bring the same words, and must not be what passes the test.
    for name in agents:
        flex("init", "--module", name, "--no-embed")

    def resume(*arguments, until=ANSWER):
        return person.run("-I", terminal.__file__, until, "flex", "resume", *arguments, steps=[Say(ANSWER)])

    return agents, person, resume


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_session_goes_on_in_the_other_host_and_in_its_own(hosts, home, flex, first, second):
    agents, person, resume = hosts
    agents[first].turn(GOAL, Say(STATE))
    home.write("shop/private.txt", SECRET)
    (begun,) = flex.json("sessions", "--all")

    request = resume(begun["short_id"], "--in", second).requests[0].text

    assert "Move the carts from Redis to SQLite" in request
    assert STATE in request
    assert SECRET not in request, "a path in stored text attaches no file"
    (carried_on,) = flex.json("sessions", "--host", second)
    assert carried_on["cwd"] == begun["cwd"]
    assert not flex.query(f"SELECT 1 FROM messages WHERE host = '{second}' AND content LIKE '%Redis%'")
    assert "Move the carts" in flex.json("resume", carried_on["session_id"], "--in", first)["hand_over"]

    # Its own host shows the conversation again, also when the folder has moved.
    person.project = person.project.rename(home / "moved")
    assert "with the session" in resume(begun["short_id"], "--here", until="Expiry").stdout


@pytest.mark.parametrize("host", [GEMINI, QWEN, PI], ids=lambda host: host.name)
def test_other_hosts_attach_the_whole_recap(start, home, host):
    person = start(replace(host, program=sys.executable, env=host.env | {"GEMINI_MODEL": "gemini-2.5-flash"}))
    session = Claude(cwd=str(person.project)).turn("Move the carts " + "far " * 900 + "away", STATE)
    index(home, session)

    command = ("flex", "resume", session.id, "--in", host.name)
    request = person.run("-I", terminal.__file__, ANSWER, *command, steps=[Say(ANSWER)]).requests[0].text

    for told in ("Move the carts far", "far away", STATE):
        assert told in request
