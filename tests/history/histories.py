"""Small invented histories, and ways to look at what flex keeps of them."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import apsw

from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.refresh import refresh
from flex.history import setup as history_setup
from flex.history.derive.update import enrich
from flex.history.readers import SOURCES
from tests import forked
from tests.support import BIN, REPO

JANUARY_10 = int(datetime(2026, 1, 10, 12, tzinfo=UTC).timestamp())
DAY = 86_400


class Transcript:
    """A Claude Code session that grows a line at a time."""

    def __init__(self, home, name, cwd="/work/shop", start=JANUARY_10):
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        self.path = home / f".claude/projects/folder/{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.cwd, self.time, self.lines = str(cwd), start, 0

    def append(self, record):
        self.lines += 1
        with self.path.open("a") as file:
            file.write(json.dumps({**record, "sessionId": self.id}) + "\n")
        return f"{self.id}_{self.lines}"

    def uuid(self, line):
        return str(uuid.uuid5(uuid.UUID(self.id), str(line)))

    def turn(self, role, content):
        self.time += 10
        stamp = datetime.fromtimestamp(self.time, UTC).isoformat()
        message = {"role": role, "content": content}
        identity = self.uuid(self.lines + 1)
        return self.append({"type": role, "uuid": identity, "timestamp": stamp, "cwd": self.cwd, "message": message})

    def ask(self, text):
        return self.turn("user", text)

    def reply(self, text):
        return self.turn("assistant", [{"type": "text", "text": text}])

    def call(self, name, arguments, output=None):
        self.last_call = f"toolu_{self.uuid(self.lines + 1)}"
        chunk_id = self.turn(
            "assistant", [{"type": "tool_use", "id": self.last_call, "name": name, "input": arguments}]
        )
        if output is not None:
            self.result(output)
        return chunk_id

    def result(self, output, **fields):
        self.turn("user", [{"type": "tool_result", "tool_use_id": self.last_call, "content": output, **fields}])

    def title(self, text):
        self.append({"type": "ai-title", "aiTitle": text})

    def fork(self, home, name):
        fork = Transcript(home, name, self.cwd, self.time + 60)
        for line in self.path.read_text().splitlines():
            fork.append(json.loads(line))
        return fork


def generate(home, megabytes, seed=1):
    command = [sys.executable, REPO / "tests/make_history.py", "--home", home.path, "--mb", megabytes, "--seed", seed]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def build(name=None, env=None):
    """What `flex init --module claude-code --no-embed` does, without starting a process."""
    place = Home({**os.environ, **(env or {})})
    cell = history_setup.set_up(place, SOURCES["claude-code"], name=name, embed=False)
    refresh(place, cell)
    enrich(place)
    return cell


def rows(sql, name="claude_code", env=None):
    cell = registry.find_cell(Home({**os.environ, **(env or {})}), name)
    with closing(store.open_reader(cell.path)) as db:
        return db.execute(sql).fetchall()


def contents(name="claude_code", env=None):
    return [text for (text,) in rows("SELECT content FROM messages ORDER BY timestamp, id", name, env)]


def everything(name="claude_code", env=None):
    """All that a user can see of a cell."""
    return [
        rows(f"SELECT * FROM {view} ORDER BY 1, 2, 3, 4", name, env) for view in ("messages", "sessions", "file_events")
    ]


def index_of(path):
    """Every word of both full-text indexes with the ids that have it, read from the indexes themselves."""
    with closing(apsw.Connection(str(path))) as db:
        assert db.execute("PRAGMA integrity_check").get == "ok"
        found = []
        for index in ("chunks_fts", "content_fts"):
            db.execute(f"CREATE VIRTUAL TABLE temp.{index}_words USING fts5vocab(main, {index}, instance)")
            found.append(set(db.execute(f"SELECT term, id FROM {index}_words LEFT JOIN _raw_chunks ON n = doc")))
        return found


def files_holding(folder, text):
    """Indexes lower a word's case and may leave out its start, so its end is looked for too."""
    needle = text.lower().encode()[2:]
    return [path for path in Path(folder).rglob("*") if path.is_file() and needle in path.read_bytes().lower()]


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def set_version(path, version):
    with closing(apsw.Connection(str(path))) as db:
        db.pragma("user_version", version)


def killed_at(target, *arguments, setup=""):
    """Run flex, and kill it when it calls `module:function`."""
    module, _, name = target.partition(":")
    kill = f"setattr(importlib.import_module({module!r}), {name!r}, lambda *a, **k: os.kill(os.getpid(), 9))"
    setup = f"import importlib, os\n{setup}\n{kill}"
    done = forked.run([BIN / "flex", *arguments], stdin="", timeout=600, env=os.environ, setup=setup)
    assert done.returncode == -9, done.stderr
