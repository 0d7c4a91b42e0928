"""The memory loop's figures, from real runs of `flex hook run`: python -m tests.bench.recall [quality] [speed]

The homes are built once, under .cache/bench/recall; delete that folder to build them again.
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

from flex.base.home import Home
from flex.cell import registry, store
from flex.text.passages import passages
from flex.vectors import backlog
from tests.bench.measure import BARE_START, history, show
from tests.bench.retrieval_sets import scratch_home
from tests.support import BIN, REPO, SHARED, ScratchHome

HOMES = REPO / ".cache" / "bench" / "recall"
MODES = {"with the service": True, "keywords alone": False}
ROUNDS = 60


def main(parts):
    print("| | Measured | Target |\n|---|---|---|")
    if "quality" in parts:
        quality()
    if "speed" in parts:
        speed()


def quality():
    sets = {
        "coding history": json.loads((SHARED / "benchmarks" / "coding-history" / "questions.json").read_text()),
        "second set": json.loads(Path(__file__).with_name("recall_prompts.json").read_text()),
    }
    for megabytes, (mode, served) in itertools.product((0, 200), MODES.items()):
        home = built(public=True, megabytes=megabytes)
        where = mode + (f", {megabytes} MB added" if megabytes else "")
        with service(home, sets["second set"]["questions"][0]) if served else nullcontext():
            for name, prompts in sets.items():
                targets = ("0.85 / 0.65" if served else "0.60 / 0.35", "at most 0.06") if "cod" in name else ("", "")
                texts = [inject(home, asked)[0] for asked in prompts["questions"]]
                right, evidence = map(statistics.mean, zip(*map(judge, prompts["questions"], texts), strict=True))
                size = statistics.mean(len(text) for text in texts if text)
                figures = f"{right:.2f} / {evidence:.2f} ({size:,.0f} characters)"
                show(f"{name}, {where}: right session / evidence", figures, targets[0])
                noise = statistics.mean(bool(inject(home, quiet)[0]) for quiet in prompts["quiet"])
                show(f"{name}, {where}: quiet prompts with an injection", f"{noise:.2f}", targets[1])


def judge(asked, text):
    """Whether the right session was injected, and whether the evidence was: a quotation, or the very message."""
    if "message" in asked:
        return asked["message"][:36] in text, asked["message"] + ":" in text
    evidence = any(quote in text for quote in asked["evidence"])
    return evidence or any(session in text for session in asked["sessions"]), evidence


def speed():
    """In the largest project, with its own prompts, which are of every length and full of its commonest words."""
    home = built(public=False, megabytes=500)
    with closing(store.open_reader(registry.find_cell(home, "claude_code").path)) as db:
        largest = "SELECT project_root FROM _raw_sessions GROUP BY 1 ORDER BY sum(message_count) DESC LIMIT 1"
        said = f"""SELECT content, cwd FROM _raw_sessions JOIN _raw_messages USING (s) JOIN _raw_chunks USING (n)
            WHERE project_root = ({largest}) AND type = 'user_prompt' ORDER BY n * 7919 % 1009 LIMIT {ROUNDS}"""
        prompts = [{"prompt": prompt, "cwd": cwd} for prompt, cwd in db.execute(said)]
    for mode, served in MODES.items():
        with service(home, prompts[0] | {"question": "why did the zebra tests go quiet?"}) if served else nullcontext():
            runs = [(*inject(home, prompt), timed(home, BARE_START)[1]) for prompt in prompts]
        texts, ours, bare = zip(*runs, strict=True)
        ratio = statistics.median(ours) / statistics.median(bare)
        detail = f"{1000 * statistics.median(ours):.0f} ms; {sum(map(bool, texts))} of {len(texts)} injected"
        show(f"prompt hook at 500 MB, {mode}", f"{ratio:.1f}x a start ({detail})", "at most 4x")


def inject(home, asked):
    """What the hook injects in a new session, and the seconds that its process took."""
    session = str(uuid.uuid4())
    payload = {
        "session_id": session,
        "transcript_path": f"{home.user}/{session}.jsonl",
        "cwd": asked["cwd"],
        "hook_event_name": "UserPromptSubmit",
        "prompt": asked.get("question") or asked["prompt"],
    }
    command = (BIN / "flex", "hook", "run", asked.get("host", "claude-code"), "prompt")
    reply, seconds = timed(home, command, json.dumps(payload).encode())
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else "", seconds


def timed(home, command, given=b""):
    began = time.perf_counter()
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, env=home.env, check=True)
    return done.stdout, time.perf_counter() - began


@contextmanager
def service(home, sample):
    env = {name: value for name, value in home.env.items() if name != "FLEX_NO_SERVICE"}
    with subprocess.Popen([BIN / "flex", "service", "run"], env=env, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(120):
                time.sleep(0.5)
                inject(home, sample)
                log = timed(home, (BIN / "flex", "hook", "log", "--all", "-n", "1", "--json"))[0]
                if "meaning" in json.loads(log)[0]["reason"]:
                    break
            else:
                raise SystemExit("the service never answered with vectors")
            yield
        finally:
            process.terminate()


def built(*, public, megabytes):
    folder = HOMES / f"{'public' if public else 'generated'}-{megabytes}"
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        home = scratch_home(folder)
        for module, root in {"claude-code": ".claude", "codex": ".codex"}.items() if public else ():
            ScratchHome(folder).copy(SHARED / "transcripts" / "public" / module, root)
            timed(home, (BIN / "flex", "init", "--module", module))
        if megabytes:
            generated = history(megabytes)[0] / ".claude"
            shutil.copytree(generated, folder / ".claude", copy_function=os.link, dirs_exist_ok=True)
            add_generated(home)
        (folder / "built").touch()
    return scratch_home(folder)


def add_generated(home: Home):
    """Its prose means nothing and would take the model an hour, so its passages share 256 real vectors of their own."""
    from flex.vectors.space import model_for

    timed(home, (BIN / "flex", "init", "--module", "claude-code", "--no-embed"))
    cell = registry.find_cell(home, "claude_code")
    cell.embed = True
    registry.update_cell(home, cell)
    real = backlog.prepare(home, model_for(home, None), download=True)
    with closing(store.open_reader(cell.path)) as db:
        said = "SELECT content FROM _raw_messages JOIN _raw_chunks USING (n) WHERE type = 'assistant' ORDER BY n DESC"
        texts = [text[slice(*passages(text)[0])] for (text,) in db.execute(said + " LIMIT 256")]
        vectors = itertools.cycle(real.documents(texts))
        stand_in = SimpleNamespace(**vars(real), documents=lambda texts, _: [next(vectors) for _ in texts])
        backlog.fill(db, lambda: store.writing(home, cell), stand_in, 1)
    timed(home, (BIN / "flex", "warm", "--load"))


if __name__ == "__main__":
    main(sys.argv[1:] or ["quality", "speed"])
