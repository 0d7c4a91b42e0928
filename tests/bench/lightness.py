"""What everyday commands, a search and many agent sessions cost on the public real history. Linux only.

Run: .venv/bin/python -m tests.bench.lightness [HOME]

HOME holds that history with its vectors. Without it they are made first, which takes minutes.
"""

import contextlib
import os
import random
import re
import statistics
import subprocess
import sys
import time

import psutil

from flex.base.home import Home
from flex.base.service_socket import socket_path
from flex.cell import registry, store
from tests.bench.measure import BARE_START, REAL, cost, flex_cost, real_home, show
from tests.serve.mcp_client import Server, handshake, wait_until
from tests.serve.services import stored
from tests.support import BIN, REPO, download_env

ROUNDS = 7
SESSIONS = 12
VECTORS_TO_SEE = 100
QUESTIONS = [
    "why did the push fail on shallow clones",
    "how do we handle expired tokens",
    "what was decided about deleting branches on the target",
    "flaky integration test in CI",
    "when did we add progress output",
    "memory use with large packs",
    "which review comments were still open",
]
IDENTIFIER = r"\b[a-z]+(?:[A-Z][a-z]+|_[a-z]+)+\b"
PATH = r"\b[\w-]+(?:/[\w-]+)+\.\w+"
KEYWORD = "SELECT id FROM keyword('shallow clone') LIMIT 10"


def in_starts(measures):
    """The median and the worst of these CPU times, each over that of the bare starts just before and after it."""
    ratios = []
    for measure in measures:
        before, seconds, after = cost(*BARE_START).cpu, measure(), cost(*BARE_START).cpu
        ratios.append(2 * seconds / (before + after))
    return f"{statistics.median(ratios):.1f} starts, at most {max(ratios):.1f}"


def command(*arguments):
    return lambda: flex_cost(*arguments, stderr=subprocess.DEVNULL).cpu


def written(pattern):
    """A sample of the distinct names in what was said, most of which are rare."""
    with contextlib.closing(store.open_reader(registry.find_cell(Home(), "claude_code").path)) as db:
        text = db.execute("SELECT group_concat(content, ' ') FROM messages WHERE type != 'tool_call'").get
    return random.Random(1).sample(sorted(set(re.findall(pattern, text))), 2 * ROUNDS + 1)


def family(pid):
    first = psutil.Process(pid)
    return [first, *first.children(recursive=True)]


def cpu_of(*pids):
    return sum(sum(process.cpu_times()[:2]) for pid in pids for process in family(pid))


def first_call(query, *service):
    """From the start of a session to its first answer, with all that its worker and the service spend."""

    def measure():
        before = cpu_of(*service)
        with Server() as server:
            server.request("initialize", handshake())
            server.rows(query)
            return cpu_of(server.process.pid, *service) - before

    return measure


@contextlib.contextmanager
def running_service():
    env = {name: value for name, value in os.environ.items() if name != "FLEX_NO_SERVICE"}
    with subprocess.Popen([BIN / "flex", "service", "run"], env=env) as service:
        try:
            wait_until(lambda: os.path.exists(socket_path(Home())))
            yield service.pid
        finally:
            service.terminate()


def times():
    command("search", QUESTIONS[0])()
    for name in ("status", "sessions", "--help"):
        show(f"`flex {name}`", in_starts([command(name)] * ROUNDS), 10)
    for what, pattern in (("identifier", IDENTIFIER), ("path", PATH)):
        show(f"A lone {what}, no service", in_starts(command("search", name) for name in written(pattern)), 7)
    show("A question, no service", in_starts(command("search", question) for question in QUESTIONS), 20)
    show("First call, `keyword()`, no service", in_starts([first_call(KEYWORD)] * ROUNDS), 15)
    show("First call, a question, no service", in_starts(map(first_call, QUESTIONS)), 15)
    with running_service() as service:
        first_call("a question that loads the model", service)()
        show("First call, a question, with the service", in_starts(first_call(each, service) for each in QUESTIONS), 15)


def megabytes(pids):
    """With shared pages split among their users, and with them counted in each."""
    sizes = []
    for process in (each for pid in pids for each in family(pid)):
        with contextlib.suppress(psutil.Error):
            sizes.append(process.memory_full_info())
    return sum(size.pss for size in sizes) / 1e6, sum(size.rss for size in sizes) / 1e6


def memory(home):
    """All sessions ask at once, again and again, from the first line that is read until vectors are being made."""
    for module, root in (("claude-code", ".claude"), ("codex", ".codex")):
        cell = registry.create_cell(Home(), module.replace("-", "_"), module)
        cell.roots = [str(home / root)]
        registry.update_cell(Home(), cell)
    samples, workers, is_last = [], 0, False
    with running_service() as service, contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(Server()) for _ in range(SESSIONS)]
        pids = [service, *(session.process.pid for session in sessions)]
        while not is_last:
            is_last = stored("SELECT count(embedding) FROM _raw_chunks") >= VECTORS_TO_SEE
            calls = [session.start_call(QUESTIONS[at % len(QUESTIONS)]) for at, session in enumerate(sessions)]
            for session, call in zip(sessions, calls, strict=True):
                session.text(call)
                samples.append(megabytes(pids))
            workers = max(workers, sum(len(family(pid)) - 1 for pid in pids[1:]))
            time.sleep(10)
    shared, summed = max(samples)
    show(
        f"{SESSIONS} sessions and the service, building", f"{shared:.0f} MB ({summed:.0f} RSS), {workers} workers", 400
    )


def main(built=None):
    if not REAL.exists():
        return print(f"skipped: {REAL} is absent")
    model = {**download_env(), "HF_HOME": str(REPO / ".cache/huggingface"), "HF_HUB_OFFLINE": "0"}
    with real_home() as home:
        os.environ.update(model)
        memory(home)
        if built:
            os.environ["HOME"] = built
        else:
            flex_cost("sync")
        return times()


if __name__ == "__main__":
    main(*sys.argv[1:])
