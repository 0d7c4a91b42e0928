"""What flex writes for shared dotfiles, and its word on hooks that are held back, in the real hosts."""

import shutil

import pytest

from flex.base.home import Home
from flex.install.program.layout import Layout
from tests.hosts_live.codex_review import review
from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import CLAUDE_CODE, CODEX, GEMINI, OPENCODE, each
from tests.support import BIN

pytestmark = pytest.mark.live


@each(CLAUDE_CODE, GEMINI, OPENCODE)
def test_the_spelling_for_any_home_starts_the_server_and_the_hooks(host, agent, flex, home):
    first = "/home/first/.local/bin/flexcell"
    flex("install", host.name, "--no-embed", "--command", first)
    shutil.rmtree(home / ".flex/installer")
    layout = Layout(Home())
    for link, target in (
        (layout.target("flexcell"), BIN / "flexcell"),
        (layout.link("flexcell"), layout.target("flexcell")),
    ):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    assert "now starts" not in flex("install", host.name, "--no-embed").stderr
    flex("hook", "add", "rules", "--on=prompt", "--", "echo", '{"context": "house-rule"}')

    run = agent.turn("Hello", host.call_flex({"query": "SELECT 6 * 7 AS answer"}), Say("Done."))

    assert run.requests[0].text.count("house-rule") == 1
    assert "42" in run.results[-1]


@each(CLAUDE_CODE, CODEX, GEMINI)
def test_the_model_hears_of_hooks_that_are_held_back_and_the_turn_goes_on(host, agent, flex, home):
    home.write("tool/.git/HEAD", "")
    home.write("tool/bundle.toml", 'name = "tool"\n[hooks.one]\non = ["prompt", "stop"]\ncommand = ["sh", "run.sh"]\n')
    home.write("tool/run.sh", "")
    flex("install", host.name, "--bundle", home / "tool")
    if host is CODEX:
        review(agent, home)
    home.write("tool/run.sh", "touch ~/ran\n")

    (request,) = agent.turn("Hello", Say("Done.")).requests

    assert request.text.count("flex held back the hooks of the bundle 'tool'") == 1
    assert not (home / "ran").exists()
