"""The hosts whose history flex reads, and where their transcripts lie.

Every query checks these files for changes, so this module imports no parser until one is needed.
"""

from __future__ import annotations

import os

from flex.history.readers import finding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.base.home import Home
    from flex.history.readers.records import Reader


class HistorySource:
    """Where one host keeps its transcripts.

    A root is the folder that holds a host's history, or else one of its databases.
    """

    def __init__(
        self,
        host: str,
        *patterns: str,
        trees: tuple[str, ...] = (),
        skip: tuple[str, ...] = (),
        place: tuple[str, ...] = (),
        windows: tuple[str, ...] = (),
        database_variable: str = "",
        sandboxed: str = "",
        in_editors: tuple[str, ...] = (),
        beside: tuple[str, str] | None = None,
    ) -> None:
        self.host = host
        self.cell = host.replace("-", "_")
        """The default name of its cell, and the name of its reader's module."""
        self.patterns = [pattern.split("/") for pattern in patterns]
        """Its files under a root, as `finding` reads them."""
        file_names = self.patterns[0][-1].split("|")
        file_names += [folder.rpartition("/")[2] for folder in in_editors]
        self.database = next(filter(finding.is_database, file_names), None)
        """The usual name of its database, if it has one."""
        self._trees = trees
        """Folders that are watched at any depth. Any other file is watched through its own folder alone."""
        self._skip = skip
        """Names of folders that hold no transcripts."""
        self._place, self._windows = place, windows
        """Candidates for the root, where it is not the host's config folder."""
        self._database_variable = database_variable
        self._sandboxed = sandboxed
        """The folder beside a root in which the host, inside its sandbox, keeps a second root of the same name."""
        self._in_editors = in_editors
        """Further roots, if they exist: under the folder of desktop applications, or from `~`."""
        self._beside = beside
        """How a transcript's path ends, and what it ends in for the file that has the session's title or usage."""

    def reader(self) -> Reader:
        """Return the host's module in this package, such as `readers.claude_code`."""
        import importlib

        reader: Reader = importlib.import_module(f"{__name__}.{self.cell}")
        return reader

    def usual_roots(self, home: Home) -> list[str]:
        from flex.hosts.place import Place, application

        places = [Place(root) if root.startswith("~") else application(root) for root in self._in_editors]
        further = [place.resolve(home) for place in places]
        return [*self._own_roots(home), *filter(os.path.exists, further)]

    def _own_roots(self, home: Home) -> list[str]:
        from flex.hosts import HOSTS
        from flex.hosts.place import Place

        if not self._place:
            return [str(HOSTS[self.host].folder(home))]
        folder = Place(*self._place, windows=self._windows).resolve(home)
        named = home.env.get(self._database_variable, "")
        if finding.is_database(named):
            return [folder, os.path.join(folder, named)]
        return [folder]

    def discover(self, root: str) -> Iterator[tuple[str, os.stat_result]]:
        """Yield each transcript under `root`, and its state."""
        for folder, pattern in self._under(root):
            for path in finding.expand(folder, pattern, self._skip):
                if state := self.state_of(path):
                    yield path, state

    def state_of(self, path: str) -> os.stat_result | None:
        """Return a transcript's state, which also changes when the file beside it does."""
        state = finding.state_of(path)
        if state and self._beside:
            ending, other = self._beside
            return finding.with_time_of(state, path.removesuffix(ending) + other)
        return state

    def transcript_behind(self, root: str, written: str) -> str | None:
        """Return the transcript that changes when the file `written` does, if any."""
        path = written.removesuffix(finding.LOG)
        if self._is_transcript(root, path):
            return path
        if self._beside and path.endswith(self._beside[1]):
            path = path.removesuffix(self._beside[1]) + self._beside[0]
            return path if self._is_transcript(root, path) else None
        return None

    def _is_transcript(self, root: str, path: str) -> bool:
        for folder, pattern in self._under(root):
            start = os.path.join(folder, "")
            if path.startswith(start) and finding.fits(path[len(start) :].split(os.sep), pattern, self._skip):
                return True
        return False

    def watched(self, root: str) -> dict[str, bool]:
        """Return the folders to watch, and for each whether at any depth."""
        found = {}
        for folder, pattern in self._under(root):
            trees = [tree for tree in self._trees if "/".join(pattern).startswith(tree + "/")]
            if trees:
                found[os.path.join(folder, *trees[0].split("/"))] = True
            else:
                found |= dict.fromkeys(finding.expand(folder, pattern[:-1], self._skip), False)
        return found

    def _under(self, root: str) -> list[tuple[str, list[str]]]:
        """Return each folder to look in, with each pattern."""
        if finding.is_database(root) and not os.path.isdir(root):
            return [(os.path.dirname(root), [os.path.basename(root)])]
        folders = [root]
        if self._sandboxed:
            above, name = os.path.split(root)
            folders += filter(os.path.isdir, [os.path.join(above, self._sandboxed, name)])
        return [(folder, pattern) for folder in folders for pattern in self.patterns]


