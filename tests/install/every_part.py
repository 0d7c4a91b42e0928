"""A bundle of our own with every part."""

import sys
from dataclasses import replace

from flex.bundle import Agent, Command, Permission, Rule

MANIFEST = f"""\
name = "kit"
instructions = "instructions.md"

[servers.desk]
command = '{sys.executable}'
args = ["${{CLAUDE_PLUGIN_ROOT}}/server.py", "${{PLUGIN_DATA}}"]
env = {{ DESK_KEY = "key-${{KIT_TOKEN}}" }}
approve = ["look"]
always_load = true

[hooks.guard]
on = "pre_tool"
match = "Bash"
format = "claude"
command = 'sh "${{CLAUDE_PLUGIN_ROOT}}/guard.sh"'

[permissions]
allow = ["Bash(git status:*)"]
ask = ["Bash(git push:*)"]
deny = ["Bash(touch denied:*)", "Read(.env)"]
"""

SERVER = """\
import json, os, sys

for line in sys.stdin:
    asked = json.loads(line)
    if "id" not in asked:
        continue
    found = f"desk-{os.environ['DESK_KEY']}-{os.path.isdir(sys.argv[1])}"
    results = {
        "initialize": {
            "protocolVersion": (asked.get("params") or {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "desk", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "look", "description": "Look", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": found}]},
        "ping": {},
    }
    reply = {"error": {"code": -32601, "message": "unknown"}}
    if asked["method"] in results:
        reply = {"result": results[asked["method"]]}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""

FILES = {
    "bundle.toml": MANIFEST,
    "server.py": SERVER,
    "guard.sh": "if grep -q guarded; then echo 'the kit says no' >&2; exit 2; fi\n",
    "instructions.md": "Use the kit.\n",
    "skills/triage/SKILL.md": "---\nname: triage\ndescription: Sorts quinces\n---\nRun ${CLAUDE_PLUGIN_ROOT}/sort.\n",
    "commands/ship.md": "---\ndescription: Ships medlars\nargument-hint: [crate]\n---\nShip crate $ARGUMENTS now.\n",
    "agents/helper.md": "---\nname: helper\ndescription: Peels damsons\nmodel: inherit\n---\nYou peel ${FRUIT}.\n",
    "agents/reader.md": "---\nname: reader\ndescription: Reads labels\ntools: Read, Grep\n---\nYou only read.\n",
    "rules/sql.md": "---\npaths:\n  - 'db/**/*.{sql,ddl}'\n---\nName each index.\n",
}


def with_parts(bundle):
    """Return the bundle with one small part of each kind. The command's name is the same in every bundle."""
    return replace(
        bundle,
        commands={"ship": Command(prompt=f"Ship {bundle.name}")},
        agents={"helper": Agent(prompt=f"Help {bundle.name}")},
        rules={"sql": Rule(text="Name each index.", paths=["*.sql"])},
        permissions=[Permission("deny", f"Bash({bundle.name} drop:*)")],
    )


def write_kit(home, folder="kit"):
    for name, text in FILES.items():
        home.write(f"{folder}/{name}", text)
    return home / folder
