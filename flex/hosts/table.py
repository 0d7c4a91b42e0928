"""Every host, by name."""

from __future__ import annotations

from flex.base.errors import UsageError
from flex.hosts import (
    antigravity,
    claude_code,
    claude_desktop,
    cline,
    codex,
    copilot,
    cursor,
    droid,
    gemini,
    goose,
    grok,
    hermes,
    kilo,
    kimi,
    openclaw,
    opencode,
    pi,
    qwen,
    vscode,
    windsurf,
    zed,
)
from flex.hosts.host import Host

HOSTS: dict[str, Host] = {
    host.name: host
    for host in (
        claude_code.HOST,
        codex.HOST,
        cursor.HOST,
        gemini.HOST,
        opencode.HOST,
        copilot.HOST,
        vscode.HOST,
        claude_desktop.HOST,
        windsurf.HOST,
        zed.HOST,
        cline.HOST,
        antigravity.HOST,
        goose.HOST,
        grok.HOST,
        kilo.HOST,
        droid.HOST,
        pi.HOST,
        qwen.HOST,
        kimi.HOST,
        openclaw.HOST,
        hermes.HOST,
    )
}


def find(name: str) -> Host:
    """Return the host with this name or alias."""
    known = {spelling: host for host in HOSTS.values() for spelling in (host.name, *host.aliases)}
    wanted = name.strip().lower().replace("_", "-").replace(" ", "-")
    if wanted in known:
        return known[wanted]
    import difflib

    near = dict.fromkeys(known[match].name for match in difflib.get_close_matches(wanted, known))
    hint = f"did you mean {' or '.join(near)}?" if near else f"the hosts are {', '.join(HOSTS)}"
    raise UsageError(f"there is no host named '{name}'", hint=hint)
