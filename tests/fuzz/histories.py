"""In every host's history, be it lines, a document or a database, a damaged record costs no other record."""

import json
import os
import shutil
from contextlib import closing, suppress
from pathlib import Path

import apsw
import msgspec

from flex.base.home import Home
from flex.history.readers import SOURCES
from flex.history.store.prepare import Job, prepare
from tests.fuzz.mutation import ODD_VALUES, as_json, check_linear, damaged, parsed, slots, stretched, words_in
from tests.history.readers.editors import EDITORS, Cowork
from tests.history.readers.hosts import EVERY
from tests.install.configs import run
from tests.support import REPO, ScratchHome

HOME = ScratchHome(os.environ["HOME"])
READERS, RECORDED = REPO / "flex/history/readers", REPO / "tests/history/readers/recorded"
PROMPTS = ("Why is the total wrong?", "Try once more", "Is it right now?")
IN_SQL = [one for one in ODD_VALUES if one in (None, True, 0, -1, 0.5, 1e308, "", "\0", "{")] + [b"\xff", 2**63 - 1]


def stand_in(kind):
    """Return the host, and the files of a session of three turns."""
    host = kind(ScratchHome(HOME.path))
    host.turn(PROMPTS[0], "It rounded twice.")
    host.run("git commit -m fix", "1 failed", code=2)
    if hasattr(host, "reply"):
        host.edit("src/cart.py")
        host.reply("Done.", thought="Look at the rounding.")
    for prompt in PROMPTS[1:]:
        host.turn(prompt, "Yes.")
    host.close()
    return taken(kind.host)


def recorded(host, folder):
    root = Path(SOURCES[host].usual_roots(Home())[0])
    shutil.copytree(folder, root, copy_function=shutil.copyfile)
    for script in root.glob("*.sql"):
        apsw.Connection(str(script.with_suffix(".db"))).execute(script.read_text()).fetchall()
        script.unlink()
    return taken(host)


def taken(host):
    files = {name: content for name, (content, _) in HOME.snapshot().items() if content}
    shutil.rmtree(HOME.path)
    return host, files


SAMPLES = [stand_in(kind) for kind in (*EVERY, *EDITORS, Cowork)]
SAMPLES += [recorded(folder.name, folder) for folder in sorted(RECORDED.iterdir())]
WORDS = {}
for name, source in SOURCES.items():
    module = {"kilo": "opencode", "claude-desktop": "claude_code"}.get(name, source.cell)
    WORDS[name] = words_in(*READERS.glob(f"{module}*"))


def case(rng, note):
    host, files = rng.choice(SAMPLES)
    shutil.rmtree(HOME.path, ignore_errors=True)
    for name, content in files.items():
        HOME.write(name, content)
    prompts = set(PROMPTS) & set(read(host))
    for _ in range(10):
        name = rng.choices(list(files), [len(content) ** 0.5 for content in files.values()])[0]
        pick = pick_cell if files[name].startswith(b"SQLite") else pick_line
        value, save = pick(rng, HOME / name)
        if rng.random() < 0.01 and isinstance(value, dict | list):
            make, what = stretched(rng, value, WORDS[host])
            note((host, name, what, str(value)[:200]))
            check_linear(lambda made, save=save: (save(as_json(made)), read(host)), make, 200)
        new, changes = damaged(rng, value, WORDS[host])
        note((host, name[-30:], changes, str(value)[:200]))
        save(new if isinstance(new, str) and isinstance(value, str) else as_json(new))
        said = read(host)
        # Cursor's editor keeps the list of a session's messages in one row.
        if "composerData" not in str(value) and "fullConversationHeadersOnly" not in str(value):
            assert len(prompts - set(said)) <= 1, f"{host} lost other turns"
        if rng.random() < 0.03:
            store(host)
        HOME.write(name, files[name])


def pick_line(rng, path):
    """Return one record of a file, and a function that saves a text in its place."""
    text = path.read_text()
    lines = text.splitlines() if path.suffix == ".jsonl" else [text]
    if path.suffix == ".json" and PROMPTS[0] in text:
        # A document's records are the members of its first list.
        top = [json.loads(text)]
        records = next(holder[key] for holder, key in slots(top) if isinstance(holder[key], list))
        spelt = "\n,\n".join(map(json.dumps, records))
        records[:] = ["@records"]
        lines = json.dumps(top[0]).replace('"@records"', f"\n{spelt}\n").splitlines()
        at = rng.randrange(1, len(lines) - 1, 2)
    else:
        at = rng.randrange(len(lines))

    def save(new):
        path.write_bytes("\n".join([*lines[:at], new, *lines[at + 1 :], ""]).encode(errors="surrogatepass"))

    return (json.loads(lines[at]) if lines[at].startswith(("{", "[")) else lines[at]), save


def pick_cell(rng, path):
    with closing(apsw.Connection(str(path))) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        cells = [
            (table, column[1], *row)
            for table in tables
            for column in db.execute(f"PRAGMA table_info(`{table}`)")
            for row in db.execute(f"SELECT rowid, `{column[1]}` FROM `{table}`")
        ]
    table, column, rowid, old = rng.choices(cells, [len(str(cell[3])) for cell in cells])[0]
    plain = rng.choice(IN_SQL) if rng.random() < 0.2 or not isinstance(old, str) else ...

    def save(new):
        slot, value = ("CAST(? AS TEXT)", new.encode(errors="surrogatepass")) if plain is ... else ("?", plain)
        with closing(apsw.Connection(str(path))) as db:
            db.execute("PRAGMA synchronous = off")
            with suppress(apsw.ConstraintError, apsw.MismatchError):
                db.execute(f"UPDATE `{table}` SET `{column}` = {slot} WHERE rowid = ?", (value, rowid))

    return (parsed(old) if isinstance(old, str) else None) or f"{old}", save


def read(host):
    """Return the texts that the writer would be given."""
    source, said = SOURCES[host], []
    states = dict(found for root in source.usual_roots(Home()) for found in source.discover(root))
    paths = source.reader().originals_first(list(states))
    for load in prepare(source.reader(), [Job(os.fsencode(path), states[path].st_size, 0, None) for path in paths]):
        for file in load.files:
            assert not file.error, f"{host} lost a file: {file.error}"
            assert "failed to parse" not in (file.first_skip or ""), file.first_skip
        # A large build sends it between processes.
        msgspec.msgpack.encode(load)
        said += [row.content for row in load.rows]
    return said


def store(host):
    run("init", "--module", host, "--no-embed")
    for query in ("@orient", "@cost"):
        run("search", query, code=None)
    shutil.rmtree(HOME / ".flex")
