"""The models on offer: two pinned ones, and any folder that holds an ONNX model and its tokenizer."""

from __future__ import annotations

import os

from flex.base import limits
from flex.base.encoding import decode
from flex.base.errors import FlexError
from flex.base.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT = "minilm"
SETTINGS_FILE = "flex.toml"
_WEIGHTS = ("model.onnx", "onnx/model.onnx", "model_quantized.onnx", "onnx/model_quantized.onnx")
_SETTINGS = {"query_prefix": str, "document_prefix": str, "pooling": str, "max_tokens": int, "scored_width": int}
_checksums: dict[tuple[str, int, int, int], str] = {}


class ModelError(FlexError):
    """The model cannot be used. Keyword search does not need it."""


class Model:
    """All that decides which vector a text gets. `files` maps the weights, then the tokenizer, to their SHA-256."""

    def __init__(
        self,
        name: str,
        revision: str,
        files: dict[str, str],
        *,
        repository: str | None = None,
        query_prefix: str = "",
        document_prefix: str = "",
        pooling: str = "mean",
        max_tokens: int = 512,
        width: int | None = None,
        scored_width: int | None = None,
        is_bert_uncased: bool = False,
    ) -> None:
        self.name = name
        self.revision = revision
        self.files = files
        self.repository = repository
        self.query_prefix = query_prefix
        self.document_prefix = document_prefix
        self.pooling = pooling
        self.max_tokens = max_tokens
        self.width = width
        """None unless it is known without running the model."""
        self.scored_width = scored_width
        self.is_bert_uncased = is_bert_uncased
        """Its tokenizer is known to be BERT's WordPiece in lower case, for which `tokens` has a shorter way."""


PINNED = {
    "minilm": Model(
        "minilm",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
            "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        },
        repository="Xenova/all-MiniLM-L6-v2",
        max_tokens=256,
        width=384,
        is_bert_uncased=True,
    ),
    "nomic-v1.5": Model(
        "nomic-v1.5",
        "ac6fcd72429d86ff25c17895e47a9bfcfc50c1b2",
        {
            "onnx/model.onnx": "147d5aa88c2101237358e17796cf3a227cead1ec304ec34b465bb08e9d952965",
            "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        },
        repository="nomic-ai/nomic-embed-text-v1.5",
        query_prefix="search_query: ",
        document_prefix="search_document: ",
        scored_width=256,
    ),
}


def named(home: Home, name: str) -> Model:
    """Return the model that a user or a cell names: a pinned one, or a folder."""
    if name in PINNED:
        return PINNED[name]
    folder = home.expand(name)
    if not name or not os.path.isdir(folder):
        raise ModelError(
            f"'{name}' is neither a model that flex knows nor a folder",
            hint=f"the models are {', '.join(PINNED)}, or a folder that holds model.onnx and tokenizer.json",
        )
    return _in_folder(folder)


def checksum(path: str) -> str:
    """Return a file's SHA-256, read once for as long as the file stays as it is."""
    import hashlib

    try:
        with open(path, "rb") as file:
            found = os.fstat(file.fileno())
            key = (path, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if key not in _checksums:
                _checksums[key] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}", hint="make that file readable") from error
    return _checksums[key]


def _in_folder(folder: str) -> Model:
    import hashlib

    weights = next((name for name in _WEIGHTS if os.path.isfile(os.path.join(folder, name))), None)
    if weights is None or not os.path.isfile(os.path.join(folder, "tokenizer.json")):
        raise ModelError(
            f"{folder} holds no {'tokenizer.json' if weights else 'model.onnx'}",
            hint="a model folder needs tokenizer.json, and model.onnx or onnx/model.onnx",
        )
    # Large models keep their weights in a file beside the graph.
    data_files = (weights + "_data", weights + ".data")
    beside = [name for name in data_files if os.path.isfile(os.path.join(folder, name))]
    files = {name: checksum(os.path.join(folder, name)) for name in (weights, "tokenizer.json", *beside)}
    settings = _published_settings(folder) | _own_settings(os.path.join(folder, SETTINGS_FILE))
    identity = (list(files.values()), sorted(settings.items()))
    revision = hashlib.sha256(repr(identity).encode()).hexdigest()[:40]
    return Model(folder, revision, files, **settings)


def _published_settings(folder: str) -> dict[str, Any]:
    """Return what a sentence-transformers folder says of itself. Mean pooling would quietly spoil a CLS model."""
    path = os.path.join(folder, "1_Pooling", "config.json")
    try:
        published = limits.load_json(limits.read_whole(path))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read {path}: {error}", hint="correct or remove that file") from error
    if isinstance(published, dict) and published.get("pooling_mode_cls_token"):
        return {"pooling": "cls"}
    return {}


def _own_settings(path: str) -> dict[str, Any]:
    try:
        settings = limits.load_toml(decode(limits.read_whole(path, limits.TOML_BYTES)))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read {path}: {error}", hint="correct or remove that file") from error
    for key, value in settings.items():
        if (
            type(value) is not _SETTINGS.get(key)
            or (isinstance(value, int) and value < 1)
            or (key == "pooling" and value not in ("mean", "cls"))
        ):
            raise ModelError(
                f"{path}: {key} = {value!r} is not a valid setting",
                hint='it may set query_prefix and document_prefix (strings), pooling ("mean" or "cls"), '
                "max_tokens and scored_width (positive whole numbers)",
            )
    return settings
