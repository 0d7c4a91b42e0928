"""The redactor's speed, memory and misses: python -m tests.bench.redaction [FOLDER]

FOLDER holds a Claude Code history. Without it, speed is measured on 50 MB of generated history with planted secrets.
"""

import json
import random
import string
import sys
import time
import tracemalloc
from pathlib import Path

from flex.text.redact import redact, redact_value
from tests.bench.measure import history, show
from tests.fuzz.redaction import PIECES

FORMS = [
    "DB_PASSWORD=§",
    "password: §",
    '{"password": "§"}',
    "deploy --password §",
    "postgres://me:§@db.example.test/x",
]
ALPHABETS = {
    "letters and digits": string.ascii_letters + string.digits,
    "with punctuation": string.ascii_letters + string.digits + "!#$%&*+-.=?@^_~",
}
VALUES = 1000


def best_cpu_time(function, items, rounds=5):
    times = []
    for _ in range(rounds):
        began = time.process_time()
        for item in items:
            function(item)
        times.append(time.process_time() - began)
    return min(times)


def stored_fields(line):
    content = json.loads(line).get("message", {}).get("content", [])
    if isinstance(content, str):
        return [content]
    return [block[key] for block in content for key in ("text", "thinking", "input", "content") if key in block]


def speed(folder):
    lines = [line for path in folder.rglob("*.jsonl") for line in path.read_bytes().splitlines()]
    fields = [field for line in lines for field in stored_fields(line)]
    show("Speed, against a parse", f"{best_cpu_time(redact_value, fields) / best_cpu_time(json.loads, lines):.1f}x")


def worst_case(chance):
    def per_character(unit, size):
        text = unit * (size // len(unit))
        return best_cpu_time(redact, [text], rounds=2) / len(text) * 1e6

    units = ["".join(chance.choices(PIECES, k=chance.randint(1, 4))) for _ in range(2000)]
    slowest = sorted(filter(None, units), key=lambda unit: per_character(unit, 6000))[-20:]
    for size in (6000, 24_000):
        show(f"Worst case, {size:,} characters", f"{max(per_character(unit, size) for unit in slowest):.1f} µs each")


def memory():
    for label, end in {"clean": "", "with a secret": "DB_PASSWORD=x7Yq2aB3", "with a NUL": "\0"}.items():
        text = "an ordinary line of text\n" * 2_000_000 + end
        tracemalloc.start()
        redact(text)
        show(f"Memory for 50 MB, {label}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB more")
        tracemalloc.stop()


def misses(chance):
    """A miss leaves six of the value's characters in a row."""
    for label, alphabet in ALPHABETS.items():
        values = ["".join(chance.choices(alphabet, k=16)) for _ in range(VALUES)]
        missed = dict.fromkeys(FORMS, 0)
        for form in FORMS:
            for value in values:
                left = redact(form.replace("§", value))
                missed[form] += any(value[at : at + 6] in left for at in range(len(value) - 5))
        worst = max(missed, key=missed.get)
        show(
            f"Misses, {label}",
            f"{sum(missed.values()) / VALUES / len(FORMS):.1%}; {missed[worst] / VALUES:.1%} in `{worst}`",
        )


if __name__ == "__main__":
    speed(Path(sys.argv[1]) if sys.argv[1:] else history(50)[0])
    worst_case(random.Random(1))
    memory()
    misses(random.Random(1))
