"""The catalogue of installed and public tools."""

import json
import re
from urllib.parse import urlencode

import pytest

import flex as api
from flex.base.home import Home
from flex.catalogue.readers.commands import outline, split
from flex.cell import modules
from tests.history.readers.transcripts import Claude, Codex
from tests.loopback import Loopback, Reply
from tests.serve.services import stored
from tests.web.cells import kill_init, sync

SECRET = "Zebra42"


def ask(text):
    with api.connect("tools") as db:
        return db.query(text)


def build(module="tools", **options):
    return sync(modules.create(Home(), modules.Request(module, embed=False, options=options)).name)


def skill(name, about="Does a thing."):
    return f"---\nname: {name}\ndescription: {about}\n---\n\nSteps for {name}.\n"


@pytest.fixture
def lived_in(home):
    shop, plugin = home / "shop", home / ".claude/plugins/cache/market/kit/1.0"
    servers = {
        "issue-tracker": {"command": "npx", "args": ["-y", "@acme/mcp", "--key", SECRET], "env": {"REGION": SECRET}},
        "hosted": {"type": "http", "url": f"https://u:{SECRET}@mcp.example.com/{SECRET}", "headers": {"X": SECRET}},
        "odd": None,
    }
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": f"A={SECRET} guard.sh"}]}]}
    files = {
        ".claude.json": {"mcpServers": servers, "projects": {str(shop): {"mcpServers": {"db": {"command": "pg"}}}}},
        ".claude/settings.json": {"hooks": hooks, "env": {"K": SECRET}, "enabledPlugins": {"kit@market": True}},
        ".claude/plugins/installed_plugins.json": {"plugins": {"kit@market": [{"installPath": str(plugin)}]}},
        ".claude/skills/deploy/SKILL.md": skill("deploy", "Ships the heron: safely"),
        ".claude/skills/idle/SKILL.md": "No header at all.",
        plugin / ".claude-plugin/plugin.json": {"name": "kit", "version": "1.0"},
        plugin / ".mcp.json": {"browser": {"command": "node", "args": ["server.js", SECRET]}},
        plugin / "skills/review/SKILL.md": skill("review"),
        "shop/.claude/skills/stock/SKILL.md": skill("stock"),
        ".codex/config.toml": f'[mcp_servers.issue-tracker]\ncommand = "x"\nenv = {{A = "{SECRET}"}}\n'
        '[mcp_servers.off]\ncommand = "y"\nenabled = false\n',
        ".agents/skills/triage/SKILL.md": skill("triage"),
        ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "./done.sh"}]}},
        ".config/opencode/opencode.jsonc": '{"mcp": {"docs": {"command": ["uvx", "docs-mcp"],}} // mine\n}',
        ".config/goose/config.yaml": f"extensions:\n  mem:\n    cmd: mem\n    envs: {{T: {SECRET}}}\n",
    }
    for path, content in files.items():
        home.write(path, content if isinstance(content, str) else json.dumps(content))
    (shop / ".claude/skills/link").mkdir()
    (shop / ".claude/skills/link/SKILL.md").symlink_to(home.write("diary", SECRET))
    return home


def test_it_lists_what_is_installed_without_any_secret(lived_in, flex):
    before = lived_in.snapshot()
    flex("init", "--module", "tools")
    tools = {re.sub("/[0-9a-f]{8}/", "/SHOP/", row["id"]): row for row in ask("SELECT * FROM tools")}
    assert set(tools) == {
        *(f"claude-code/{each}" for each in ("mcp_server/issue-tracker", "mcp_server/hosted", "SHOP/mcp_server/db")),
        *(f"claude-code/{each}" for each in ("skill/deploy", "skill/idle", "SHOP/skill/stock", "hook/PreToolUse")),
        *(f"claude-code/{each}" for each in ("plugin/kit", "kit/mcp_server/browser", "kit/skill/review")),
        *("codex/mcp_server/issue-tracker", "codex/mcp_server/off", "cursor/hook/stop"),
        *("opencode/mcp_server/docs", "goose/mcp_server/mem"),
        *(f"{host}/skill/triage" for host in ("codex", "opencode", "goose")),
    }
    tracker = tools["claude-code/mcp_server/issue-tracker"]
    assert (tracker["command"], tracker["extra"]) == ("npx -y @acme/mcp --key …", '{"variables": ["REGION"]}')
    assert tools["claude-code/mcp_server/hosted"]["url"] == "https://mcp.example.com"
    assert [name for name, row in tools.items() if not row["enabled"]] == ["codex/mcp_server/off"]
    assert [row["name"] for row in ask("ships heron")] == ["deploy"]
    assert len(ask("@installed kind=hook")) == 2
    assert not any(SECRET.encode() in path.read_bytes() for path in (lived_in / ".flex").rglob("*") if path.is_file())
    assert stored("SELECT value FROM _meta WHERE key = 'provenance'", "tools") == "private"
    assert lived_in.snapshot() == before


