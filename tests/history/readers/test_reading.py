"""What holds for every host's reader: resuming, damaged files and strange records."""

import copy
import json
import os
import random
import tracemalloc

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flex.history.readers import SOURCES
from flex.history.readers.records import Checkpoint, Message, Restart, Skipped, Unknown
from flex.history.readers.storage import giant_lines, jsonl
from flex.hosts.own_calls import is_own_command
from tests.history.readers.transcripts import Claude, Codex, busy_claude, busy_codex, encode
from tests.support import rounds

BUSY = {
    "claude": busy_claude,
    "codex": busy_codex,
    "codex legacy": lambda: busy_codex("legacy"),
    "codex early fork": lambda: busy_codex("early").fork("fork", 2).turn("yes", "Done."),
}
every_kind = pytest.mark.parametrize("kind", BUSY)
both_hosts = pytest.mark.parametrize("make", [Claude, Codex])


def read(transcript, path, cursor=None):
    records = list(SOURCES[transcript.host].reader().read(str(path), cursor))
    assert isinstance(records[-1], Checkpoint)
    return records


def facts(records):
    return [record for record in records if not isinstance(record, Checkpoint)]


def words(records):
    return [record.text for record in records if isinstance(record, Message)]


@every_kind
@settings(max_examples=rounds(25), suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_split_into_appends_reads_as_one_pass(home, kind, data):
    transcript = BUSY[kind]()
    lines = encode(transcript.records).splitlines(keepends=True)
    for at in data.draw(st.lists(st.integers(1, len(lines) - 2), max_size=3)):
        lines[at] = data.draw(st.sampled_from([lines[at].rstrip(), lines[at][:60], b"\0\0" + lines[at], b"[1]\n"]))
    content = b"".join(lines)
    record_ends = [at + 1 for at in range(len(content)) if content[at : at + 2] in (b"}\n", b"}{")]
    cuts = data.draw(st.lists(st.integers(0, len(content)) | st.sampled_from(record_ends), max_size=12))
    path = home.write(transcript.path, b"")
    pieces, cursor = [], None
    for cut in [*sorted(cuts), len(content)]:
        if grown := content[path.stat().st_size : cut]:
            with path.open("ab") as file:
                file.write(grown)
        records = read(transcript, path, cursor)
        pieces, cursor = pieces + facts(records), records[-1].cursor

    whole = facts(read(transcript, path))
    # A line is reported when it is finished, which may be after its first record was taken.
    assert sorted(pieces, key=lambda record: isinstance(record, Skipped)) == sorted(
        whole, key=lambda record: isinstance(record, Skipped)
    )


@every_kind
@pytest.mark.parametrize("pack", [bytes, zstandard.compress], ids=["plain", "compressed"])
def test_every_checkpoint_resumes_exactly_and_holds_no_text(home, monkeypatch, kind, pack):
    monkeypatch.setattr(jsonl, "CHECKPOINT_BYTES", 1)
    transcript = BUSY[kind]()
    path = home.write(transcript.path, pack(encode(transcript.records)))
    records = read(transcript, path)

    checkpoints = [(at, record.cursor) for at, record in enumerate(records) if isinstance(record, Checkpoint)]
    assert len(checkpoints) > len(transcript.records)
    for at, cursor in checkpoints:
        assert facts(read(transcript, path, cursor)) == facts(records[at:])
        assert not any(word in cursor for word in (b"total", b"/home/dev", b"make", b"building", b"Done", b".py"))


@both_hosts
def test_a_cursor_does_not_grow_with_its_file(home, make):
    transcript, sizes = make(), []
    for _ in range(2):
        for turn in range(300):
            transcript.turn(f"prompt {turn}", "reply").call("Bash", {"command": "never answered"})
        sizes.append(len(read(transcript, transcript.save(home))[-1].cursor))

    assert sizes[1] < sizes[0] * 1.05


@both_hosts
@pytest.mark.parametrize("change", ["same size", "shorter", "longer", "replaced", "foreign cursor"])
def test_a_file_that_was_not_just_appended_to_is_read_again(home, make, change):
    transcript = make().turn("a" * 40_000, "first").turn("b" * 40_000, "last")
    path = transcript.save(home)
    content, cursor = path.read_bytes(), read(transcript, path)[-1].cursor
    more = encode(make("other").turn("new", "reply").records[-2:])
    if change == "replaced":
        home.write("next", content.replace(b"first", b"FIRST") + more).replace(path)
    elif change == "foreign cursor":
        cursor = b"\x93not ours"
    else:
        changed = {
            "same size": content.replace(b"first", b"FIRST"),
            "shorter": content[:-900],
            "longer": more + content,
        }
        path.write_bytes(changed[change])
        os.utime(path, (1e9, 1e9))

    assert facts(read(transcript, path, cursor)) == [Restart(), *facts(read(transcript, path))]


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "joined": lambda text: text.replace("\n", "", 7).encode(),
    "nuls": lambda text: text.replace("\n", "\n\0\0\0").encode(),
    "two frames": lambda text: zstandard.compress(text[:999].encode()) + zstandard.compress(text[999:].encode()),
}


@every_kind
@pytest.mark.parametrize("saved", SAVED)
def test_how_a_file_was_saved_changes_no_message(home, kind, saved):
    transcript = BUSY[kind]()
    expected = words(read(transcript, transcript.save(home)))

    records = read(transcript, home.write(transcript.path, SAVED[saved](encode(transcript.records).decode())))

    assert len(expected) > 10
    assert words(records) == expected
    assert not any(isinstance(record, Skipped | Unknown) for record in records)
    ids = [record.id for record in records if isinstance(record, Message)]
    assert len(set(ids)) == len(ids)


