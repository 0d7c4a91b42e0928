"""A model folder that needs no download: each word has a fixed random vector, and a text gets their mean."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

VOCABULARY = """
cart total tax price cent login token session password cache disk memory deploy docker release server test flaky lint
parser grammar error slow fast old new recent most changes a diverse team decay search_query search_document :
"""
WORDS = ["[UNK]", *VOCABULARY.split()]


class TinyModel:
    def __init__(self, folder, *, width=32, seed=0, settings=""):
        self.folder = folder
        self.table = np.random.default_rng(seed).standard_normal((len(WORDS), width), np.float32)
        graph = helper.make_graph(
            [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
            "tiny",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
            [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["batch", "tokens", width])],
            [numpy_helper.from_array(self.table, "table")],
        )
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), self.weights)
        tokenizer = {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "Whitespace"},
            "model": {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(WORDS)}, "unk_token": "[UNK]"},
        }
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        (folder / "flex.toml").write_text(settings)

    @property
    def weights(self):
        return self.folder / "model.onnx"

    def vector(self, text):
        """What the model must give for words that stand apart, worked out without it."""
        return unit(self.table[[WORDS.index(word) if word in WORDS else 0 for word in text.split()]].mean(axis=0))

    def make_default(self, home):
        home.write(".flex/config.toml", f"[embed]\nmodel = {json.dumps(str(self.folder))}\n")
        return self


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
