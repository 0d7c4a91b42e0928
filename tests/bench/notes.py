"""Notes: what `flex recall` costs.

.venv/bin/python -m tests.bench.notes
"""

import os
import random
import statistics
import subprocess
import uuid

from tests.bench.measure import BARE_START, cost, flex_cost, scratch_home, show
from tests.support import REPO

ROUNDS = 15
THINGS = "billing search export gateway worker cache ledger invoice upload webhook session report mailer queue"
TRAITS = "timeout retries pool quota owner region schema limit schedule version format index"


def with_model(wanted):
    os.environ["HF_HOME"] = str(REPO / ".cache" / "huggingface") if wanted else os.environ["HOME"]


def project(home, count):
    folder, chance = home / f"project-{count}", random.Random(count)
    (folder / ".flex/notes").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", folder], check=True)
    for number in range(count):
        thing, other, trait = *chance.sample(THINGS.split(), 2), chance.choice(TRAITS.split())
        text = f"The {trait} of {thing} service {number} is {chance.randrange(900)}, since the {other} depends on it."
        name = uuid.UUID(int=chance.getrandbits(128), version=4)
        front = f"---\nid: {name}\nkind: fact\ntags: [{thing}]\ncreated: 2026-01-01T00:00:00Z\n---\n"
        (folder / f".flex/notes/{name}.md").write_text(f"{front}{text}\n")
    return folder


def speed():
    question = ("recall", "what is the timeout of the billing service", "--json")
    for model in (True, False):
        with scratch_home() as home:
            with_model(model)
            # Each has a data folder of its own, so that the small index holds none of the large one.
            places = [
                {"cwd": project(home, count), "env": {**os.environ, "FLEX_HOME": str(home / f"data-{count}")}}
                for count in (100, 10_000)
            ]
            first = [flex_cost(*question, stderr=subprocess.DEVNULL, **place) for place in places]
            for place in places:
                flex_cost("notes", "reindex", stderr=subprocess.DEVNULL, **place)
            rounds = [
                (*(flex_cost(*question, stderr=subprocess.DEVNULL, **place) for place in places), cost(*BARE_START))
                for _ in range(ROUNDS)
            ]
        how = "with the model" if model else "by words"
        for clock in ("cpu", "wall"):
            few, many, bare = (
                statistics.median(getattr(one, clock) for one in each) for each in zip(*rounds, strict=True)
            )
            show(f"Recall {how}, 10,000 notes against 100 ({clock})", f"{many / few:.2f}x", "1.5x")
            show(f"Recall {how}, 10,000 notes, in Python starts ({clock})", f"{many / bare:.0f}x", "50x")
        show(f"First recall {how} of 10,000 new files (cpu)", f"{first[1].cpu:.1f} s")


if __name__ == "__main__":
    speed()
