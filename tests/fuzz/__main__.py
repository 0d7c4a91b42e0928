"""Runs one target under caps on memory and CPU time, and prints the shortest input for each kind of failure."""

import argparse
import importlib
import itertools
import os
import random
import resource
import signal
import sys
import tempfile
import traceback

from flex.cli import boundary
from tests.support import REPO, ScratchHome

TARGETS = "configs plugins mirror hooks guards transcripts histories stores redaction tokens"
MEMORY_BYTES = 1 << 30
CASE_SECONDS = 5


class Stalled(BaseException):
    """Not an Exception, which the code under test might catch."""


def stall(*_):
    raise Stalled(f"one case took over {CASE_SECONDS} s of CPU")


def cpu_seconds():
    """Of this process and its children."""
    return sum(os.times()[:4])


def reraise(error):
    raise error


def move_to_scratch_home(folder):
    os.environ.clear()
    os.environ.update(ScratchHome(os.path.join(folder, "home")).env)
    os.chdir(folder)
    tempfile.tempdir = folder
    os.fsync = lambda descriptor: None


def kind_of(error):
    """Where in this repository it was raised. An assertion's words before a colon tell its kinds apart."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = [one for one in frames if one.filename.startswith((f"{REPO}/flex", f"{REPO}/tests"))][-1]
    name = str(error).partition(":")[0][:60] if isinstance(error, AssertionError) else type(error).__name__
    return f"{name} at {os.path.relpath(frame.filename, REPO)}:{frame.lineno}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS.split())
    parser.add_argument("--seconds", type=int, default=180, help="of CPU time; 0 runs the first seed alone")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        move_to_scratch_home(folder)
        # The command line would turn a crash into a message.
        boundary.logged_bug = reraise
        return fuzz(importlib.import_module(f"tests.fuzz.{options.target}").case, options)


def fuzz(case, options):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (options.seconds + 60, options.seconds + 60))
    signal.signal(signal.SIGPROF, stall)
    shortest, failures = {}, 0
    for seed in itertools.count(options.seed):
        inputs = [None]
        try:
            signal.setitimer(signal.ITIMER_PROF, CASE_SECONDS)
            case(random.Random(seed), inputs.append)
        except (Exception, Stalled) as error:  # noqa: BLE001 - each is a finding
            failures += 1
            kind, shown = kind_of(error), ascii(inputs[-1])
            if len(shown) < shortest.get(kind, sys.maxsize) * 0.7:
                shortest[kind] = len(shown)
                print(f"seed {seed}: {kind}: {ascii(str(error))[:300]}\n  {shown[:600]}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if cpu_seconds() >= options.seconds:
            break
    print(f"{seed + 1 - options.seed:,} cases in {cpu_seconds():.0f} s of CPU; {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
