"""What the memory loop's tests share: a small history, and events sent straight to the loop."""

import time
import uuid

from flex import recall
from flex.base.home import Home
from flex.cell import registry
from flex.cell.refresh import refresh
from flex.history import setup as history_setup
from flex.history.readers import SOURCES
from flex.hooks.event import Event
from tests.history.readers.transcripts import CWD, Claude, Codex

QUESTION = "why did the invoice export time out?"
ANSWER = "The invoice export timed out because the ledger query lacked an index on issued_at."


def build(*transcripts, home):
    for transcript in transcripts:
        transcript.save(home)
    for host in dict.fromkeys(transcript.host for transcript in transcripts):
        refresh(Home(), history_setup.set_up(Home(), SOURCES[host], embed=False))


def shop(home):
    """Two sessions of two hosts in one project."""
    claude = Claude("invoices").turn("The invoice export hangs for large customers", ANSWER)
    codex = Codex("coupons", day=2).turn("Coupons apply twice", "The basket re-ran the coupon rule on each refresh.")
    build(claude, codex, home=home)
    return claude, codex


def fire(name, host="codex", session=None, cwd=CWD, seconds=30, **fields):
    event = Event(name, host, session=str(uuid.uuid4()) if session is None else session, cwd=str(cwd), **fields)
    return recall.handle(Home(), event, time.monotonic() + seconds)


def ask(prompt=QUESTION, **options):
    return fire("prompt", prompt=prompt, **options)


def items(block):
    return [line for line in block.split("\n") if line.startswith("- ")]


def cell_path(name):
    return registry.find_cell(Home(), name).path
