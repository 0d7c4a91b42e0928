"""Worker processes, so that a large build parses on some cores while the one writer indexes on another.

A worker gets its work on stdin. It answers on stdout with frames, each after its length, and ends with an empty one.
"""

from __future__ import annotations

import gc
import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack
from typing import IO, TypeVar

import msgspec

from flex.base.system.processes import python_command

Job = TypeVar("Job")
Result = TypeVar("Result")

HEADER_BYTES = 8


class WorkerError(Exception):
    """A worker could not start, or ended before its work was done. The results that came before are good."""


def run(
    work: Callable[[Sequence[Job]], Iterable[Result]],
    jobs: Sequence[Job],
    result_type: type[Result],
    *,
    count: int = 1,
    results_ahead: int = 0,
) -> Generator[Result]:
    """Yield what `work(jobs)` would, from `count` other processes. `work` must be fit for pickling.

    Several workers are dealt the jobs in turn, so `work` must then give exactly one result for each job.
    A worker keeps up to `results_ahead` results in memory, and so can go on while the caller commits.
    """
    decode = msgspec.msgpack.Decoder(result_type).decode
    try:
        with ExitStack() as stack:
            outputs = []
            for number in range(count):
                worker = stack.enter_context(start(__name__))
                stack.callback(worker.kill)
                assert worker.stdin and worker.stdout
                with worker.stdin:
                    pickle.dump((work, jobs[number::count], results_ahead), worker.stdin)
                outputs.append(worker.stdout)
            for output in itertools.cycle(outputs):
                size = _next_size(output)
                if size == 0:
                    return
                yield decode(output.read(size))
    except (OSError, msgspec.DecodeError) as error:
        raise WorkerError from error


def start(module: str) -> subprocess.Popen[bytes]:
    """Start the `main` of that module, with pipes to it and from it. It should call `become_worker` first."""
    return subprocess.Popen(python_command(module), stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def become_worker() -> None:
    # The parent handles Ctrl-C. If it dies, the next write to the pipe ends this process without a word.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A parse makes many small objects and next to no cycles.
    gc.set_threshold(100_000)


def main() -> None:
    become_worker()
    work, jobs, results_ahead = pickle.load(sys.stdin.buffer)
    if results_ahead:
        _send_in_background(work(jobs), results_ahead)
    else:
        for result in work(jobs):
            frame = msgspec.msgpack.encode(result)
            # A result may be hundreds of megabytes, and neither copy should outlive its use.
            del result
            _send(frame)
            del frame
    _send(b"")


def _send_in_background(results: Iterable[object], results_ahead: int) -> None:
    ready: queue.Queue[bytes] = queue.Queue(results_ahead)

    def send_ready() -> None:
        try:
            while frame := ready.get():
                _send(frame)
        except OSError:
            # The parent is gone, and the main thread would wait for ever on a full queue.
            os._exit(1)

    sender = threading.Thread(target=send_ready)
    sender.start()
    try:
        for result in results:
            ready.put(msgspec.msgpack.encode(result))
    finally:
        ready.put(b"")
        sender.join()


def _send(frame: bytes) -> None:
    sys.stdout.buffer.write(len(frame).to_bytes(HEADER_BYTES))
    sys.stdout.buffer.write(frame)
    sys.stdout.buffer.flush()


def _next_size(output: IO[bytes]) -> int:
    header = output.read(HEADER_BYTES)
    if len(header) < HEADER_BYTES:
        raise WorkerError
    return int.from_bytes(header)
