"""Building, querying and following a large history.

Run: python -m tests.bench.history [--large] [--getflex PATH] [--agentsview PATH] [--release PATH] [PART...]
"""

import argparse
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.bench.measure import REAL, cost, flex_cost, history, in_starts, real_home, scratch_home, show
from tests.history.readers.transcripts import Claude, encode
from tests.serve.services import processes, stored, until
from tests.support import BIN, Flex

BUILD = ("init", "--module", "claude-code", "--no-embed")
LINE_BYTES = 50_000_000
IDLE_SECONDS = 125
"""Two reconciles."""
REAL_ROUNDS = 3
REAL_TARGETS = {
    "parse": ("a bare parse", "5.5x"),
    "agentsview": ("agentsview's", "0.75x"),
    "release": ("that release's", "1.1x"),
}
flex = Flex()


def bare_parse(home):
    began = time.process_time()
    for path in (*(home / ".claude").rglob("*.jsonl"), *(home / ".codex").rglob("*.jsonl")):
        with path.open("rb") as lines:
            for line in lines:
                try:
                    json.loads(line)
                except ValueError:
                    # Real transcripts have a few torn lines.
                    continue
    return time.process_time() - began


def build(megabytes, rounds):
    """The best of some rounds, each beside a bare parse; and the cell's size over the transcripts'."""
    builds, parses = [], []
    for _ in range(rounds):
        with scratch_home(megabytes) as home:
            parses += [bare_parse(home), bare_parse(home)]
            builds.append(flex_cost(*BUILD, stderr=subprocess.DEVNULL))
            (cell,) = flex.json("status")
    return min(builds, key=lambda each: each.cpu), min(parses), cell["size_bytes"] / history(megabytes)[1]["bytes"]


def building(options):
    small, parse, size = build(50, rounds=3)
    show(
        "Build of 50 MB, CPU time, over a bare parse",
        f"{small.cpu / parse:.1f}x ({small.cpu:.2f} s, {parse:.2f} s)",
        "15x",
    )
    if options.getflex:
        theirs = getflex(options.getflex)
        show("getflex's build over ours, CPU time", f"{theirs.cpu / small.cpu:.1f}x ({theirs.cpu:.1f} s)", "5x")
    show("Cell over transcripts", f"{size:.2f}x", "0.7x")
    for megabytes in (500, 2000) if options.large else (500,):
        large, _, size = build(megabytes, rounds=1)
        figures = f"{large.cpu / small.cpu:.1f}x ({large.cpu:.0f} s CPU, {large.wall:.0f} s wall), cell {size:.2f}x"
        show(f"Build of {megabytes} MB over that of 50 MB", figures, "12x" if megabytes == 500 else "")
        show(f"Largest process, {megabytes} MB", f"{large.peak_mb:.0f} MB", "250 MB")


def real_build(command):
    """CPU seconds for both hosts' cells."""
    with real_home():
        builds = [("init", "--module", module, "--no-embed", "--no-watch") for module in ("claude-code", "codex")]
        return sum(cost(command, *build, stderr=subprocess.DEVNULL).cpu for build in builds)


def real_parse():
    with real_home() as home:
        return statistics.mean(bare_parse(home) for _ in range(3))


def agentsview(command):
    """CPU seconds for its first index. It has no network, and no process can outlive its namespace."""
    with real_home() as home:
        os.environ.update(AGENTSVIEW_NO_DAEMON="1", AGENTSVIEW_TELEMETRY_ENABLED="0", DO_NOT_TRACK="1")
        spent = cost("unshare", "-rnpf", command, "sync", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL).cpu
        assert list((home / ".agentsview").glob("*.db"))
        return spent


