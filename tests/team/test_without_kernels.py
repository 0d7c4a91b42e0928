"""The newest Python has no build of numkong. A team must work there all the same."""

import sys
from contextlib import closing

import numpy as np

from flex.base.home import Home
from flex.team.protocol import WIDTH
from flex.team.server.database import prepared


def test_the_server_ranks_vectors_as_it_does_with_them(home, monkeypatch):
    vectors = np.random.default_rng(1).normal(size=(50, WIDTH)).astype("<f2")
    with closing(prepared(Home(), None)) as store, store.transaction("shop", write=True) as tx:
        tx.add_vectors([(n, vector.tobytes()) for n, vector in enumerate(vectors)])
        usual = tx.nearest(vectors[7].tobytes(), 5)
        monkeypatch.setitem(sys.modules, "numkong", None)

        assert tx.nearest(vectors[7].tobytes(), 5) == usual and usual[0] == 7