_GOOSE_ROOT = "$GOOSE_PATH_ROOT/data"
_OTHER_VS_CODES = ("Code - Insiders/User", "~/.vscode-server/data/User", "~/.vscode-server-insiders/data/User")
_EDITORS = ("Code/User", *_OTHER_VS_CODES, "VSCodium/User", "Cursor/User", "Windsurf/User")

SOURCES = {
    source.host: source
    for source in (
        HistorySource(
            "claude-code",
            "projects/**/*.jsonl|!journal.jsonl",
            trees=("projects",),
            skip=("tool-results", "model-calls", "memory"),
        ),
        HistorySource(
            "codex",
            "sessions/**/*.jsonl|*.jsonl.zst",
            "archived_sessions/**/*.jsonl|*.jsonl.zst",
            trees=("sessions", "archived_sessions"),
        ),
        HistorySource(
            "cursor",
            "projects/*/agent-transcripts/**/*.jsonl|*.txt",
            trees=("projects",),
            in_editors=("Cursor/User/globalStorage/state.vscdb",),
        ),
        HistorySource("gemini", "tmp/*/chats/**/*.jsonl|*.json", trees=("tmp",), sandboxed=".cache"),
        HistorySource(
            "opencode",
            "opencode.db|opencode-*.db",
            "storage/session/*/*.json",
            "exports/*.json",
            trees=("storage/session",),
            place=("$XDG_DATA_HOME/opencode", "~/.local/share/opencode"),
            database_variable="OPENCODE_DB",
        ),
        HistorySource(
            "copilot",
            "session-state/*/events.jsonl",
            "session-state/*.jsonl",
            trees=("session-state",),
        ),
        HistorySource(
            "goose",
            "sessions/sessions.db|*.jsonl",
            place=(_GOOSE_ROOT, "$XDG_DATA_HOME/goose", "~/.local/share/goose"),
            windows=(_GOOSE_ROOT, "$APPDATA/Block/goose/data", "~/AppData/Roaming/Block/goose/data"),
        ),
        HistorySource(
            "openclaw",
            "agents/*/agent/openclaw-agent.sqlite",
            # `*.jsonl.deleted.*` stays out: it may be a session that the user wanted gone.
            "agents/*/sessions/*.jsonl|*.jsonl.reset.*|!*.trajectory.*",
        ),
        HistorySource(
            "cline",
            "sessions/*/*.messages.json",
            "tasks/*/api_conversation_history.json",
            trees=("sessions", "tasks"),
            beside=(".messages.json", ".json"),
            place=("$CLINE_DATA_DIR", "$CLINE_DIR/data", "~/.cline/data"),
            in_editors=tuple(f"{editor}/globalStorage/saoudrizwan.claude-dev" for editor in _EDITORS),
        ),
        HistorySource(
            "vscode",
            "workspaceStorage/*/chatSessions/*.jsonl|*.json",
            "globalStorage/emptyWindowChatSessions/*.jsonl|*.json",
            # A watch for each window's folder would use up those that the system allows.
            trees=("workspaceStorage",),
            in_editors=_OTHER_VS_CODES,
        ),
        HistorySource(
            "claude-desktop",
            "local-agent-mode-sessions/*/*/local_*/.claude/projects/**/*.jsonl|!journal.jsonl",
            "local-agent-mode-sessions/*/*/agent/local_*/.claude/projects/**/*.jsonl|!journal.jsonl",
            trees=("local-agent-mode-sessions",),
            skip=("tool-results", "model-calls", "memory"),
        ),
        HistorySource("hermes", "state.db", "profiles/*/state.db"),
        HistorySource(
            "grok", "sessions/*/*/updates.jsonl", trees=("sessions",), beside=("updates.jsonl", "summary.json")
        ),
        HistorySource(
            "kilo",
            "kilo.db|kilo-*.db|opencode-*.db",
            "storage/session/*/*.json",
            trees=("storage/session",),
            place=("$XDG_DATA_HOME/kilo", "~/.local/share/kilo"),
            database_variable="KILO_DB",
        ),
        HistorySource("droid", "sessions/**/*.jsonl", trees=("sessions",), beside=(".jsonl", ".settings.json")),
        HistorySource(
            "pi",
            "sessions/*/*.jsonl",
            # A folder that the user chose for sessions has no folders for projects.
            "*Z_*.jsonl",
            trees=("sessions",),
            place=("$PI_CODING_AGENT_SESSION_DIR", "$PI_CODING_AGENT_DIR", "~/.pi/agent"),
        ),
        HistorySource(
            "qwen",
            "projects/*/chats/**/*.jsonl|!*.ledger.jsonl",
            "projects/*/subagents/*/agent-*.jsonl",
            trees=("projects",),
            place=("$QWEN_RUNTIME_DIR", "$QWEN_HOME", "~/.qwen"),
        ),
        HistorySource(
            "kimi",
            "sessions/*/*/agents/*/wire.jsonl",
            trees=("sessions",),
            beside=(os.path.join("agents", "main", "wire.jsonl"), "state.json"),
        ),
    )
}
