"""Runs the benchmarks that need no argument, each in a process of its own: .venv/bin/python -m tests.bench"""

import subprocess
import sys

from tests.support import REPO

failed = []
NAMES = """history commits startup lightness footprint presets ui files retrieval commit_search vectors recall hooks
    locate folders team notes redaction upkeep guards"""
for name in NAMES.split():
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"tests.bench.{name}"], cwd=REPO).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
