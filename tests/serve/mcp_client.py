"""A bare MCP client, for tests that look at the wire and at the server's processes."""

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
import uuid

import psutil

from tests.support import BIN

HEADER = re.compile(r"\[(\d+) rows, ~[\d.]+K? tok\]")
PATIENCE_SECONDS = 120
STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
}


def handshake(version="2025-11-25", client="test"):
    return {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": client, "version": "1"}}


def write_session(home, *prompts, cwd="/work/shop"):
    """A Claude Code transcript in which the user typed these prompts."""
    session = str(uuid.uuid4())
    common = {"type": "user", "promptSource": "typed", "sessionId": session, "cwd": str(cwd)}
    records = [
        {
            **common,
            "uuid": str(uuid.uuid4()),
            "timestamp": f"2026-03-01T10:{minute:02}:00Z",
            "message": {"role": "user", "content": prompt},
        }
        for minute, prompt in enumerate(prompts)
    ]
    home.write(f".claude/projects/-work-shop/{session}.jsonl", "".join(json.dumps(one) + "\n" for one in records))


def rows_of(text):
    header, body = text.split("\n", 1)
    rows = json.loads(body)
    assert int(HEADER.match(header)[1]) == len(rows)
    return rows


def joined(rows):
    """Rows as they were before any was cut into pieces."""
    whole, open_row = [], {}
    for piece in map(dict, rows):
        continues = piece.pop("_continues", False)
        for name, value in piece.items():
            open_row[name] = open_row[name] + value if name in open_row else value
        if not continues:
            whole.append(open_row)
            open_row = {}
    assert not open_row
    return whole


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def children(pid):
    return [child.pid for child in psutil.Process(pid).children() if is_running(child.pid)]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def serve_after(setup):
    """The command for a server that first runs these statements, which see `supervisor`."""
    program = f"from flex.serve.mcp import front, supervisor\n{setup}\nraise SystemExit(front.main())"
    return [sys.executable, "-c", program]


def worker_after(setup):
    """Statements for `serve_after` that have each worker first run this line."""
    start = f"{setup}; from {{}} import main; raise SystemExit(main())"
    return f"import sys; supervisor.python_command = lambda module: [sys.executable, '-c', {start!r}.format(module)]"


class Server(contextlib.AbstractContextManager):
    def __init__(self, command=(BIN / "flex", "serve"), *, env=None, cwd=None):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env={**os.environ, **(env or {})}, cwd=cwd)
        self.unclaimed = []
        self._lines = queue.SimpleQueue()
        self._last_id = 0
        self._reader = threading.Thread(
            target=lambda: [*map(self._lines.put, self.process.stdout), self._lines.put(b"")]
        )
        self._reader.start()

    def __exit__(self, *_):
        self.process.kill()
        self._reader.join()
        self.process.__exit__(None, None, None)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def notify(self, method, params=None):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}}).encode())

    def send(self, method, params=None):
        self._last_id += 1
        self.write(
            json.dumps({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params or {}}).encode()
        )
        return self._last_id

    def reply(self, request_id):
        while not (found := [message for message in self.unclaimed if message["id"] == request_id]):
            line = self._lines.get(timeout=PATIENCE_SECONDS)
            assert line, "the server ended"
            self.unclaimed.append(json.loads(line))
        self.unclaimed.remove(found[0])
        return found[0]

    def request(self, method, params=None):
        return self.reply(self.send(method, params))

    def start_call(self, query, **arguments):
        return self.send("tools/call", {"name": "flex", "arguments": {"query": query, **arguments}})

    def text(self, request_id, *, failed=False):
        result = self.reply(request_id)["result"]
        (block,) = result["content"]
        assert result["isError"] is failed, block["text"]
        assert "structuredContent" not in result
        assert len(json.dumps(block["text"], ensure_ascii=False).encode()) < 19_000
        return block["text"]

    def rows(self, query, **arguments):
        return rows_of(self.text(self.start_call(query, **arguments)))

    def pages(self, query, **arguments):
        """The rows of all pages, read as the header advises."""
        texts = [self.text(self.start_call(query, **arguments))]
        while "leading `!`" in texts[-1].partition("\n")[0]:
            texts.append(self.text(self.start_call(f"!{query}", **arguments)))
        return [rows_of(text) for text in texts]

    def failure(self, request_id):
        """The message of a failed call, which must come with advice."""
        failure = json.loads(self.text(request_id, failed=True).split("\n", 1)[1])
        assert failure["hint"]
        return f"{failure['error']}\n{failure['hint']}"

    def workers(self):
        return children(self.process.pid)
