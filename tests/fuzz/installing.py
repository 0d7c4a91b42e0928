"""What the targets that install share: files from structures, and the promises of any install."""

import json
import os
import shutil

from tests.fuzz.mutation import as_json, check_linear, damaged, mutated, stretched
from tests.install.configs import parse, run
from tests.support import ScratchHome

HOME = ScratchHome(os.environ["HOME"])
PIECES = [*"{}[],:=#\"'-|>*&!`$", "---\n", "\\ud800", "\\0", "&a ", "*a", "${", "!`", "<!-- flex:end x -->\n"]


def spelt(name, value):
    """A Markdown file is its front matter and its body. JSON is YAML too, and on one line nearly TOML."""
    if name.endswith(".toml") and isinstance(value, dict):
        return "".join(f"{json.dumps(key)} = {as_toml(one)}\n" for key, one in value.items())
    if name.endswith(".md") and isinstance(value, dict):
        fields = [f"{key}: {as_json(one)}\n" for key, one in value.items() if key != "body"]
        return f"---\n{''.join(fields)}---\n{value.get('body')}\n"
    return as_json(value)


def as_toml(value):
    return as_json(value).replace('": ', '" = ').replace('":', '"=').replace("null", "nan").replace("NaN", "inf")


def save(folder, files):
    for name, value in files.items():
        text = value if isinstance(value, str) else spelt(name, value)
        HOME.write(f"{folder}/{name}", text.encode(errors="surrogatepass"))


def try_damaged(rng, note, folder, files, words, *, command, undo):
    """Damage one of the files, and hold the command to its promises."""
    shutil.rmtree(HOME.path)
    save(folder, files)
    name = rng.choice([name for name, value in files.items() if not isinstance(value, str)])
    if rng.random() < 0.1:
        make, what = stretched(rng, files[name], words)
        note((command, name, what))
        check_linear(lambda value: (save(folder, {name: value}), run(*command, "--dry-run", code=None)), make, 25)
        return
    value, changes = damaged(rng, files[name], words)
    if rng.random() < 0.15:
        value = changes = mutated(rng, spelt(name, files[name]), PIECES)
    save(folder, {name: value})
    note((command, name, changes))
    before = HOME.snapshot()
    done = run(*command, "--json", code=None)
    if done.code:
        check_refusal(done, name, before)
        return
    for path, (content, _) in HOME.snapshot().items():
        if content and path not in before and path.endswith((".json", ".toml", "config.yaml")):
            # Python reads NUL and half a pair, but no host can start a program with them.
            text = json.dumps(parse(HOME.path / path), ensure_ascii=False, default=str)
            assert "\\u0000" not in text.replace("\\\\", ""), f"wrote a NUL: {path}"
            assert text.encode(errors="replace").decode() == text, f"wrote half a character: {path}"
    if json.loads(done.stdout).get("changes"):
        run(*undo(json.loads(done.stdout)))
    assert HOME.snapshot() == before, f"undo left: {set(HOME.snapshot()) ^ set(before)}"


def check_refusal(done, name, before):
    assert HOME.snapshot() == before, "a refusal changed files"
    assert "\nhint: " in done.stderr, f"no hint: {done.stderr}"
    assert len(done.stderr) < 20_000, "a refusal of many pages"
    places = (os.path.basename(name), "the path", "marketplace", "lock", "in the source", "the plugin")
    assert any(place in done.stderr for place in places), f"names no file: {done.stderr}"
