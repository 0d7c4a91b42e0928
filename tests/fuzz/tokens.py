"""Any text is read or explained, in linear time, and the user's words come out as they went in."""

from contextlib import suppress

from flex.base.errors import FlexError
from flex.search.vec_ops.tokens import parse
from tests.fuzz.mutation import ODD, check_linear, mutated

PIECES = [
    *"\"',:=.",
    *ODD,
    *[" "] * 12,
    *("similar:", "suppress:", "centroid:", "from:", "to:", "decay:", "pool:", "diverse", "decay", "recent", "like:"),
    *("limit:", "unlike:", "recent:", "Diverse", "supress:", "pool", "7", "0", "1.5", "9" * 30, "word", "a,b", '""'),
]


def read(text, similar=None):
    with suppress(FlexError):
        return parse(text, similar)


def case(rng, note):
    text = mutated(rng, "".join(rng.choices(PIECES, k=rng.randrange(14))), PIECES)
    note(text)
    read(text, "given apart")
    if request := read(text):
        assert request.pool >= 1 and 0 <= request.half_life < float("inf")
        for words in filter(None, [request.similar, request.start, request.end, *request.suppress]):
            assert any(spelled in text for spelled in (words, words.replace('"', '""'), words.replace("'", "''")))
    if text.strip():
        assert parse('pool:3 similar:"{}" diverse'.format(text.replace('"', '""'))).similar == text
    if rng.random() < 0.005:
        unit, similar = "".join(rng.choices(PIECES, k=rng.randint(1, 2))) + " ", rng.choice([None, "x"])
        note((text, unit, similar))
        check_linear(lambda made: read(made, similar), lambda n: f"{text} {unit * n}", 150)
