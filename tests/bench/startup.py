"""How soon `flex serve` lists its tool, beside a bare Python start.

Run: .venv/bin/python -m tests.bench.startup
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from tests.serve.mcp_client import STATELESS, Server, handshake, write_session
from tests.support import Flex, ScratchHome

ROUNDS = 40
SLOW_ROUNDS = 5
TARGET = 10
_SDK_SERVER = """
import anyio
from mcp.server.stdio import stdio_server
from flex.base.home import Home
from flex.query.caller import Caller
from flex.serve.mcp.server import build

async def serve(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(serve, build(Home(), on_stuck=print, remote=Caller()))
"""
SDK_ALONE = (sys.executable, "-c", _SDK_SERVER)


def bare_python():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return time.perf_counter() - began


def until_listed(opening, params, **options):
    began = time.perf_counter()
    with Server(**options) as server:
        server.request(opening, params)
        assert server.request("tools/list", {"_meta": params.get("_meta", {})})["result"]["tools"]
        return time.perf_counter() - began


def measure():
    starts = {
        "python -c pass": bare_python,
        "tool list, after initialize": lambda: until_listed("initialize", handshake()),
        "tool list, after server/discover": lambda: until_listed("server/discover", {"_meta": STATELESS}),
        "tool list, as Claude Code's plugin": lambda: until_listed(
            "initialize", handshake(client="claude-code"), env={"FLEX_PLUGIN": "1"}
        ),
    }
    # In turns, so that a busy moment on the machine falls on all of them alike.
    rounds = [[start() for start in starts.values()] for _ in range(ROUNDS)]
    seconds = dict(zip(starts, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    bare, slowest = seconds["python -c pass"], max(seconds.values())

    seconds["tool list, from the SDK alone"] = statistics.median(
        until_listed("initialize", handshake(), command=SDK_ALONE) for _ in range(SLOW_ROUNDS)
    )

    for name, taken in seconds.items():
        print(f"{name:36}{taken * 1000:8.1f} ms{taken / bare:8.1f}x")
    return slowest / bare <= TARGET


def main():
    with tempfile.TemporaryDirectory() as folder:
        home = ScratchHome(folder)
        os.environ.clear()
        os.environ.update(home.env)
        write_session(home, "the refund worker retries with a jittered backoff")
        Flex()("init", "--module", "claude-code", "--no-embed")
        return 0 if measure() else f"the tool list took more than {TARGET}x a bare start"


if __name__ == "__main__":
    sys.exit(main())
