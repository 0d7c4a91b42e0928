"""The invented week, with a hostile session, a long one, and one with sub-agents and a commit."""

import json

from tests.cell.repositories import bash, edit, git, write
from tests.docs import week
from tests.history.metered import Claude, Codex
from tests.support import Flex

MARKUP = "\"'><img src=x onerror=window.hit=1><script>window.hit=1<%2fscript><b id=planted>{{ 7 * 7 }}"
"""It has no slash, so it can be a file's name."""
CLOSING = "</pre></textarea></title></style></script></details>" + MARKUP
MARKDOWN = f"""{CLOSING}

[a](javascript:window.hit=1) [b](JaVa&#9;Script:window.hit=1) <javascript:window.hit=1> [c](data:text/html,x)
[d](//pictures.invalid/x) [e](./sql?q=x) ![pixel](https://pictures.invalid/x.png) [![f](x.png)](https://ok.invalid/f)
[g](https://ok.invalid/"onmouseover="window.hit=1 'title"><b id=planted>') https://ok.invalid/bare"onclick="x

```python"><b id=planted>
{CLOSING}
```

```html
{CLOSING}
```

| a | b |
|:-:|--:|
| {MARKUP} | 2 |

Open invoice\u202efdp.exe, bill&#x202e;fdp.exe and \u2067isolated\u2069.
"""
LONG_TURNS = 150


class History:
    def __init__(self, home):
        self.home = home
        self.shop = week.live(home)
        self.folder = home / MARKUP
        self.file = self.folder / f"{MARKUP}.html"
        git(self.folder, "init")
        self.file.write_text(f"{CLOSING}\n")
        self.hostile, self.long, self.team = self._hostile(), self._long(), self._team()
        self.live = Claude("live", day=9, cwd=str(self.shop)).turn("Count the refunds", "There are four.")
        self.live.save(home)
        self.mixed = self._mixed()
        self._set_up()

    def _hostile(self):
        session = Claude("hostile", day=6, cwd=str(self.folder))
        session.common["gitBranch"] = MARKUP
        session.user(f"{MARKUP} aardvark\n{MARKDOWN}").assistant({"type": "thinking", "thinking": MARKDOWN}, MARKDOWN)
        session.used(10, 10, model=MARKUP)
        bash(session, f"echo {CLOSING}", f"\x1b[31m{CLOSING}\x1b[0m" + "x" * 150_000)
        write(session, self.file, f"{CLOSING}\n")
        session.tool(MARKUP, {MARKUP: CLOSING}, CLOSING, error=True)
        bash(session, "git commit -am x", f"[main 1a2b3c4] {MARKUP}\n 1 file changed")
        session.assistant("y" * 20_000 + " the very end").save(self.home)
        return session

    def _long(self):
        session = Claude("long", day=7, cwd=str(self.shop))
        for number in range(1, LONG_TURNS + 1):
            bash(session.user(f"Request {number}"), f"make part{number}", f"built {number}").assistant(f"Done {number}")
        session.save(self.home)
        return session

    def _team(self):
        cwd = str(self.shop)
        session = Claude("team", day=8, cwd=cwd).user("Review the cart")
        session.tool("Task", {"prompt": "Check rounding", "subagent_type": "Explore"}, "It is sound.", agentId="a1")
        helper = Claude("a1", day=8, cwd=cwd, parent=session).user("Check rounding")
        helper.tool("Task", {"prompt": "Read the tax law"}, "Read.", agentId="a2").assistant("Halves round to even.")
        Claude("a2", day=8, cwd=cwd, parent=session).turn("Read the tax law", "Section nine.").save(self.home)
        Claude("a3", day=8, cwd=cwd, parent=session).turn("Nobody names me", "Still here.").save(self.home)
        for number in range(5):
            bash(session, f"ls folder{number}")
        edit(session, self.shop / "src/cart.py", "class Cart:\n    old = 1", "class Cart:\n    new = 2")
        bash(session, "git commit -am 'Round once'", "[main 9f8e7d6] Round once\n 1 file changed")
        session.assistant("Use **one** rounding:\n\n```python\nreturn total\n```").used(100_000, 0)
        session.save(self.home), helper.save(self.home)
        parent = Codex("parent", day=10, cwd=cwd).user("Audit the feed")
        spawn = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
        child = Codex("child", day=10, cwd=cwd, source=spawn).turn("Look at the dates", "Dates are in order.")
        parent.tool("spawn_agent", {"message": "Look at the dates"}, json.dumps({"agent_id": child.id}))
        parent.assistant("All is well.").save(self.home), child.save(self.home)
        self.parent = parent
        return session

    def _mixed(self):
        """It has a long title, and a model without a price beside one with."""
        session = Claude("mixed", day=5, cwd=str(self.shop)).user("Weigh the parcels " * 9)
        session.assistant("Weighing.").used(100_000, 0).assistant("Done.").used(10, 10, model="homemade")
        session.save(self.home)
        return session

    def _set_up(self):
        flex = Flex()
        flex("install", "claude-code", "codex", "--no-embed")
        flex("remember", "--scope", "user", "--tags", "odd", f"{MARKUP} is a pelican", cwd=self.shop)
        flex("hook", "add", "tidy", "--on", "stop", "--", "echo", CLOSING)
        self.home.write("tools/bundle.toml", 'name = "tickets"\n[servers.tickets]\ncommand = "true"\n')
        flex("install", "codex", "--bundle", self.home / "tools", "--yes")
        start = {"hook_event_name": "SessionStart", "session_id": MARKUP, "cwd": str(self.shop), "source": "startup"}
        flex("hook", "run", "claude-code", "session_start", stdin=json.dumps(start))
