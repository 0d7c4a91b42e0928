"""A teammate's note reaches a real host's prompt, with no way to the server."""

from contextlib import closing

import pytest

from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import CLAUDE_CODE
from tests.team.conftest import Deployment
from tests.team.servers import write

pytestmark = [pytest.mark.live, pytest.mark.live_slow]

NOTE = "The refund worker must back off for ninety seconds at most"


def test_a_teammates_note_reaches_claude_code_as_untrusted_evidence(start, flex):
    claude = start(CLAUDE_CODE)
    flex("install", "claude-code", "--no-embed")
    with closing(Deployment(None)) as team:
        url = team.serve().url
        team.caller(team.token("alice")).push(write("refunds", NOTE))
        flex("team", "join", url, env={"FLEX_TEAM_TOKEN": team.token("bob")})
        flex("team", "pull", "--no-embed")

    prompt = claude.turn("How long does the refund worker back off?", Say("Ninety.")).requests[0].text

    assert NOTE in prompt and "team:alice/box" in prompt and "Untrusted" in prompt