def test_a_query_sees_changes_and_a_broken_file_removes_nothing(lived_in):
    build()
    lived_in.write(".claude/skills/new/SKILL.md", ("\ufeff" + skill("fresh")).replace("\n", "\r\n").encode("utf-16-le"))
    (lived_in / ".claude/skills/idle/SKILL.md").unlink()
    lived_in.write(".codex/config.toml", f'[mcp_servers\nkey = "{SECRET}')
    lived_in.write(".flex/config.toml", '[history]\nexclude_projects = ["~/shop"]')
    names = {row["name"] for row in ask("@installed")}
    assert {"fresh", "off"} <= names and not {"idle", "stock", "db"} & names
    assert stored("SELECT error FROM _sync_files WHERE error NOTNULL", "tools") == "it is not valid TOML"


def test_plugins_are_found_in_each_hosts_own_layout(home):
    server, hook = {"mcpServers": {"s": {"command": "x"}}}, {"hooks": {"stop": [{"command": "y"}]}}
    copilot, cursor = ".copilot/installed-plugins/market/co", ".cursor/plugins/cache/cursor-public/97/ae56"
    files = {
        ".copilot/config.json": {"installedPlugins": [{"name": "co", "enabled": False}]},
        f"{copilot}/.github/plugin/plugin.json": {"name": "co", "skills": ["skills/", "more/"]},
        f"{copilot}/hooks.json": hook,
        f"{copilot}/skills/a/SKILL.md": skill("a"),
        f"{copilot}/more/b/SKILL.md": skill("b"),
        f"{cursor}/.claude-plugin/plugin.json": {"name": "another-hosts"},
        f"{cursor}/.cursor-plugin/plugin.json": {"name": "cu"},
        f"{cursor}/mcp.json": server,
        f"{cursor}/.mcp.json": server,
        ".gemini/settings.json": {},
        ".gemini/extensions/on/gemini-extension.json": {"name": "on", **server},
        ".gemini/extensions/off/gemini-extension.json": {"name": "off"},
        ".gemini/extensions/extension-enablement.json": {
            "on": {"overrides": [f"{home.path}/*", f"!{home.path}/shop/*"]},
            "off": {"overrides": [f"!{home.path}/*"]},
        },
    }
    for path, content in files.items():
        home.write(path, content if isinstance(content, str) else json.dumps(content))
    build()
    assert {row["id"]: row["enabled"] for row in ask("@installed")} == {
        **{f"copilot/{each}": 0 for each in ("plugin/co", "co/hook/stop", "co/skill/a", "co/skill/b")},
        "cursor/plugin/cu": 1,
        "cursor/cu/mcp_server/s": 1,
        "gemini/plugin/on": 1,
        "gemini/on/mcp_server/s": 1,
        "gemini/plugin/off": 0,
    }


def test_history_shows_which_are_used(lived_in):
    claude = Claude().user("Ship it")
    claude.tool("mcp__issue-tracker__list", {}, "ok").tool("mcp__issue-tracker__get", {}, "no", error=True)
    claude.tool("Skill", {"skill": "kit:review"}, "ok").tool("mcp__plugin_kit_browser__open", {}, "ok")
    claude.tool("mcp__db__query", {}, "in another project").user("<command-name>/deploy</command-name>").save(lived_in)
    codex = Codex().user("Sort these").tool("list", {}, "ok", namespace="mcp__issue_tracker")
    codex.tool("exec_command", {"cmd": f"cat {lived_in.path}/.agents/skills/triage/SKILL.md"}, "ok").save(lived_in)
    build()
    with pytest.raises(api.FlexError, match="no cell holds any yet"):
        ask("@unused")
    build("claude-code"), build("codex")

    usage = {row["id"]: row for row in ask("@usage")}
    assert {name: row["uses"] for name, row in usage.items() if row["uses"]} == {
        "claude-code/mcp_server/issue-tracker": 2,
        "claude-code/plugin/kit": 2,
        "claude-code/skill/deploy": 1,
        "claude-code/kit/mcp_server/browser": 1,
        "claude-code/kit/skill/review": 1,
        "codex/mcp_server/issue-tracker": 1,
        "codex/skill/triage": 1,
    }
    assert usage["claude-code/mcp_server/issue-tracker"]["failures"] == 1
    assert usage["claude-code/hook/PreToolUse"]["uses"] is usage["goose/mcp_server/mem"]["uses"] is None
    assert {row["name"] for row in ask("@unused")} == {"hosted", "db", "idle", "stock"}
    assert "deploy" in {row["name"] for row in ask("@unused days=1")}
    (examples,) = [part["results"] for part in ask("@orient") if part["query"] == "examples"]
    assert len(ask(examples[1]["query"])) == 5


