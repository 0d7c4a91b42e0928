"""Prepares files in other processes, so that a large build parses on some cores while it indexes on another."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress

import msgspec

from flex.cell import piping
from flex.folders.write.prepare import Job, Prepared, prepare

MOST_WORKERS = 2
"""The one writer keeps up with no more."""
FILES_AHEAD = 500


def prepare_apart(jobs: Sequence[Job]) -> Generator[Prepared]:
    """In the order of `jobs`."""
    count = min(MOST_WORKERS, (os.cpu_count() or 1) - 1)
    done = 0
    decode = msgspec.msgpack.Decoder(Prepared).decode
    with suppress(OSError, msgspec.DecodeError), ExitStack() as stack:
        outputs = []
        for number in range(count):
            worker = stack.enter_context(piping.start(__name__))
            stack.callback(worker.kill)
            assert worker.stdin and worker.stdout
            with worker.stdin:
                worker.stdin.write(msgspec.msgpack.encode(jobs[number::count]))
            outputs.append(worker.stdout)
        while outputs and done < len(jobs):
            output = outputs[done % count]
            yield decode(output.read(piping.next_size(output)))
            done += 1
    # With one core, or if a worker was killed.
    yield from map(prepare, jobs[done:])


def main() -> None:
    piping.become_worker()
    # A pipe holds too little to go on parsing while the parent commits.
    ready: queue.Queue[bytes] = queue.Queue(FILES_AHEAD)

    def send() -> None:
        try:
            while packed := ready.get():
                piping.send(packed)
        finally:
            os._exit(0)

    threading.Thread(target=send).start()
    try:
        for job in msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Job]):
            ready.put(msgspec.msgpack.encode(prepare(job)))
    finally:
        ready.put(b"")
