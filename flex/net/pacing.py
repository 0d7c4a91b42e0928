"""When one service may next be asked."""

import time
from collections.abc import Callable

from flex.net.replies import HttpError

LONGEST_WAIT = 7 * 86_400
NOTED_WAIT = 5


class Pacer:
    """Keeps `pace` seconds between requests, and waits as long as the service asks, up to `patience`."""

    def __init__(self, pace: float, patience: float, turn: Callable[[], None], note: Callable[[str], None]) -> None:
        self._pace, self._patience, self._turn, self._note = pace, patience, turn, note
        self._not_before = 0.0
        self.limited = False
        """The service itself asked for the wait."""

    @property
    def left(self) -> float:
        return self._not_before - time.monotonic()

    @property
    def retry_at(self) -> float | None:
        return time.time() + self.left if self.limited else None

    @property
    def out_of_patience(self) -> bool:
        return self.limited and self.left > self._patience

    @property
    def hint(self) -> str:
        if self.left > 90:
            return f"try again in {self.left / 60:.0f} minutes"
        return "try again later"

    def answered(self, asked_wait: float | None) -> None:
        self.limited = asked_wait is not None
        self._not_before = time.monotonic() + max(self._pace, min(asked_wait or 0, LONGEST_WAIT))

    def back_off(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def wait(self, host: str) -> None:
        if self.out_of_patience:
            raise HttpError(f"{host}'s rate limit is used up", hint=self.hint, status=429, retry_at=self.retry_at)
        left = self.left
        if self.limited and left >= NOTED_WAIT:
            self._note(f"{host} asks for a wait of {left:.0f} s")
        time.sleep(max(left, 0))
        self._turn()
        self.limited = False