@both_hosts
def test_a_pasted_line_separator_splits_no_record(home, make):
    pasted = "one\u2028two\u2029three\x85four"
    transcript = make().turn(pasted, "reply")
    content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in transcript.records)

    assert words(read(transcript, home.write(transcript.path, content.encode()))) == [pasted, "reply"]


@both_hosts
def test_a_long_file_is_streamed(home, make):
    transcript = make()
    for turn in range(100):
        transcript.turn(f"prompt {turn}", f"reply {turn} " + "word " * 20_000)
    path = transcript.save(home)

    tracemalloc.start()
    count = sum(isinstance(record, Message) for record in SOURCES[transcript.host].reader().read(str(path), None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert count == 200
    assert peak < path.stat().st_size / 4


@both_hosts
def test_damage_costs_only_the_damaged_record(home, make):
    transcript = make().turn("half EMOJI and BYTE", "one").turn("two", "three")
    lines = encode(transcript.records).replace(b"EMOJI", rb"\ud83d \\ud83d").replace(b"BYTE", b"\xff").splitlines()
    nested = b'{"type": "user", "message": {"content": [{"type": "text", "text": "cut"}, {"te'
    lines = [
        lines[0],
        b"[" * 100_000,
        *(nested + line for line in lines[1:]),
        b'{"type": "new-kind", "message": 1}',
        b"",
    ]

    records = read(transcript, home.write(transcript.path, b"\n".join(lines)))

    assert words(records) == ["half \ufffd \\ud83d and \ufffd", "one", "two", "three"]
    assert [record.line for record in records if isinstance(record, Skipped)] == list(range(2, len(lines) - 1))
    assert [record for record in records if isinstance(record, Unknown)] == [Unknown("new-kind")]


@pytest.mark.parametrize("damage", [lambda data: data[:-2000], lambda data: data + b"junk"], ids=["cut", "junk"])
def test_a_damaged_archive_keeps_what_can_be_read(home, damage):
    thread, chance = Codex(), random.Random(1)
    for turn in range(60):
        thread.turn(f"prompt {turn}", chance.randbytes(2000).hex())

    records = read(thread, home.write(thread.path + ".zst", damage(zstandard.compress(encode(thread.records)))))

    assert "prompt 30" in words(records)
    assert [record.reason[:19] for record in records if isinstance(record, Skipped)] == ["the compressed data"]


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_any_value_in_any_field_costs_at_most_its_own_turn(home, kind):
    transcript = BUSY[kind]().turn("still here", "Yes.")
    odd = [None, True, -(10**30), 1e308, "", "x", "{", [], [None, 1, [{}]], {}, {"a": {"type": []}}, [{"text": {}}]]
    chance = random.Random(1)
    for *above, last in places(busy := BUSY[kind]().records):
        for value in chance.sample(odd, 2):
            holder = records = [*busy]
            records[(above or [last])[0]] = copy.deepcopy(records[(above or [last])[0]])
            for key in above:
                holder = holder[key]
            holder[last] = value
            path = home.write(transcript.path, encode(records + transcript.records[len(busy) :]))

            assert words(read(transcript, path))[-2:] == ["still here", "Yes."], (above, last, value)


def test_a_side_field_of_the_wrong_type_does_not_cost_the_message(home):
    session = Claude().user("kept", gitBranch=7, timestamp=1_772_000_000_000, origin="cli").add("user", message=[])

    message, skipped = facts(read(session, session.save(home)))

    assert (message.text, message.git_branch, message.timestamp) == ("kept", None, 1_772_000_000)
    assert skipped == Skipped(2, "a message without readable content")


@pytest.mark.parametrize(
    ("ending", "stored"), [("🙂 end", "<U+1F642> end"), ("é—", "é<U+2014>"), ("\\u2014", "\\u2014")]
)
def test_a_stray_wide_character_does_not_multiply_a_giant_line(home, monkeypatch, ending, stored):
    monkeypatch.setattr(giant_lines, "GIANT_BYTES", 2 << 20)
    log = "a line of a very long log, " * (giant_lines.GIANT_BYTES // 25)
    session = Claude(cwd="/home/dev/商店").user(log + ending)
    path = session.save(home)

    tracemalloc.start()
    (message,) = facts(read(session, path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (message.text[len(log) :], message.cwd) == (stored, "/home/dev/商店")
    assert peak < 4 * len(log)


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("flex search --cell codex @orient", True),
        ("flexcell recall 'the queue' 2>&1 | head", True),
        ("cd x\nFLEX_HOME=/tmp/f timeout 30 flex show 1234", True),
        ('"/home/my name/.local/bin/flex" search x', True),
        ('"${HOME}/.local/bin/flex" search x', True),
        ('A="b c" .venv/bin/python -m flex search x', True),
        ("for q in a b; do flex search $q; done", True),
        ("rows=$(uvx flexcell search x)", True),
        ("bash -lc 'flex search x'", True),
        ("grep -r 'flex search' docs", False),
        ('git commit -m "Speed up flex search"', False),
        ("echo flex search", False),
        ("reflex search x", False),
        ("flex search.l", False),
        ("flex -o lexer.c lexer.l", False),
    ],
)
def test_running_a_flex_query_is_told_from_mentioning_one(command, own):
    assert is_own_command(command) is own
