"""Finds a transcript's folder by its name. Some hosts record no folder, and only make that name from it."""

from __future__ import annotations

import hashlib
import os
import re

from flex.cell.belonging import Projects

_NOT_IN_SLUG = re.compile(r"[^a-z0-9]+")


def folder_behind(asked: Projects, transcript: str) -> str | None:
    """Return the named folder that a transcript seems to be filed under.

    Cursor uses the path with dashes, and Gemini CLI its SHA-256.
    """
    steps = transcript.split(os.sep)[:-1]
    labels = [f"{slug_of(step)}-" for step in steps]
    for folder in asked.weigher().named:
        trees = [tree for each in folder.repositories if not each.part for tree in each.worktrees]
        for path in [*folder.spellings, *folder.copies, *trees]:
            if hashlib.sha256(path.encode(errors="replace")).hexdigest() in steps:
                return folder.path
            if any(label.startswith(f"{slug_of(path)}-") for label in labels):
                return folder.path
        for root in [folder.path, *(each.root for each in folder.repositories if not each.part)]:
            if any(f"-worktrees-{slug_of(os.path.basename(root))}-" in label for label in labels):
                return folder.path
    return None


def slug_of(path: str) -> str:
    """Return a path as Cursor spells it in the name of a folder."""
    return _NOT_IN_SLUG.sub("-", path.lower()).strip("-")
