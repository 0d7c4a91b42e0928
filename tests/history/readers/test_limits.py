"""A transcript that is past a limit is refused by name, and costs no other record or file."""

import json
import os
import subprocess

import pytest
import zstandard

from flex.base import limits
from flex.base.system import WINDOWS
from flex.history.readers import SOURCES
from flex.history.readers.records import Message
from flex.history.readers.storage import giant_lines
from tests.history.readers import hosts
from tests.history.readers.hosts import EVERY, FILES
from tests.history.readers.transcripts import Codex, encode
from tests.support import BIN


def each(*kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def repeated(byte, megabytes):
    """A Zstandard frame of one byte, written by hand since compressing so much takes long."""
    blocks = [((1 << 20 | 2 | last).to_bytes(3, "little") + byte) for last in (0, 1)]
    return b"\x28\xb5\x2f\xfd\x00\x58" + blocks[0] * (megabytes * 8) + blocks[1]


def prompts(cell):
    return [content for (content,) in cell.messages("content", "type = 'user_prompt'")]


def within_a_gigabyte(*arguments):
    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    # Windows has no such limit, so there only the refusal is tested.
    options = {} if WINDOWS else {"preexec_fn": limit}
    return subprocess.run([BIN / "flex", *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize("byte", [b"x", b"\n"])
def test_what_unpacks_without_end_is_refused_once_and_named(home, flex, follow, byte):
    Codex("good").turn("a walrus", "Yes.").save(home)
    session = Codex("bomb", day=2).turn("said before", "Yes.")
    bomb = home.write(f"{session.path}.zst", zstandard.compress(encode(session.records)) + repeated(byte, 5000))
    cell = follow("codex")

    assert within_a_gigabyte("sync", "--no-embed").stderr.count("Traceback") == 0

    assert prompts(cell) == ["a walrus", "said before"]
    assert cell.reading().failed == {str(bomb): "it unpacks to more than 1,000 times its size; move that file away"}
    health = flex("health", "--json", code=None).stdout
    assert bomb.name in health
    assert '"files_behind":0' in health.replace(" ", "")


def test_a_compressed_transcript_with_a_long_repetitive_line_is_read_whole(home):
    session = Codex("long").turn("ab " * 7_000_000, "Long.").turn("after", "Yes.")
    path = home.write(f"{session.path}.zst", zstandard.compress(encode(session.records)))

    said = [one.text for one in SOURCES["codex"].reader().read(str(path), None) if isinstance(one, Message)]

    assert [text[:8] for text in said] == ["ab ab ab", "Long.", "after", "Yes."]


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(giant_lines, "GIANT_BYTES", 10_000)
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)
    monkeypatch.setattr(limits, "RECORD_VALUES", 5_000)


@each(hosts.Claude, hosts.Codex, *FILES)
def test_a_line_past_a_limit_costs_only_itself(start, follow, small_limits, kind):
    host = start(kind)
    host.turn("before", "Yes.")
    cell, first = follow(kind.host), host.file.read_bytes().count(b"\n") + 1
    for more in (b'{"a": "' + b"x" * 200_000, b"x" * 50_000 + b'"}\n', b'{"a": [' + b"{}," * 9000 + b"0]}\n"):
        with host.file.open("ab") as file:
            file.write(more)
        cell.sync()
    host.turn("a,b," * 6000, "Commas in a string are no values.")
    with host.file.open("ab") as file:
        file.write(b"\0" * 500_000)
    host.turn("after", "Yes.")

    assert [text[-6:] for text in prompts(cell)] == ["before", "b,a,b,", "after"]
    reading = cell.reading()
    assert reading.first_skip == f"{host.file}, line {first}: it is over the limit of 0.1 MB"
    assert (reading.skipped_lines, reading.failed) == (3, {})


@each(*EVERY)
def test_deep_nesting_costs_at_most_its_record(start, follow, monkeypatch, kind):
    host, dumps = start(kind), json.dumps
    # At some depths the parser gives up, and at others only the code after it would.
    for depth in (70, 400, 800, *range(880, 1000, 10), 50_000):
        nest = "[" * depth + "]" * depth
        monkeypatch.setattr(json, "dumps", lambda *a, nest=nest, **k: dumps(*a, **k).replace('"NEST"', nest))
        if hasattr(host, "call"):
            host.call(host.tools[0], {"command": "ls", "more": "NEST"}, "NEST")
        else:
            host.run("NEST", "NEST")
    monkeypatch.setattr(json, "dumps", dumps)
    host.turn("after", "Yes.")

    cell = follow(kind.host)

    assert prompts(cell) == ["after"]
    assert cell.reading().failed == {}


def test_a_compressed_row_past_the_limit_costs_only_itself(start, follow):
    host = start(hosts.OpenClaw)
    host.made += 1
    host.put("transcript_events", session_id="s1", seq=host.made, event_zstd=repeated(b" ", 1000))
    host.turn("after", "Yes.")

    cell = follow("openclaw")

    assert prompts(cell) == ["after"]
    assert cell.reading().first_skip.endswith("it unpacks to more than 1,000 times its size")


def test_a_transcript_that_is_one_document_has_the_same_limits(home, follow):
    said = {"sessionId": "s", "messages": [{"id": "1", "type": "user", "content": "a walrus"}]}
    home.write(".gemini/tmp/p/chats/session-good.json", json.dumps(said))
    packed = home.write(".gemini/tmp/p/chats/session-packed.json", repeated(b" ", 5000))
    endless = home.write(".gemini/tmp/p/chats/session-endless.json", "{")
    os.truncate(endless, 5 * 10**9)

    cell = follow("gemini")

    assert cell.reading().failed == {
        str(packed): "it unpacks to more than 1,000 times its size; move that file away",
        str(endless): "it is over the limit of 600 MB; move that file away",
    }
    assert prompts(cell) == ["a walrus"]


@pytest.mark.parametrize("text", [None, "name: " + "[" * 5000, "a: &a [*a]", "? {a: b}\n: c"])
def test_a_side_file_that_cannot_be_read_costs_no_message(start, follow, text):
    host = start(hosts.Copilot)
    host.turn("a walrus", "Yes.")
    side = host.file.with_name("workspace.yaml")
    side.unlink(missing_ok=True)
    if text is None:
        os.mkfifo(side)
    else:
        side.write_text(text)

    assert prompts(follow("copilot")) == ["a walrus"]
