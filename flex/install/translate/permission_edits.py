"""Spells a bundle's permission rules in a host's own form. No rule allows more there than it says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from flex.hosts.forms import Permissions
from flex.install.bundles.parts import ACTIONS, Permission, split_rule
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.planning.edits import Edit, File, Item, Setting
from flex.install.storage import disk
from flex.install.translate.agent_tools import host_names
from flex.install.translate.outcomes import Unsupported
from flex.install.translate.part_text import quoted

_COMMAND = re.compile(r"([\w./@=+:,-]+(?: [\w./@=+:,-]+)*?)(:\*| \*)?")
_GLOB = re.compile(r"[\w.*-][\w.*/-]*")
_PRIORITY = {"allow": 0, "ask": 1, "deny": 999}
"""The highest rule decides, so only a denial may outrank the user's own."""


@dataclass(frozen=True)
class _Spelt:
    """A rule for one of the host's tools."""

    action: str
    tool: str
    pattern: str = ""


def translate(
    permissions: Sequence[Permission], way: Permissions | None, path: str
) -> tuple[list[Edit], dict[Permission, Unsupported]]:
    """Return the edits to the file at `path`, and the reason for each rule that is not among them."""
    rules: list[_Spelt] = []
    refused: dict[Permission, Unsupported] = {}
    for permission in sorted(permissions, key=lambda one: -ACTIONS.index(one.action)):
        tool = split_rule(permission.rule)[0]
        try:
            if way is None:
                raise Unsupported("flex knows no file for permission rules there")
            if permission.action == "allow" and any(_limits(other, tool) for other in refused):
                raise Unsupported("it would allow what a rule that is left out restricts")
            spelt = _spell(permission, way)
            if way.way == "map":
                _check_order(spelt, way, path)
            rules += spelt
        except Unsupported as reason:
            refused[permission] = reason
    if way is None or not rules:
        return [], refused
    return _edits(list(dict.fromkeys(reversed(rules))), way, path), refused


def _limits(permission: Permission, tool: str) -> bool:
    other = split_rule(permission.rule)[0]
    return permission.action != "allow" and (other.startswith(tool.rstrip("*")) or tool.startswith(other.rstrip("*")))


def _spell(permission: Permission, way: Permissions) -> list[_Spelt]:
    action = permission.action
    if way.tools is None:
        return [_Spelt(action, permission.rule)]
    if action not in way.actions:
        raise Unsupported(f"its own `{action}` would grant more than the rule does")
    tool, pattern = split_rule(permission.rule)
    names = host_names(tool, way.tools, way.server_tool)
    if tool == "Edit" and action != "allow":
        # In Claude Code, such a rule covers every tool that changes files.
        names += host_names("Write", way.tools, way.server_tool)
    if not names or (way.way == "prefixes" and pattern in ("", "*")):
        raise Unsupported("its rules cannot name that tool")
    if pattern in ("", "*"):
        return [_Spelt(action, name) for name in names]
    command = _COMMAND.fullmatch(pattern) if tool == "Bash" else None
    # A rule for one exact command becomes one for all that start so, which only a restriction may.
    if command and (command[2] or action != "allow"):
        return [_Spelt(action, name, way.prefix.format(command[1])) for name in names]
    if tool in ("Read", "Edit", "Write") and way.paths and action != "allow" and _GLOB.fullmatch(pattern):
        glob = pattern.removeprefix("./")
        return [_Spelt(action, name, one) for name in names for one in _at_any_depth(glob)]
    raise Unsupported("its rules cannot say that pattern")


def _at_any_depth(glob: str) -> list[str]:
    """Return the globs that say the same in every host.

    A name counts in every folder. To some hosts, `**/` stands for at least one.
    """
    if "/" in glob and not glob.startswith("**/"):
        return [glob]
    bare = glob.removeprefix("**/")
    return [bare, f"**/{bare}"]


def _check_order(rules: list[_Spelt], way: Permissions, path: str) -> None:
    """Refuse rules that would clash with the user's.

    In a map the last match decides, so a rule must neither undo a denial nor be undone by the user's own.
    """
    try:
        held = Document(way.syntax, disk.read(path)).get(way.at) or {}
    except Unfit:
        return  # The plan reads it again, and refuses.
    clash = Unsupported("it would clash with the rules that are there")
    if not isinstance(held, dict):
        raise clash
    for rule in rules:
        patterns = held.get(rule.tool, {})
        if not isinstance(patterns, dict) or patterns.get(rule.pattern or "*", rule.action) != rule.action:
            raise clash
        if rule.tool in held and "*" in list(held)[list(held).index(rule.tool) :]:
            raise clash
        is_new = (rule.pattern or "*") not in patterns
        if rule.action != "deny" and is_new and "deny" in (*patterns.values(), held.get("*")):
            raise clash


def _edits(rules: list[_Spelt], way: Permissions, path: str) -> list[Edit]:
    if way.way in ("lists", "map"):
        return [_entry(rule, way, path) for rule in rules]
    write = _policy if way.way == "policy" else _prefix_rule
    return [File(path, "\n".join(write(rule, way.actions[rule.action]) for rule in rules).encode())]


def _entry(rule: _Spelt, way: Permissions, path: str) -> Item | Setting:
    text = f"{rule.tool}({rule.pattern})" if rule.pattern else rule.tool
    shown = f"{rule.action} {text}"
    if way.way == "lists":
        return Item(path, way.syntax, (*way.at, way.actions[rule.action]), text, permission=shown)
    return Setting(path, way.syntax, (*way.at, rule.tool, rule.pattern or "*"), rule.action, permission=shown)


def _policy(rule: _Spelt, decision: str) -> str:
    lines = ["[[rule]]", f"toolName = {quoted(rule.tool)}"]
    if rule.pattern:
        lines.append(f"commandPrefix = {quoted(rule.pattern)}")
    return "\n".join([*lines, f"decision = {quoted(decision)}", f"priority = {_PRIORITY[rule.action]}", ""])


def _prefix_rule(rule: _Spelt, decision: str) -> str:
    words = ", ".join(map(quoted, rule.pattern.split()))
    return f"prefix_rule(pattern = [{words}], decision = {quoted(decision)})\n"
