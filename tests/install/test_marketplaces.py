"""Choosing a plugin of a marketplace, and following its entry to another repository."""

import json
from pathlib import Path

from tests.install.configs import run, servers
from tests.install.plugins import Repository, copies, write

LISTING = ".claude-plugin/marketplace.json"
MARKET, FAR = "https://example.test/market.git", "https://github.com/acme/far.git"


def skill(name):
    return f"---\nname: {name}\ndescription: Helps.\n---\nHelp.\n"


def listing(*entries):
    return json.dumps({"name": "ours", "plugins": entries})


def test_a_marketplace_is_listed_followed_locked_and_updated(home, tmp_path, monkeypatch):
    far = Repository(tmp_path / "server/far", {"deep/in/skills/far/SKILL.md": skill("far")})
    near = {"name": "acme.near", "source": "./near", "description": "Close\x1b[2J by"}
    entries = [near, {"name": "far", "source": {"source": "git-subdir", "url": "acme/far", "path": "deep/in"}}]
    files = {"near/skills/near/SKILL.md": Path("../../../shared.md"), "shared.md": skill("near"), "other": Path("/etc")}
    market = Repository(tmp_path / "server/market", {LISTING: listing(*entries), **files})
    market.serve_as(home, MARKET)
    far.serve_as(home, FAR)
    monkeypatch.chdir(write(tmp_path / "shop", {"README": ""}))
    install = ["install", "claude-code", "--scope", "project", "--bundle", MARKET, "--yes"]

    assert run(*install).stdout.split() == ["acme.near", r"Close\x1b[2J", "by", "far"]
    assert "did you mean far" in run(*install, "--plugin", "farr", code=1).stderr
    assert copies(home) == []
    for name in ("acme.near", "far"):
        run(*install, "--plugin", name)
    pin = json.loads(Path("flex.lock").read_text())["bundles"]["far"]
    assert (pin["commit"], pin["plugin_source"], pin["plugin_commit"]) == (market.first, FAR, far.first)
    assert Path(".claude/skills/near/SKILL.md").read_text() == skill("near")

    # The marketplace alone adds a server, and no file of the plugin changes.
    near |= {"strict": False, "mcpServers": {"added": {"command": "added-later"}}}
    market.commit({LISTING: listing(*entries)})
    far.commit({"deep/in/skills/far/SKILL.md": skill("far") + "More.\n"})
    run("install", "claude-code", "--check")
    asked = run("bundles", "update", "--scope", "project", code=1).stdout
    assert "added-later" in asked and "skills/far/SKILL.md" in asked

    for name in ("acme.near", "far"):
        run("uninstall", "--scope", "project", "--bundle", name)
    assert ([path.name for path in Path().iterdir()], copies(home)) == (["README"], [])


def test_an_entry_reaches_neither_the_users_files_nor_gits_options(home, tmp_path):
    private = Repository(home / "private", {"SKILL.md": skill("private")})
    beside = Repository(tmp_path / "server/beside", {"SKILL.md": skill("beside")})
    causes = [
        ("../../home/private", "leads outside"),
        (str(private.path), "leads outside"),
        ("./link", "leads outside"),
        ({"source": "url", "url": private.url}, "your own files"),
        ({"source": "url", "url": beside.url}, "your own files"),
        ({"source": "url", "url": str(private.path)}, "no git URL"),
        ({"source": "url", "url": "--upload-pack=touch ran"}, "no git URL"),
        ({"source": "url", "url": MARKET, "ref": "--upload-pack=touch ran"}, "not a branch"),
        ({"source": "git-subdir", "url": MARKET, "path": "../.."}, "leads outside"),
    ]
    entries = [{"name": f"p{number}", "source": source} for number, (source, _) in enumerate(causes)]
    market = Repository(tmp_path / "server/market", {LISTING: listing(*entries), "link": private.path})
    market.serve_as(home, MARKET)

    for entry, (_, cause) in zip(entries, causes, strict=True):
        assert cause in run("install", "codex", "--bundle", MARKET, "--plugin", entry["name"], "--yes", code=1).stderr

    run("install", "codex", "--bundle", market.url, "--plugin", "p3", "--yes", code=1)
    run("install", "codex", "--bundle", market.url, "--plugin", "p4", "--yes")


def test_a_plugin_folder_is_a_stranger_too(home, tmp_path):
    server = {"mcpServers": {"local": {"command": "${CLAUDE_PLUGIN_ROOT}/serve"}}}
    files = {".claude-plugin/plugin.json": '{"name": "local"}', ".mcp.json": json.dumps(server), "serve": "#!/bin/sh\n"}
    folder = write(tmp_path / "downloads/plugin", files)

    assert "/serve" in run("install", "cursor", "--bundle", folder, code=1).stdout
    run("install", "cursor", "--bundle", folder, "--yes")
    write(folder, {"serve": "#!/bin/sh\necho changed\n"})

    assert Path(servers(home.path, "cursor")["local"]["command"]).read_text() == "#!/bin/sh\n"
    assert "  serve" in run("bundles", "update", "--yes").stdout
    run("uninstall", "--bundle", folder)
    assert copies(home) == []
