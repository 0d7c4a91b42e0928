"""The short ways by which a question gets its vector give exactly what the long ways do."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from flex.base.home import Home
from flex.vectors import model_files, models
from flex.vectors.encoder import Encoder

MINILM = models.PINNED["minilm"]


@pytest.fixture
def files(model):
    model_files.fetch(Home(), MINILM)
    return model_files.locate(Home(), MINILM)


def test_a_narrow_vocabulary_gives_the_tokens_of_the_whole_one(files, monkeypatch):
    from flex.vectors import tokens

    monkeypatch.setattr(tokens, "NARROW_TEXTS", 1000)
    narrow = tokens.Tokens(files[1], 256, is_bert_uncased=True)
    whole = tokens.Tokens(files[1], 256, is_bert_uncased=False)
    pieces = ["Why", "unaffable", "getHTTPConn", "##ing", "[SEP]", "[unk]", "a/b.go:12", "x" * 101, " ", " ", "'s", "0"]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(60)]
    for text in [*texts, "", "Zürich’s 東京", "un\x00able\tto"]:
        for asked in (text, f" {text[2:9]}"):
            assert narrow.of(asked, special=True) == whole.of(asked, special=True), asked


def test_the_optimised_copy_gives_the_same_vectors_whatever_has_become_of_it(files, tmp_path):
    def vectors(folder, **options):
        return Encoder(MINILM, *files, folder and str(folder), **options).documents(["why did the push fail?"])

    wanted, own = vectors(None), tmp_path / "own"
    assert np.array_equal(vectors(own), wanted)
    (weights,) = Path(own).glob("*/weights.bin")
    made = weights.stat().st_mtime_ns
    assert np.array_equal(vectors(own, for_many=True), wanted)
    assert weights.stat().st_mtime_ns == made

    weights.write_bytes(bytes(weights.stat().st_size))
    assert np.array_equal(vectors(own), wanted)

    shutil.rmtree(own)
    own.write_text("no folder can be made here")
    assert np.array_equal(vectors(own), wanted)
