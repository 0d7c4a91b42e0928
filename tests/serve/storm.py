"""Readers, growing transcripts and a service that is killed at random, all at once.

The tests run a short storm. For the full two minutes: .venv/bin/python -m tests.serve.storm
"""

import json
import os
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.history.readers.transcripts import Claude, Codex, encode
from tests.serve.services import running
from tests.support import Flex, ScratchHome

READERS = 8
QUERIES = (
    "SELECT count(*) AS n, count(DISTINCT content) AS different FROM messages WHERE type = 'user_prompt'",
    "SELECT m.id, k.snippet FROM keyword('storm') k JOIN messages m USING (id) ORDER BY k.rank DESC LIMIT 5",
    "storm warning",
    "@digest 9999",
)


def storm(home, seconds, seed=1):
    """Fails if a query does, or if a message is lost or doubled. Gives the figures."""
    flex, over = Flex(), threading.Event()
    cells = [flex.json("init", "--module", host, "--no-embed") for host in ("claude-code", "codex")]

    def write(number):
        chance, prompts = random.Random(seed + number), []
        session = (Claude if number % 2 else Codex)(f"storm-{number}")
        with home.write(session.path, b"").open("ab", buffering=0) as file:
            while not over.wait(0.05):
                prompts.append(f"storm warning {number}-{len(prompts)}")
                session.turn(prompts[-1], " ".join(f"w{chance.randrange(5000)}" for _ in range(300)))
                lines, session.records[1:] = encode(session.records[len(prompts) > 1 :]), []
                cut = chance.randrange(len(lines))
                file.write(lines[:cut])
                time.sleep(0.005)
                file.write(lines[cut:])
        return prompts

    def read(number):
        chance, asked = random.Random(seed * 100 + number), 0
        while not (asked and over.is_set()):
            query = chance.choice(QUERIES)
            done = flex("search", query)
            assert "left out" not in done.stderr, done.stderr
            if query == QUERIES[0]:
                (row,) = json.loads(done.stdout)
                assert row["n"] == row["different"]
            asked += 1
        return asked

    def kill():
        chance, kills = random.Random(seed), 0
        while not over.is_set():
            with running("service", "run") as service:
                over.wait(chance.uniform(0.5, min(6, seconds / 2)))
                service.kill()
            kills += 1
        return kills

    largest_log = 0
    with ThreadPoolExecutor(READERS + 5) as pool:
        writers = [pool.submit(write, number) for number in range(4)]
        readers = [pool.submit(read, number) for number in range(READERS)]
        killer = pool.submit(kill)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.05)
            with suppress(FileNotFoundError):
                largest_log = max(largest_log, *(os.path.getsize(cell["path"] + "-wal") for cell in cells))
        over.set()
    written = sorted(prompt for writer in writers for prompt in writer.result())
    queries = sum(reader.result() for reader in readers)
    flex("sync", "--no-embed")
    assert [
        row["content"] for row in flex.query("SELECT content FROM messages WHERE type = 'user_prompt' ORDER BY 1")
    ] == written
    assert flex.value("SELECT count(*) FROM messages") == 2 * len(written)
    assert flex.json("health")["status"] == "ok"
    return {
        "messages": 2 * len(written),
        "queries": queries,
        "kills": killer.result(),
        "largest_log_bytes": largest_log,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = ScratchHome(folder)
        os.environ.clear()
        os.environ.update(scratch.env)
        print(storm(scratch, seconds=float(sys.argv[1]) if sys.argv[1:] else 120))
