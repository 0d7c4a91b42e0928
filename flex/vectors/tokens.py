"""Turns a text into a model's tokens.

Compiling a whole vocabulary takes longer than a search. WordPiece only ever uses entries that are pieces of the text,
so for the few short texts of one search, a vocabulary of those alone gives the same tokens.
"""

from __future__ import annotations

import json
import threading

from tokenizers import Tokenizer, Truncation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tokenizers import CompiledTokenizer

NARROW_TEXTS = 3
"""A process that asks for more is here to stay, and is better off with the whole vocabulary."""
NARROW_CHARACTERS = 500


class Tokens:
    def __init__(self, path: str, most: int, *, is_bert_uncased: bool) -> None:
        self._path = path
        self._choosing = threading.Lock()
        self._truncation = Truncation(most)
        self._narrow_left = NARROW_TEXTS if is_bert_uncased else 0
        self._narrow: tuple[str, CompiledTokenizer] | None = None
        """With the text, in lower case, whose pieces it knows."""
        self._definition: Any = None
        self._whole = None if is_bert_uncased else Tokenizer.from_file(path).compile()

    def of(self, text: str, *, special: bool) -> list[int]:
        whole = text.encode(errors="replace").decode()
        with self._choosing:
            tokenizer = self._tokenizer_for(whole)
        encoding = tokenizer.encode(whole, add_special_tokens=special, padding=None, truncation=self._truncation)
        return list(encoding.ids)

    def _tokenizer_for(self, text: str) -> CompiledTokenizer:
        # The tokenizer changes such a text in nothing but its case.
        is_plain = len(text) <= NARROW_CHARACTERS and text.isascii() and text.isprintable()
        if is_plain:
            lowered = text.lower().strip()
            if (narrow := self._narrow) and lowered in narrow[0]:
                return narrow[1]
            if self._narrow_left > 0:
                self._narrow_left -= 1
                tokenizer = self._narrowed_to(lowered)
                self._narrow = (lowered, tokenizer)
                return tokenizer
        self._narrow_left = 0
        if self._whole is None:
            self._definition = None
            self._whole = Tokenizer.from_file(self._path).compile()
        return self._whole

    def _narrowed_to(self, text: str) -> CompiledTokenizer:
        if self._definition is None:
            with open(self._path, "rb") as file:
                self._definition = json.load(file)
        definition = self._definition
        model = definition["model"]
        pieces: set[str] = set()
        for word in text.split():
            for start in range(len(word)):
                stops = range(start + 1, min(len(word), start + model["max_input_chars_per_word"]) + 1)
                pieces.update(word[start:stop] for stop in stops)
        pieces |= {model["continuing_subword_prefix"] + piece for piece in pieces}
        vocabulary = {piece: model["vocab"][piece] for piece in pieces if piece in model["vocab"]}
        vocabulary |= {token["content"]: token["id"] for token in definition["added_tokens"]}
        return Tokenizer.from_str(json.dumps(definition | {"model": model | {"vocab": vocabulary}})).compile()
