import os
from functools import partial

import pytest

from flex.cell import workers


@pytest.mark.parametrize(("count", "ahead"), [(1, 0), (2, 3)])
def test_results_come_in_the_order_of_the_jobs(count, ahead):
    results = workers.run(partial(map, str), list(range(11)), str, count=count, results_ahead=ahead)

    assert list(results) == [str(number) for number in range(11)]


@pytest.mark.parametrize("ahead", [0, 3])
def test_a_worker_that_fails_keeps_its_earlier_results(ahead):
    results = workers.run(partial(map, int), ["1", "2", "three"], int, results_ahead=ahead)

    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(workers.WorkerError):
        next(results)


def test_a_worker_that_ends_without_a_word_has_not_finished():
    with pytest.raises(workers.WorkerError):
        list(workers.run(partial(map, os._exit), [0], int))
