"""Reads the note files in sight again, makes their vectors, and pins a project's model."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import apsw

from flex.base import limits
from flex.base.errors import FlexError, UsageError
from flex.cell import projects, registry
from flex.notes import files, meaning, pin, stored
from flex.notes.visible import Sight
from flex.vectors import models
from flex.vectors.model_files import fetch


def reindex(sight: Sight, model: str | None, *, embed: bool, progress: Callable[[int], None]) -> dict[str, Any]:
    def unread(db: apsw.Connection) -> None:
        among = f"f IN ({', '.join(map(str, sight.folders))})"
        db.execute(
            f"UPDATE _raw_notes SET state = '' WHERE {among}; UPDATE _raw_folders SET signature = NULL WHERE {among}"
        )

    if model is not None:
        _pin(sight, model)
    notices: list[str] = []
    if not sight.index.try_write(unread) and sight.folders:
        notices.append("the index cannot be written from here, so the notes were only checked")
    sight.catch_up()
    numbers = stored.numbers(sight, sight.current())
    used = None
    if embed and numbers:
        if not sight.index.cell.embed and sight.index.on_disk:
            sight.index.cell.embed = True
            registry.update_cell(sight.home, sight.index.cell)
        try:
            fetch(sight.home, chosen := meaning.chosen_model(sight))
            meaning.Meaning(sight, chosen).fill(numbers, progress)
            used = chosen.name
        except models.ModelError as error:
            notices.append(f"no vectors were made: {error.message}; {error.hint}")
    return {"notes": len(numbers), "model": used, "warnings": sight.warnings(), "notices": notices}


def _pin(sight: Sight, model: str) -> None:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    if model not in models.PINNED:
        raise UsageError(f"a project can pin only a built-in model, not {model!r}", hint=", ".join(models.PINNED))
    path = os.path.join(os.path.dirname(files.project_folder(sight)), os.path.basename(pin.FILE))
    try:
        text = "" if os.path.islink(path) else projects.start_of(path, limits.TOML_BYTES + 1)
        limits.check_toml(text)
        settings = tomlkit.parse(text.lstrip("\ufeff"))
        settings.setdefault("notes", tomlkit.table())["model"] = model
    except (TOMLKitError, TypeError, RecursionError, limits.OverLimit) as error:
        raise FlexError(f"{path} cannot be edited: {error}; it was left alone", hint="correct that file") from error
    files.replace_file(path, tomlkit.dumps(settings), 0o666)