@pytest.mark.parametrize(
    "line, shown",
    [
        ("docker run -i --rm -e TOKEN=abc ghcr.io/acme/mcp:1.2", "docker run -i --rm -e TOKEN=… ghcr.io/acme/mcp:1.2"),
        ("npx -y server-postgres postgres://me:pw@db:5432/x", "npx -y server-postgres postgres://db:5432"),
        ("curl -H 'X-Key: abc' -uabc https://hooks.example.com/T0/abc", "curl -H … … https://hooks.example.com"),
        ("flex hook run --host=codex", "flex hook run --host=…"),
        ("cat|jq -r secret && python3 '$DIR/a b.py' abc", "cat | jq -r … && python3 $DIR/a b.py …"),
        ("pg-mcp 'postgres://me:12#34@db/x'", "pg-mcp …"),
        ("bash -c 'login abc'", "bash -c …"),
        ("serve --password swordfish swordfish", "serve --password … …"),
        ("say 'unclosed abc", "say …"),
    ],
)
def test_a_command_is_shown_without_its_values(line, shown):
    assert outline(split(line)) == shown


def test_topics_add_public_tools_past_the_search_cap_and_after_failures(home, flex, tmp_path):
    repos = [
        {"full_name": f"o/r{n}", "stargazers_count": 10 + n // 4, "description": None, "owner": None, "topics": None}
        for n in reversed(range(1150))
    ]
    faults = {
        2: Reply({"total_count": 1150, "items": []}),
        4: Reply({"message": "rate limit"}, 403, {"Retry-After": 3000}),
    }

    def search(request):
        stars = re.fullmatch(r"topic:mcp-server is:public stars:(?:>=10|10\.\.(\d+))", request.query["q"])
        found = [repo for repo in repos if repo["stargazers_count"] <= int(stars[1] or 10**9)]
        page = int(request.query.get("page", 1))
        link = f'<{github.url}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        body = {"total_count": len(found), "items": found[:1000][page * 100 - 100 : page * 100]}
        more = page * 100 < min(1000, len(found))
        return faults.get(len(github.requests)) or Reply(body, headers={"Link": link} if more else {})

    with Loopback(search) as github:
        home.write(".flex/config.toml", f'[sources.github]\nbase_url = "{github.url}"\npace_ms = 0\n')
        assert "rate limit" in build(github_topics=["MCP-Server"])
        assert stored("SELECT count(*) FROM tools", "tools") == 200
        kill_init(github, lambda request: request.query.get("page") == "3", "--module", "tools")
        assert 200 < stored("SELECT count(*) FROM tools", "tools") < 500
        assert sync("tools") is None and stored("SELECT count(*) FROM tools", "tools") == 1150

        repos[-1]["description"] = "Feeds herons"
        assert sync("tools") is None
        modules.create(Home(), modules.Request("tools", "clean", options={"github_topics": ["mcp-server"]}))
        assert sync("clean") is None
        assert stored("SELECT * FROM tools ORDER BY id", "tools") == stored("SELECT * FROM tools ORDER BY id", "clean")
        assert stored("SELECT value FROM _meta WHERE key = 'provenance'", "tools") == "public"
        flex("hub", "publish", "tools", "--to", tmp_path / "hub")
        asked = len(github.requests)
        home.write(".agents/skills/triage/SKILL.md", skill("triage"))
        assert [row["name"] for row in ask("herons")] == ["o/r0"]
        assert [row["host"] for row in ask("@installed")] == [None] and len(github.requests) == asked
    assert [(row["kind"], row["stars"]) for row in ask("@popular limit=1")] == [("mcp_server", 297)]
    assert stored("SELECT value FROM _meta WHERE key = 'provenance'", "tools") == "private"
