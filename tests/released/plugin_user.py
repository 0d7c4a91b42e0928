"""A second invented user, who has fetched plugins, a project that pins one, ready and imported hooks, and a service."""

import json
import shutil

from tests.install.plugins import TICKETS, Repository, write
from tests.released import saved
from tests.released.saved import PLACE
from tests.support import ScratchHome
from tests.team.nodes import Machine

REVIEW = {
    ".claude-plugin/plugin.json": '{"name": "review", "version": "1.0.0"}',
    "commands/review.md": "---\ndescription: Reviews a change\n---\nReview $ARGUMENTS.\n",
    "agents/critic.md": "---\nname: critic\ndescription: Finds faults\n---\nBe exact.\n",
    "skills/style/SKILL.md": "---\nname: style\ndescription: Our style\n---\nShort lines.\n",
    "hooks/remind": "#!/bin/sh\necho Every change needs a review.\n",
    "hooks/hooks.json": json.dumps(
        {
            "hooks": {
                "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/remind"}]}]
            }
        }
    ),
}
OWN_HOOK = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo It is Friday."}]}]}}


def live():
    home = ScratchHome(PLACE / saved.PLUGIN_USER)
    flex = Machine(home.path)
    for name, files in (("review", REVIEW), ("tickets", TICKETS)):
        Repository(PLACE / "out" / name, files).serve_as(home, saved.plugin_url(name))
    site = Repository(home / "site", {"README.md": "A site.\n"})
    home.write(".claude/settings.json", json.dumps(OWN_HOOK))
    home.write(".codex/config.toml", '# mine\nmodel = "o3"\n')
    saved.link_command(home)
    # A stand-in that agrees to everything and starts nothing.
    write(home.path, {"bin/systemctl": "#!/bin/sh\n"})
    shutil.copytree(home.path, PLACE / f"{saved.PLUGIN_USER}-before", symlinks=True)

    flex("install", "claude-code", "codex", "--no-service", "--no-index")
    flex("hook", "import")
    flex("hook", "add", "--builtin", "destructive")
    flex("install", "claude-code", "codex", "--bundle", saved.plugin_url("review"), "--yes")
    pinned = ("--bundle", saved.plugin_url("tickets"), "--scope", "project", "--yes")
    flex("install", "claude-code", *pinned, cwd=site.path)
    flex("allow", cwd=site.path)
    flex("service", "start", code=None, env={"FLEX_NO_SERVICE": "", "PATH": str(home / "bin")})
    assert (home / saved.UNIT).exists() and (home / "site/flex.lock").exists()
