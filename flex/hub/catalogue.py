"""What the hubs offer, and how that compares with the cells here."""

from dataclasses import dataclass, field
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry
from flex.cell.cell import Cell
from flex.hub.hubs import Hub
from flex.hub.manifest import Manifest


@dataclass
class Catalogue:
    manifests: dict[Hub, Manifest] = field(default_factory=dict)
    failures: dict[Hub, FlexError] = field(default_factory=dict)


def consult(hubs: list[Hub]) -> Catalogue:
    """Read each hub's manifest. One hub that is down must not hide the others."""
    catalogue = Catalogue()
    for hub in hubs:
        try:
            catalogue.manifests[hub] = hub.manifest()
        except FlexError as error:
            catalogue.failures[hub] = error
    return catalogue


def published_name(cell: Cell) -> str:
    return str(cell.options.get("published_as", cell.name))


def offered(home: Home, hub: Hub, manifest: Manifest) -> tuple[list[dict[str, Any]], list[str]]:
    """Return a row for each cell that the hub offers, and why any other entry is left out."""
    here = {published_name(cell): cell for cell in registry.list_cells(home) if cell.origin == hub.name}
    rows, problems = [], []
    for name in manifest.listed:
        try:
            entry = manifest.entry(name)
        except FlexError as error:
            problems.append(error.message)
            continue
        rows.append(
            {
                "name": name,
                "hub": hub.name,
                "state": _state(here[name], manifest) if name in here else "new",
                "signed": manifest.is_signed(name, hub.public_key),
                **{key: getattr(entry, key) for key in entry.__struct_fields__ if key != "url"},
            }
        )
    return rows, problems


def pulled(home: Home, catalogue: Catalogue) -> list[dict[str, Any]]:
    """Return a row for each cell here that came from a hub."""
    manifests = {hub.name: manifest for hub, manifest in catalogue.manifests.items()}
    unreachable = {hub.name for hub in catalogue.failures}
    rows = []
    for cell in registry.list_cells(home):
        if not cell.origin:
            continue
        state = "unknown" if cell.origin in unreachable else _state(cell, manifests.get(cell.origin, Manifest()))
        rows.append(
            {
                "name": cell.name,
                "hub": cell.origin,
                "published_as": published_name(cell),
                "state": state,
                "updated_at": cell.options.get("updated_at"),
            }
        )
    return rows


def _state(cell: Cell, manifest: Manifest) -> str:
    if published_name(cell) not in manifest.listed:
        return "orphan"
    try:
        checksum = manifest.entry(published_name(cell)).checksum.lower()
    except FlexError:
        return "unknown"
    return "current" if checksum == cell.options.get("checksum") else "stale"
