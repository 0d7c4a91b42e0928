"""Runs every command once on a small invented machine, and keeps what each printed."""

import json
import os
from collections import defaultdict

from tests.cell.repositories import bash, commit, edit, read, repository, write
from tests.history.histories import overwrite
from tests.history.metered import Claude
from tests.history.readers.transcripts import Codex
from tests.install.plugins import TICKETS, Repository
from tests.loopback import Loopback, Reply
from tests.support import Flex
from tests.surface.command_line import commands
from tests.team.servers import Caller, Replica
from tests.ui.viewer import Viewer
from tests.web.services import GitHub

RETRY = "def retry(action):\n    return pause(action)\n\n\ndef pause(action):\n    return action()\n"
FILES = {
    "retry.py": RETRY,
    "cart.py": "from retry import retry\n\n\nclass Cart:\n    def pay(self):\n        return retry(print)\n",
    "guide.md": "---\ntags: [shop]\n---\n# Guide\n\nThe retry is told of in [[plans]] and [[refunds]].\n",
    "plans.md": "# Plans\n\nSee [[guide]].\n",
    "ideas.md": "See [[plans]] and [[later]].\n",
    "later.md": "See [[ideas]].\n",
    "broken.py": "def (:\n",
    "alone.md": "# Alone\n\nNothing links here.\n",
    ".env": "MODE=test\n",
}
TOPICS = ("invoice refund ledger currency rounding voucher", "tomato compost seedling irrigation trellis mulch")


