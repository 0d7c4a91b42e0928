"""What vectors cost in CPU time, and a data folder in bytes, on the public real history and the coding questions' one.

Run: .venv/bin/python -m tests.bench.footprint [real] [coding]
"""

import contextlib
import os
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from flex.base.home import Home
from flex.cell import registry, store
from flex.vectors.backlog import drain
from tests.bench.history import bare_parse
from tests.bench.measure import REAL, flex_cost, real_home, scratch_home, show
from tests.support import REPO, SHARED, download_env

ROOTS = {"claude-code": ".claude", "codex": ".codex"}
TURN_SECONDS = 30
PARTS = {
    "_raw_tool_io": "tool input and output",
    "content_fts": "their index",
    "_raw_chunks": "messages with their first vectors",
    "_enrich_passages": "later vectors",
}


@contextlib.contextmanager
def coding_home():
    with scratch_home() as home:
        for module, root in ROOTS.items():
            home.copy(SHARED / "transcripts" / "public" / module, root)
        yield home


def embed_in_parses(home):
    """The parses take turns with the model, since a shared core's speed drifts."""
    seconds, parses = 0, []
    for cell in registry.list_cells(Home()):
        waiting = True
        while waiting:
            parses.append(bare_parse(home))
            began = time.process_time()
            waiting = drain(Home(), cell, seconds=TURN_SECONDS)
            seconds += time.process_time() - began
    return f"{seconds / statistics.mean(parses):.0f} parses ({seconds:.0f} s)"


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def largest_parts():
    sizes = Counter({"the cache": size_of(Home().path("cache"))})
    for cell in registry.list_cells(Home()):
        with contextlib.closing(store.open_reader(cell.path)) as db:
            for table, part in PARTS.items():
                sizes[part] += db.execute("SELECT sum(pgsize) FROM dbstat WHERE name GLOB ?", (f"{table}*",)).get
    return ", ".join(f"{part} {size / 1e6:.1f}" for part, size in sizes.most_common())


def measure(name, home):
    transcripts = sum(size_of(home / root) for root in ROOTS.values())
    for module in ROOTS:
        flex_cost("init", "--module", module, "--no-embed")
    show(f"{name}: data folder without vectors", f"{size_of(Home().data) / transcripts:.2f}")
    show(f"{name}: all vectors", embed_in_parses(home), 80)
    show(f"{name}: data folder with vectors", f"{size_of(Home().data) / transcripts:.2f}", 0.45)
    show(f"{name}: of it, in MB", largest_parts())


def main(names):
    if not REAL.exists():
        print(f"skipped: {REAL} is absent")
        return
    model = {**download_env(), "HF_HOME": str(REPO / ".cache/huggingface"), "HF_HUB_OFFLINE": "0"}
    for name in names:
        with {"real": real_home, "coding": coding_home}[name]() as home:
            os.environ.update(model, FLEX_ONNX_THREADS="1")
            measure(name, home)


if __name__ == "__main__":
    main(sys.argv[1:] or ["real", "coding"])
