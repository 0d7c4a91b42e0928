"""Whether the libraries for vectors have arrived, which the install script fetches after the rest.

One file in the program's environment stands for their absence. Whoever fetches them holds its lock, and at the end
deletes it or writes into it a line with the reason and one with a hint. Until then they may be half there, and
nothing may import them.
"""

from __future__ import annotations

import os
import sys
import time

from flex.base.errors import FlexError
from flex.base.system import INSTALLER, files

NAMES = ("huggingface-hub", "numkong", "numpy", "onnxruntime", "tokenizers")
ARRIVING = "the libraries for search by meaning are still being installed"
CUT_OFF = "the install was cut off before the libraries for search by meaning had arrived"
TRY_AGAIN = f"run {INSTALLER} again"
OTHER_PYTHON = f"run {INSTALLER} again with Python 3.12 on PATH, which `uv python install 3.12` provides"
POLL_SECONDS = 0.2


def marker() -> str:
    return os.path.join(sys.prefix, "vector-libraries-missing")


def why_missing() -> FlexError | None:
    """Return None if the script left nothing undone, or was not used."""
    try:
        with open(marker(), encoding="utf-8", errors="replace", opener=files.open_shared) as file:
            if not files.try_lock(file.fileno(), shared=True):
                return FlexError(ARRIVING, hint="`flex sync` waits for them")
            reason, _, hint = file.read().partition("\n")
    except OSError:
        return None
    if not os.path.exists(marker()):
        # The fetch ended well between the open and the lock.
        return None
    return FlexError(reason or CUT_OFF, hint=hint or TRY_AGAIN)


def are_arriving() -> bool:
    problem = why_missing()
    return problem is not None and problem.message == ARRIVING


def wait() -> None:
    while are_arriving():
        time.sleep(POLL_SECONDS)
