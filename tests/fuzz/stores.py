"""Damage to a host's database, document or compressed transcript trips no reader and not the writer.

A damaged row costs no other session a message, and a compressed file that is cut short invents none.
"""

import json
import tempfile
from contextlib import closing
from pathlib import Path

import apsw
import zstandard

from flex.base.home import Home
from flex.cell import schema
from flex.cell.belonging import Projects
from flex.history.readers import SOURCES
from flex.history.readers.records import Message
from flex.history.store.prepare import Job, prepare
from flex.history.store.writer import Writer
from tests.fuzz.mutation import mutated
from tests.fuzz.transcripts import PIECES, VALUES, changed, said
from tests.history.readers import editors, hosts
from tests.history.readers.transcripts import CWD, busy_codex, encode
from tests.support import ScratchHome

CELLS = [None, 0, -1, 2**63 - 1, 1.5, float("inf"), "", "x", "null", "[]", "{}", "[1]", '"a"', b"", b"\xff\0", "s1"]
FOLDER = tempfile.TemporaryDirectory()
HOME = ScratchHome(FOLDER.name)
CELL = apsw.Connection(":memory:")
schema.create(CELL, "history")


def work(host):
    host.prompt("Fix the café total")
    host.reply("Looking.", "Rounding?")
    host.run("cat a.py", "x = 1", 1)
    host.edit("a.py", failed=True)
    host.recall("rows")


def database_of(kind):
    """Its pages, with the sessions s1, its sub-agent s2, and `sound`."""
    host = kind(ScratchHome(HOME / kind.__name__))
    for session, parent in (("s2", "s1"), ("sound", None), (None, None)):
        work(host)
        if session:
            host.start(session, parent)
    host.db.pragma("journal_mode", "delete")
    host.close()
    return host.file.read_bytes()


def documents():
    gemini = hosts.Gemini(HOME)
    work(gemini)
    header, *lines = map(json.loads, gemini.file.read_bytes().splitlines())
    with closing(apsw.Connection(":memory:")) as db:
        db.deserialize("main", DATABASES[hosts.OpenCode1])
        parts = "SELECT json_group_array(json(data)) FROM part WHERE message_id = m.id"
        rows = db.execute(f"SELECT data, ({parts}) FROM message m WHERE session_id = 's1'").fetchall()
    messages = [{"info": json.loads(info), "parts": json.loads(parts)} for info, parts in rows]
    return {
        "gemini": json.dumps(header | {"messages": [line for line in lines if "id" in line]}),
        "opencode": json.dumps({"info": {"id": "s1", "directory": CWD, "title": "Totals"}, "messages": messages}),
    }


def lines_of(kind):
    work(host := kind(ScratchHome(HOME / kind.__name__)))
    return host.file.read_text().splitlines()


def file_of(kind):
    host = kind(ScratchHome(HOME / kind.__name__))
    if kind is not editors.Cowork:
        work(host)
    host.turn("Fix the tax too", "Done.")
    host.run("make", "broken", 1)
    if host.db:
        host.db.pragma("journal_mode", "delete")
    host.close()
    return host.file, host.file.read_bytes()


EDITORS = {kind: file_of(kind) for kind in (*editors.EDITORS, editors.Cowork)}
DATABASES = {kind: database_of(kind) for kind in hosts.DATABASES}
DOCUMENTS = documents()
LINES = {kind.host: lines_of(kind) for kind in (hosts.GooseFiles, hosts.OpenClawFiles)}
ROLLOUT = encode(busy_codex().records)


def case(rng, note):
    rng.choice([rows, rows, rows, rows, pages, document, document, compressed, lines, editor, editor])(rng, note)


def rows(rng, note):
    kind = rng.choice(hosts.DATABASES)
    path = HOME.write(Path(kind.path).name, DATABASES[kind])
    before = read(kind.host, path)
    edits = []
    with closing(apsw.Connection(str(path))) as db:
        db.pragma("synchronous", "off")
        tables = [name for (name,) in db.execute("SELECT tbl_name FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'")]
        for table in rng.choices([*tables, kind.cells[0]], k=rng.randint(1, 3)):
            columns = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]
            column = kind.cells[1] if table == kind.cells[0] and rng.random() < 0.5 else rng.choice(columns)
            found = db.execute(f"SELECT rowid, {column}, * FROM {table}").fetchall()
            rowid, old, *_ = rng.choice([row for row in found if "sound" not in repr(row)])
            new = rng.choice(CELLS)
            if isinstance(old, str) and rng.random() < 0.8:
                new = damaged(rng, old)
            elif isinstance(old, bytes) and old.startswith(zstandard.FRAME_HEADER) and rng.random() < 0.8:
                new = flipped(rng, old)
            if not (column == "id" and isinstance(old, int)):
                db.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?", (new, rowid))
                edits.append((table, column, rowid, new))
    note((kind.__name__, edits))
    list(SOURCES[kind.host].reader().read(str(path), before[-1].cursor))
    assert sound(read(kind.host, path)) == sound(before) != [], "another session lost messages"
    store(kind.host, path)


