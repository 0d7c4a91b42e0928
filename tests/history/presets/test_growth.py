"""No preset's work grows faster than the session. Work is SQLite's steps and Python's lines, which no clock sways."""

import itertools
import operator
import sys

import apsw
import pytest

import flex as flex_api
from flex.base.home import Home
from flex.cell import modules, refresh
from flex.history.derive.update import enrich
from flex.query import presets
from tests.history.readers.transcripts import CWD, Claude, Codex

SMALL, FACTOR = 25, 4
MOST_GROWTH = 1.2 * FACTOR
STEPS_A_TICK = 50
FILE = f"{CWD}/app.py"
ARGUMENTS = {
    "path": FILE,
    "query": "AssertionError: wrong total",
    "concept": "total",
    "until": "2026-03-31",
    "days": 60,
}


def work_on(session, number):
    """Read, change, fail, change again and pass. Each change stays in the file."""
    line = f"total_{number} = compute_the_total({number})"
    session.assistant(f"Next is total {number}, because the sum is off.")
    session.tool("Edit", {"file_path": FILE, "old_string": "# end", "new_string": f"{line} + draft\n# end"}, "Updated")
    session.tool("Bash", {"command": "pytest"}, "Exit code 1\nAssertionError: wrong total", error=True)
    session.tool("Edit", {"file_path": FILE, "old_string": f"{line} + draft", "new_string": line}, "Updated")
    session.tool("Write", {"file_path": f"{CWD}/part{number}.py", "content": line}, "Created")
    session.tool("Bash", {"command": "pytest"}, "1 passed")


def many_turns(session, size, home):
    for number in range(size):
        work_on(session.user(f"Change the total of the cart, step {number}"), number)
    for number in range(size):
        session.turn(f"And what about total {number}?", "It stands.")


def one_turn(session, size, home):
    for number in range(size):
        work_on(session, number)


def two_hosts(session, size, home):
    """Several cells are read through one front, which has plans of its own."""
    many_turns(session, size, home)
    Codex().turn("Is the total right?", "Yes.").save(home)
    refresh.refresh(Home(), modules.create(Home(), modules.Request("codex", None, embed=False)))


def sub_agents(session, size, home):
    for number in range(size):
        agent = Claude(f"agent{number}", parent=session)
        agent.clock = session.clock
        work_on(agent.user(f"Do part {number}"), number)
        agent.save(home)
        session.clock = agent.clock
        session.tool("Agent", {"subagent_type": "worker", "prompt": "Do it"}, "Done", agentId=f"agent{number}")


def work_of(text, params):
    go_on, lines = itertools.repeat(False, sys.maxsize), 0

    def watch(db):
        # A handler in Python would be traced too, which doubles the cost of counting.
        db.set_progress_handler(go_on.__next__, STEPS_A_TICK, id=watch)

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace

    apsw.connection_hooks.append(watch)
    before = sys.gettrace()
    sys.settrace(trace)
    try:
        flex_api.connect().query(text, params)
    finally:
        sys.settrace(before)
        apsw.connection_hooks.remove(watch)
    return (sys.maxsize - operator.length_hint(go_on)) * STEPS_A_TICK, lines


def measure(home, monkeypatch, shape, size):
    scratch = type(home)(home / str(size))
    monkeypatch.setenv("HOME", str(scratch.path))
    session = Claude("long").user("Make the cart total right, whatever it takes")
    session.tool("Write", {"file_path": FILE, "content": "# end"}, "Created")
    shape(session, size, scratch)
    session.assistant("Done.").save(scratch)
    refresh.refresh(Home(), modules.create(Home(), modules.Request("claude-code", None, embed=False)))
    enrich(Home())
    known = ARGUMENTS | {"session": session.id, "id": f"{session.id}_1"}
    found = {}
    for preset in presets.load_all("history", Home())[0]:
        names = [each.name for each in preset.parameters]
        usual = {name: known[name] for name in names if name in known}
        # So small that the answer is cut at both sizes, since a cut one is also counted.
        usual |= {"limit": 3} if "limit" in names else {}
        widest = usual | {name: value for name, value in (("limit", 10**6), ("whole", 1)) if name in names}
        if preset.name != "locate":
            flex_api.connect().query(f"@{preset.name}", usual)
            found[preset.name, "usual"] = work_of(f"@{preset.name}", usual)
            if widest != usual:
                found[preset.name, "widest"] = work_of(f"@{preset.name}", widest)
    return found


@pytest.mark.parametrize("shape", [many_turns, one_turn, two_hosts, sub_agents])
def test_no_preset_grows_faster_than_the_session(home, monkeypatch, shape):
    # Search and recall look closely at a fixed number of messages. Both sizes must be well past that number.
    monkeypatch.setattr("flex.search.hybrid.ranking.ROWS", 20)
    monkeypatch.setattr("flex.history.recall.ranking.SHORTLIST", 5)
    small = measure(home, monkeypatch, shape, SMALL)
    large = measure(home, monkeypatch, shape, SMALL * FACTOR)

    assert large["story", "usual"][0] > 2 * small["story", "usual"][0]
    too_fast = {
        (*call, what): (before, after)
        for call in small
        for what, before, after in zip(("steps", "lines"), small[call], large[call], strict=True)
        if after > MOST_GROWTH * before + 2_000
    }
    assert not too_fast, "\n".join(map(str, too_fast.items()))
