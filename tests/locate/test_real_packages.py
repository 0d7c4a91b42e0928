from dataclasses import asdict

import pytest

from flex.base.home import Home
from flex.locate import finder
from flex.locate.repository import Repository
from flex.vectors import model_files, models
from tests.bench.locate import measure
from tests.locate.packages import LABELLED, package
from tests.locate.shop import locator, places

DEV = [question for question in LABELLED["questions"] if question["set"] == "dev"][::2]


def test_symbols_of_httpx_resolve_locally(capsys):
    locate = locator(capsys, package("httpx"))

    for query, place in [
        ("httpx/_client.py#BaseClient._redirect_method", "httpx/_client.py:494-515"),
        ("BaseTransport", "httpx/_transports/base.py:14-62"),
    ]:
        answer = locate(query)
        assert (places(answer), answer["turns_used"], answer["ambiguous"]) == ([place], 0, False)


@pytest.mark.parametrize("name", LABELLED["packages"])
def test_words_alone_keep_their_floor_on_the_labelled_questions(name):
    # One `Repository` parses each file once, whichever questions lead to it.
    repository = Repository(str(package(name)))

    def ask(text):
        return list(map(asdict, finder.locate(Home(), repository, text).found.citations))

    ranks, _ = measure(lambda _: ask, [question for question in DEV if question["package"] == name])

    assert ranks.count(None) <= len(ranks) * 0.3


def test_the_embedding_model_finds_what_words_leave_in_doubt(model, locate, shop):
    shop.write("a.py", 'def stop_clock():\n    """Stop the timer of a chess game."""\n')
    shop.write("b.py", 'def stop_engine():\n    """Stop the motor of a parked truck."""\n')
    model_files.fetch(Home(), models.PINNED[models.DEFAULT])

    assert places(locate("stop the car"))[0] == "b.py:1-2"
    assert places(locate("stop the stopwatch"))[0] == "a.py:1-2"
    assert places(locate("flux capacitor")) == []
