"""Server-sent events that say "pull now". They carry no record, so missing one costs only time."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool

from flex.team.protocol import Member
from flex.team.server import records, tokens
from flex.team.server.store import Store, UnavailableError

POLL_SECONDS = 0.5
HEARTBEAT_SECONDS = 15
MOST_STREAMS = 20
"""For one person, on one replica."""


class Events:
    """A push may reach any replica, so each looks at the database: once for all of a workspace's listeners."""

    def __init__(self, store: Store) -> None:
        self.closing = False
        self._store = store
        self._open: Counter[Member] = Counter()
        self._heads: dict[str, tuple[float, int]] = {}
        self._looking = asyncio.Lock()

    def open_streams(self) -> int:
        return self._open.total()

    def has_room(self, member: Member) -> bool:
        return self._open[member] < MOST_STREAMS

    async def stream(self, member: Member, token: str) -> AsyncIterator[str]:
        self._open[member] += 1
        told, spoke = None, 0.0
        try:
            while not self.closing:
                seq = await self._head(member.workspace)
                if seq != told or time.monotonic() - spoke > HEARTBEAT_SECONDS:
                    if not await run_in_threadpool(tokens.member_of, self._store, token):
                        return
                    yield f"event: changed\ndata: {seq}\n\n" if seq != told else ": still here\n\n"
                    told, spoke = seq, time.monotonic()
                await asyncio.sleep(POLL_SECONDS)
        except UnavailableError:
            return
        finally:
            self._open[member] -= 1

    async def _head(self, workspace: str) -> int:
        async with self._looking:
            if workspace not in self._heads or time.monotonic() - self._heads[workspace][0] > POLL_SECONDS:
                seq = await run_in_threadpool(self._read_head, workspace)
                self._heads[workspace] = (time.monotonic(), seq)
            return self._heads[workspace][1]

    def _read_head(self, workspace: str) -> int:
        with self._store.transaction(workspace) as tx:
            return records.head(tx)[0]
