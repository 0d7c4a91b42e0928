"""What the targets share: damage to a text or a structure, and a check that time grows with length and no faster."""

import ast
import copy
import json
import time
from pathlib import Path

ODD = ("\0", "\r", "\r\n", "\n", "\t", " ", "\ufeff", "\u2028", "\x85", "\xa0", "\x0c", "İ", "é", "😀", "\\", "²", "٣")
GROWTH = 8
SIGNS = [*"'\"`$(){}[]<>|&;*?~\\/.,:=#!@-", *" \na1" * 3]
# These marks stand for values that Python's encoders refuse, and `as_json` writes them out.
UNWRITABLE = {
    "@deep": "[" * 5000 + "]" * 5000,
    "@nested": '{"a":' * 90 + "1" + "}" * 90,
    "@deeper": '{"a":[' * 350 + "]}" * 350,
    "@digits": "9" * 5000,
    "@infinite": "1e999",
}
ODD_TEXTS = ["\ud83d", "\udc80", "\0", "\n", "\x1b[2J", "../", "~\0", "file://[", "//[", "²", "x" * 300, "9" * 5000]
ODD_VALUES = [
    *(None, True, False, 0, -1, 0.5, 1e308, 2**63, -(10**30), float("nan"), "", " ", ".", "9999-99-99T99", "{"),
    *([], {}, [None], [[]], [{}], [""], [1, "a"], {"": ""}, {"type": []}, {"a": None}, *ODD_TEXTS, *UNWRITABLE),
]


def mutated(rng, text, pieces):
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        start = rng.randint(0, len(text))
        if rng.random() < 0.4:
            start = text.rfind("\n", 0, start) + 1
        end, other = start + rng.choice([0, 0, 0, 1, 3, 30]), rng.randint(0, len(text))
        put = rng.choice([rng.choice(pieces), rng.choice(pieces), rng.choice(ODD), "", text[other : other + 20]])
        text = text[:start] + put + text[end:]
    return text


def words_in(*packages):
    """The short strings in a parser's source, which name the keys and values that no sample has."""
    files = [file for package in packages for file in sorted(Path(package).rglob("*.py")) or [Path(package)]]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    texts |= {node.target.id for node in nodes if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)}
    return sorted(text for text in texts if 0 < len(text) < 40 and text.count(" ") < 3)


def slots(holder):
    """Each list or map within `holder`, with each of its indexes or keys."""
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from slots(holder[key])


def damaged(rng, value, words):
    """A copy in which a few values or keys are odd, gone or new, also in JSON that a string holds."""
    top, changes = [copy.deepcopy(value)], []
    for _ in range(rng.choice([1, 1, 2, 3])):
        holder, key = rng.choice(list(slots(top)))
        old, way = holder[key], rng.random()
        new = rng.choice(words) if rng.random() < 0.2 else copy.deepcopy(rng.choice(ODD_VALUES))
        if isinstance(old, str) and (inner := parsed(old)) and way < 0.7:
            new = as_json(damaged(rng, inner, words)[0])
        elif isinstance(old, str) and way < 0.4:
            cut = rng.choice([0, len(old), rng.randint(0, len(old))])
            new = old[:cut] + rng.choice(rng.choice([ODD_TEXTS, words])) + old[cut:]
        elif isinstance(old, dict) and way < 0.7:
            holder, key = old, rng.choice(words)
        elif isinstance(holder, dict) and way > 0.85:
            key, new = rng.choice(rng.choice([ODD_TEXTS, words])), holder.pop(key)
        holder[key] = new
        changes.append(f"{key[:30] if isinstance(key, str) else key} = {ascii(new)[:80]}")
    return top[0], changes


def stretched(rng, value, words):
    """Return `make(n)`, which repeats a piece of one string or a member of one list or map, and which that is."""
    filled = [at for at, (holder, key) in enumerate(slots([value])) if isinstance(holder[key], str | list | dict)]
    at = rng.choice(filled)
    unit = "".join(rng.choices(rng.choice([words, SIGNS]), k=rng.randint(1, 2)))

    def make(repeats):
        top = [copy.deepcopy(value)]
        holder, key = list(slots(top))[at]
        old = holder[key]
        if isinstance(old, str):
            holder[key] = old[: len(old) // 2] + unit * repeats * 30 + old[len(old) // 2 :]
        elif isinstance(old, list):
            old[:0] = [json.loads(json.dumps(old[0]).replace("NAME", f"n{n}")) for n in range(repeats if old else 0)]
        else:
            old |= {f"{name}{n}": old[name] for name in list(old)[:1] for n in range(repeats)}
        return top[0]

    return make, (list(slots([value]))[at][1], unit)


def parsed(text):
    """The list or map that the text spells, or None."""
    try:
        return json.loads(text) if text.startswith(("{", "[")) and len(text) < 5000 else None
    except (ValueError, RecursionError):
        return None


def as_json(value):
    text = json.dumps(value)
    for mark, spelt in UNWRITABLE.items():
        text = text.replace(f'"{mark}"', spelt)
    return text


def check_linear(work, make, times):
    """`make(n)` is an input with n repeats. Quadratic work grows 64 times; the limit leaves room for noise."""

    def cost(repeats):
        made, began = make(repeats), time.process_time()
        work(made)
        return time.process_time() - began

    if (large := cost(times * GROWTH)) > 0.03:
        growth = min(large, cost(times * GROWTH)) / max(cost(times), cost(times), 1e-4)
        assert growth < GROWTH * 3.5, (
            f"too slow: {GROWTH} times the input took {growth:.0f} times as long ({large:.2f} s)"
        )