def real(options):
    if not REAL.exists():
        print(f"skipped: {REAL} is absent")
        return
    builds = {"parse": real_parse, "ours": partial(real_build, BIN / "flex")}
    if options.agentsview:
        builds["agentsview"] = partial(agentsview, options.agentsview)
    if options.release:
        builds["release"] = partial(real_build, options.release)
    # They take turns, so a busy moment falls on all.
    rounds = [[build() for build in builds.values()] for _ in range(REAL_ROUNDS)]
    seconds = dict(zip(builds, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    ours = seconds.pop("ours")
    for name, theirs in seconds.items():
        what, target = REAL_TARGETS[name]
        show(f"Build of the real history, over {what}", f"{ours / theirs:.2f}x ({ours:.1f} s, {theirs:.2f} s)", target)


def getflex(command):
    """In namespaces of its own, since it signals processes by name."""
    with scratch_home(50):
        os.environ.update(FLEX_RUNTIME_OWNER="external", PATH=f"{os.path.dirname(command)}:/usr/bin:/bin")
        apart = ("unshare", "-rnpf", "--mount-proc", command, *BUILD, "--no-watch", "--no-mcp")
        return cost(*apart, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def write_long_line(kind, folder):
    """In a process of its own: a child's peak memory starts from its parent's."""
    chance = random.Random(1)
    words = [f"{chance.getrandbits(24):x}" for _ in range(50_000)]
    text = " ".join(chance.choices(words, k=LINE_BYTES // 7)) + " parseHeader → lastword"
    picture = {"type": "image", "source": {"type": "base64", "data": "QUJD" * (LINE_BYTES // 4)}}
    session = {
        "prompt": lambda: Claude().user(text),
        "tool output": lambda: Claude().tool("Bash", {"command": "make"}, text),
        "tool input": lambda: Claude().tool("Write", {"file_path": "/a", "content": text}, "ok"),
        "picture": lambda: Claude().user([picture, {"type": "text", "text": "lastword"}]),
    }[kind]()
    path = Path(folder, session.path)
    path.parent.mkdir(parents=True)
    path.write_bytes(encode(session.records))


def long_lines(_):
    for kind in ("prompt", "tool output", "tool input", "picture"):
        with scratch_home() as home:
            write = "import sys; from tests.bench.history import write_long_line; write_long_line(*sys.argv[1:])"
            cost(sys.executable, "-c", write, kind, home.path)
            peak = flex_cost(*BUILD, stderr=subprocess.DEVNULL).peak_mb
            assert flex.value("SELECT count(*) FROM keyword('lastword')") == 1
            show(f"Largest process, a 50 MB line of {kind}", f"{peak:.0f} MB", "250 MB")


def searching(_):
    _, truth = history(500)
    with scratch_home(500):
        flex(*BUILD)
        flex("init", "--module", "codex", "--no-embed")
        for words in (truth["needles"]["bash_output_deep"]["word"], "rebuilding", "stale checksum retry", "cache"):
            matches = flex.value(f"SELECT count(*) FROM keyword('{words}')")
            query = f"SELECT m.id, k.snippet FROM keyword('{words}') k JOIN messages m USING (id)"
            query += " ORDER BY k.rank DESC LIMIT 10"
            show(
                f"`flex search`, keyword() with {matches:,} matches, 500 MB",
                f"{in_starts('search', query):.1f} starts",
                "10",
            )
        for call in (
            "@orient",
            "@digest 400",
            f"@story {truth['story']['session']}",
            f"@file-history {truth['chosen_file']['path']}",
        ):
            show(f"`flex search {call.split()[0]}`, 500 MB", f"{in_starts('search', call, rounds=7):.1f} starts")


@contextmanager
def service(home):
    with subprocess.Popen([BIN / "flex", "service", "run"]) as process:
        try:
            until(lambda: flex.json("service", "status")["watched_folders"])
            yield process
        finally:
            process.terminate()


def cpu_seconds(home):
    """Of the service and its children, those that have ended too."""
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15] for pid in processes(home)]
    return sum(int(ticks) for each in fields for ticks in each) / os.sysconf("SC_CLK_TCK")


def following(_):
    with scratch_home(500) as home:
        sessions = {"10 kB": Claude("small"), "100 MB": Claude("large")}
        for name, session in sessions.items():
            for number in range(5 if name == "10 kB" else 50_000):
                session.user(f"prompt {number} " + "filler " * 240)
            session.save(home)
            session.records.clear()
        flex("init", "--module", "claude-code")
        # Not offline: the model is wanted, and its hub refuses every connection.
        hub = socket.socket()
        hub.bind(("127.0.0.1", 0))
        os.environ.update(HF_HUB_OFFLINE="0", HF_ENDPOINT=f"http://127.0.0.1:{hub.getsockname()[1]}")
        with hub, service(home) as process:
            until(lambda: "next try" in flex("service", "logs").stdout, seconds=300)
            for name, session in sessions.items():
                spent, waits = cpu_seconds(home), [append(home, session) for _ in range(20)]
                figures = (
                    f"{statistics.median(waits):.2f} s, {(cpu_seconds(home) - spent) / len(waits) * 1000:.0f} ms CPU"
                )
                show(f"Appended line until searchable, file of {name}", figures, "1 s")
            # Enriching what was just appended is work, and would fall into the idle time.
            flex("sync", "--no-embed")
            until(lambda: len(processes(home)) == 1, seconds=300)
            spent = cpu_seconds(home)
            time.sleep(IDLE_SECONDS)
            show(
                "Idle service, model missing, 500 MB",
                f"{(cpu_seconds(home) - spent) / IDLE_SECONDS:.2%} of a core",
                "0.5%",
            )
            resident = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) * 1024 / 1e6
            show("Its memory", f"{resident:.0f} MB in {len(processes(home))} process", "80 MB")


def append(home, session):
    word = f"appended{session.made}"
    with (home / session.path).open("ab") as file:
        file.write(encode(session.user(f"{word} {session.id[:8]}").records[-1:]))
    began = time.perf_counter()
    until(lambda: stored(f"SELECT 1 FROM chunks_fts WHERE chunks_fts MATCH '\"{word} {session.id[:8]}\"'"))
    return time.perf_counter() - began


PARTS = {part.__name__: part for part in (building, real, long_lines, searching, following)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--large", action="store_true", help="also build 2 GB")
    parser.add_argument("--getflex", metavar="PATH", help="getflex's command, in an environment of its own")
    parser.add_argument("--agentsview", metavar="PATH", help="agentsview's command, likewise")
    parser.add_argument("--release", metavar="PATH", help="the command of an earlier release of flex")
    arguments = parser.parse_args()
    for chosen in arguments.parts or PARTS:
        PARTS[chosen](arguments)
