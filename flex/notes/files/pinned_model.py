"""The model that a project has chosen for everyone who clones it, in `.flex/config.toml`."""

from __future__ import annotations

import os

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.vectors.models import PINNED, ModelError

FILE = os.path.join(".flex", "config.toml")


def pinned_model(tree: str | None) -> str | None:
    """Return the pinned model's name. It must be built in: a folder that a stranger names would be a program to run."""
    if tree is None or not os.path.isfile(path := os.path.join(tree, FILE)):
        return None
    hint = f'write model = "NAME" under [notes], with one of: {", ".join(PINNED)}'
    try:
        table = limits.load_toml(decode(limits.read_whole(path, limits.TOML_BYTES))).get("notes", {})
    except OSError:
        return None
    except (limits.OverLimit, NotUtf8) as error:
        raise ModelError(f"{FILE} {error}", hint=hint) from error
    except ValueError as error:
        raise ModelError(f"{FILE} is not valid TOML: {error}", hint=hint) from error
    name = table.get("model") if isinstance(table, dict) else table
    if name is not None and not (isinstance(name, str) and name in PINNED):
        raise ModelError(f"{FILE} pins {str(name)[:60]!r}, which is not a built-in model", hint=hint)
    return name