def pages(rng, note):
    kind = rng.choice(hosts.DATABASES)
    note(kind.__name__)
    read_or_refuse(kind.host, HOME.write(Path(kind.path).name, flipped(rng, DATABASES[kind], 30)))


def document(rng, note):
    host = rng.choice(list(DOCUMENTS))
    text = damaged(rng, DOCUMENTS[host], 0.02)
    note((host, text))
    read_or_refuse(host, HOME.write("chats/session.json", text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))))


def lines(rng, note):
    host = rng.choice(list(LINES))
    text = "".join((damaged(rng, line) if rng.random() < 0.3 else line) + "\n" for line in LINES[host])
    note((host, text))
    read(host, path := HOME.write("s1.jsonl", text))
    store(host, path)


def editor(rng, note):
    kind = rng.choice([*editors.EDITORS, editors.Cowork])
    path, saved = EDITORS[kind]
    path.write_bytes(saved)
    cursor = read(kind.host, path)[-1].cursor
    if kind is editors.CursorEditor:
        with closing(apsw.Connection(str(path))) as db:
            db.pragma("synchronous", "off")
            for key, old in rng.sample(db.execute("SELECT key, value FROM cursorDiskKV").fetchall(), 3):
                new = damaged(rng, old) if rng.random() < 0.9 else rng.choice(CELLS)
                db.execute("UPDATE cursorDiskKV SET value = ? WHERE key = ?", (new, key))
                note((key, new))
    else:
        pieces = saved.decode().splitlines() if path.suffix == ".jsonl" else [saved.decode()]
        text = "".join(damaged(rng, piece, 0.03) + "\n" for piece in pieces)
        note((kind.__name__, text))
        path.write_bytes(text.encode(errors="surrogatepass"))
    list(SOURCES[kind.host].reader().read(str(path), cursor))
    store(kind.host, path)


def compressed(rng, note):
    split = rng.randint(0, len(ROLLOUT))
    packed = zstandard.compress(ROLLOUT[:split]) + zstandard.compress(ROLLOUT[split:])
    whole = said(read("codex", HOME.write("rollout.jsonl", ROLLOUT)))
    cut = rng.randint(0, len(packed))
    note((split, cut))
    assert said(read("codex", HOME.write("rollout.jsonl.zst", packed))) == whole
    assert said(read("codex", HOME.write("rollout.jsonl.zst", packed[:cut]))) <= whole
    read(host := "codex", path := HOME.write("rollout.jsonl.zst", flipped(rng, packed)))
    store(host, path)


def damaged(rng, text, share=0.1):
    def damage(value):
        if rng.random() > share:
            return value
        return mutated(rng, value, PIECES) if isinstance(value, str) and rng.random() < 0.5 else rng.choice(VALUES)

    return changed(text, damage) if text[:1] in ("[", "{") and rng.random() < 0.8 else mutated(rng, text, PIECES)


def flipped(rng, raw, most=3):
    """Mostly bytes that are in use: much of a page is zeros."""
    raw = bytearray(raw)
    for at in rng.choices(range(len(raw)), k=rng.randint(1, most)):
        raw[at] = rng.randrange(256) if raw[at] or rng.random() < 0.1 else 0
    return bytes(raw[: rng.randint(0, len(raw))] if rng.random() < 0.2 else raw)


def read(host, path):
    return list(SOURCES[host].reader().read(str(path), None))


def sound(records):
    return [record.key for record in records if isinstance(record, Message) and record.session_id == "sound"]


def read_or_refuse(host, path):
    try:
        read(host, path)
    except OSError as error:
        assert error.strerror
    store(host, path)


def store(host, path):
    CELL.execute("BEGIN")
    try:
        writer = Writer(CELL, Home(HOME.env), host, Projects(Home(HOME.env), []))
        for load in prepare(SOURCES[host].reader(), [Job(bytes(path), path.stat().st_size, 0, None)]):
            assert not [file.error for file in load.files if "failed to parse" in (file.error or "")]
            writer.store(load)
    finally:
        CELL.execute("ROLLBACK")
