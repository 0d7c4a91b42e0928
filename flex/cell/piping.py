"""What a process that prepares for the writer shares with its parent: frames on a pipe, each after its length."""

from __future__ import annotations

import gc
import signal
import subprocess
import sys
from typing import IO

from flex.base.processes import python_command

HEADER_BYTES = 8


def start(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(python_command(module, *arguments), stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def become_worker() -> None:
    # The parent handles Ctrl-C. If it dies, the next write to the pipe ends this process without a word.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A parse makes many small objects and next to no cycles.
    gc.set_threshold(100_000)


def send(frame: bytes) -> None:
    sys.stdout.buffer.write(len(frame).to_bytes(HEADER_BYTES))
    sys.stdout.buffer.write(frame)
    sys.stdout.buffer.flush()


def next_size(pipe: IO[bytes]) -> int:
    """Of the frame that follows. 0 at the end."""
    return int.from_bytes(pipe.read(HEADER_BYTES))
