"""A damaged transcript raises nothing, is read in linear time, and loses no message when read in two parts."""

import json
import tempfile
from pathlib import Path

from flex.history.readers import SOURCES
from flex.history.readers.records import Checkpoint, Message, Restart
from tests.fuzz.mutation import check_linear, mutated
from tests.support import REPO, SHARED

PIECES = [
    *'{}[],:"<>`',
    *("\\ud83d", "\\u0000", "null", "<system-reminder>", "</system-reminder>", "<user_query>", "<hook_context>"),
    *("<command-name>", "<environment_context>", "*** Begin Patch\n", "*** Update File: ", "data:image/png;base64,"),
    *("tools.exec_command(", "Exit code: ", "Exit Code: 1\n", "flex ", "$(", "<<E\n", "../", "/", " ", "\n", "A"),
]
VALUES = [None, True, -1, 1e308, 10**30, "", "\ud83d", "\0", "9999-99-99T99", [], {}, [None], [[]], [{}], {"type": []}]
FOLDER = tempfile.TemporaryDirectory()
RECORDED = REPO / "tests/history/readers/recorded"


def lines_of(path):
    return [line for line in path.read_bytes().decode(errors="replace").split("\n") if 0 < len(line) < 9000]


SAMPLES = {
    host: [
        (path.name, lines_of(path))
        for path in sorted(SHARED.glob("transcripts/**/*.jsonl"))
        if host.split("-")[0] in path.relative_to(SHARED).parts[2] and path.stat().st_size > 3000
    ]
    for host in ("claude-code", "codex", "gemini", "cursor", "copilot")
}
assert all(SAMPLES.values()), "needs the public sample data in ../shared"
for recorded in sorted(RECORDED.rglob("*.jsonl")):
    inside = recorded.relative_to(RECORDED)
    SAMPLES.setdefault(inside.parts[0], []).append((inside, lines_of(recorded)))


def case(rng, note):
    host = rng.choice(["claude-code", "codex", *SAMPLES])
    name, lines = rng.choice(SAMPLES[host])
    start = rng.randint(1, len(lines) or 1)
    lines = lines[:1] + lines[start : start + 12] or ["{}"]
    reader, path = SOURCES[host].reader(), Path(FOLDER.name, name)
    path.parent.mkdir(parents=True, exist_ok=True)

    def read(raw):
        path.write_bytes(raw)
        return list(reader.read(str(path), None))

    at = rng.randrange(len(lines))
    if rng.random() < 0.05:
        unit, line = "".join(rng.choices(PIECES, k=rng.randint(1, 2))), lines[at]
        note((host, unit, line))

        def stretched(repeats):
            longer = changed(line, lambda one: one + unit * repeats if isinstance(one, str) and " " in one else one)
            return encoded([*lines[:at], longer, *lines[at + 1 :]])

        check_linear(read, stretched, 500)

    def damage(value):
        if rng.random() > 0.08:
            return value
        return mutated(rng, value, PIECES) if isinstance(value, str) and rng.random() < 0.5 else rng.choice(VALUES)

    for index in {at, rng.randrange(len(lines))}:
        lines[index] = changed(lines[index], damage) if rng.random() < 0.8 else mutated(rng, lines[index], PIECES)
    note((host, lines[at]))
    raw = encoded(lines)
    whole = read(raw)
    assert isinstance(whole[-1], Checkpoint)
    cut = rng.randint(len(encoded(lines[:1])), len(raw))
    parts = read(raw[:cut])
    with path.open("ab") as file:
        file.write(raw[cut:])
    parts += reader.read(str(path), parts[-1].cursor)
    assert not any(isinstance(record, Restart) for record in parts), "an append was taken for a rewrite"
    assert said(whole) <= said(parts), f"lost by reading in two parts: {said(whole) - said(parts)}"
    path.unlink()


def said(records):
    """Not keys or paths: where a file lacks its top, readers look ahead for the turn and the folder."""
    return {(record.position, record.kind) for record in records if isinstance(record, Message)}


def encoded(lines):
    return "".join(line + "\n" for line in lines).encode(errors="surrogatepass")


def changed(line, change):
    def walk(value):
        if isinstance(value, dict):
            return {key: change(walk(one)) for key, one in value.items()}
        return [change(walk(one)) for one in value] if isinstance(value, list) else value

    try:
        return json.dumps(walk(json.loads(line)), separators=(",", ":"))
    except ValueError:
        return line
