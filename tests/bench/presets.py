"""Every preset on a large history, through `history` with a cell for each host.

Run: .venv/bin/python -m tests.bench.presets [--no-embed]
Making the vectors takes some minutes, and downloads the model.
"""

import argparse
import json
import os
import shutil
import subprocess
from contextlib import chdir

from flex.base.home import Home
from flex.history.readers import SOURCES
from flex.serve.gateway import may_need_vectors
from tests.bench.history import service
from tests.bench.measure import flex_cost, history, in_starts, scratch_home, show
from tests.history.readers.transcripts import Codex
from tests.support import REPO, Flex, download_env

MEGABYTES = 500
ROUNDS = 9
flex = Flex()


def build(home, *options):
    for day in range(1, 21):
        Codex(f"codex{day}", day).turn(f"Rotate the stale token {day}", "It is rotated.").save(home)
    for module in SOURCES:
        flex_cost("init", "--module", module, *options, stderr=subprocess.DEVNULL)


def calls(truth):
    """A call of each preset that there is, on the longest session and the file that was changed most."""
    session = flex.value("SELECT session_id FROM sessions ORDER BY message_count DESC LIMIT 1")
    path = flex.value("SELECT path FROM file_events GROUP BY path ORDER BY count(*) DESC LIMIT 1")
    arguments = {
        "session": session,
        "id": flex.value(f"SELECT id FROM messages WHERE session_id = '{session}' AND type = 'tool_call' LIMIT 1"),
        "path": path,
        "query": "stale checksum retry",
        "concept": "stale checksum retry",
    }
    found = {}
    for preset in flex.query("SELECT name, params FROM _presets ORDER BY name"):
        required = [each.split()[0] for each in preset["params"].split(",") if "(required)" in each]
        found[f"`@{preset['name']}`"] = " ".join([f"@{preset['name']}", *(f"{n}='{arguments[n]}'" for n in required)])
    end = truth["end"][:10]
    return found | {
        "`@digest`": f"@digest until={end}",
        "`@digest` of all 60 days": f"@digest days=61 until={end}",
        "`@fix`": "@fix each process has its own dictionary",
        "`@recall`": "@recall stale checksum retry",
    }


def measure(truth):
    for label, call in calls(truth).items():
        size = len(flex("search", call).stdout)
        served = " (service)" if may_need_vectors(call, Home()) else ""
        show(label + served, f"{in_starts('search', call, rounds=ROUNDS):.1f} starts, {size:,} characters", "20")
    show("`flex sessions --all`", f"{in_starts('sessions', '--all', rounds=ROUNDS):.1f} starts", "10")
    nothing = "SELECT id FROM keyword('zzyzxq')"
    for label, text in (("No match", nothing), ("The same, attached", f"ATTACH 'codex' AS x; {nothing}")):
        show(f"{label}, {len(SOURCES)} cells", f"{in_starts('search', text, rounds=ROUNDS):.1f} starts")
    story = truth["story"]
    hits = json.loads(flex("search", story["question"]).stdout)
    hits.sort(key=lambda hit: -hit["score"])
    bodies = [flex.query(hit["more"])[0]["body"] for hit in hits]
    place = next((at for at, body in enumerate(bodies, 1) if story["answer_contains"] in body), None)
    show(f"Place of the explanation for {story['question']!r}", place, "3")
    assert place is not None and place <= 3


def main(embed):
    _, truth = history(MEGABYTES)
    with scratch_home(MEGABYTES) as home:
        if embed:
            os.environ.update(download_env(), HF_HOME=str(REPO / ".cache/huggingface"), HF_HUB_OFFLINE="0")
        build(home, *(() if embed else ("--no-embed",)))
        # @locate refuses the checkout itself, which holds this home.
        project = shutil.copytree(REPO / "flex", home / "project", ignore=shutil.ignore_patterns("__pycache__"))
        with service(home), chdir(project):
            measure(truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-embed", action="store_true", help="search by keywords alone")
    main(embed=not parser.parse_args().no_embed)
