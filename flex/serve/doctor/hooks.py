"""What keeps hooks from doing their work: faults that they logged, commands that are gone, and hosts' switches."""

import os
import time
from collections.abc import Iterator
from typing import Any

from flex.base import phrases, times, user_hooks
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.json_values import at
from flex.base.system import programs
from flex.hooks import faults
from flex.hooks.claude import importing
from flex.hooks.registry import Registry
from flex.hosts import HOSTS
from flex.install import status
from flex.install.bundles.stored_hooks import PLACEHOLDER
from flex.install.status import Finding
from flex.install.storage.ledger import Ledger
from flex.serve.doctor.host_settings import read

DAYS = 7

# A file in the host's folder, its syntax, a key, and the value of it that turns flex's hooks off.
_SWITCHES: dict[str, list[tuple[str, str, str, bool]]] = {
    "claude-code": [("settings.json", "json", "disableAllHooks", True)],
    "codex": [("config.toml", "toml", "features.hooks", False)],
    "gemini": [("settings.json", "json+comments", "hooksConfig.enabled", False)],
    "droid": [("settings.json", "jsonc", "hooksDisabled", True)],
    "openclaw": [
        ("openclaw.json", "json5", f"plugins.{key}", False)
        for key in ("enabled", "entries.flex.enabled", "entries.flex.hooks.allowConversationAccess")
    ],
}


def findings(home: Home, recorded: Ledger) -> Iterator[Finding]:
    registry = Registry(home)
    for problem in registry.problems:
        yield Finding("", problem.message, problem.hint)
    for handler in registry.handlers().values():
        program = handler.command[0] if handler.command else ""
        if handler.enabled and not program.startswith((PLACEHOLDER, user_hooks.READY)) and not _can_run(program):
            reason = f"the hook '{handler.name}' starts {program}, which does not exist or cannot be run"
            # A bundle's hook has a slash in its name, and can only be turned off.
            verb = "off" if "/" in handler.name else "remove"
            yield Finding("", reason, f"flex hook {verb} {handler.name}")
    yield from _behind_claude_code(home)
    yield from _logged(home, registry)
    yield from status.unreviewed(home, recorded)
    yield from status.held_back(home, recorded)
    yield from _switched_off(home, registry, recorded)


def _can_run(program: str) -> bool:
    if program.endswith(".py") and os.path.isfile(program):
        return True
    return programs.find(program) is not None


def _behind_claude_code(home: Home) -> Iterator[Finding]:
    try:
        has_imported = any(hook.get("imported_from") for hook in user_hooks.load(home)["hooks"].values())
        if has_imported and importing.plan(home).is_behind:
            reason = "the hooks in Claude Code's settings have changed since you imported them"
            yield Finding("", reason, "flex hook import", problem=False)
    except FlexError:
        return  # A file that cannot be read is reported by itself.


def _switched_off(home: Home, registry: Registry, recorded: Ledger) -> Iterator[Finding]:
    hooked = {wiring.host for wiring in registry.wirings}
    for install in recorded.installs.values():
        if install.host not in hooked or install.scope != "user":
            continue
        for file, syntax, key, off in _SWITCHES.get(install.host, ()):
            path = os.path.join(install.root, file)
            if at(read(path, syntax), *key.split(".")) is off:
                reason = f"{HOSTS[install.host].title} runs none of flex's hooks, because of {key}"
                yield Finding(install.host, reason, f"remove that setting from {home.shorten(path)}", problem=False)


def _logged(home: Home, registry: Registry) -> Iterator[Finding]:
    by_hook: dict[str, list[dict[str, Any]]] = {}
    for fault in faults.since(home, time.time() - DAYS * 86_400):
        by_hook.setdefault(fault["hook"], []).append(fault)
    steps = {name: f"flex hook test {name}" for name in registry.handlers()}
    steps |= {"memory": "flex health", "flex": f"tail {home.shorten(faults.path(home))}"}
    for name, logged in by_hook.items():
        if name not in steps:
            continue
        last = logged[-1]
        reason = (
            f"the hook '{name}' had {phrases.count(len(logged), 'fault')} in the last {DAYS} days; "
            f"{times.age(last['time'])}, on {last['event']} in {last['host']}, it {last['fault']}"
        )
        yield Finding("", reason, steps[name], problem=False)
