"""Reads what others publish, plugins and bare skills, as one `Bundle`. Nothing in them is run."""

import os
from pathlib import Path
from typing import Any

from flex.base.errors import FlexError
from flex.install.bundles.manifest import MANIFEST, Bundle
from flex.install.bundles.plugins import agent_plugin, host_plugin, skills
from flex.install.bundles.plugins.draft import Draft


def read_folder(folder: str, default_name: str, entry: dict[str, Any] | None = None) -> Bundle:
    """Return the folder's bundle. `entry` is what a marketplace declares of it: `Entry.declared`."""
    if os.path.lexists(os.path.join(folder, MANIFEST)):
        return Bundle.load(folder)
    draft = Draft(Path(folder), default_name)
    manifest = host_plugin.find_manifest(draft)
    is_portable = agent_plugin.is_one(draft, has_other_manifest=manifest is not None)
    if manifest is not None or not is_portable:
        host_plugin.read(draft, manifest, entry or {})
    if is_portable:
        agent_plugin.read(draft)
    if manifest is None and not is_portable and not (entry or {}).get("skills"):
        skills.add_bare(draft)
    if draft.is_empty:
        if manifest is None and not is_portable:
            raise FlexError(
                f"{folder} holds no {MANIFEST}, plugin, marketplace or skill; nothing was changed",
                hint="name the folder of one; docs/reference/plugins.md says what flex looks for",
            )
        draft.leave_out("plugin", draft.name, "it holds nothing to install")
    if entry:
        draft.name = entry["name"]
    return draft.bundle()
