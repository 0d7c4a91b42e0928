"""Each page of the viewer on a large history, and a very long session against a short one.

Run: .venv/bin/python -m tests.bench.ui [--home DIR]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import time
from contextlib import nullcontext
from pathlib import Path

import psutil

from tests.bench.measure import BARE_START, cost, flex_cost, history, scratch_home, show
from tests.cell.repositories import bash, edit
from tests.history.metered import Claude
from tests.support import Flex, ScratchHome
from tests.ui.viewer import Viewer

MEGABYTES = 500
ROUNDS = 7
LONG, SHORT = 10_000, 100
REPLY = (
    "The `total` was **rounded twice**:\n\n- once for each line\n- once for the cart\n\n```python\nreturn total\n```"
)
flex = Flex()


def session(name, messages):
    """Turns of ten messages each, so that the first page of any such session holds as much."""
    made = Claude(name)
    for turn in range(messages // 10):
        made.user(f"Mend part {turn} of the checkout")
        for step in range(3):
            bash(made.assistant(REPLY).used(900, 400, 50_000), f"pytest -k part{step}", "1 passed\n" * 40)
            edit(made, f"/home/dev/shop/part{turn % 50}.py", f"total = {step}", f"total = {step + 1}").used(900, 400)
    return made


def build(home, *sessions):
    if (home / ".flex").exists():
        return
    shutil.copytree(history(MEGABYTES)[0] / ".claude", home / ".claude", copy_function=os.link)
    for each in sessions:
        each.save(home)
    flex_cost("init", "--module", "claude-code", "--no-embed", stderr=subprocess.DEVNULL)


def pages(long, short):
    end = history(MEGABYTES)[1]["end"][:10]
    path = flex.value(
        "SELECT path FROM file_events WHERE operation = 'write' GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"
    )
    call = flex.value(
        f"SELECT id FROM messages WHERE session_id = '{long.id}' AND position >= 8000 AND success LIMIT 1"
    )
    return {
        "Sessions, with the calendar": ("", {}),
        "Sessions by three words": ("", {"q": "stale checksum ret"}),
        "Messages by three words": ("", {"q": "stale checksum retry", "in": "messages"}),
        f"A session of {SHORT} messages": ("session", {"id": short.id}),
        f"A session of {LONG:,} messages": ("session", {"id": long.id}),
        "The same, at a message in its middle": ("session", {"id": call}),
        "Its outline, which loads after the page": ("outline", {"id": long.id}),
        "A call, unfolded": ("message", {"id": call}),
        "Files": ("files", {}),
        "The file that was written most": ("file", {"path": path}),
        "The story of a line": ("why", {"path": path, "line": 1}),
        "Usage of 30 days, half of the history": ("usage", {"until": end}),
        "Usage of all time": ("usage", {"days": 0}),
        "Notes": ("notes", {}),
        "SQL": ("sql", {"q": "SELECT * FROM sessions ORDER BY start_time DESC LIMIT 20"}),
        "Its examples, which load after the page": ("sql-guide", {"cell": "history"}),
        "Set-up": ("setup", {}),
        "What recall injected": ("recall", {}),
    }


def measure(viewer, label, page, query):
    """Both clocks are given, since on a busy machine only CPU time compares."""
    server = psutil.Process(viewer.process.pid)
    assert viewer.get(page, **query).status_code == 200, label
    walls, starts = [], []
    before = sum(server.cpu_times()[:4])
    for _ in range(ROUNDS):
        began = time.perf_counter()
        viewer.get(page, **query)
        walls.append(time.perf_counter() - began)
        starts.append(cost(*BARE_START))
    cpu = (sum(server.cpu_times()[:4]) - before) / sum(start.cpu for start in starts)
    wall = statistics.median(walls) / statistics.median(start.wall for start in starts)
    show(label, f"{wall:.1f} starts; {cpu:.1f} by CPU time", "15")


def main(kept):
    with nullcontext(ScratchHome(kept.absolute())) if kept else scratch_home() as home:
        os.environ.clear()
        os.environ.update(home.env)
        long, short = session("long", LONG), session("short", SHORT)
        build(home, long, short)
        with Viewer(home, "--no-open") as viewer:
            for label, (page, query) in pages(long, short).items():
                measure(viewer, label, page, query)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="build the history in this folder, and keep it for the next run")
    main(parser.parse_args().home)
