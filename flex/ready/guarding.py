"""What the two guards share: the commands of an event, and the reply to what was found in them."""

from __future__ import annotations

from flex.hook import Event, Reply
from flex.ready.rules import ASK, DENY, Finding
from flex.text.shell.call import Call, joined
from flex.text.shell.scan import POSIX, POWERSHELL
from flex.text.shell.wrappers import possible_commands

UNREADABLE = Finding(ASK, "is too long or too deeply nested to be checked")
MOST_EFFECTS = 3
LONGEST_EFFECT = 300


def calls_of(event: Event) -> list[Call]:
    """Return every command that the event's shell line may run."""
    cwd = event.cwd
    if isinstance(event.tool_input, dict):
        for key in ("workdir", "working_directory", "dir_path", "directory", "cwd"):
            if isinstance(folder := event.tool_input.get(key), str):
                cwd = joined(event.cwd, folder)
    # On Windows only Claude Code's Bash is a POSIX shell; other hosts give their one shell tool to PowerShell.
    is_windows = event.cwd[1:2] == ":" and (event.host, event.tool) != ("claude-code", "Bash")
    is_powershell = is_windows or event.tool.lower() == "powershell"
    return possible_commands(event.command, cwd, POWERSHELL if is_powershell else POSIX)


def reply_to(guard: str, findings: list[Finding]) -> Reply | None:
    """Return a denial if any finding calls for one, else a question if there is any finding."""
    denials = [finding for finding in findings if finding.verdict == DENY]
    effects = list(dict.fromkeys(finding.effect[:LONGEST_EFFECT] for finding in denials or findings))
    if not effects:
        return None
    reason = f"flex's guard '{guard}': this call {'; it '.join(effects[:MOST_EFFECTS])}."
    if denials:
        return Reply(deny=f"{reason} Do not try it another way. If it is needed, the user can do it by hand.")
    return Reply(ask=reason)
