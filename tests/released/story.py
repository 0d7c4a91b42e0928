"""An invented user who tries everything that makes flex store something, through the command line."""

import json
import shutil
import subprocess
import sys

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.history.readers import editors, hosts
from tests.history.readers.transcripts import Claude, busy_claude, busy_codex
from tests.install.configs import USER, lived_in
from tests.released import plugin_user, saved
from tests.released.saved import PLACE
from tests.support import ScratchHome
from tests.team.servers import Replica
from tests.web.services import GitHub

OUT = PLACE / "out"
TOTALS = 'def total(items):\n    """Round once, at the end."""\n    return round(sum(items), 2)\n'
FILES = {
    "shop/cart.py": TOTALS,
    "shop/checkout.py": "from cart import total\n\n\ndef pay(items):\n    return total(items)\n",
    "vault/Garden.md": "---\ntags: [home]\n---\n# Garden\n\nSow the [[Tomatoes]] in April, beside the [[Pond]].\n",
    "vault/Tomatoes.md": "# Tomatoes\n\nThey want sun. #plants\n",
    ".claude/skills/changelog/SKILL.md": "---\nname: changelog\ndescription: Writes a changelog\n---\nList changes.\n",
    "tickets/bundle.toml": """name = "tickets"
instructions = "instructions.md"
[servers.tickets]
command = "{bundle_dir}/serve"
[hooks.open]
on = "prompt"
command = ["/bin/echo", '{"context": "Two tickets are open."}']
""",
    "tickets/instructions.md": "Name the ticket in each commit.\n",
    "tickets/skills/triage/SKILL.md": "---\nname: triage\ndescription: Sorts tickets\n---\nOldest first.\n",
}
CONFIGS = {file: lived_in(file, key) for file, key in USER.values()} | {
    ".claude/settings.json": '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]},"theme":"dark"}',
    ".claude/CLAUDE.md": "# Mine\n\nAnswer briefly.",
    ".codex/AGENTS.md": "\ufeff# Mine\r\n\r\nAnswer briefly.\r\n",
    ".config/zed/settings.json": '// mine\n{\n\t"theme": "dark", /* at night */\n\t"context_servers": {},\n}\n',
    ".cursor/mcp.json": '{"mcpServers": {"flex": {"command": "/opt/another-flex"}}}\n',
    "shop/AGENTS.md": "# Shop\n\nPrices are in cents.\n",
}
QUERIES = {
    "history": [
        "SELECT id FROM keyword('café')",
        "SELECT id FROM keyword('checksumMismatch')",
        "SELECT id FROM search('redis cache')",
        "@file path=cart.py",
        "@story session=" + Claude("gone").id,
        "@prompts",
    ],
    "code": ["@callers symbol=total", "SELECT id FROM keyword('round')"],
    "vault": ["@ghost-notes", "SELECT id FROM keyword('tomato')"],
    "github": ["@authors", "SELECT id FROM keyword('post2')"],
    "pulled": ["@authors", "SELECT id FROM keyword('post2')"],
    "tools": ["SELECT * FROM tools WHERE name = 'changelog'", "SELECT id FROM keyword('changelog')"],
    "team": ["@authors", "SELECT id FROM keyword('staging')"],
    "notes": ["SELECT id FROM keyword('timeout')"],
}
LOGGED_EVENTS = ("session_start", "prompt", "pre_tool", "post_tool", "stop", "pre_compact", "session_end")
WHY = ["why", "cart.py:3"]
BY_MEANING = {"history": "key-value store removal", "vault": "vegetables that like light", "pulled": "post5 words"}


def live(home, flex):
    """Gives the record."""
    OUT.mkdir()
    for name, text in FILES.items():
        home.write(name, text)
    for command in ("init -q --template= -b main", "add .", "commit -qm Start"):
        git = ["git", "-c", "user.name=Example", "-c", "user.email=user@example.com", *command.split()]
        subprocess.run(git, cwd=home / "shop", check=True)
    record = {"hosts": list(USER), "transcripts": keep_history(home, flex)}
    build_cells(home, flex)
    take_notes(home, flex)
    record |= {"hub_key": publish(home, flex), "team_token": work_in_a_team(home, flex)}
    token = {"FLEX_RELAY_TOKEN": saved.RELAY_TOKEN}
    flex("relay", "start", "--cell", "codex", "--port", 0, env=saved.RELAY_ALLOWED | token)
    flex("relay", "stop")
    install(home, flex)
    interrupt_an_install(ScratchHome(PLACE / "interrupted"))
    plugin_user.live()
    for cell in ("tools", "notes", "code", "history"):
        flex("sync", "--cell", cell, cwd=home / "shop")
    return record | ask(home, flex)


