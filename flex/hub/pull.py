"""`flex hub pull`: finds a cell, checks who signed it, and puts it in place whole."""

import os
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from flex.base.errors import FlexError, UsageError, nearest
from flex.base.home import Home
from flex.base.locks import Lock
from flex.base.system import files
from flex.cell import kinds, registry, store
from flex.cell.caches import drop_caches
from flex.cell.cell import Cell
from flex.cell.damage.integrity import integrity_problem
from flex.cell.leftovers import workspace
from flex.cell.refresh import Progress
from flex.cell.rescan.run import rescan_copy
from flex.hub import catalogue, hubs, incoming
from flex.hub.download import download
from flex.hub.hubs import Hub
from flex.hub.manifest import Entry

MODULE = "hub"


@dataclass(frozen=True)
class Offer:
    hub: Hub
    name: str
    entry: Entry
    local_name: str


def find(home: Home, name: str, hub: str | None, local_name: str | None, warn: Callable[[str], None]) -> Offer:
    """Return the signed offer of a cell, given its name on a hub or its name here from an earlier pull."""
    candidates = hubs.select(home, hub)
    earlier = [cell for cell in registry.list_cells(home) if cell.origin in {each.name for each in candidates}]
    for cell in sorted(earlier, key=lambda cell: cell.name != name):
        if name in (cell.name, catalogue.published_name(cell)) and local_name in (None, cell.name):
            # An update comes from where the cell came from, whoever else now offers that name.
            name, local_name = catalogue.published_name(cell), cell.name
            candidates = [each for each in candidates if each.name == cell.origin]
            break
    found = catalogue.consult(candidates)
    holders = [each for each, manifest in found.manifests.items() if name in manifest.listed]
    if not holders:
        if found.failures:
            raise next(iter(found.failures.values()))
        names = [listed[:80] for manifest in found.manifests.values() for listed in manifest.listed]
        raise FlexError(f"no hub of yours has a cell named {name!r}", hint=nearest(name, names[:50], "cells"))
    if len(holders) > 1:
        raise UsageError(
            f"several hubs have a cell named {name}", hint=f"choose with --hub: {', '.join(h.name for h in holders)}"
        )
    for passed_over, error in found.failures.items():
        warn(f"{passed_over.name} was passed over: {error.message}")
    (source,) = holders
    entry = found.manifests[source].entry(name)
    if not found.manifests[source].is_signed(name, source.public_key):
        if source.public_key:
            problem = f"{name} has no valid signature by the key pinned for {source.name}"
        else:
            problem = f"{source.name} had no key when it was added, so no signature can be checked"
        raise FlexError(
            f"{problem}; nothing was changed",
            hint="its publisher must make it with `flex hub publish`; getflex's own cells cannot be pulled",
        )
    return Offer(source, name, entry, local_name or name)


def needs_passphrase(home: Home, offer: Offer) -> bool:
    return offer.entry.encrypted and not _is_current(_to_replace(home, offer), offer)


def pull(home: Home, offer: Offer, limit: int, passphrase: str, progress: Progress) -> tuple[Cell, bool]:
    """Return the cell, and whether it changed."""
    entry = offer.entry
    with workspace(home) as work:
        earlier = _to_replace(home, offer)
        if earlier and _is_current(earlier, offer):
            return earlier, False
        if earlier and str(entry.updated_at) < str(earlier.options.get("updated_at")):
            raise FlexError(
                f"{offer.hub.name} offers an older {offer.name} than you have; nothing was changed",
                hint=f"to go back to it, first run `flex remove {earlier.name}`",
            )
        if entry.size > limit:
            raise incoming.too_large(offer.name, entry.size, limit)
        packed, theirs, draft = (os.path.join(work, name) for name in ("packed", "theirs.db", "draft.db"))
        download(home, offer.hub, offer.name, entry, packed, progress)
        incoming.unpack(packed, theirs, offer.name, limit, passphrase)
        arrived = incoming.rebuild(theirs, draft, offer.name)
        if earlier and earlier.kind != arrived.kind:
            raise FlexError(
                f"{offer.name} is now a {arrived.kind} cell, and yours is a {earlier.kind} cell; nothing was changed",
                hint=f"first run `flex remove {earlier.name}`",
            )
        rescan_copy(draft, arrived.kind)
        identity = earlier.uuid if earlier else str(uuid.uuid4())
        cell = Cell(
            path=os.path.join(home.make("cells"), f"{identity}.db"),
            uuid=identity,
            name=offer.local_name,
            module=MODULE,
            kind=arrived.kind,
            embed=arrived.has_vectors or bool(earlier and earlier.embed),
            watch=False,
            description=arrived.description,
            options={"published_as": offer.name, "checksum": entry.checksum.lower(), "updated_at": entry.updated_at},
            origin=offer.hub.name,
        )
        _put_in_place(home, cell, draft, in_use=earlier is not None and not integrity_problem(earlier))
    return next(each for each in registry.list_cells(home) if each.uuid == cell.uuid), True


def may_lose_its_name(cell: Cell) -> bool:
    """Tell whether flex may build a cell of that name unasked, which moves the pulled one aside."""
    for kind in kinds.table().values():
        modules = kind.modules() or (kind.name,)
        if kind.automatic and cell.name in [module.replace("-", "_") for module in modules]:
            return True
    return False


def _is_current(cell: Cell | None, offer: Offer) -> bool:
    if cell is None or cell.options.get("checksum") != offer.entry.checksum.lower():
        return False
    return integrity_problem(cell) is None


def _to_replace(home: Home, offer: Offer) -> Cell | None:
    """Return an earlier pull of the same cell from the same hub. Any other cell of that name is an error."""
    try:
        registry.check_name(offer.local_name)
    except UsageError as error:
        raise FlexError(
            f"{error.message}; nothing was changed", hint=f"choose another with --name: {error.hint}"
        ) from None
    for cell in registry.list_cells(home):
        if cell.name.replace("-", "_") != offer.local_name.replace("-", "_"):
            continue
        if (cell.name, cell.origin, catalogue.published_name(cell)) == (offer.local_name, offer.hub.name, offer.name):
            return cell
        what = f"a cell that was pulled from {cell.origin}" if cell.origin else "a local cell"
        raise FlexError(
            f"{cell.name} is {what}, which a pull never replaces; nothing was changed",
            hint=f"give this one another name: `flex hub pull {offer.name} --name NAME`",
        )
    return None


def _put_in_place(home: Home, cell: Cell, draft: str, *, in_use: bool) -> None:
    # Vectors that are being made belong to the old text.
    with store.refresh_lock(home, cell), Lock(home, f"{cell.uuid}.embed"), store.write_lock(home, cell):
        known = next((each for each in registry.list_cells(home) if each.uuid == cell.uuid), None)
        # It may have made way for a local cell during the download.
        cell.name = known.name if known else cell.name
        with closing(store.open_writer(draft)) as db:
            db.pragma("synchronous", "full")
            store.set_meta(db, store.CELL_KEY, cell.to_json())
        if in_use:
            store.replace_file(home, cell, draft)
        else:
            store.remove_file(cell.path)
            files.replace(draft, cell.path)
        drop_caches(home, cell)
        # A new file lists itself, under a name of its own should a local cell have taken this one meanwhile.
        if known:
            registry.register(home, cell)
