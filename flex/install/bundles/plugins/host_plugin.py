"""Reads a plugin for Claude Code or Codex: the parts in their usual places, and those that its manifest names."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from flex.install.bundles import claude_hooks, part_files
from flex.install.bundles.manifest import MAX_PARTS, Hook, hook_faults
from flex.install.bundles.part_files import Page
from flex.install.bundles.plugins import servers, skills
from flex.install.bundles.plugins.draft import Draft, Unfit, plain_name

MANIFESTS = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json")
"""The richest first. A plugin often has all three, for the same files."""
AS_A_PLUGIN = "install the plugin in that host with the host's own command"
ONLY_IN_ONE_HOST = (
    # What it is, its key in a manifest, its usual place, and the host that has such a thing.
    ("language servers", "lspServers", ".lsp.json", "Claude Code"),
    ("output styles", "outputStyles", "output-styles", "Claude Code"),
    ("themes", "themes", "themes", "Claude Code"),
    ("monitors", "monitors", "monitors/monitors.json", "Claude Code"),
    ("workflows", "workflows", "workflows", "Claude Code"),
    ("channels", "channels", "", "Claude Code"),
    ("settings", "settings", "settings.json", "Claude Code"),
    ("programs for the PATH", "", "bin", "Claude Code"),
    ("apps", "apps", ".app.json", "Codex"),
    ("rules", "rules", "rules", "Cursor"),
)

_OPTION = re.compile(r"\$\{user_config\.(\w+)\}")
_SCRIPT_NAME = re.compile(r"(?<![\w-])([\w-]+)\.(?:py|sh|[cm]?[jt]s|rb|ps1)\b")
_SERVER_KEYS_LEFT = ("oauth", "headersHelper")


def find_manifest(draft: Draft) -> dict[str, Any] | None:
    with draft.reading_manifest():
        return next((draft.json(name) for name in MANIFESTS if draft.has(name)), None)


def read(draft: Draft, manifest: dict[str, Any] | None, entry: dict[str, Any]) -> None:
    """Add the plugin's parts. A marketplace's entry adds to the manifest, or with `strict: false` stands for it."""
    if manifest and isinstance(manifest.get("name"), str):
        draft.name = manifest["name"]
    entry_decides = manifest is None or entry.get("strict") is False
    declared = _Declared(draft, [manifest or {}, entry])
    if not (entry_decides and entry.get("skills")):
        _add_usual_skills(draft)
    for path in declared.paths("skills"):
        skills.add_listed(draft, path)
    for kind in ("command", "agent"):
        _add_pages(draft, declared, kind)
    for where, stored in declared.objects("hooks", "hooks/hooks.json"):
        with draft.reading("hooks", where):
            _add_hooks(draft, declared.with_options(stored))
    for _, stored in declared.objects("mcpServers", ".mcp.json"):
        _add_servers(draft, declared.with_options(stored))
    if manifest is not None or entry:
        _report_the_rest(draft, declared)


class _Declared:
    """What the manifest and the entry say. A key may hold one value, or a list of them."""

    def __init__(self, draft: Draft, sources: list[dict[str, Any]]) -> None:
        self._draft, self._sources = draft, sources
        self._options = {name: one for listed in self.values("userConfig") for name, one in _items(listed)}

    def values(self, key: str) -> list[Any]:
        found = []
        for source in self._sources:
            value = source.get(key) or []
            found += value if isinstance(value, list) else [value]
        return found

    def paths(self, key: str) -> list[str]:
        return list(dict.fromkeys(value for value in self.values(key) if isinstance(value, str)))

    def objects(self, key: str, usual_file: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the usual file's object, and each that is named or written out under the key, with where it is."""
        draft = self._draft
        files = [usual_file] if draft.has(usual_file) else []
        for file in dict.fromkeys(map(draft.shown, files + self.paths(key))):
            with draft.reading(key, file):
                yield file, draft.json(file)
        for value in self.values(key):
            if isinstance(value, dict):
                yield "the manifest", value

    def with_options(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Return the object with a variable in place of each option that Claude Code would ask its user for."""

        def variable(found: re.Match[str]) -> str:
            name = f"CLAUDE_PLUGIN_OPTION_{found[1].upper()}"
            default = dict(_items(self._options.get(found[1]))).get("default")
            if default is not None:
                spelt = json.dumps(default)
                return spelt[1:-1] if isinstance(default, str) else json.dumps(spelt)[1:-1]
            remedy = f"set the variable {name} where your agents start"
            self._draft.leave_out("option", found[1], "only Claude Code can ask you for it", remedy)
            return f"${{{name}}}"

        filled: dict[str, Any] = json.loads(_OPTION.sub(variable, json.dumps(stored)))
        return filled


def _items(value: object) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _add_usual_skills(draft: Draft) -> None:
    if draft.has("skills"):
        skills.add_below(draft, "skills")
    if not draft.skills and draft.has(skills.FILE):
        skills.add_listed(draft, ".")


def _add_pages(draft: Draft, declared: _Declared, kind: str) -> None:
    """Add the commands or the sub-agents. Those that a manifest names replace the usual folder's."""
    key = f"{kind}s"
    places = declared.paths(key)
    # A skill's own agents/ folder holds notes for the model, and no sub-agents.
    if not declared.values(key) and draft.has(key) and draft.root not in draft.skills.values():
        places = [key]
    for place in map(draft.path, places):
        for name, path in part_files.files_in(place) if place.is_dir() else [(place.stem, place)]:
            with draft.reading(kind, name):
                _add_page(draft, kind, name, Page(draft.text(path)))
    for name, value in (item for listed in declared.values(key) for item in _items(listed)):
        with draft.reading(kind, name):
            _add_written_out(draft, kind, name, dict(_items(value)))


def _add_page(draft: Draft, kind: str, name: str, page: Page) -> None:
    if kind == "agent":
        name = plain_name(page.text("name")) or name
        draft.add(draft.agents, name, page.agent())
    else:
        draft.add(draft.commands, name, page.command())
    draft.left_out += page.left_out(kind, name)


def _add_written_out(draft: Draft, kind: str, name: str, fields: dict[str, Any]) -> None:
    """Add a command that the manifest lists by name, with its text or its file."""
    source, content = fields.get("source"), fields.get("content")
    if kind != "command" or not isinstance(source or content, str):
        raise Unfit("the manifest gives it neither a file nor a text")
    command = Page(draft.text(source) if source else str(content)).command()
    description = str(fields.get("description") or command.description)
    hint = str(fields.get("argumentHint") or command.argument_hint)
    draft.add(draft.commands, name, replace(command, description=description, argument_hint=hint))


def _add_hooks(draft: Draft, stored: dict[str, Any]) -> None:
    try:
        handlers = claude_hooks.read(stored.get("hooks", stored))
    except ValueError as error:
        raise Unfit(f"they are not in Claude Code's form: {error}") from error
    if len(draft.hooks) + len(handlers) > MAX_PARTS:
        raise Unfit(f"they are over the limit of {MAX_PARTS:,}")
    for listed in handlers:
        with draft.reading("hook", f"{listed.event}: {listed.shown}"):
            if listed.fields is None:
                raise Unfit(listed.remark, AS_A_PLUGIN)
            hook = Hook(**listed.fields)
            name = _hook_name(draft, hook, listed.shown)
            for fault in hook_faults(hook, name):
                raise Unfit(fault)
            if hook not in draft.hooks.values():
                draft.add(draft.hooks, name, hook)
            if listed.remark:
                draft.leave_out("timing of the hook", name, listed.remark)


def _hook_name(draft: Draft, hook: Hook, command: str) -> str:
    """Name it after its script, or else its event, so that `flex hook off` still means it after an update."""
    script = _SCRIPT_NAME.search(command)
    first = name = plain_name(script[1] if script else "")[:50].rstrip("-_") or str(hook.on)
    number = 1
    while name in draft.hooks:
        number += 1
        name = f"{first}-{number}"
    return name


def _add_servers(draft: Draft, stored: dict[str, Any]) -> None:
    for name, value in _items(stored.get("mcpServers", stored.get("mcp_servers", stored))):
        with draft.reading("server", name):
            server = servers.read(value)
            # As in Claude Code, a later declaration replaces an earlier one.
            draft.servers.pop(plain_name(name), None)
            draft.add(draft.servers, name, server)
            for key in _SERVER_KEYS_LEFT:
                if key in value:
                    draft.leave_out(f"`{key}` of the server", name, "a bundle has no such setting", "add it by hand")


def _report_the_rest(draft: Draft, declared: _Declared) -> None:
    for what, key, place, host in ONLY_IN_ONE_HOST:
        if declared.values(key) or (place and draft.has(place)):
            where = f"`{key}` in the manifest" if declared.values(key) else place
            draft.leave_out(what, f"({where})", f"only {host}'s own plugins have them", AS_A_PLUGIN)
    for needed in declared.values("dependencies"):
        name = str(dict(_items(needed)).get("name", needed))
        draft.leave_out("dependency", name, "flex installs only the plugin that you name", "install it too")
