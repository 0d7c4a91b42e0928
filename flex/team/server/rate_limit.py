"""How often one caller may ask. Each replica counts for itself."""

import math
import time

MOST_CALLERS = 50_000


class RateLimit:
    """A minute's worth of requests may come at once, and is then earned back evenly."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._left: dict[str, tuple[float, float]] = {}

    def wait(self, caller: str) -> int:
        """Return the seconds until the caller may ask again."""
        return max(0, math.ceil((1 - self._balance(caller)) * 60 / self.per_minute))

    def spend(self, caller: str) -> None:
        balance = self._balance(caller)
        self._left.pop(caller, None)
        self._left[caller] = (balance - 1, time.monotonic())
        if len(self._left) > MOST_CALLERS:
            del self._left[next(iter(self._left))]

    def _balance(self, caller: str) -> float:
        left, then = self._left.get(caller, (self.per_minute, time.monotonic()))
        return min(self.per_minute, left + (time.monotonic() - then) * self.per_minute / 60)
