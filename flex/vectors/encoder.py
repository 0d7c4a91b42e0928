"""Runs a model. Safe to call from several threads."""

from __future__ import annotations

import os
import threading

import numpy as np

from flex.base.home import Home
from flex.vectors.model_files import locate, own_folder
from flex.vectors.models import Model, ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from numpy.typing import NDArray

    Floats = NDArray[np.float32]

MAX_CHARACTERS = 4096
DEFAULT_THREADS = 4
REMEMBERED_QUERIES = 256

_loaded: dict[tuple[str, str], Encoder] = {}
_loading = threading.Lock()


def load(home: Home, model: Model, *, for_many: bool = False) -> Encoder:
    """Return the process's one copy of a model whose files are already here. `for_many` texts, it starts slower."""
    key = (model.name, model.revision)
    with _loading:
        if key not in _loaded:
            weights, tokenizer, *_ = locate(home, model)
            _loaded[key] = Encoder(model, weights, tokenizer, own_folder(home, model), for_many=for_many)
        return _loaded[key]


def thread_count(home: Home) -> int:
    setting = home.env.get("FLEX_ONNX_THREADS", "").strip()
    if not setting:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(usable, DEFAULT_THREADS)
    if not (setting.isascii() and setting.isdigit() and int(setting) > 0):
        raise ModelError(f"FLEX_ONNX_THREADS is '{setting}'", hint="set it to a whole number from 1 up, or unset it")
    return int(setting)


def unit(vectors: Floats) -> Floats:
    """Return each vector at length 1. A zero vector stays as it is."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled


class Encoder:
    """Embeds one text per run: padding wastes most of a batch, and a quantised model's vectors depend on the batch."""

    def __init__(
        self, model: Model, weights: str, tokenizer: str, own_folder: str | None = None, *, for_many: bool = False
    ) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        self.model = model
        self._queries: dict[str, Floats] = {}
        try:
            from flex.vectors.runtime import open_session
            from flex.vectors.tokens import Tokens

            self._session = open_session(weights, own_folder, for_many=for_many)
            self._tokens = Tokens(tokenizer, model.max_tokens, is_bert_uncased=model.is_bert_uncased)
        except Exception as error:
            # Neither library has an error class of its own for a bad file, and an import can fail on an old system.
            raise self._failure("cannot be loaded", error) from error
        self._inputs = {
            given.name: np.int32 if given.type == "tensor(int32)" else np.int64 for given in self._session.get_inputs()
        }
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self.width = model.width or len(self._embed("a"))
        self.scored_width = model.scored_width or self.width
        if self.scored_width > self.width:
            raise ModelError(
                f"the model {model.name} gives {self.width} numbers, fewer than its scored_width",
                hint="correct scored_width in its flex.toml",
            )

    def query(self, text: str, *, as_document: bool = False) -> Floats:
        """Return a search text's vector, cut to the scored width."""
        prefixed = (self.model.document_prefix if as_document else self.model.query_prefix) + text[:MAX_CHARACTERS]
        vector = self._queries.get(prefixed)
        if vector is None:
            if len(self._queries) >= REMEMBERED_QUERIES:
                self._queries.clear()
            vector = self._queries[prefixed] = unit(self._embed(prefixed)[: self.scored_width])
        return vector

    def stressed_query(self, text: str, stress: Mapping[str, float], share: float) -> Floats:
        """Do as `query` does, but make that share of the vector a mean over the words in `stress`, by their weights."""
        tokens, states = self._run(self.model.query_prefix + text[:MAX_CHARACTERS])
        vector = self._pool(states)
        if self.model.pooling == "mean" and states.ndim == 2 and len(states) == len(tokens):
            by_token = {
                token: weight
                for word, weight in sorted(stress.items(), key=lambda item: item[1])
                for token in self._tokens.of(f" {word}", special=False)
            }
            weights = np.array([by_token.get(token, 0) for token in tokens], np.float32)
            vector = vector + np.float32(share) * (unit(np.einsum("i,ij->j", weights, states)) - vector)
        return unit(vector[: self.scored_width])

    def documents(self, texts: Sequence[str], threads: int = 1) -> list[Floats]:
        """Return the vectors to store, at full width."""
        prefixed = [self.model.document_prefix + text[:MAX_CHARACTERS] for text in texts]
        if threads == 1 or len(texts) < 2:
            return list(map(self._embed, prefixed))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._embed, prefixed))

    def _embed(self, text: str) -> Floats:
        return self._pool(self._run(text)[1])

    def _pool(self, states: Floats) -> Floats:
        if states.ndim == 1:
            return unit(states)
        if self.model.pooling == "cls":
            return unit(states[0])
        return unit(states.mean(axis=0))

    def _run(self, text: str) -> tuple[list[int], Floats]:
        """Return the text's tokens, and the model's output: a vector for each of them, or one for them all."""
        try:
            tokens = self._tokens.of(text, special=True) or [0]
            ids = np.array([tokens])
            known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            known["position_ids"] = np.arange(ids.size)[None]
            feed = {name: known[name].astype(kind, copy=False) for name, kind in self._inputs.items()}
            (batch,) = self._session.run([self._output], feed)
            states = batch[0].astype(np.float32, copy=False)
        except Exception as error:
            # As above: a model of another kind fails in ways that only its message tells apart.
            raise self._failure("failed to embed a text", error) from error
        if states.ndim not in (1, 2) or not np.isfinite(states).all():
            raise self._failure("failed to embed a text", ValueError("its output is not a vector of finite numbers"))
        return tokens, states

    def _failure(self, what: str, error: Exception) -> ModelError:
        reason = str(error).strip().partition("\n")[0]
        hint = "choose a text embedding model that works here with `flex reembed --model MODEL`"
        if self.model.repository is None:
            hint += f"; if this one takes fewer than {self.model.max_tokens} tokens, set max_tokens in its flex.toml"
        return ModelError(f"the model {self.model.name} {what}: {type(error).__name__}: {reason}", hint=hint)
