"""Visual Studio Code."""

from flex.hosts.copilot import agents_in, rules_in
from flex.hosts.forms import as_skills
from flex.hosts.host import (
    AGENTS_MD,
    PROJECT_SKILLS,
    SHARED_SKILLS,
    TYPED_HTTP,
    TYPED_STDIO,
    Block,
    Host,
    Scope,
    Servers,
)
from flex.hosts.place import Place, application


def _copilots(name: str) -> Place:
    return Place(f"$COPILOT_HOME/{name}", f"~/.copilot/{name}")


HOST = Host(
    "vscode",
    "VS Code",
    aliases=("vs-code",),
    folder=application("Code/User"),
    programs=("code",),
    start=("code", "chat", "{prompt}", "-"),
    hooks_of="copilot",
    variable="${env:NAME}",
    user=Scope(
        Servers(
            Place("mcp.json"),
            "jsonc",
            ("servers",),
            stdio=TYPED_STDIO,
            http=TYPED_HTTP,
            profiles=Place("?profiles/*/mcp.json"),
        ),
        commands=as_skills(_copilots("skills")),
        agents=agents_in(_copilots("agents")),
        rules=rules_in(_copilots("instructions")),
        skills=SHARED_SKILLS,
        # Its agent is Copilot's own, which reads nothing from the profile. The servers there are handed on to it.
        instructions=Block(_copilots("copilot-instructions.md")),
    ),
    project=Scope(
        Servers(Place(".vscode/mcp.json"), "jsonc", ("servers",), stdio=TYPED_STDIO, http=TYPED_HTTP),
        commands=as_skills(Place(".github/skills")),
        agents=agents_in(Place(".github/agents")),
        rules=rules_in(Place(".github/instructions")),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
    ),
)
