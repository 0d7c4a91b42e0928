"""Reads the note files in view again, makes their vectors, and pins a project's model."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import apsw

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError, UsageError
from flex.cell import registry
from flex.notes import stored, vectors
from flex.notes.files import pinned_model, writer
from flex.notes.visibility.visible import VisibleNotes
from flex.vectors import models
from flex.vectors.model_files import fetch


def reindex(
    visible: VisibleNotes, model: str | None, *, embed: bool, progress: Callable[[int], None]
) -> dict[str, Any]:
    def mark_unread(db: apsw.Connection) -> None:
        among = f"f IN ({', '.join(map(str, visible.folders))})"
        db.execute(
            f"UPDATE _raw_notes SET state = '' WHERE {among}; UPDATE _raw_folders SET signature = NULL WHERE {among}"
        )

    if model is not None:
        _pin_model(visible, model)
    notices: list[str] = []
    if not visible.index.try_write(mark_unread) and visible.folders:
        notices.append("the index cannot be written from here, so the notes were only checked")
    visible.catch_up()
    numbers = stored.numbers(visible, visible.current())
    used = None
    if embed and numbers:
        if not visible.index.cell.embed and visible.index.on_disk:
            visible.index.cell.embed = True
            registry.update_cell(visible.home, visible.index.cell)
        try:
            chosen = vectors.chosen_model(visible)
            fetch(visible.home, chosen)
            vectors.NoteVectors(visible, chosen).fill(numbers, progress)
            used = chosen.name
        except models.ModelError as error:
            notices.append(f"no vectors were made: {error.message}; {error.hint}")
    return {"notes": len(numbers), "model": used, "warnings": visible.warnings(), "notices": notices}


def _pin_model(visible: VisibleNotes, model: str) -> None:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    if model not in models.PINNED:
        raise UsageError(f"a project can pin only a built-in model, not {model!r}", hint=", ".join(models.PINNED))
    above_notes = os.path.dirname(writer.project_folder(visible))
    path = os.path.join(above_notes, os.path.basename(pinned_model.FILE))
    try:
        text = ""
        if os.path.isfile(path) and not os.path.islink(path):
            text = decode(limits.read_whole(path, limits.TOML_BYTES))
        limits.check_toml(text)
        settings = tomlkit.parse(text)
        settings.setdefault("notes", tomlkit.table())["model"] = model
    except (TOMLKitError, TypeError, RecursionError, limits.OverLimit, NotUtf8) as error:
        raise FlexError(f"{path} cannot be edited: {error}; it was left alone", hint="correct that file") from error
    writer.replace_file(path, tomlkit.dumps(settings), 0o666)
