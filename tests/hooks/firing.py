"""Fires installed entries as hosts do: through a shell, with payloads written out apart from the declarations."""

import itertools
import json
import os
import re
import shlex
import subprocess

from flex.base.system import WINDOWS
from tests.install.configs import parse, run

# The file, the names of the prompt and pre_tool events, and the shell tool.
FILES = {
    "claude-code": (".claude/settings.json", "UserPromptSubmit", "PreToolUse", "Bash"),
    "codex": (".codex/hooks.json", "UserPromptSubmit", "PreToolUse", "Bash"),
    "gemini": (".gemini/settings.json", "BeforeAgent", "BeforeTool", "run_shell_command"),
    "copilot": (".copilot/hooks/flex.json", "userPromptSubmitted", "preToolUse", "bash"),
    "cursor": (".cursor/hooks.json", "beforeSubmitPrompt", "preToolUse", "Shell"),
}


def add(name, event, script, *flags):
    """A hook that runs a shell script."""
    return run("hook", "add", name, "--on", event, *flags, "--", "sh", "-c", script)


def says(**reply):
    return f"echo '{json.dumps(reply)}'"


def lines(file, event):
    """The shell lines of an event that call flex, but for those that only ask for its hints."""
    entries = parse(file).get("hooks", {}).get(event, ()) if file.exists() else ()
    handlers = [handler for entry in entries for handler in entry.get("hooks", [entry])]
    commands = [handler.get("command") or handler["bash"] for handler in handlers]
    return [line for line in commands if runs_hooks(line)]


def runs_hooks(line):
    return " hook run " in line and " hint_" not in line


def payload(host, cwd, *, prompt=None, command=None):
    tool, arguments = FILES[host][3], {"command": command}
    if host == "copilot":
        fields = {"prompt": prompt} if command is None else {"toolName": tool, "toolArgs": json.dumps(arguments)}
        return {"sessionId": "s1", "timestamp": 1, "cwd": str(cwd), **fields}
    fields = {"prompt": prompt} if command is None else {"tool_name": tool, "tool_input": arguments}
    if host == "cursor":
        return {"conversation_id": "s1", "cursor_version": "3.20", "workspace_roots": [str(cwd)], "cwd": "", **fields}
    return {"session_id": "s1", "cwd": str(cwd), **fields}


def shell(line, sent):
    """The reply, or None. An entry must exit 0 and keep stderr empty."""
    stdin = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
    command, env = _without_a_shell(line) if WINDOWS else (["/bin/sh", "-c", line], None)
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout) if done.stdout else None


def _without_a_shell(line):
    """Wine runs neither Git Bash nor PowerShell, so the call is taken out of a line for either. It has cmd."""
    if " 2>NUL " in line:
        return f'cmd.exe /d /s /c "{line}"', None
    if found := re.search(r"& ('(?:[^']|'')*') ([^}]*) }", line):
        variables = dict(re.findall(r"\$env:(\w+) = '((?:[^']|'')*)'", line))
        variables = {name: value.replace("''", "'") for name, value in variables.items()}
        return [found[1][1:-1].replace("''", "'"), *found[2].split()], os.environ | variables
    words = shlex.split(line.partition(" 2>/dev/null")[0])
    variables = [word.split("=", 1) for word in itertools.takewhile(re.compile(r"\w+=").match, words)]
    return words[len(variables) :], os.environ | dict(variables)


def fire(home, host, **fields):
    file, on_prompt, on_tool, _ = FILES[host]
    (line,) = lines(home / file, on_tool if "command" in fields else on_prompt)
    return shell(line, payload(host, home.path, **fields))


def context(reply):
    return reply and reply["hookSpecificOutput"]["additionalContext"]
