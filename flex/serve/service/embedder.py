"""The child that drains the vector backlog, at low priority and on one core."""

import os
import threading
import time

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry
from flex.serve.service.children import join_parent
from flex.serve.service.log import log
from flex.vectors.backlog import drain
from flex.vectors.models import ModelError

TURN_SECONDS = 5.0
PAUSE_SECONDS = 0.05
"""Between turns, so that a waiting `flex sync` can take over."""
LINGER_SECONDS = 60.0
"""An agent at work will write again soon, and loading the model costs more than a message does."""


def main() -> int:
    os.environ.setdefault("FLEX_ONNX_THREADS", "1")
    woken = threading.Event()
    home = join_parent(woken.set)
    while True:
        woken.clear()
        waiting, failed = _take_turns(home)
        if waiting:
            time.sleep(PAUSE_SECONDS)
        elif failed or not woken.wait(LINGER_SECONDS):
            return int(failed)


def _take_turns(home: Home) -> tuple[int, bool]:
    """How many chunks still wait, and whether some cell could not be worked on."""
    waiting, failed = 0, False
    for cell in registry.list_cells(home):
        try:
            if cell.embed and cell.watch:
                waiting += drain(home, cell, seconds=TURN_SECONDS)
        except FlexError as error:
            log.warning("%s: no vectors: %s", cell.name, error.message)
            failed = True
            if isinstance(error, ModelError) and not waiting:
                break
    return waiting, failed
