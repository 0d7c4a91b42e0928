"""No shell line makes a ready guard raise, or take more than linear time."""

from tests.fuzz.mutation import ODD_TEXTS, SIGNS, check_linear, mutated, words_in
from tests.ready.test_guards import PROJECT, cases, verdict
from tests.support import REPO

GUARDS = ("destructive", "secrets")
LINES = [line for guard in GUARDS for line, _ in cases(guard)]
WORDS = [f" {word} " for word in words_in(REPO / "flex/ready", REPO / "flex/text/shell")]
PIECES = [*SIGNS, "$(", "${", "$'\\x", "$'\\U", "<<E\n", "$((", "{a,b}", "{1..9}", "../", "$x"]


def case(rng, note):
    line = mutated(rng, rng.choice(LINES), rng.choice([PIECES, PIECES, WORDS, ODD_TEXTS, LINES]))
    tool, cwd = rng.choice([("Bash", PROJECT), ("Bash", PROJECT), ("PowerShell", r"C:\Users\ann\shop")])

    def judge(line):
        return [verdict(guard, line, tool=tool, cwd=cwd) for guard in GUARDS]

    note((tool, line))
    judge(line)
    if rng.random() < 0.03:
        cut = rng.randint(0, len(line))
        pieces = rng.choices(rng.choice([PIECES, PIECES, WORDS]), k=rng.randint(1, 3))
        unit = rng.choice(["".join(pieces), "".join(pieces), line + rng.choice("|;\n"), line[cut : cut + 8]])
        note((tool, line[:cut], unit, line[cut:]))
        check_linear(judge, lambda n: line[:cut] + unit * n + line[cut:], max(20, 1500 // (len(unit) + 1)))