class Tour:
    def __init__(self, machine):
        self.machine, self.home = machine, machine.home
        self.printed = defaultdict(list)
        """By command, each JSON value that it printed."""
        self.shop = repository(self.home / "shop")
        self.server = Replica(None)
        self._names = sorted(commands(), key=len, reverse=True)

    def __call__(self, line, *more, code=0, env=None):
        """Whatever the outcome, stdout must be one JSON value."""
        name, done = self._run(line, more, code, env)
        return self.keep(name, done.stdout)

    def _run(self, line, more, code, env=None):
        name = next(name for name in self._names if f"{line} ".startswith(f"{name} "))
        words = [*name.split(), "--json", *line.removeprefix(name).split(), *more]
        return name, self.machine(*words, code=code, env=os.environ | (env or {}), cwd=self.shop)

    def keep(self, name, stdout):
        self.printed[name].append(json.loads(stdout))
        return self.printed[name][-1]

    def confirmed(self, line, *more):
        """Without a terminal it asks nothing and refuses, until it is given --yes."""
        _, refusal = self._run(line, more, code=1)
        assert "--yes" in json.loads(refusal.stdout)["hint"] and "[y/N]" not in refusal.stderr
        return self(line, *more, "--yes")

    def close(self):
        self.server.kill()

    def build(self):
        """Leaves a cell of each kind."""
        self._history()
        self._hosts()
        self._hooks()
        self._notes()
        self._sources()
        self._team()
        self._queries()
        self._viewer()
        self._upkeep()

    def _history(self):
        commit(self.shop, "Retry payments", FILES)
        path, cwd = self.shop / "retry.py", str(self.shop)
        first = Claude("retry", day=2, cwd=cwd).user("Checkout fails when the payment API drops a call. Retry it.")
        bash(first, "pytest", "Exit code 1\nConnectionError: dropped call", error=True)
        edit(first, path, "x", "y", "String not found", error=True)
        write(first.assistant("I decided to write a small loop instead of using a library."), path, RETRY)
        write(read(first, path, RETRY), self.shop / "cart.py", FILES["cart.py"])
        bash(first, "pytest", "2 passed").assistant("Payments are now retried.")
        bash(first, "git commit -am 'Retry payments'", "[retry 1a2b3c4] Retry payments\n 1 file changed")
        bash(first, "gh pr create --title 'Retry payments'", "https://github.com/acme/shop/pull/7")
        bash(first, "make", "Exit code 2\nld: cannot find -lheron", error=True)
        first.tool("Task", {"prompt": "Review it", "subagent_type": "Explore"}, "Fine.", agentId="a1")
        Claude("a1", day=2, cwd=cwd, parent=first).turn("Review it", "Fine.").save(self.home)
        later = Codex("later", day=3, cwd=cwd).turn("Add tax to the cart total", "Tax is added.")
        later.turn("Is the payment retry tested?", "Yes, by test_retry.")
        first.save(self.home), later.save(self.home)
        with (self.home / first.path).open("a") as transcript:
            transcript.write("a line that is not JSON\n")
        self.session = first.session
        self._two_communities()
        self.home.write(
            ".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships the shop\n---\nRun it."
        )

    def _two_communities(self):
        """With hubs, and a session that bridges them."""
        for words in map(str.split, TOPICS):
            for number in range(8):
                said = " ".join(word for word in words if word != words[number % 6])
                Claude(f"{words[0]}{number}", day=1).turn(f"Look at the {said}", "Done.").save(self.home)
        Claude("both", day=1).turn(f"Look at {' '.join(TOPICS)}", "Done.").used(9, 1, model="ours").save(self.home)

    def _hosts(self):
        self("install claude-code codex --dry-run")
        self("install claude-code codex claude-desktop")
        self("hosts")
        self("allow --everywhere")
        self("allow --everywhere --revoke")
        self("doctor claude-code cursor", code=1)
        self("completion bash")
        self._plugins()

    def _plugins(self):
        plugin = Repository(self.home / "plugins/tickets", TICKETS)
        self.confirmed("install codex --bundle", plugin.url)
        self("bundles list")
        self("bundles path tickets")
        self("bundles run tickets", "--", "echo", "{}")
        plugin.commit({"guard.sh": "true\n"})
        self.confirmed("bundles update")
        self("uninstall --bundle tickets")
        command = self.home.write(".claude/commands/ship.md", "Ship it.\n")
        self("mirror claude-code --to codex")
        self("uninstall --bundle mirror-claude-code")
        command.unlink()

    def _hooks(self):
        self("hook add guard --on prompt", "--", "true")
        self("hook list")
        settings = self.home / ".claude/settings.json"
        as_installed = settings.read_text()
        settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}))
        self("hook import --dry-run")
        settings.write_text(as_installed)
        self("hook test guard --host claude-code")
        self("hook replay guard --yes")
        self("hook capture --host script --user Hello --assistant Hi")
        start = {"hook_event_name": "SessionStart", "session_id": "new", "cwd": str(self.shop), "source": "startup"}
        self.keep("hook run", Flex()("hook", "run", "claude-code", "session_start", stdin=json.dumps(start)).stdout)
        self("hook log --all")
        self("hook off recall --project .")
        self("hook on recall --project .")

    def _notes(self):
        kept = self("remember --tags payments --paths retry.py", "The payment timeout is 30 s.")
        self("remember", "The payment timeout is 30 s.")
        other = self("remember", "The payment timeout is 60 s.")
        self("recall payment timeout --rank blended --explain")
        self("remember --replaces", kept["id"], "The payment timeout is 45 s.")
        passing = self("remember --scope session --ttl 1h", "Halfway through the tax change.")
        mine = self("remember --scope user", "Deploys go out on Tuesdays.")
        self("notes share", passing["id"], "reviewer")
        self("notes promote --domain ops", mine["id"])
        self.home.write("shop/.flex/notes/copy.md", "The payment timeout is 45 s.\n")
        self.home.write("shop/retry.py", RETRY + "\n")
        self.home.write("shop/.memex/notes/one.md", "---\nid: one\ntags: [tax]\n---\nTax is rounded last.\n")
        for line in ("list --all", "status", "reindex", "improve", "wiki", "import", "disable", "enable"):
            self(f"notes {line}")
        self("forget", other["id"])

    def _sources(self):
        self("init --module obsidian --name folder --path . --no-embed")
        found = {"total_count": 1, "items": [{"full_name": "ann/tickets", "stargazers_count": 12}]}
        with Loopback(lambda request: Reply(found)) as search:
            self.home.write(".flex/config.toml", f'[sources.github]\nbase_url = "{search.url}"\npace_ms = 0\n')
            self("init --module tools --github-topics mcp-server --no-embed")
        with GitHub() as github:
            self.home.write(".flex/config.toml", github.fill(6).config())
            self("init --module github --no-embed", *github.flags)
        hub = self.home / "hub"
        self("hub publish github --to", hub)
        self("hub add", hub)
        self("hub view")
        self("hub pull github --name pulled")
        self("hub status")
        self("hub remove", hub)

    def _team(self):
        token = self("team token create ann --workspace acme")["token"]
        self("remember --scope user", "Refunds need a second approval.")
        url = self.keep("team serve", self.server.launch().process.stdout.readline())["url"]
        self("team join", url, env={"FLEX_TEAM_TOKEN": token})
        self("team share --notes user --history .")
        self("team push --no-embed")
        elsewhere = Caller(url, token)
        with elsewhere.http:
            elsewhere.push({"id": "r1", "counter": 1, "entry": {"kind": "note", "text": "Refunds take a week."}})
            for machine in ("one", "two"):
                rival = {"id": "r2", "counter": 1, "entry": {"kind": "note", "text": f"Use till {machine}."}}
                elsewhere.push(rival, machine=machine)
        self("team pull --no-embed")
        self("team status")
        self("team search refunds")
        self("team edit r1", "Refunds need two approvals.")
        self("team token list")
        self("team backup", self.home / "team.backup")
        self("team restore", self.home / "team.backup", "--database", self.home / "restored.db")
        self("team readiness")

    def _queries(self):
        self("search retry")
        self("show --full", self.session)
        self("show --format md", self.session)
        self("sessions")
        self("sessions --all payment dropped")
        self("resume", self.session)
        self("resume --in codex", self.session)
        for group in ("day", "project", "model", "host", "session"):
            self(f"usage --since 2026-01-01 --by {group}")
        self("why retry.py:1")
        self("why retry.py --blame")
        self("locate pause")

    def _viewer(self):
        with Viewer(self.home, "--no-open") as viewer:
            self.keep("ui", viewer.first_line)

    def _upkeep(self):
        (sound,) = self("sync --cell codex --repair")
        overwrite(sound["path"], 4096, bytes(4096))
        assert self("sync --cell codex --repair")[0]["repair"]
        self("reembed --cell codex --dry-run")
        self("warm --cell codex")
        self("status")
        self("health")
        self("export --cell codex", self.home / "codex.flex")
        self.confirmed("export --cell codex", self.home / "codex.flex")
        self("import", self.home / "codex.flex")

    def run_in_the_background(self):
        allowed = {"FLEX_NO_SERVICE": "0"}
        self.machine("service", "start", code=1)
        try:
            self("relay start --cell codex --port 0", env=allowed)
            self("relay status")
            # With no manager's program to be found, it is a detached process.
            self("service start", env=allowed | {"PATH": str(self.home / "no-programs")})
            self("service status")
        finally:
            self("relay stop")
            self("service stop")
        self("service logs")

    def take_down(self):
        self.confirmed("team delete r1")
        self("team leave")
        self("team token revoke ann")
        self("forget --text tax --dry-run")
        self.confirmed("forget --text tax")
        self.confirmed("remove codex")
        self("hook remove guard")
        self("uninstall codex --dry-run")
        self("uninstall codex")
        (self.home / ".claude.json").unlink()
        self("health", code=1)
        self("uninstall --purge --dry-run")
