"""How often `flex locate` has the right region in its top five: .venv/bin/python -m tests.bench.locate [dev|test]

The questions in locate_questions.json were written and labelled by a model that saw the packages, but neither flex's
code nor its results. Ranking is tuned on `dev` alone.
"""

import json
import re
import sys
import tempfile
from dataclasses import asdict

import apsw

from flex.base.home import Home
from flex.folders.walk.listing import walk
from flex.locate import finder
from flex.locate.repository import Repository
from flex.text.tokens import tokens_in_bytes
from flex.vectors import model_files, models
from tests.bench.measure import flex_cost
from tests.locate.packages import LABELLED, package
from tests.support import REPO, ScratchHome, download_env

TOP = 5
MODELS = str(REPO / ".cache" / "huggingface")


def is_right(path, first, last, answers):
    """At least half of the cited lines and half of the labelled ones are the same, or the citation is inside."""
    for answer in answers:
        shared = min(last, answer["end_line"]) - max(first, answer["start_line"]) + 1
        covers = 2 * shared >= max(last - first, answer["end_line"] - answer["start_line"]) + 1
        if path == answer["path"] and (covers or shared == last - first + 1):
            return True
    return False


def plain_bm25(root):
    """SQLite's BM25, with its stemmer, over the text of the same regions."""
    db, repository = apsw.Connection(":memory:"), Repository(root)
    db.execute("CREATE VIRTUAL TABLE t USING fts5(text, path UNINDEXED, a UNINDEXED, b UNINDEXED, tokenize=porter)")
    for path in sorted(walk(root).files):
        source = repository.open(path)
        for region in source.regions.searched:
            text = source.between(region.comment or region.first, region.last)
            db.execute("INSERT INTO t VALUES (?, ?, ?, ?)", (text, path, region.first, region.last))

    def ask(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        rows = db.execute("SELECT path, a, b FROM t(?) ORDER BY rank LIMIT ?", (words, TOP))
        return [{"path": path, "start_line": first, "end_line": last} for path, first, last in rows]

    return ask


def flex_locate(home):
    return lambda root: lambda text: [*map(asdict, finder.locate(home, Repository(root), text).found.citations)]


def measure(method, questions):
    roots = {name: package(name) for name in {question["package"] for question in questions}}
    askers = {name: method(str(root)) for name, root in roots.items()}
    ranks, reply, citations, cited = [], 0, 0, 0
    for question in questions:
        results = askers[question["package"]](question["question"])
        places = [(each["path"], each["start_line"], each["end_line"]) for each in results]
        ranks.append(next((at for at, place in enumerate(places, 1) if is_right(*place, question["answers"])), None))
        reply += len(json.dumps(results, separators=(",", ":")))
        for path, first, last in places:
            citations += len(f"{path}:{first}-{last}\n")
            cited += len("\n".join((roots[question["package"]] / path).read_text().split("\n")[first - 1 : last]))
    return ranks, [tokens_in_bytes(size // len(questions)) for size in (citations, reply, cited)]


def costs():
    """CPU time of whole commands on rich, each row after the one before."""
    question = "how are columns narrowed to fit?"
    with tempfile.TemporaryDirectory() as scratch:
        bare = ScratchHome(scratch).env
        steps = [
            ("`flex --version`", ["--version"], bare),
            ("`PATH#SYMBOL`", ["rich/table.py#add_row"], bare),
            ("A symbol, with no index yet", ["Table.add_row"], bare),
            ("A question, with no index yet", [question], bare),
            ("A later question", [question], bare),
            ("A question, with vectors to make", [question], {**bare, "HF_HOME": MODELS}),
            ("A question, with its vectors cached", [question], {**bare, "HF_HOME": MODELS}),
        ]
        print("\n| Command | CPU seconds |\n|---|---|")
        for label, words, env in steps:
            arguments = words if words == ["--version"] else ["locate", *words, "--repo", package("rich")]
            print(f"| {label} | {flex_cost(*arguments, env=env).cpu:.2f} |", flush=True)


def main(sets):
    with tempfile.TemporaryDirectory() as scratch:
        bare = Home({"HOME": scratch})
        with_model = Home({"HOME": scratch, **download_env(), "HF_HOME": MODELS})
        model_files.fetch(with_model, models.PINNED[models.DEFAULT])
        methods = {"plain BM25": plain_bm25, "words": flex_locate(bare), "words and vectors": flex_locate(with_model)}
        print("| Set | Method | First | Top five | Tokens: citations | JSON | cited lines |\n" + "|---" * 7 + "|")
        for name in sets:
            questions = [question for question in LABELLED["questions"] if question["set"] == name]
            for label, method in methods.items():
                ranks, tokens = measure(method, questions)
                right = len(ranks) - ranks.count(None)
                shares = f"{ranks.count(1) / len(ranks):.0%} | {right / len(ranks):.1%} ({right} of {len(ranks)})"
                print(f"| {name} | {label} | {shares} | {' | '.join(map(str, tokens))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["dev", "test"])
    costs()
