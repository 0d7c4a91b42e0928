"""Whether the machine runs on its battery."""

import os
import sys

SUPPLIES = "/sys/class/power_supply"


def is_on_battery() -> bool:
    """Return whether the machine runs on its battery. If that cannot be told, it does not."""
    if sys.platform == "linux":
        return _linux_is_on_battery()
    import psutil

    try:
        battery = psutil.sensors_battery()
    except (AttributeError, OSError, psutil.Error):
        return False
    return battery is not None and battery.power_plugged is False


def _linux_is_on_battery() -> bool:
    """psutil would take the battery of a desktop's wireless mouse for the machine's."""
    try:
        names = [name for name in os.listdir(SUPPLIES) if _fact(name, "scope") != "Device"]
    except OSError:
        return False
    batteries = [name for name in names if _fact(name, "type") == "Battery"]
    # A battery with a charge limit may be discharging although the cable is in.
    if any(_fact(name, "online") not in ("", "0") for name in names if name not in batteries):
        return False
    return any(_fact(name, "status") == "Discharging" for name in batteries)


def _fact(supply: str, name: str) -> str:
    try:
        with open(os.path.join(SUPPLIES, supply, name), encoding="ascii", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""
