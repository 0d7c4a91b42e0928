"""Says when to pull: at once, then on an interval and whenever a server sends an event."""

import contextlib
import random
import threading
import time
from collections.abc import Iterator

from flex.base.errors import FlexError
from flex.team.node import Server

FALLBACK_SECONDS = 60
"""With events alone, a pull that failed would not be tried again until the next one."""
LONGEST_PAUSE = 30


def times_to_pull(listened_to: list[Server], every: float | None) -> Iterator[None]:
    """Yield whenever it is time to pull."""
    changed = threading.Event()
    for server in listened_to:
        threading.Thread(target=_listen, args=(server, changed), daemon=True).start()
    while True:
        changed.clear()
        yield
        changed.wait(every or FALLBACK_SECONDS)


def _listen(server: Server, changed: threading.Event) -> None:
    pause = 1
    while True:
        # The pulls report what is wrong.
        with contextlib.suppress(FlexError), server.remote() as remote:
            for _ in remote.changes():
                changed.set()
                pause = 1
        time.sleep(random.uniform(pause / 2, pause))
        pause = min(2 * pause, LONGEST_PAUSE)
