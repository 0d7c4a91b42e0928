"""Finds a model's files, checks them, and downloads them when that is allowed."""

from __future__ import annotations

import contextlib
import os
from importlib.machinery import PathFinder

from flex.base import vector_libraries
from flex.base.home import Home
from flex.vectors import stamps
from flex.vectors.models import PINNED, Model, ModelError, checksum


class NotDownloadedError(ModelError):
    """The files are absent, which is normal before the first sync and on a machine that is offline."""


def locate(home: Home, model: Model, *, reread: bool = False) -> list[str]:
    """Return the checked paths of the weights and the tokenizer. Never touches the network.

    Without `reread`, files that have not changed since they last matched their checksums are not read again.
    """
    need_runtime()
    paths = [os.path.join(_folder(home, model), *name.split("/")) for name in model.files]
    if not all(map(os.path.isfile, paths)):
        raise NotDownloadedError(f"the model {model.name} is not downloaded", hint="run `flex sync` while online")
    folder = own_folder(home, model)
    stamp = os.path.join(folder, "checked") if folder else None
    if stamp and not reread and stamps.holds(stamp, paths):
        return paths
    before = stamps.text_for(paths)
    damaged = [path for path, wanted in zip(paths, model.files.values(), strict=True) if checksum(path) != wanted]
    if stamp:
        with contextlib.suppress(OSError):
            stamps.write(stamp, b"" if damaged else before)
    if damaged:
        raise _damaged(model, damaged[0])
    return paths


def own_folder(home: Home, model: Model) -> str | None:
    """Return where flex keeps what it works out from a pinned model. It goes when the user deletes the model."""
    if model.repository is None:
        return None
    return os.path.join(_repository_folder(home, model.repository), "flexcell", model.revision)


def fetch(home: Home, model: Model) -> None:
    """Download each file of a pinned model that is absent or damaged."""
    vector_libraries.wait()
    need_runtime()
    if model.repository is None:
        return
    for name, wanted in model.files.items():
        path = os.path.join(_folder(home, model), *name.split("/"))
        present = os.path.isfile(path)
        if present and checksum(path) == wanted:
            continue
        if not home.offline:
            _download(home, model, model.repository, name, again=present)
        elif not present:
            raise NotDownloadedError(
                f"the model {model.name} is not downloaded, and HF_HUB_OFFLINE forbids a download",
                hint="unset HF_HUB_OFFLINE and run `flex sync`",
            )
        if checksum(path) != wanted:
            raise _damaged(model, path)


def downloads(home: Home) -> list[str]:
    """Return the folders of the pinned models that are in the cache."""
    folders = [_repository_folder(home, model.repository) for model in PINNED.values() if model.repository]
    return list(filter(os.path.isdir, folders))


def need_runtime() -> None:
    """Raise unless onnxruntime is installed. flex works without it, since some systems and Pythons have no build."""
    if missing := vector_libraries.why_missing():
        raise NotDownloadedError(missing.message, hint=missing.hint)
    if PathFinder.find_spec("onnxruntime") is None:
        raise NotDownloadedError(
            "onnxruntime is not installed, as it has no build for this Python on this system",
            hint=vector_libraries.OTHER_PYTHON,
        )


def _damaged(model: Model, path: str) -> ModelError:
    return ModelError(
        f"the model {model.name} is damaged: {path} does not match its checksum",
        hint="run `flex sync` while online to download it again",
    )


def _download(home: Home, model: Model, repository: str, name: str, *, again: bool) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # The library's bars and retry warnings would break up our own progress bar.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download

    mirror = home.env.get("HF_ENDPOINT", "").rstrip("/") or None
    try:
        hf_hub_download(
            repository,
            name,
            revision=model.revision,
            cache_dir=_hub_cache(home),
            force_download=again,
            endpoint=mirror,
            # The library would send the user's login, and the hub refuses even a public model to one that has expired.
            # A mirror may need it.
            token=None if mirror else False,
        )
    except Exception as error:
        # The library lets through the errors of its HTTP client, its native downloader and the file system.
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise NotDownloadedError(
            f"could not download the model {model.name} ({repository}): {reason}",
            hint="run `flex sync` while online",
        ) from error


def _folder(home: Home, model: Model) -> str:
    if model.repository is None:
        return model.name
    return os.path.join(_repository_folder(home, model.repository), "snapshots", model.revision)


def _repository_folder(home: Home, repository: str) -> str:
    return os.path.join(_hub_cache(home), "models--" + repository.replace("/", "--"))


def _hub_cache(home: Home) -> str:
    """Return where huggingface_hub keeps models. Asking the library would cost a query more than its search does."""
    env = home.env
    root = env.get("HF_HOME") or os.path.join(env.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return home.expand(env.get("HF_HUB_CACHE") or env.get("HUGGINGFACE_HUB_CACHE") or os.path.join(root, "hub"))
