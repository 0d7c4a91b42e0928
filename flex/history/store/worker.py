"""Prepares loads in a second process, so that a large build parses on one core while it indexes on another."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence

import msgspec

from flex.base.errors import FlexError
from flex.cell import piping
from flex.history.readers import SOURCES
from flex.history.store.prepare import Job, prepare
from flex.history.store.rows import Load


def prepare_apart(host: str, jobs: Sequence[Job]) -> Generator[Load]:
    with piping.start(__name__, host) as worker:
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(msgspec.msgpack.encode(jobs))
            worker.stdin.close()
            while size := piping.next_size(worker.stdout):
                yield msgspec.msgpack.decode(worker.stdout.read(size), type=Load)
            finished = worker.wait() == 0
        except (BrokenPipeError, msgspec.DecodeError):
            finished = False
        finally:
            worker.kill()
    if not finished:
        raise FlexError(
            "the process that reads transcripts ended early; what it had read is stored",
            hint="run `flex sync` to go on from there",
        )


def main(host: str) -> None:
    piping.become_worker()
    jobs = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Job])
    for load in prepare(SOURCES[host].reader(), jobs):
        packed = msgspec.msgpack.encode(load)
        del load
        piping.send(packed)
        del packed
