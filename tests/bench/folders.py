"""Folder cells: agreement with Python's and TypeScript's own parsers, and the cost of building and refreshing.

.venv/bin/python -m tests.bench.folders
"""

import ast
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from flex.base.home import Home
from flex.cell import modules, registry, store
from flex.cell.refresh import refresh
from tests.bench.measure import cost, flex_cost, scratch_home, show
from tests.locate.packages import CACHE, package
from tests.serve.services import stored, until
from tests.support import BIN, OUTER_ENV, download_env

TYPESCRIPT = "typescript@5.9.3"
PARSE_ALONE = """
import pathlib, sys, tree_sitter, tree_sitter_python
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    parser.parse(path.read_bytes())
"""


def by_ast(root):
    """Path, name, first line and last line. A decorator is part of what it decorates."""
    for path in root.rglob("*.py"):
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError):
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield str(path), node.name, min(each.lineno for each in (node, *node.decorator_list)), node.end_lineno


def by_tsc(root):
    env = {**download_env(), "PATH": OUTER_ENV["PATH"], "HOME": os.environ["HOME"]}
    compiler = CACHE / "tsc" / "node_modules" / "typescript"
    if not compiler.is_dir():
        install = ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", CACHE / "tsc", TYPESCRIPT]
        subprocess.run(install, env=env, check=True, capture_output=True)
    command = ["node", Path(__file__).with_name("folders_tsc.js"), compiler, *root.rglob("*.ts"), *root.rglob("*.tsx")]
    return map(tuple, json.loads(subprocess.check_output(command, env=env)))


def agreement(root, truth):
    """Their symbols, those of them that the cell has with the same lines, and the cell's others."""
    cell = modules.create(Home(), modules.Request("filesystem", path=str(root), embed=False))
    refresh(Home(), cell)
    select = """SELECT source_path, name, c.start_line, c.end_line FROM _symbols JOIN chunks c ON id = def_id
        WHERE language IN ('py', 'ts', 'tsx')"""
    with closing(store.open_reader(cell.path)) as db:
        ours = Counter(db.execute(select))
    theirs = Counter(truth(root.resolve()))
    return theirs.total(), (theirs & ours).total(), (ours - theirs).total()


def bare_walk(root):
    for folder, _, names in os.walk(root):
        for name in names:
            os.stat(os.path.join(folder, name))


def seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def standard_library(home):
    """Without byte code, which the bare walk would visit and flex would not."""
    leave = shutil.ignore_patterns("site-packages", "__pycache__")
    return shutil.copytree(sysconfig.get_path("stdlib"), home / "stdlib", ignore=leave)


def speed(root):
    parse = cost(sys.executable, "-c", PARSE_ALONE, root)
    build = flex_cost("init", "--module", "filesystem", "--path", root, "--no-embed", stderr=subprocess.DEVNULL)
    cell = registry.find_cell(Home(), "stdlib")
    size = stored("SELECT count(*) || ' files, ' || (sum(size_bytes) / 1000000) || ' MB' FROM sources", "stdlib")
    measured = f"{build.wall / parse.wall:.1f}x by the clock, {build.cpu / parse.cpu:.1f}x in CPU ({build.cpu:.1f} s)"
    show(f"Building the standard library ({size}), against parsing alone", measured, "4x")
    pairs = [(seconds(refresh, Home(), cell), seconds(bare_walk, root)) for _ in range(21)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    show("A refresh with no change, against a walk with stat", f"{ours / bare:.1f}x ({ours * 1000:.0f} ms)", "3x")


def saves(root, is_found, rounds=7):
    waits = []
    for _ in range(rounds):
        word = f"saved{time.monotonic_ns()}"
        began = time.perf_counter()
        with (root / "argparse.py").open("a") as file:
            file.write(f"\ndef {word}():\n    pass\n")
        until(lambda word=word: is_found(word))
        waits.append(time.perf_counter() - began)
    return f"median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s"


def freshness(root):
    def by_query(word):
        search = [BIN / "flex", "search", "--cell", "stdlib", f"SELECT id FROM keyword('{word}')"]
        return json.loads(subprocess.check_output(search))

    def by_service(word):
        return stored(f"SELECT 1 FROM _symbols WHERE name = '{word}'", "stdlib")

    show("From a save to the answer of `flex search`, with no service", saves(root, by_query), "1 s")
    env = {name: value for name, value in os.environ.items() if name != "FLEX_NO_SERVICE"}
    with subprocess.Popen([BIN / "flex", "service", "run"], env=env, stderr=subprocess.DEVNULL) as service:
        try:
            saves(root, by_service, rounds=1)
            show("From a save to the row in the cell, by the service", saves(root, by_service), "1 s")
        finally:
            service.terminate()


def main():
    roots = {name: package(name) for name in ("httpx", "rich", "rxjs")}
    with scratch_home() as home:
        for name, root in roots.items():
            total, agreed, others = agreement(root, by_tsc if name == "rxjs" else by_ast)
            show(f"Definitions and their lines in {name}", f"{agreed:,} of {total:,}, and {others} more", "99%")
    with scratch_home() as home:
        root = standard_library(home)
        speed(root)
        total, agreed, others = agreement(root, by_ast)
        show("Definitions and their lines in the standard library", f"{agreed:,} of {total:,}, and {others} more")
        freshness(root)


if __name__ == "__main__":
    main()
