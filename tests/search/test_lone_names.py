"""A lone identifier or path is wanted to the letter, and is answered without the model."""

import pytest

from flex.search.hybrid import function
from flex.search.hybrid.question import Question
from tests.history.readers.transcripts import Claude
from tests.vectors.cells import answer, build

NAMES = ["get_user", "getUser", "HTTPServer", "src/cart.py:12", ".env", "--force", "run()", "ENOENT", "9ffa939"]
WORDS = ["pagination", "Login", "rate-limit", "don't", "API", "why?", "getUser fails", "größe_über"]


def test_what_counts_as_a_lone_name():
    assert [text for text in NAMES + WORDS if Question(text, 0).lone_name] == NAMES


@pytest.fixture
def embedded(home, monkeypatch):
    """The questions that were searched for by meaning."""
    talk = Claude().turn("Rename cartTotal", "The cart has a total now").turn("What of cart.py?", "Nothing")
    for word in ["one", "two", "three", "four", "five"]:
        talk.turn(f"Check {word} in shop/cart.py with tax_rate", f"Line {word} of shop/cart.py has tax_rate")
    build(home, talk.turn("Is the tax fair?", "The shop has one rate"), embed=False)
    asked = []
    monkeypatch.setattr(function, "_similarity", lambda scope, question, *_: asked.append(question.text))
    return asked


def found(text, prefilter=None):
    sql = "SELECT content FROM search(?, ?) JOIN messages USING (id) ORDER BY score DESC"
    return [row["content"] for row in answer(sql, text, prefilter).rows]


def test_only_a_name_that_nobody_wrote_is_searched_for_by_meaning(embedded):
    rare = found("cartTotal")
    assert rare[0] == "Rename cartTotal" and "The cart has a total now" in rare
    assert all("tax_rate" in content for content in found("taxRate")[:10])
    assert "What of cart.py?" in found("shop/cart.py")
    assert embedded == []

    assert "The cart has a total now" in found("totalOfCart")
    assert found("tax_rate", "SELECT id FROM messages WHERE content LIKE '%fair%'") == ["Is the tax fair?"]
    assert embedded == ["totalOfCart", "tax_rate"]