def keep_history(home, flex):
    shop = str(home / "shop")
    gone = Claude("gone", 2, cwd=shop).turn("Why did we drop the redis cache?", "It served stale prices. " * 90)
    gone.tool("Write", {"file_path": f"{shop}/cart.py", "content": TOTALS}, "checksumMismatch resolved")
    gone.tool("Edit", {"file_path": f"{shop}/checkout.py", "old_string": "sum", "new_string": "total"}, "edited")
    gone.tool("WebFetch", {"url": "https://example.com/rounding"}, "Round half to even.")
    kept = Claude("kept", 3, cwd=shop).turn("Deploy on Friday?", "No.").turn("The bluebird plan is secret", "Noted.")
    for transcript in (gone, kept, busy_claude(), busy_codex()):
        transcript.save(home)
    others = (hosts.Gemini, hosts.Copilot, hosts.Cursor, hosts.Goose, hosts.Hermes, hosts.OpenClaw, hosts.OpenCode1)
    others += (hosts.Kilo, hosts.Grok, hosts.Droid, hosts.Pi, hosts.Qwen, hosts.Kimi, editors.Cline, editors.VSCode)
    for kind in others:
        host = kind(home)
        host.turn(f"Make the tests of {kind.host} pass", "They pass.")
        host.run("make test", "3 passed")
        host.close()
    modules = ["claude-code", "codex", *(kind.host for kind in others)]
    for module in modules:
        flex("init", "--module", module)
    (home / gone.path).unlink()
    flex("forget", "--text", "bluebird", "--yes")
    flex("export", OUT / "plain.flex", "--cell", "claude_code")
    flex("export", OUT / "encrypted.flex", "--cell", "codex", env={"FLEX_PASSPHRASE": saved.PASSPHRASE})
    return {"modules": modules, "growing": kept.path}


def build_cells(home, flex):
    flex("init", "--module", "code", "--path", home / "shop", "--name", "code", "--exclude", ".*")
    flex("init", "--module", "obsidian", "--path", home / "vault", "--name", "vault")
    flex("init", "--module", "tools", "--name", "tools", "--no-embed")
    with GitHub().fill(6) as github:
        home.write(".flex/config.toml", f'[history]\nexclude_projects = ["~/private"]\n\n{github.config()}')
        flex("init", "--module", "github", *github.flags, "--name", "github")
    own = "-- @description: What I typed.\n-- @params: limit (default: 99)\n"
    home.write(".flex/presets/prompts.sql", own + "SELECT id FROM messages WHERE type = 'user_prompt' LIMIT :limit")


def take_notes(home, flex):
    shop = {"cwd": home / "shop"}
    old = flex.json("remember", "The API timeout is 30 s", "--tags", "http", "--paths", "cart.py", **shop)
    flex("remember", "The API timeout is 60 s", "--tags", "http", "--replaces", old["id"], **shop)
    flex("remember", "Run make migrate before each release", "--kind", "procedure", "--domain", "ops", **shop)
    flex("remember", "I prefer tabs to spaces, naïve as that is", "--scope", "user", "--kind", "preference")


def publish(home, flex):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    home.write(".flex/hub-key.pem", Ed25519PrivateKey.from_private_bytes(saved.HUB_KEY).private_bytes(*form))
    flex("hub", "publish", "github", "--to", OUT / "hub", "--allow-private")
    secret = {"FLEX_PASSPHRASE": saved.PASSPHRASE}
    flex("hub", "publish", "codex", "--to", OUT / "hub", "--allow-private", "--encrypt", env=secret)
    added = flex.json("hub", "add", OUT / "hub")
    flex("hub", "pull", "github", "--name", "pulled")
    return added["fingerprint"]


