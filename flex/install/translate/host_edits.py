"""Translates a bundle for one host: the edits to make, and the parts that the host cannot take."""

import json
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.hosts import Host, limits
from flex.hosts import host as declared
from flex.hosts.dialect import EVENTS, HookFile, HookScripts, Plugin
from flex.hosts.place import Place
from flex.install.bundles import flex_bundle, mirrored
from flex.install.bundles.manifest import Bundle, Server, events_of, skill_files
from flex.install.formats.markdown import Markdown
from flex.install.formats.syntax import Unfit
from flex.install.planning.edits import Block, Edit, File, Item, Key
from flex.install.planning.file_drafts import claim_for
from flex.install.storage import copies, disk
from flex.install.storage.ledger import Ledger
from flex.install.translate import hook_edits, part_edits, server_shapes
from flex.install.translate.bundle_paths import BundlePaths
from flex.install.translate.outcomes import Installed, Skipped, Unsupported
from flex.install.translate.server_files import server_files

PARTS = ("mcp", "approve", "skills", "instructions", "hooks", *part_edits.PARTS)
_AT_USER_SCOPE = "install the bundle at user scope"


class HostEdits:
    def __init__(
        self,
        bundle: Bundle,
        host: Host,
        scope: str,
        root: str,
        home: Home,
        without: Collection[str],
        command: hook_edits.HookCommand | None,
        recorded: Ledger,
    ) -> None:
        """`root` is the host's folder, or the project. `command` is None when there are no hooks to install."""
        self.is_hooked = False
        self.edits: list[Edit] = []
        self.installed: list[Installed] = []
        self.skipped: list[Skipped] = []
        self.notices: list[str] = []
        self.quirks: list[str] = []
        """Notices on how the host always behaves, which a run that changes nothing there need not repeat."""
        self._bundle, self._host, self._root, self._home = bundle, host, root, home
        self._recorded = recorded
        self._skill_pages: dict[str, str] = {}
        """The path of each skill's SKILL.md in the host."""
        self._in_project = scope == "project"
        self._scope = host.scopes[scope]
        self._paths = BundlePaths(bundle, home, root if self._in_project else None)
        if "mcp" not in without:
            for name, server in bundle.servers.items():
                self._server(name, replace(server, approve=()) if "approve" in without else server)
        if self.edits and self._scope.note:
            self.quirks.append(f"{host.title} {self._scope.note}")
        if command:
            self._hooks(command)
        if bundle.skills and "skills" not in without:
            self._skills()
        if bundle.instructions.strip() and "instructions" not in without:
            self._instructions(self._paths.in_text(bundle.instructions).strip().replace("\r\n", "\n") + "\n")
        parts = part_edits.PartEdits(bundle, host, scope, root, home, self._paths, recorded)
        parts.add(without)
        self.edits += parts.edits
        self.installed += parts.installed
        self.skipped += parts.skipped
        for one in bundle.left_out:
            self._skip(f"{one.part} {one.name}".strip(), one.reason, one.remedy)
        if self.edits and self._paths.needs_data:
            self.edits.append(File(os.path.join(self._paths.data, ".keep"), b""))

    def note_kept_skills(self) -> None:
        """Once the edits are planned, count as skipped each skill in whose place the user's own has stayed."""
        for name, path in self._skill_pages.items():
            record = self._recorded.files.get(os.path.realpath(path))
            if not (record and record.claims):
                self.installed.remove(Installed(self._host.name, f"skill {name}"))
                self._skip(f"skill {name}", "you have your own of that name")

    def _skip(self, part: str, reason: str, remedy: str = "") -> None:
        self.skipped.append(Skipped(self._host.name, part, reason, remedy))

    def _has(self, part: str) -> None:
        self.installed.append(Installed(self._host.name, part))

    def _check_name_is_free(self, edits: Sequence[Key | File]) -> None:
        """Leave out a fetched part whose name is taken.

        The user cannot rename a stranger's server or skill, so a name that is taken costs only that part.
        """
        if not copies.is_copy(self._home, self._bundle.folder):
            return
        for edit in edits:
            record = self._recorded.files.get(os.path.realpath(edit.path))
            if record is None:
                continue
            wanted = claim_for(edit)
            held = [one for one in record.claims if one.identity == wanted.identity and one.digest != wanted.digest]
            owners = {self._recorded.installs[owner].bundle for claim in held for owner in claim.owners}
            if others := owners - {self._bundle.name}:
                remedy = "to have this one, uninstall that bundle and install this one again"
                raise Unsupported(f"the bundle '{min(others)}' has another of that name", remedy)

    def _server(self, name: str, server: Server) -> None:
        sites = list(server_files(self._scope, self._root, self._home, self._bundle.name, name))
        if not sites:
            self._skip(f"server {name}", "it reads no servers from a project", _AT_USER_SCOPE)
        written, approved = False, False
        literal = self._bundle.name == flex_bundle.NAME and not self._in_project
        for servers, path, at in sites:
            shape = servers.http if server.url else servers.stdio
            try:
                if shape is None:
                    raise Unsupported("its config file takes no HTTP servers", "add it in the host's own settings")
                located = server if literal else self._paths.in_server(server)
                entry = server_shapes.fill(
                    shape,
                    name,
                    located,
                    self._host,
                    folders=self._folders(located),
                    literal=literal,
                    read_plainly=servers.read_plainly,
                    expands=servers.expands,
                    shell=self._shell(),
                )
                self._check_name_is_free([Key(path, servers.syntax, at, entry)])
            except Unsupported as why:
                self._skip(f"server {name}", why.reason, why.remedy)
                continue
            # That would approve every tool, so it is only for flex's server, whose one tool is read-only.
            is_read_only = self._bundle.name == flex_bundle.NAME and flex_bundle.MEMORY_TOOL not in server.env
            is_trusted = bool(servers.trust and server.approve and is_read_only)
            if is_trusted:
                entry |= servers.trust
            self._check_portable(json.dumps(entry, ensure_ascii=False), f"the server '{name}'")
            self.edits.append(Key(path, servers.syntax, at, entry, servers.locked))
            written, approved = True, is_trusted or server_shapes.takes_approvals(shape)
            if server.approve and servers.read_plainly:
                self._skip("approval", "its command line passes over approvals, which only the extension takes")
        if written:
            self._has(f"server {name}")
        if written and (approval := self._scope.approval):
            path = approval.file.resolve(self._home, self._root)
            rules = [approval.rule.format(server=name, tool=tool) for tool in server.approve]
            self.edits += [Item(path, approval.syntax, approval.at, rule) for rule in rules]
        elif written and server.approve and not approved:
            self._skip("approval", "the host's own settings decide whether it asks before a call")

    def _hooks(self, command: hook_edits.HookCommand) -> None:
        host, way = self._host, self._scope.hooks
        if host.hooks_of:
            self._skip("hooks", f"it runs those of the host `{host.hooks_of}`, so they come with an install there")
            return
        if way is None or host.dialect is None:
            self._skip("hooks", "they work only at user scope" if host.dialect else "flex knows of none there")
            return
        if isinstance(way, HookFile) and way.edition and not self._has_edition(way.edition):
            self._skip("hooks", "this edition has none that flex knows")
            return
        for name, hook in self._bundle.hooks.items():
            for event in events_of(hook):
                if event not in host.dialect.names:
                    self._skip(f"hook {name}", f"it has no {event} event")
            if any(event in host.dialect.names for event in events_of(hook)):
                self._has(f"hook {name}")
        self._tell_limits(command)
        command = replace(command, events=[event for event in command.events if event in host.dialect.names])
        if not command.events:
            return
        self.is_hooked = True
        self._check_portable(json.dumps(command.program, ensure_ascii=False), "the hooks' command")
        if self._in_project and not programs.find(command.program, path=self._home.env.get("PATH")):
            self.notices.append(
                f"{command.program} is not on your PATH, so the project's hooks do not run; put its folder there"
            )
        home, root, portable = self._home, self._root, self._in_project
        if isinstance(way, Plugin):
            self.edits += hook_edits.plugin(host, way, command, home, root, self._bundle.name, portable=portable)
            if way.note:
                self.quirks.append(f"{host.title} {way.note}")
        elif isinstance(way, HookScripts):
            self.edits += hook_edits.scripts(host, way, command, home, root, portable=portable)
        else:
            self.edits += hook_edits.entries(host, way, command, home, root, portable=portable)

    def _has_edition(self, edition: Place) -> bool:
        folders = [servers.edition for servers in self._scope.editions(self._home, self._root) if servers.edition]
        return edition.resolve(self._home, self._root) in {one.resolve(self._home, self._root) for one in folders}

    def _tell_limits(self, command: hook_edits.HookCommand) -> None:
        """Say what the host cannot do for this bundle's hooks, or for the user's own."""
        host = self._host
        assert host.dialect
        is_flex = self._bundle.name == flex_bundle.NAME
        if is_flex and not host.dialect.takes("prompt", "context"):
            self.quirks.append(f"{host.title} takes no text at a prompt, so flex recalls there only when asked")
        hooks = [hook for hook in command.hooks if hook.bundle == self._bundle.name]
        events = [event for event in EVENTS if any(event in hook.on for hook in hooks)]
        timeout = max((hook.timeout for hook in hooks), default=0)
        if is_flex:
            self.quirks += limits.of_hook(host, events, timeout)
        else:
            # A bundle may gain a hook while no entry changes. Events that the host lacks are told as skipped.
            self.notices += limits.of_hook(host, [event for event in events if event in host.dialect.names], timeout)

    def _folders(self, server: Server) -> dict[str, str]:
        return {
            "{bundle_dir}": self._paths.folder() if "{bundle_dir}" in repr(server) else "",
            "{data_dir}": self._paths.data,
        }

    def _shell(self) -> str | None:
        if self._home.platform != "win32":
            return "sh"
        # Git for Windows has one, at a path that teammates may lack.
        if self._in_project:
            return None
        return programs.find("sh", self._home.env.get("PATH", ""))

    def _check_portable(self, text: str, what: str) -> None:
        """Refuse to put a path in the user's home into a project's file. `text` is JSON."""
        if not self._in_project or len(self._home.user) <= 1:
            return
        prefix = self._home.user.rstrip(os.sep) + os.sep
        in_json = json.dumps(prefix, ensure_ascii=False)[1:-1]
        if re.search(r"(?<![\w./-])" + re.escape(in_json), text):
            raise FlexError(
                f"{what} names a path in your home, which would not work for teammates; nothing was changed",
                hint="use a command on PATH or a path relative to the project, or install at user scope",
            )

    def _skills(self) -> None:
        if self._scope.skills is None:
            self._skip("skills", "none are read from files there")
            return
        folder = self._scope.skills.resolve(self._home, self._root)
        if isinstance(self._bundle, mirrored.Mirrored):
            folder = self._bundle.skills_folder
        files: dict[str, list[File]] = {name: [] for name in self._bundle.skills_by_name}
        for relative, source in skill_files(self._bundle):
            path = os.path.join(folder, relative)
            # A bundle may lie where the host looks already. Claiming its files would have uninstall delete them.
            if not _is_at(source, path):
                file = File(path, self._skill_file(source, path), bool(source.stat().st_mode & 0o100))
                files[Path(relative).parts[0]].append(file)
        for name, edits in files.items():
            try:
                self._check_name_is_free(edits)
            except Unsupported as why:
                self._skip(f"skill {name}", why.reason, why.remedy)
            else:
                self.edits += edits
                if edits:
                    self._skill_pages[name] = os.path.join(folder, name, "SKILL.md")
                self._has(f"skill {name}")

    def _skill_file(self, source: Path, path: str) -> bytes:
        """Return the file's bytes. As in Claude Code, variables stand for folders only in SKILL.md."""
        content = source.read_bytes()
        if source.name != "SKILL.md":
            return content
        with suppress(NotUtf8):
            # Hosts find no front matter behind a byte-order mark, or in UTF-16.
            content = decode(content).encode()
        text = self._paths.in_text(content.decode(errors="surrogateescape"))
        if not (self._scope.commands and self._scope.commands.native):
            folder = Path(path).parent.relative_to(self._root) if self._in_project else Path(path).parent
            text = text.replace("${CLAUDE_SKILL_DIR}", folder.as_posix())
        return text.encode(errors="surrogateescape")

    def _instructions(self, text: str) -> None:
        of_editions = (servers.instructions for servers in self._scope.editions(self._home, self._root))
        way, name = next(filter(None, of_editions), self._scope.instructions), self._bundle.name
        if isinstance(way, declared.Rule):
            self._rule(way, text)
            self._has("instructions")
            return
        paths = list(way.file.matches(self._home, self._root)) if way else []
        if way is None or not paths:
            self._skip("instructions", "there is no file for them at this scope")
            return
        # Codex passes over an override that is empty, and would stop doing so if our block were in it.
        with_text = [one for one in paths if os.path.isfile(one) and os.path.getsize(one)]
        path = with_text[0] if with_text else paths[-1]
        hidden = next(way.hides.matches(self._home, self._root), None) if way.hides else None
        if hidden and not os.path.exists(path):
            if not self._in_project:
                self._skip("instructions", f"creating {path} would make it ignore {hidden}")
                return
            self.notices.append(f"{self._host.title} will read the new {path} instead of {hidden}")
        self.edits.append(Block(path, name, text))
        self._has("instructions")
        hiders = list(way.hidden_by.matches(self._home, self._root)) if way.hidden_by else []
        if not hiders or any(_brings_in(hider, path) for hider in hiders):
            return
        if way.imported_by and (importer := next(way.imported_by.matches(self._home, self._root), None)):
            self.edits.append(Block(importer, name, f"@{os.path.basename(path)}\n"))
        elif way.instead:
            self._rule(way.instead, text)

    def _rule(self, rule: declared.Rule, text: str) -> None:
        folder, name = rule.folder.resolve(self._home, self._root), self._bundle.name
        content = rule.header.format(bundle=name) + text
        self.edits.append(File(os.path.join(folder, name + rule.suffix), content.encode()))


def _brings_in(file: str, target: str) -> bool:
    """Return whether the file is the target under another name, or the user has it import the target."""
    if os.path.realpath(file) == os.path.realpath(target):
        return True
    try:
        prose = "".join(Markdown(disk.read(file)).outside())
    except Unfit:
        return False
    folder = os.path.dirname(file)
    return any(
        os.path.normpath(os.path.join(folder, name.rstrip(".,;:)"))) == target
        for name in re.findall(r"(?<!\S)@(\S+)", prose)
    )


def _is_at(source: Path, path: str) -> bool:
    """Return whether the path leads to the source. Resolving links is slow, so it is the last thing asked."""
    is_same_file = os.path.exists(path) and os.path.samefile(path, source)
    return is_same_file and os.path.realpath(path) == os.path.realpath(source)
