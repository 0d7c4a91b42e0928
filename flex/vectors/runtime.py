"""Opens a model in onnxruntime.

Optimising a graph takes ten times as long as opening one that is optimised already, so a pinned model's is kept beside
it. Its weights are then mapped from a file, which all processes share.
"""

from __future__ import annotations

import contextlib
import os
import platform
import time

import onnxruntime

from flex.base.system import files
from flex.vectors import stamps

LARGEST_KEPT_BYTES = 64_000_000
"""A copy of a larger model would cost more disk than the time is worth."""
STALE_SECONDS = 86_400
GRAPH, WEIGHTS, STAMP = "graph.onnx", "weights.bin", "stamp"
PREFIX = "optimised-"
PROVIDERS = ["CPUExecutionProvider"]


def open_session(model_file: str, own_folder: str | None, *, for_many: bool) -> onnxruntime.InferenceSession:
    """Return a session of the model. `own_folder` is where its optimised copy may be kept."""
    if own_folder and os.path.getsize(model_file) <= LARGEST_KEPT_BYTES:
        kept = os.path.join(own_folder, f"{PREFIX}{onnxruntime.__version__}-{platform.machine()}")
        # The folder may be read-only or full, and onnxruntime has no one class of error. The model itself still works.
        with contextlib.suppress(Exception):
            if not stamps.holds(os.path.join(kept, STAMP), _files_in(kept)):
                _keep_optimised(model_file, kept)
            return _open_optimised(kept, for_many=for_many)
    return onnxruntime.InferenceSession(model_file, _options(), providers=PROVIDERS)


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Texts run side by side instead, which keeps every core busy and leaves no thread spinning.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return options


def _files_in(folder: str) -> list[str]:
    return [os.path.join(folder, GRAPH), os.path.join(folder, WEIGHTS)]


def _open_optimised(folder: str, *, for_many: bool) -> onnxruntime.InferenceSession:
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if not for_many:
        # Packing the weights speeds each text by a tenth, but takes a copy of them and longer than a question does.
        options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(os.path.join(folder, GRAPH), options, providers=PROVIDERS)


def _keep_optimised(model_file: str, kept: str) -> None:
    """Make the copy in a draft folder and rename that, so that no process maps a file that is being written."""
    import tempfile

    own_folder = os.path.dirname(kept)
    os.makedirs(own_folder, exist_ok=True)
    for entry in os.scandir(own_folder):
        # Those of other versions of onnxruntime, and drafts that a kill left.
        if entry.name.startswith(PREFIX) and time.time() - entry.stat().st_mtime > STALE_SECONDS:
            files.remove_tree(entry.path, ignore_errors=True)
    draft = tempfile.mkdtemp(prefix=f"{PREFIX}draft-", dir=own_folder)
    try:
        options = _options()
        # The level above lays tensors out for this very processor, and gains only for models of pictures.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = os.path.join(draft, GRAPH)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", WEIGHTS)
        onnxruntime.InferenceSession(model_file, options, providers=PROVIDERS)
        for path in _files_in(draft):
            with open(path, "r+b") as file:
                files.sync(file.fileno())
        stamps.write(os.path.join(draft, STAMP), stamps.text_for(_files_in(draft)))
        files.remove_tree(kept, ignore_errors=True)
        os.rename(draft, kept)
    finally:
        files.remove_tree(draft, ignore_errors=True)
