"""On battery the service keeps up with new messages, but leaves a large backlog of vectors until the cable is in."""

from flex.base.system import power

MOST_ON_BATTERY = 500
"""Chunks in one cell's backlog: some seconds of one core."""
NOTICE = "paused on battery; `flex sync` makes them now"


def is_paused(waiting: int) -> bool:
    return waiting > MOST_ON_BATTERY and power.is_on_battery()