def work_in_a_team(home, flex):
    """One note is left waiting in the outbox."""
    tokens = {}
    for name, digit in (("user", "a"), ("mate", "b")):
        plainly_false = f"import secrets; secrets.token_hex = lambda size: '{digit}' * 2 * size"
        tokens[name] = json.loads(patched(plainly_false, "team", "token", "create", name, "--json").stdout)["token"]
    mate = ScratchHome(PLACE / "mate")
    server = Replica(None).start()
    try:
        flex("remember", "Staging is wiped every Monday", env=mate.env)
        for name, env in (("mate", mate.env), ("user", {})):
            flex("team", "join", server.url, env=env | {"FLEX_TEAM_TOKEN": tokens[name]})
            flex("team", "share", "--notes", "user", env=env)
            flex("team", "push", env=env)
        flex("team", "pull")
        flex("team", "backup", OUT / "team.backup")
    finally:
        server.kill()
    flex("remember", "The office closes at six", "--scope", "user")
    flex("team", "push", code=1)
    shutil.rmtree(mate.path)
    return tokens["user"]


def install(home, flex):
    for name, text in CONFIGS.items():
        home.write(name, text)
    (home / "dotfiles").mkdir()
    (home / ".codex/config.toml").rename(home / "dotfiles/codex.toml").chmod(0o640)
    (home / ".codex/config.toml").symlink_to("../dotfiles/codex.toml")
    saved.link_command(home)

    def apart(folder, _):
        return {str(home.path): [".flex"], str(home / ".cache"): ["huggingface"]}.get(folder, [])

    shutil.copytree(home.path, PLACE / "before", symlinks=True, ignore=apart)
    flags = ("--no-service", "--no-index")
    flex("install", *USER, *flags, "--force")
    flex("install", "hermes", *flags, "--memory-slot", "--memory-tool")
    flex("install", "claude-code", "codex", "--scope", "project", *flags, cwd=home / "shop")
    flex("install", "claude-code", "goose", "--bundle", home / "tickets")
    log = ("/bin/sh", "-c", 'echo ran >> "$HOME/hook.log"')
    flex("hook", "add", "logger", *(word for event in LOGGED_EVENTS for word in ("--on", event)), "--", *log)
    flex("hook", "add", "muted", "--on", "prompt", "--", "/bin/echo", '{"context": "This hook is off."}')
    flex("hook", "off", "muted")
    flex("hook", "off", "capture")


def interrupt_an_install(home):
    home.write(".codex/config.toml", CONFIGS[".codex/config.toml"])
    die = "import os; move = os.replace; os.replace = lambda a, b: os._exit(9) if 'ledger' in b else move(a, b)"
    flags = ("--command", PLACE / "user" / saved.COMMAND, "--no-service", "--no-index")
    assert patched(die, "install", "codex", *flags, env=home.env).returncode == 9


def patched(statement, *arguments, env=None):
    program = f"{statement}\nimport sys; from flex.cli.app import run; sys.exit(run(sys.argv[1:]))"
    return subprocess.run([sys.executable, "-c", program, *arguments], env=env, stdout=subprocess.PIPE)


def ask(home, flex):
    """Each command is run in ~/shop, and all but those by meaning without a model."""
    files = saved.cell_files(home / ".flex")
    commands = [["recall", "API timeout"], ["notes", "list", "--all"], WHY, ["hook", "list"]]
    for cell, queries in QUERIES.items():
        views = saved.select(
            files.get(cell, files["claude_code"]),
            "SELECT name FROM sqlite_schema WHERE type = 'view' AND name NOT GLOB '_*'",
        )
        # The tools cell is mostly flex's own skills, and follows the machine that it is on.
        whole = [f"SELECT * FROM {view}" for (view,) in views if cell != "tools"]
        commands += [["search", "--cell", cell, text] for text in (*whole, *queries)]
    nearest = [
        ["search", "--cell", cell, f"SELECT id, score FROM vec_ops('{text}') ORDER BY score DESC LIMIT 1"]
        for cell, text in BY_MEANING.items()
    ]

    def answers(commands, **env):
        return [{"command": one, "gave": flex.json(*one, cwd=home / "shop", env=env)} for one in commands]

    found = {"answers": answers(commands, HF_HOME=str(PLACE / "nothing")), "nearest": answers(nearest)}
    assert all(one["gave"] for one in found["nearest"]), "there are no vectors: run the tests, which get the model"
    # Rightly, it names the old place once the home has moved.
    del found["answers"][commands.index(WHY)]["gave"][0]["results"][0]["other_paths"]
    rows = {name: saved.rows(path) for name, path in files.items()}
    rows["tools"] = {id: digests for id, digests in rows["tools"].items() if id.endswith("/changelog")}
    return found | {"rows": rows}
